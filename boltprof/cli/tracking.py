"""`match`'s --baseline, --max-drop and --markdown, for one pair or many. Without them, this does nothing."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from boltprof.cli import gates, output
from boltprof.cli.options import is_standard_output, path_to_write, percentage
from boltprof.errors import BoltprofError, InputError
from boltprof.files.paths import same_file, spare_inputs

if TYPE_CHECKING:
    from boltprof.diagnostics import Diagnostic
    from boltprof.many.leftovers import Leftover
    from boltprof.matching import Outcome
    from boltprof.reports.text import Line
    from boltprof.tracking.baseline import Baseline
    from boltprof.tracking.changes import Changes
    from boltprof.tracking.snapshots import Snapshot

_ELSEWHERE = "give --markdown another path"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--markdown",
        nargs="?",
        const="-",
        metavar="FILE",
        help="also write a summary for a pull request; with no FILE, print it in place of the report",
    )
    group = parser.add_argument_group("change over time")
    group.add_argument("--baseline", metavar="EARLIER", help="tell what changed since this output of match --json")
    group.add_argument(
        "--max-drop", type=percentage, metavar="POINTS", help="exit 1 if the trusted share fell by more than POINTS"
    )


@contextmanager
def tracking(options: argparse.Namespace) -> Iterator[Tracker]:
    """The baseline is read and the summary's file opened first, so that a mistake does not cost a whole match."""
    _check(options)
    baseline = None
    if options.baseline is not None:
        from boltprof.tracking.baseline import read_baseline

        baseline = read_baseline(options.baseline)
    if options.markdown is None or is_standard_output(path_to_write(options.markdown)):
        yield Tracker(options, baseline, None)
        return
    from boltprof.files.writing import whole_file

    with whole_file(options.markdown) as stream:
        yield Tracker(options, baseline, stream)


class Tracker:
    """Is given each match with `add`, then `compare`s, and then has its parts of the output."""

    def __init__(self, options: argparse.Namespace, baseline: Baseline | None, summary_file: BinaryIO | None) -> None:
        self._options, self._baseline, self._summary_file = options, baseline, summary_file
        self._is_wanted = baseline is not None or options.markdown is not None
        self._pairs: list[Snapshot] = []
        self._of_matches: list[str] = []
        self._errors: list[str] = []
        self._refused: list[Snapshot] = []
        self._is_single = True
        self._changes: Changes | None = None
        self.replaces_report = options.markdown is not None and summary_file is None
        self.warnings: list[Diagnostic] = []

    def add(self, outcome: Outcome, warnings: Iterable[str]) -> None:
        if self._is_wanted:
            from boltprof.formats import spare_what_ran
            from boltprof.tracking.snapshots import snapshot_of

            if self._summary_file:
                spare_what_ran(self._options.markdown, outcome.profile)
            self._pairs.append(snapshot_of(outcome))
            self._refused += self._pairs[-1:] if outcome.refusals else ()
            self._of_matches += warnings

    def compare(self, leftovers: Sequence[Leftover] | None = None) -> None:
        """`leftovers` is None for a single match."""
        if not self._is_wanted:
            return
        from boltprof.tracking.changes import changes_since, warnings_of
        from boltprof.tracking.snapshots import without_binary

        self._is_single = leftovers is None
        self._pairs += (without_binary(each.path, each.weight) for each in leftovers or () if each.kind == "profile")
        self._of_matches[:0] = (f"{each.path}: {each.reason}" for each in leftovers or () if each.kind == "profile")
        self._errors = [f"{each.path}: {each.reason}" for each in leftovers or () if each.kind == "failed"]
        if self._summary_file:
            paths = [path for pair in self._pairs for path in (pair.profile, pair.binary)]
            for path in (*paths, *(each.path for each in leftovers or ())):
                spare_inputs(self._options.markdown, "summary", _ELSEWHERE, input=path)
        if self._baseline:
            self._changes = changes_since(self._baseline, self._pairs, is_single=self._is_single)
            self.warnings = list(warnings_of(self._changes))

    def json_keys(self, found: Sequence[Diagnostic]) -> dict[str, object]:
        """`found` are the warnings that the document has without a baseline."""
        if not self._changes:
            return {}
        from boltprof.reports.changes import as_json
        from boltprof.reports.json_document import warnings

        return {**warnings([*found, *self.warnings]), "baseline": as_json(self._changes)}

    def lines(self) -> list[Line]:
        if not self._changes:
            return []
        from boltprof.reports.changes import render

        return render(self._changes, self._options.top, output.width())

    def conclude(self, of_other_gates: Iterable[str]) -> list[str]:
        """Writes the summary, and returns all failures."""
        failures = list(dict.fromkeys((*of_other_gates, *self._failures())))
        self._write_summary(failures)
        return failures

    def _failures(self) -> Iterator[str]:
        """As at the other gates, a refused binary and an empty profile fail, even if they did so before."""
        changes, limit = self._changes, self._options.max_drop
        if changes is None or limit is None:
            return
        from fractions import Fraction

        from boltprof.reports.changes import size_of

        yield from (f"{self._place(pair)}{gates.REFUSED}" for pair in self._refused)
        for pair in self._pairs:
            if not pair.weight:
                yield f"{self._place(pair)}the profile has no weight, so it fails --max-drop {limit:f}"
        if not changes.pairs:
            yield f"the baseline has none of these pairs, so nothing passes --max-drop {limit:f}"
        each = [(self._place(pair.now), pair.change) for pair in changes.pairs]
        for place, change in each if self._is_single or self._options.each else [("in total, ", changes.total)]:
            if change.weight and -change.points > Fraction(limit):
                yield f"{place}a drop of {size_of(change.points)} points is more than --max-drop {limit:f}"

    def _place(self, pair: Snapshot) -> str:
        return "" if self._is_single else f"{pair.files}: "

    def _write_summary(self, failures: Sequence[str]) -> None:
        if self._options.markdown is None:
            return
        from boltprof.reports.markdown import render

        warnings = list(dict.fromkeys((*self.warnings, *self._of_matches)))
        text = render(self._pairs, self._changes, [*self._errors, *failures], warnings, self._options.top)
        if self._summary_file:
            self._summary_file.write(text.encode())
        else:
            output.write([text])


def _check(options: argparse.Namespace) -> None:
    baseline, summary = options.baseline, options.markdown
    if options.max_drop is not None and baseline is None:
        raise BoltprofError("--max-drop needs --baseline: give the JSON of an earlier match")
    if baseline is None and summary is None:
        return
    if baseline == "-" == options.profile:
        raise BoltprofError("the profile and the baseline would both come from standard input; give one as a file")
    page = None if options.html is None else path_to_write(options.html)
    if page is not None:
        spare_inputs(page, "page", "give --html another path", baseline=baseline)
    if summary is None:
        return
    path = path_to_write(summary)
    inputs = {"profile": options.profile, "binary": options.binary, "baseline": baseline}
    spare_inputs(path, "summary", _ELSEWHERE, **inputs)
    if options.json and is_standard_output(path):
        raise InputError(summary, "the summary and the JSON would both go to standard output", "give --markdown a file")
    is_shared = page is not None and (same_file(path, page) or os.path.realpath(path) == os.path.realpath(page))
    if is_shared and not same_file(path, os.devnull):
        raise InputError(summary, "the summary and the page would go to the same place", _ELSEWHERE)
