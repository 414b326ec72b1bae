"""`boltprof memory`: where the bytes go."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from boltprof._support.threads import Progress
from boltprof.cli import output
from boltprof.cli.options import Commands, add_command, add_json, add_profile, is_standard_output
from boltprof.errors import InputError
from boltprof.files.paths import spare_inputs

if TYPE_CHECKING:
    from boltprof.matching import Match
    from boltprof.profile import Profile


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "memory",
        "show the memory that a profile, or a match, takes",
        "Load a profile, match it to a binary if one is given, and show the bytes in each structure.",
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", nargs="?", help="the ELF file to match it to")
    add_json(parser, "the figures")
    parser.add_argument("--memray", metavar="FILE", help="record the run with memray, and leave its capture in FILE")


def run(options: argparse.Namespace) -> int:
    if options.memray is None:
        from boltprof.cli.progress import DelayedProgress

        with DelayedProgress("Reading", "Checking functions") as progress:
            subject, recording = _load(options, progress), None
    else:
        from boltprof.memory.recording import record

        advice = "give --memray a file of its own"
        spare_inputs(options.memray, "capture", advice, profile=options.profile, binary=options.binary)
        if is_standard_output(options.memray):
            raise InputError(options.memray, "the report is printed there", advice)
        subject, recording = record(lambda: _load(options), options.memray)  # a progress bar would be recorded too

    from boltprof.memory.footprint import footprint
    from boltprof.reports import memory

    measured = footprint(subject)
    output.warn(subject.warnings)

    if options.json:
        output.write(memory.render_json(measured, recording, subject.diagnostics))
    else:
        output.show(memory.render(measured, recording, output.width()))
    return 0


def _load(options: argparse.Namespace, progress: Progress | None = None) -> Profile | Match:
    """The imports are here so that a recording shows their cost."""
    if options.binary is None:
        from boltprof.formats import load_profile

        return load_profile(options.profile)
    from boltprof.matching import match

    return match(options.profile, options.binary, progress=progress)
