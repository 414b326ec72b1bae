"""A comparison of two profiles as one screen of text, and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from boltprof.comparing.functions import STATUSES, ComparedFunction, Diff, Status
from boltprof.names.demangling import demangle
from boltprof.reports.json_document import document, warnings
from boltprof.reports.text import Line, Span, align, heading, tally_row
from boltprof.reports.wording import percent, printable, shorten

if TYPE_CHECKING:
    from boltprof.comparing.overlap import Overlap

_STYLES = {"common": "", "changed": "yellow", "appeared": "green", "vanished": "red"}
_HEAVIEST: dict[Status, str] = {"changed": "Changed code", "appeared": "Appeared in B", "vanished": "Vanished from A"}
_OVERLAPS = {"within_functions": "within functions", "all_edges": "all edges", "calls": "calls"}
_FIXED_COLUMNS = len("100.0%  100.0%  +100.0  ")
_FIXED_INSIDE = len("Overlap  Points  ")
_NARROWEST = 20


def render_text(diff: Diff, path_a: str, path_b: str, top: int, width: int) -> list[Line]:
    """The report, with at most `top` functions in each list, each shortened to a line of `width` columns."""
    lines = [_headline(diff), [Span(f"A: {printable(path_a)}")], [Span(f"B: {printable(path_b)}")], []]
    if diff.overlap:
        lines += [*_overlap_table(diff.overlap), []]
        if top and diff.overlap.functions:
            lines += [*_inside_table(diff.overlap, top, width), []]
    lines += _status_table(diff)
    moved = [each for each in diff.functions if each.name_a is not None and each.name_b is not None]
    lists = {"Moved most": [each for each in moved if each.weight_a * diff.weight_b != each.weight_b * diff.weight_a]}
    for status, title in _HEAVIEST.items():
        found = (each for each in diff.functions if each.status == status)
        lists[title] = sorted(found, key=lambda each: -max(_shares(diff, each)))
    for title, functions in lists.items():
        if top and functions:
            title += f" ({len(functions[:top]):,} of {len(functions):,})"
            lines += [[], *_function_table(diff, title, functions[:top], width)]
    return lines


def render_json(diff: Diff, path_a: str, path_b: str) -> Iterator[str]:
    overlap = diff.overlap
    head = {
        "a": {"path": path_a, "weight": diff.weight_a},
        "b": {"path": path_b, "weight": diff.weight_b},
        **warnings(diff.diagnostics),
        "summary": {
            "similarity": diff.similarity,
            "overlap": overlap and {key: getattr(overlap, key) for key in _OVERLAPS},
            "hashes_compared": diff.hashes_compared,
            "statuses": {
                status: dict(zip(("functions", "weight_a", "weight_b"), _tally(diff, status), strict=True))
                for status in STATUSES
            },
        },
        "differing_inside": overlap and overlap.functions,
    }
    return document(head, (json.dumps(each._asdict()) for each in diff.functions))


def _headline(diff: Diff) -> Line:
    if diff.similarity is None:
        empty = "B has no" if diff.weight_a else "A has no" if diff.weight_b else "neither has any"
        return [Span("The profiles have no similarity to measure", "bold red"), Span(f": {empty} counts.")]
    shared = sum(min(each.weight_a * diff.weight_b, each.weight_b * diff.weight_a) for each in diff.functions)
    return [
        Span(f"The profiles are {percent(shared, diff.weight_a * diff.weight_b)} similar", "bold"),
        Span(": that much of the weight lies in the same functions."),
    ]


def _share(value: float | None) -> str:
    return "-" if value is None else percent(round(value * 10**12), 10**12)


def _overlap_table(overlap: Overlap) -> list[Line]:
    rows = [[Span(title), Span(_share(getattr(overlap, key)))] for key, title in _OVERLAPS.items()]
    return align([heading("On the binary", "Overlap"), *rows], "<>")


def _inside_table(overlap: Overlap, top: int, width: int) -> list[Line]:
    listed = overlap.functions[:top]
    rows = [heading("Overlap", "Points", f"Differ most inside ({len(listed):,} of {len(overlap.functions):,})")]
    for function in listed:
        name = shorten(printable(demangle(function.name)), max(width - _FIXED_INSIDE, _NARROWEST))
        rows.append([Span(_share(function.overlap)), Span(f"{-100 * function.loss:.1f}"), Span(name)])
    return align(rows, ">><")


def _tally(diff: Diff, status: Status) -> tuple[int, int, int]:
    found = [each for each in diff.functions if each.status == status]
    return len(found), sum(each.weight_a for each in found), sum(each.weight_b for each in found)


def _status_table(diff: Diff) -> list[Line]:
    rows = [heading("Status", "Functions", "Share of A", "Share of B")]
    for status in STATUSES:
        count, weight_a, weight_b = _tally(diff, status)
        figures = f"{count:,}", percent(weight_a, diff.weight_a), percent(weight_b, diff.weight_b)
        if status == "changed" and not diff.hashes_compared:
            figures = "unknown", "-", "-"
        rows.append(tally_row(status, _STYLES[status], count, *figures))
    return align(rows, "<>>>")


def _shares(diff: Diff, function: ComparedFunction) -> tuple[float, float]:
    return function.weight_a / (diff.weight_a or 1), function.weight_b / (diff.weight_b or 1)


def _function_table(diff: Diff, title: str, functions: Sequence[ComparedFunction], width: int) -> list[Line]:
    rows = [heading("A".rjust(6), "B".rjust(6), "Points", title)]
    for function in functions:
        share_a, share_b = _shares(diff, function)
        name = printable(demangle(function.name_b or function.name_a or ""))
        rows.append(
            [
                Span("-" if function.name_a is None else percent(function.weight_a, diff.weight_a)),
                Span("-" if function.name_b is None else percent(function.weight_b, diff.weight_b)),
                Span(f"{100 * (share_b - share_a):+.1f}"),
                Span(shorten(name, max(width - _FIXED_COLUMNS, _NARROWEST)), _STYLES[function.status]),
            ]
        )
    return align(rows, ">>><")
