"""A repair as one screen of text, and as JSON. docs/repair.md describes both."""

import json
from collections.abc import Iterator, Sequence

from boltprof._support.plurals import counted
from boltprof.binary import Program
from boltprof.diagnostics import Diagnostic
from boltprof.matching.file_checks import find_refusals
from boltprof.names.demangling import demangle
from boltprof.profile import Store
from boltprof.profile.history import WHOLE, known_build_id, same_build
from boltprof.repairing.result import Repair, RepairedFunction, RepairSummary
from boltprof.reports.json import inputs
from boltprof.reports.json_document import document, warnings
from boltprof.reports.text import Line, Span, align, heading, sample_lines, tally_row
from boltprof.reports.wording import percent, printable, shorten

_ACTION_STYLES = {"kept": "green", "renamed": "green", "inferred": "yellow", "dropped": "red"}
_FIXED_COLUMNS = len("100.0%  inferred  Confidence    ")
_NARROWEST = 20
_DOUBTFUL_BELOW = 0.9
SHIP_FROM = 0.8


def render_text(
    repair: Repair, source: Store, program: Program, output: str | None, top: int, width: int
) -> list[Line]:
    """With at most `top` doubtful functions, in `width` columns. `output` is None if no file was written."""
    summary = repair.summary
    lines = [_headline(repair, program), *_usability(summary), *sample_lines(source), _written(summary, output)]
    lines += [[], *_action_table(summary)]
    doubtful = [each for each in repair.functions if each.weight and each.confidence < _DOUBTFUL_BELOW]
    doubtful.sort(key=lambda each: each.weight, reverse=True)
    if top and doubtful:
        title = f"Heaviest doubtful functions ({len(doubtful[:top]):,} of {len(doubtful):,})"
        recorded, actual = known_build_id(source.header.build_id), known_build_id(program.build_id)
        is_same = recorded and actual and same_build(recorded, actual) and not program.elf.rewritten_by_bolt
        cause = "same build, but the entry does not fit" if is_same else "code changed"
        lines += [[], [Span(title, "bold")], *_doubt_table(doubtful[:top], summary.before.weight, width, cause)]
    return lines


def render_json(
    repair: Repair,
    source: Store,
    program: Program,
    output: str,
    bolt_version: int,
    notes: Sequence[Diagnostic],
) -> Iterator[str]:
    head = {
        **inputs(source, program),
        "output": {"path": output, "format": repair.profile.format, "bolt_version": bolt_version},
        **warnings(repair.diagnostics, notes),
        "summary": {"estimate": repair.estimate, **repair.summary._asdict()},
    }
    return document(head, (json.dumps(each._asdict()) for each in repair.functions))


def is_refused(program: Program) -> bool:
    """By llvm-bolt, whatever the profile. A repaired one has the binary's own names, so it needs no file symbols."""
    return bool(find_refusals(program, False))


def _headline(repair: Repair, program: Program) -> Line:
    if is_refused(program):
        return [Span("llvm-bolt refuses this binary", "bold red"), Span(", so no profile is of use to it.")]
    if not repair.summary.after.weight:
        return [Span("Record again", "bold red"), Span(": the repaired profile has no counts.")]
    low, expected, high = (round(WHOLE * each) for each in repair.estimate)
    advice = (
        Span("Ship it", "bold green") if repair.estimate.expected >= SHIP_FROM else Span("Record again", "bold red")
    )
    if low == WHOLE:
        return [advice, Span(": expect 100% overlap with a fresh profile, for the counts fit as they are.")]
    text = f": expect {low // 10}% to {high // 10}% overlap with a fresh profile, most likely {expected // 10}%."
    return [advice, Span(text)]


def _usability(summary: RepairSummary) -> list[Line]:
    if not summary.before.weight or not summary.after.weight:
        return []
    before, after = (percent(each.usable_weight, each.weight) for each in (summary.before, summary.after))
    return [[Span(f"{after} of the repaired profile is usable, by weight; before, {before} was.")]]


def _written(summary: RepairSummary, output: str | None) -> Line:
    if output is None:
        return [Span("Wrote nothing, because the gate failed.")]
    text = f"Wrote {counted(summary.after.entries, 'entry', 'entries')} to {printable(output)}"
    if summary.guessed:
        text += f", with guessed counts for {counted(summary.guessed, 'new function', 'new functions')}"
    return [Span(f"{text}.")]


def _action_table(summary: RepairSummary) -> list[Line]:
    rows, before = [heading("Action", "Entries", "Weight", "Share")], summary.before
    for label, (entries, weight) in (*summary.actions.items(), ("total", (before.entries, before.weight))):
        figures = f"{entries:,}", f"{weight:,}", percent(weight, before.weight)
        rows.append(tally_row(label, _ACTION_STYLES.get(label, ""), entries, *figures))
    return align(rows, "<>>>")


def _doubt_table(functions: Sequence[RepairedFunction], weight: int, width: int, cause: str) -> list[Line]:
    names, notes = (
        [printable(demangle(each.name)) for each in functions],
        [printable(_note(each, cause)) for each in functions],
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


def _note(function: RepairedFunction, cause: str) -> str:
    if function.reasons:
        return function.reasons[0]
    if function.new_name and (function.new_name != function.name or function.action == "renamed"):
        return f"paired by {function.matched_by} with {demangle(function.new_name)}"
    return cause if function.action == "inferred" else "some counts have no edge in this release's CFG"
