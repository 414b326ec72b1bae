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
from boltprof.files.collection import is_collection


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
        "--binary",
        metavar="BINARY",
        help="the ELF file that the profile was recorded on; needed to change the format. "
        "With a recording it may be a folder or an archive, and OUT is then a folder",
    )
    add_output(parser)
    add_bolt_version(parser)


def run(options: argparse.Namespace) -> int:
    if options.binary is not None and is_collection(options.binary):
        from boltprof.cli import convert_many

        return convert_many.run(options)

    from boltprof.cli.progress import DelayedProgress
    from boltprof.converting import convert_file
    from boltprof.reports.samples import sentences

    path, is_piped = destination(options.output, json=False)
    with DelayedProgress("Reading", "Converting") as progress:
        source, warnings = convert_file(
            options.profile, path, options.to, options.binary, options.bolt_version, progress
        )
    output.warn((*warnings, *name_warnings(options.output, options.to)))
    if not is_piped:
        output.write(f"{line}\n" for line in sentences(source))
    return 0
