"""A repair as one screen of text, and as JSON. docs/repair.md describes both."""

import json
from collections.abc import Iterator, Sequence

from boltprof._support.plurals import counted
from boltprof.binary import Program
from boltprof.diagnostics import Diagnostic
from boltprof.names.demangling import demangle
from boltprof.profile import Store
from boltprof.repairing.result import Repair, RepairedFunction, RepairSummary
from boltprof.reports.json import inputs
from boltprof.reports.json_document import document, warnings
from boltprof.reports.text import Line, Span, align, heading, tally_row
from boltprof.reports.wording import percent, printable, shorten

_ACTION_STYLES = {"kept": "green", "renamed": "green", "inferred": "yellow", "dropped": "red"}
_FIXED_COLUMNS = len("100.0%  inferred  Confidence    ")
_NARROWEST = 20
_DOUBTFUL_BELOW = 0.9


def render_text(repair: Repair, output: str, top: int, width: int) -> list[Line]:
    """The report, with at most `top` doubtful functions, each shortened to a line of `width` columns."""
    summary = repair.summary
    written = f"Wrote {counted(summary.after.entries, 'entry', 'entries')} to {printable(output)}"
    if summary.guessed:
        written += f", with guessed counts for {counted(summary.guessed, 'new function', 'new functions')}"
    lines = [_headline(summary), [Span(f"{written}.")], [], *_action_table(summary)]
    doubtful = [each for each in repair.functions if each.weight and each.confidence < _DOUBTFUL_BELOW]
    doubtful.sort(key=lambda each: each.weight, reverse=True)
    if top and doubtful:
        title = f"Heaviest doubtful functions ({len(doubtful[:top]):,} of {len(doubtful):,})"
        lines += [[], [Span(title, "bold")], *_doubt_table(doubtful[:top], summary.before.weight, width)]
    return lines


def render_json(
    repair: Repair, source: Store, program: Program, output: str, bolt_version: int, notes: Sequence[Diagnostic]
) -> Iterator[str]:
    head = {
        **inputs(source, program),
        "output": {"path": output, "format": repair.profile.format, "bolt_version": bolt_version},
        **warnings(repair.diagnostics, notes),
        "summary": repair.summary,
    }
    return document(head, (json.dumps(each._asdict()) for each in repair.functions))


def _headline(summary: RepairSummary) -> Line:
    before, after = summary.before, summary.after
    if not before.weight or not after.weight:
        return [Span("The repaired profile has no usable share", "bold red"), Span(": it has no counts.")]
    return [
        Span(f"{percent(after.usable_weight, after.weight)} of the repaired profile is usable", "bold"),
        Span(f", by weight; before, {percent(before.usable_weight, before.weight)} was."),
    ]


def _action_table(summary: RepairSummary) -> list[Line]:
    rows, before = [heading("Action", "Entries", "Weight", "Share")], summary.before
    for label, (entries, weight) in (*summary.actions.items(), ("total", (before.entries, before.weight))):
        figures = f"{entries:,}", f"{weight:,}", percent(weight, before.weight)
        rows.append(tally_row(label, _ACTION_STYLES.get(label, ""), entries, *figures))
    return align(rows, "<>>>")


def _doubt_table(functions: Sequence[RepairedFunction], weight: int, width: int) -> list[Line]:
    names, notes = (
        [printable(demangle(each.name)) for each in functions],
        [printable(_note(each)) for each in functions],
    )
    room = width - _FIXED_COLUMNS
    name_width = max(min(max(map(len, names)), max(room - max(map(len, notes)), room // 2)), _NARROWEST)
    rows = [heading("Share", "Action", "Confidence", "Function", "Note")]
    for function, name, note in zip(functions, names, notes, strict=True):
        rows.append(
            [
                Span(percent(function.weight, weight)),
                Span(function.action, _ACTION_STYLES[function.action]),
                Span("-" if function.action == "dropped" else f"{function.confidence:.2f}"),
                Span(shorten(name, name_width)),
                Span(shorten(note, max(room - name_width, _NARROWEST), keep_end=False)),
            ]
        )
    return align(rows, "><><<")


def _note(function: RepairedFunction) -> str:
    if function.reasons:
        return function.reasons[0]
    if function.new_name and (function.new_name != function.name or function.action == "renamed"):
        return f"paired by {function.matched_by} with {demangle(function.new_name)}"
    return "code changed" if function.action == "inferred" else "some counts have no edge in this release's CFG"
