"""`boltprof repair`: writes the repaired profile, and says what was done."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING

from boltprof.cli import output
from boltprof.cli.options import (
    Commands,
    add_bolt_version,
    add_command,
    add_json,
    add_output,
    add_profile,
    add_top,
    destination,
    name_warnings,
    percentage,
)

if TYPE_CHECKING:
    from decimal import Decimal

    from boltprof.binary import Program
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
    add_bolt_version(parser)
    add_top(parser, "N doubtful functions", default=10)
    add_json(parser, "what became of every entry")


def run(options: argparse.Namespace) -> int:
    from boltprof.binary import program_of
    from boltprof.binary.views import open_binary
    from boltprof.cli.progress import DelayedProgress
    from boltprof.files.paths import spare_counts
    from boltprof.files.writing import whole_file
    from boltprof.formats import load_profile, store_of, write_profile
    from boltprof.repairing.steps import repair
    from boltprof.reports.repair import render_json, render_text

    path, is_piped = destination(options.output, options.binary, options.old_binary, json=options.json)

    # The file is opened first, so that a bad path does not cost a whole repair.
    with suppress(_GateError), whole_file(path) as stream:
        with DelayedProgress("Reading", "Repairing") as progress:
            source, binary = load_profile(options.profile), open_binary(options.binary)
            spare_counts(path, source.warnings)
            result = repair(
                source, binary, old_binary=options.old_binary, bolt_version=options.bolt_version, progress=progress
            )
        if failure := _failure(result, program_of(binary), options.fail_under):
            raise _GateError
        result.diagnostics += tuple(write_profile(store_of(result.profile), stream, options.bolt_version))
    misnamed = () if failure else name_warnings(options.output, "yaml")
    output.warn((*result.diagnostics, *misnamed))

    subject = result, store_of(source), program_of(binary)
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
    if is_refused(program):
        return "llvm-bolt refuses this binary, so it passes no gate"
    if not result.summary.after.weight:
        return f"the repaired profile has no weight, so it fails --fail-under {fail_under:f}"
    tenths = round(1000 * result.estimate.expected)
    if tenths < 10 * fail_under:
        return f"the expected overlap of {tenths / 10}% is below --fail-under {fail_under:f}"
    return None
