"""`boltprof repair`: writes the repaired profile, and says what was done."""

from __future__ import annotations

import argparse
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from boltprof.cli import gates, output
from boltprof.cli.options import (
    Commands,
    add_bolt_version,
    add_command,
    add_json,
    add_many,
    add_output,
    add_profile,
    add_top,
    destination,
    name_warnings,
    percentage,
)
from boltprof.errors import InputError
from boltprof.files.collection import is_collection

if TYPE_CHECKING:
    from decimal import Decimal

    from boltprof._support.threads import Progress
    from boltprof.binary import Binary, Program
    from boltprof.formats import Content
    from boltprof.profile import Store
    from boltprof.repairing.result import Repair


class _GateError(Exception):
    """Leaves the output as it was: it may be the recorded profile, and a build tool would take a new one for good."""


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "repair",
        "carry a stale profile to a new binary",
        "Write a YAML profile that llvm-bolt takes for a fresh one of BINARY, with no special flags.",
        "0 done, 1 the gate failed, 2 bad input or usage",
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", help="the new ELF file, which llvm-bolt will be given")
    add_output(parser)
    parser.add_argument(
        "--old-binary",
        metavar="OLD",
        help="the ELF file that PROFILE was recorded on; fdata needs it, and YAML is repaired better with it",
    )
    parser.add_argument(
        "--fail-under",
        type=percentage,
        metavar="PERCENT",
        help="write nothing and exit 1 if the expected overlap with a fresh profile is less than PERCENT",
    )
    add_many(parser, "; OUT is then a folder")
    add_bolt_version(parser)
    add_top(parser, "N doubtful functions", default=10)
    add_json(parser, "what became of every entry")


def run(options: argparse.Namespace) -> int:
    if is_collection(options.profile) or is_collection(options.binary):
        from boltprof.cli import repair_many

        return repair_many.run(options)

    from boltprof.binary import program_of
    from boltprof.binary.views import open_binary
    from boltprof.cli.progress import DelayedProgress
    from boltprof.files.paths import spare_counts, spare_inputs
    from boltprof.files.writing import whole_file
    from boltprof.formats import content_of, spare_what_ran, store_of, write_profile
    from boltprof.profile import Store
    from boltprof.reports.repair import render_json, render_text

    path, is_piped = destination(options.output, options.binary, options.old_binary, json=options.json)

    # The file is opened first, so that a bad path does not cost a whole repair.
    with suppress(_GateError), whole_file(path) as stream:
        with DelayedProgress("Reading", "Repairing") as progress:
            content, binary = content_of(options.profile), open_binary(options.binary)
            spare_counts(path, content.diagnostics)
            if not isinstance(content, Store):
                spare_inputs(path, "output", "give -o another path", recording=content.path)
            source, result = _repair(content, binary, options, path, progress)
        spare_what_ran(path, source)
        if failure := _failure(result, program_of(binary), options.fail_under):
            raise _GateError
        result.diagnostics += tuple(write_profile(store_of(result.profile), stream, options.bolt_version))
    misnamed = () if failure else name_warnings(options.output, "yaml")
    output.warn((*result.diagnostics, *misnamed))

    subject = result, source, program_of(binary)
    if options.json:
        output.write(render_json(*subject, options.output, options.bolt_version, misnamed))
    elif not is_piped:
        output.show(render_text(*subject, None if failure else options.output, options.top, output.width()))
    if failure:
        output.note(failure)
    return 1 if failure else 0


def _failure(result: Repair, program: Program, fail_under: Decimal | None) -> str | None:
    from boltprof.reports.repair import is_refused

    if fail_under is None:
        return None
    return gates.repair_failure(result.estimate.expected, result.summary.after.weight, is_refused(program), fail_under)


def _repair(
    content: Content, binary: Binary, options: argparse.Namespace, path: str, progress: Progress
) -> tuple[Store, Repair]:
    """With the profile that was repaired, which a recording becomes on its old binary."""
    from boltprof.binary import Binary, program_of
    from boltprof.formats import store_on
    from boltprof.profile import Profile, Store
    from boltprof.repairing.steps import repair

    old = options.old_binary
    if old is not None and is_collection(old):
        return _repair_from_many(content, binary, options, path, progress)
    if not isinstance(content, Store):
        from boltprof.repairing.recorded import recorded_on

        ran = recorded_on(content, program_of(binary), old)
        destination(path, ran.path, json=False)
        content, old = store_on(content, ran), Binary(ran)
    return content, repair(
        Profile(content), binary, old_binary=old, bolt_version=options.bolt_version, progress=progress
    )


def _repair_from_many(
    content: Content, binary: Binary, options: argparse.Namespace, path: str, progress: Progress
) -> tuple[Store, Repair]:
    from boltprof.many.binaries import binaries_in
    from boltprof.many.pairing import Pairer
    from boltprof.many.profiles import FoundProfile
    from boltprof.many.repairs import repair_from
    from boltprof.profile import Store

    with binaries_in(options.old_binary) as (found, leftovers):
        for damaged in (each for each in leftovers if each.kind == "failed"):
            raise InputError(damaged.path, damaged.reason, "or give --old-binary one file")
        destination(path, *(each.path for each in found), json=False)
        if isinstance(content, Store):
            profile = FoundProfile(os.path.basename(content.path), content)
        else:
            from boltprof.many.recordings import profile_for

            profile = profile_for(content, binary.path, found)
        return profile.store, repair_from(profile, binary, Pairer(found), options.bolt_version, progress)[0]
