"""`boltprof convert`: writes a profile in another format."""

import argparse

from boltprof.cli import output
from boltprof.cli.options import (
    Commands,
    add_bolt_version,
    add_command,
    add_output,
    add_profile,
    destination,
    name_warnings,
)


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "convert",
        "write a profile as YAML, as fdata or for KCachegrind",
        "Write a profile in another format, with a warning for each thing that the format cannot carry.",
    )
    add_profile(parser)
    parser.add_argument("--to", required=True, choices=("yaml", "fdata", "callgrind"), help="the format to write")
    parser.add_argument(
        "--binary", metavar="BINARY", help="the ELF file that the profile was recorded on; needed to change the format"
    )
    add_output(parser)
    add_bolt_version(parser)


def run(options: argparse.Namespace) -> int:
    from boltprof.cli.progress import DelayedProgress
    from boltprof.converting import convert

    path, _ = destination(options.output, json=False)
    with DelayedProgress("Reading", "Converting") as progress:
        warnings = convert(
            options.profile,
            path,
            to=options.to,
            binary=options.binary,
            bolt_version=options.bolt_version,
            progress=progress,
        )
    output.warn((*warnings, *name_warnings(options.output, options.to)))
    return 0
