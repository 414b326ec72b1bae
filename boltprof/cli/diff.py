"""`boltprof diff`: how two profiles differ."""

import argparse

from boltprof.cli import output
from boltprof.cli.options import Commands, add_command, add_json, add_profile, add_top


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "diff",
        "compare two profiles",
        "Say how similar two profiles are, and which functions appeared, vanished, changed or moved.",
        "0 done, whatever the difference; 2 bad input or usage",
    )
    add_profile(parser, "a")
    parser.add_argument("b", metavar="B", help="the profile to compare with A, in either format")
    parser.add_argument(
        "--binary", metavar="BINARY", help="also score A against B inside the functions of this ELF file"
    )
    add_top(parser, "N functions of each kind", default=5)
    add_json(parser, "every function")


def run(options: argparse.Namespace) -> int:
    from boltprof.comparing.functions import diff
    from boltprof.reports.diff import render_json, render_text

    result = diff(options.a, options.b, binary=options.binary)
    output.warn(result.warnings)
    if options.json:
        output.write(render_json(result, options.a, options.b))
    else:
        output.show(render_text(result, options.a, options.b, options.top, output.width()))
    return 0
