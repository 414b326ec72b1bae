"""`boltprof merge`: writes the sum of many profiles, and says what went into it."""

import argparse

from boltprof.cli import output
from boltprof.cli.options import (
    Commands,
    add_bolt_version,
    add_command,
    add_json,
    add_output,
    destination,
    name_warnings,
)
from boltprof.diagnostics import located
from boltprof.errors import BoltprofError, InputError


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "merge",
        "add up profiles",
        "Write the sum of YAML or fdata profiles of one build or, with --binary, of several builds and of recordings.",
    )
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a profile, or a folder for all files below it; - is standard input"
    )
    add_output(parser)
    parser.add_argument(
        "--weighted",
        action="append",
        default=[],
        type=_weighted,
        metavar="WEIGHT,INPUT",
        help="an input whose counts are multiplied by a whole number",
    )
    parser.add_argument(
        "--list", action="append", default=[], metavar="FILE", help="a file with INPUT or WEIGHT,INPUT on each line"
    )
    parser.add_argument("--binary", metavar="BINARY", help="repair each input onto this ELF file first, and write YAML")
    parser.add_argument("--old-binary", metavar="OLD", help="the ELF file that fdata of another build was recorded on")
    add_bolt_version(parser)
    parser.add_argument("--skip-damaged", action="store_true", help="name and count a damaged input, and go on")
    add_json(parser, "the totals")


def run(options: argparse.Namespace) -> int:
    from boltprof.cli.progress import DelayedProgress
    from boltprof.files.paths import spare_counts, spare_inputs
    from boltprof.files.writing import whole_file
    from boltprof.formats import is_recording, spare_what_ran, store_of, write_profile
    from boltprof.merging.inputs import expand, read_list
    from boltprof.merging.steps import merge
    from boltprof.reports.merge import render_json, render_text

    if options.old_binary and not options.binary:
        raise BoltprofError("--old-binary needs --binary, the build to merge onto")
    path, is_piped = destination(options.output, options.binary, options.old_binary, json=options.json)
    if is_recording(path):  # named as an input or not: a folder of inputs is read without the output
        raise InputError(path, "the output would replace the recording", "give -o another path")
    for file in options.list:
        spare_inputs(path, "output", "give -o another path", list=file)
    listed = (each for file in options.list for each in read_list(file))
    inputs = list(expand([*options.inputs, *options.weighted, *listed], leaving_out=path))
    if [*(given for given, _ in inputs), *options.list].count("-") > 1:
        raise InputError("<stdin>", "it is named twice, but can be read only once", "save it to a file")

    with whole_file(path) as stream:
        with DelayedProgress("Merging", "Merging") as progress:
            result = merge(
                inputs,
                binary=options.binary,
                old_binary=options.old_binary,
                bolt_version=options.bolt_version,
                skip_damaged=options.skip_damaged,
                progress=progress,
            )
        skipped = [located("input-skipped", each.path, f"skipped {each}", each.line, "") for each in result.skipped]
        spare_counts(path, (*skipped, *result.warnings))
        spare_what_ran(path, store_of(result.profile))
        notes = write_profile(store_of(result.profile), stream, options.bolt_version)
    result = result._replace(warnings=(*result.warnings, *notes))
    misnamed = name_warnings(options.output, result.profile.format)
    output.warn((*skipped, *result.warnings, *misnamed))

    if options.json:
        output.write(render_json(result, options.output, options.bolt_version, skipped + misnamed))
    elif not is_piped:
        output.write([render_text(result, options.output)])
    return 0


def _weighted(text: str) -> tuple[str, int]:
    from boltprof.merging.inputs import split_weight

    try:
        parts = split_weight(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if parts is None:
        raise argparse.ArgumentTypeError("give a weight, a comma and a path, as in 3,night.yaml")
    return parts
