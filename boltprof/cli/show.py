"""`boltprof show`: one function's blocks, edges, calls and callers."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from boltprof.cli import output
from boltprof.cli.options import Commands, add_command, add_profile, add_top

if TYPE_CHECKING:
    from boltprof.matching import Outcome
    from boltprof.matching.finding import Subject

_NOT_ONE_FUNCTION = 2
_MOST_SUGGESTIONS = 5


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "show",
        "show one function's blocks, calls and callers",
        "Show one function's verdict, blocks, edges, calls and callers, and where it stops fitting.",
        "0 done, 2 bad input or usage, or FUNCTION is unknown or ambiguous",
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", help="the ELF file that llvm-bolt would be given")
    parser.add_argument("function", metavar="FUNCTION", help="a BOLT name, a plain or demangled name, or an address")
    add_top(parser, "the N hottest blocks and callers", default=40)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--dot", action="store_true", help="print the CFG for Graphviz, not the report")
    forms.add_argument("--json", action="store_true", help="print all blocks and callers as JSON, not the report")


def run(options: argparse.Namespace) -> int:
    from boltprof.cli.progress import DelayedProgress
    from boltprof.inspecting.details import details_of, source_warnings
    from boltprof.matching import match, outcome_of
    from boltprof.reports import dot, function

    with DelayedProgress("Reading", "Checking functions") as progress:
        result = match(options.profile, options.binary, progress=progress)
    output.warn(result.warnings)

    found = result.find(options.function)
    if len(found) != 1:
        _refuse(outcome_of(result), options.function, found, options.top)
        return _NOT_ONE_FUNCTION
    details = details_of(outcome_of(result), found[0])
    of_source = source_warnings(details)
    output.warn(of_source)
    if options.json:
        from boltprof.reports import function_json

        output.write(function_json.render(details, [*result.diagnostics, *of_source]))
    elif options.dot:
        output.write(dot.render(details, options.top))
    else:
        output.show(function.render(details, options.top, output.width()))
    return 0


def _refuse(outcome: Outcome, key: str, found: list[Subject], top: int) -> None:
    from boltprof.matching.finding import near_names
    from boltprof.reports.function import candidates

    if found:
        listed = found[: max(top, 2)]
        message = f"'{key}' fits {len(found):,} functions; give one's address or BOLT name"
        message += f" (these are the {len(listed):,} heaviest):" if len(listed) < len(found) else ":"
    else:
        listed = near_names(outcome, key, _MOST_SUGGESTIONS)
        message = f"neither the profile nor the binary has a function '{key}'; "
        message += "these come near:" if listed else "`boltprof match --json` lists the profile's names and addresses"
    output.note(f"error: {message}")
    for line in candidates(listed):
        output.note(line)
