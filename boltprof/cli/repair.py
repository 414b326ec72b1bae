"""`boltprof repair`: writes the repaired profile, and says what was done."""

import argparse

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
)


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "repair",
        "carry a stale profile to a new binary",
        "Write a YAML profile that llvm-bolt takes for a fresh one of BINARY, with no special flags.",
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", help="the new ELF file, which llvm-bolt will be given")
    add_output(parser)
    parser.add_argument(
        "--old-binary",
        metavar="OLD",
        help="the ELF file that PROFILE was recorded on; fdata needs it, and YAML is repaired better with it",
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
    with whole_file(path) as stream:
        with DelayedProgress("Reading", "Repairing") as progress:
            source, binary = load_profile(options.profile), open_binary(options.binary)
            spare_counts(path, source.warnings)
            result = repair(
                source, binary, old_binary=options.old_binary, bolt_version=options.bolt_version, progress=progress
            )
        result.diagnostics += tuple(write_profile(store_of(result.profile), stream, options.bolt_version))
    misnamed = name_warnings(options.output, "yaml")
    output.warn((*result.diagnostics, *misnamed))

    if options.json:
        output.write(
            render_json(result, store_of(source), program_of(binary), options.output, options.bolt_version, misnamed)
        )
    elif not is_piped:
        output.show(render_text(result, options.output, options.top, output.width()))
    return 0
