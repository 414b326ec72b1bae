"""`boltprof match`: the report and the gate."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from boltprof.cli import gates, output
from boltprof.cli.options import (
    Commands,
    add_command,
    add_json,
    add_many,
    add_profile,
    add_top,
    is_standard_output,
    path_to_write,
    percentage,
    whole_number,
)
from boltprof.cli.tracking import Tracker, add_options, tracking
from boltprof.errors import InputError
from boltprof.files.collection import is_collection
from boltprof.files.paths import spare_inputs
from boltprof.files.writing import whole_file

if TYPE_CHECKING:
    from boltprof.matching import Outcome

_GATE_FAILED = 1


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        run,
        "match",
        "tell how much of a profile still fits a binary",
        "Give llvm-bolt 22's verdict on each entry of a profile, and the share that is usable.",
        "0 done, 1 a gate failed, 2 bad input or usage",
    )
    add_profile(parser)
    parser.add_argument("binary", metavar="BINARY", help="the ELF file that llvm-bolt would be given")
    add_top(parser, "N problems", default=10)
    parser.add_argument(
        "--fail-under",
        type=percentage,
        metavar="PERCENT",
        help="exit 1 if less than PERCENT of the weight is usable and trusted",
    )
    parser.add_argument(
        "--min-coverage",
        type=percentage,
        metavar="PERCENT",
        help="exit 1 if functions with a usable profile hold less than PERCENT of the binary's code",
    )
    add_many(parser)
    add_json(parser, "every entry's verdict")
    parser.add_argument(
        "--html", metavar="FILE", help="also write a self-contained web page; - is standard output, with no report"
    )
    add_options(parser)
    stages = parser.add_argument_group("llvm-bolt's optional stages", "give those that llvm-bolt will be given")
    stages.add_argument("--profile-ignore-hash", action="store_true", help="compare block counts, not hashes")
    stages.add_argument("--match-profile-with-function-hash", action="store_true", help="pair functions of equal hash")
    stages.add_argument(
        "--match-with-call-graph", action="store_true", help="pair functions with the same callers and callees"
    )
    stages.add_argument(
        "--name-similarity-function-matching-threshold",
        type=_threshold,
        default=0,
        metavar="N",
        help="pair functions with as many blocks and names at most N edits apart",
    )


def run(options: argparse.Namespace) -> int:
    page = None if options.html is None else path_to_write(options.html)
    is_piped = page is not None and is_standard_output(page)
    if is_piped and options.json:
        raise InputError(options.html, "the page and the JSON would both go to standard output", "give --html a file")

    with tracking(options) as tracker:
        is_piped = is_piped or tracker.replaces_report
        if is_collection(options.profile) or is_collection(options.binary):
            from boltprof.cli import match_many

            return match_many.run(options, page, is_piped, tracker)
        return _run_one(options, page, is_piped, tracker)


def _run_one(options: argparse.Namespace, page: str | None, is_piped: bool, tracker: Tracker) -> int:
    result = _match(options) if page is None else _match_with_page(options, page)
    tracker.add(result, result.diagnostics)
    tracker.compare()
    output.warn((*result.diagnostics, *tracker.warnings))

    if options.json:
        from boltprof.reports import json

        output.write(json.render(result, tracker.json_keys(result.diagnostics)))
    elif not is_piped:
        from boltprof.reports import text

        output.show(text.render(result, options.top, output.width()) + tracker.lines())

    failures = tracker.conclude(
        gates.failures(result.summary, bool(result.refusals), options.fail_under, options.min_coverage)
    )
    for failure in failures:
        output.note(failure)
    return _GATE_FAILED if failures else 0


def _match(options: argparse.Namespace) -> Outcome:
    from boltprof.cli.progress import DelayedProgress
    from boltprof.matching import match, outcome_of

    with DelayedProgress("Reading", "Checking functions") as progress:
        result = match(
            options.profile,
            options.binary,
            profile_ignore_hash=options.profile_ignore_hash,
            match_profile_with_function_hash=options.match_profile_with_function_hash,
            match_with_call_graph=options.match_with_call_graph,
            name_similarity_function_matching_threshold=options.name_similarity_function_matching_threshold,
            progress=progress,
        )
    return outcome_of(result)


def _match_with_page(options: argparse.Namespace, path: str) -> Outcome:
    from boltprof.formats import spare_what_ran
    from boltprof.reports import html

    spare_inputs(path, "page", "give --html another path", profile=options.profile, binary=options.binary)
    # The file is opened first, so that a bad path does not cost a whole match.
    with whole_file(path) as stream:
        result = _match(options)
        spare_what_ran(path, result.profile)
        stream.writelines(piece.encode() for piece in html.render(result))
    return result


def _threshold(text: str) -> int:
    from boltprof.matching.options import LARGEST_THRESHOLD

    if whole_number(text) > LARGEST_THRESHOLD:
        raise argparse.ArgumentTypeError(f"expected at most {LARGEST_THRESHOLD}, not {text}")
    return int(text)
