"""`boltprof diff`: how two profiles differ."""

from __future__ import annotations

import argparse

from boltprof.cli import output
from boltprof.cli.options import add_json, add_profile, add_top


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "diff",
        help="compare two profiles",
        description="Say how similar two profiles are, and which functions appeared, vanished, changed or moved.",
        epilog="exit status: 0 done, whatever the difference; 2 bad input or usage",
        allow_abbrev=False,
    )
    add_profile(parser, "a")
    parser.add_argument("b", metavar="B", help="the profile to compare with A, in either format")
    add_top(parser, "N functions of each kind", default=5)
    add_json(parser, "every function")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from boltprof.comparing.functions import diff
    from boltprof.reports.diff import render_json, render_text

    result = diff(options.a, options.b)
    for warning in result.warnings:
        output.note(f"warning: {warning}")
    if options.json:
        output.write(render_json(result, options.a, options.b))
    else:
        output.show(render_text(result, options.a, options.b, options.top, output.width()))
    return 0
