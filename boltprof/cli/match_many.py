"""`boltprof match` with a folder or an archive on either side."""

import argparse
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count
from typing import Any

from boltprof.cli import gates, output
from boltprof.cli.many import conclude, with_place
from boltprof.cli.progress import DelayedProgress
from boltprof.cli.spool import Spool
from boltprof.cli.tracking import Tracker
from boltprof.files.paths import spare_inputs
from boltprof.files.writing import whole_file
from boltprof.formats import spare_what_ran
from boltprof.many.leftovers import warnings_of
from boltprof.many.matches import Matches, match_all
from boltprof.matching import Match, outcome_of
from boltprof.matching.options import Options
from boltprof.profile.samples import SampleAccount
from boltprof.reports import json, many


def run(options: argparse.Namespace, page: str | None, is_piped: bool, tracker: Tracker) -> int:
    roots = options.profile, options.binary
    warnings: dict[str, None] = {}  # a binary's come with each of its profiles
    numbers = count()
    accounts: dict[str, SampleAccount] = {}

    def keep(match: Match) -> None:
        outcome, number = outcome_of(match), next(numbers)
        warnings.update((with_place(each, match.profile.path), None) for each in outcome.diagnostics)
        tracker.add(outcome, (with_place(each, match.profile.path) for each in outcome.diagnostics))
        if account := outcome.profile.samples:
            accounts[match.profile.path] = account
        if page:
            spare_what_ran(page, outcome.profile)
        if options.json:
            documents.add(json.render(outcome))
        if page and len(match):
            from boltprof.reports import html

            rows.add(html.entries(outcome, number))

    if page:
        _spare(page, *roots)
    with Spool() as documents, Spool() as rows:
        # The file is opened first, so that a bad path does not cost all the matches.
        with whole_file(page) if page else nullcontext() as stream:
            with DelayedProgress("Reading", "Matching") as progress:
                result = match_all(*roots, each=keep, keep_going=True, progress=progress, **_stages(options))
            tracker.compare(result.leftovers)
            if page and stream:
                from boltprof.reports import html

                _spare(page, *(path for pair in result.pairs for path in (pair.profile, pair.binary)))
                _spare(page, *(each.path for each in result.leftovers))
                stream.writelines(piece.encode() for piece in html.render_many(result, roots, warnings, rows))
        output.warn((*warnings, *warnings_of(result.leftovers), *tracker.warnings))
        if options.json:
            output.write(many.render_json(result, documents, tracker.json_keys(warnings_of(result.leftovers))))
        elif not is_piped:
            output.show(many.render_text(result, roots, options.top) + many.sample_lines(accounts) + tracker.lines())
    return conclude(tracker.conclude(_failures(result, options)), result.leftovers)


def _stages(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in Options._fields}


def _spare(page: str, *paths: str) -> None:
    for path in paths:
        spare_inputs(page, "page", "give --html another path", input=path)


def _failures(result: Matches, options: argparse.Namespace) -> Iterator[str]:
    """What adds nothing to a total cannot hide in it: a refused binary, an empty profile, or code that is missing."""
    limits = options.fail_under, options.min_coverage
    for pair in result.pairs:
        if options.each or pair.refused:
            found = gates.failures(pair.summary, pair.refused, *limits)
        else:
            found = gates.failures(pair.summary, False, None if pair.summary.weight else options.fail_under, None)
        yield from (f"{pair.profile} on {pair.binary}: {failure}" for failure in found)
    for each in result.leftovers:
        is_weighed = each.weight and not options.each and options.min_coverage is None
        if each.kind == "profile" and limits != (None, None) and not is_weighed:
            yield f"{each.path}: it has no binary, so it fails the gate"
    if not options.each:
        yield from (f"in total, {failure}" for failure in gates.failures(result.summary, False, *limits))
