"""`boltprof repair`: writes the repaired profile, and says what was done."""

from __future__ import annotations

import argparse

from boltprof.cli import output
from boltprof.cli.options import (
    add_bolt_version,
    add_json,
    add_output,
    add_profile,
    add_top,
    destination,
    name_warnings,
)


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "repair",
        help="carry a stale profile to a new binary",
        description="Write a YAML profile that llvm-bolt takes for a fresh one of BINARY, with no special flags.",
        epilog="exit status: 0 done, 2 bad input or usage",
        allow_abbrev=False,
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", help="the new ELF file, which llvm-bolt will be given")
    add_output(parser)
    parser.add_argument("--old-binary", metavar="OLD", help="the ELF file that an fdata profile was recorded on")
    add_bolt_version(parser)
    add_top(parser, "N doubtful functions", default=10)
    add_json(parser, "what became of every entry")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from boltprof.cli.progress import DelayedProgress
    from boltprof.files.writing import whole_file
    from boltprof.repairing.steps import repair
    from boltprof.reports.repair import render_json, render_text
    from boltprof.yaml_io.writer import write_yaml

    path, is_piped = destination(options.output, options.binary, options.old_binary, json=options.json)

    # The file is opened first, so that a bad path does not cost a whole repair.
    with whole_file(path) as stream:
        with DelayedProgress("Reading", "Repairing") as progress:
            result = repair(
                options.profile,
                options.binary,
                old_binary=options.old_binary,
                bolt_version=options.bolt_version,
                progress=progress,
            )
        result.warnings += tuple(write_yaml(result.profile, stream, options.bolt_version))
    for warning in (*result.warnings, *name_warnings(options.output, "yaml")):
        output.note(f"warning: {warning}")

    if options.json:
        output.write(render_json(result, options.output, options.bolt_version))
    elif not is_piped:
        output.show(render_text(result, options.output, options.top, output.width()))
    return 0
