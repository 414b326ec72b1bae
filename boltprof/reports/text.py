"""A match as one screen of text."""

from collections.abc import Sequence
from typing import NamedTuple

from boltprof.matching import MatchedFunction, Outcome
from boltprof.matching.file_checks import another_program
from boltprof.matching.summary import Summary
from boltprof.names.demangling import demangle
from boltprof.profile import Store
from boltprof.profile.history import known_build_id
from boltprof.reports.wording import percent, printable, shorten

VERDICT_STYLES = {"valid": "green", "stale": "red", "unmatched": "yellow"}
_GAP = "  "
_BUILD_ID_DIGITS = 16
_WIDE_SCREEN = 100
_NARROWEST_NAME = 20
_NARROWEST_REASON = 30


class Span(NamedTuple):
    """A piece of a line. Only a terminal shows its style."""

    text: str
    style: str = ""


Line = list[Span]


def render(outcome: Outcome, top: int, width: int) -> list[Line]:
    """The report, with at most `top` problems, each shortened to a line of `width` columns."""
    checked = outcome.program.decodable
    lines = [
        headline(outcome),
        build_ids(outcome),
        coverage(outcome.summary),
        *sample_lines(outcome.profile),
        [],
        *verdict_table(outcome.summary, checked),
    ]
    if not checked:
        lines.insert(
            1, [Span("Nothing else was checked", "yellow"), Span(f": {outcome.program.elf.machine} is not decoded.")]
        )
    problems = outcome.heaviest_first(sorted({*outcome.unusable, *outcome.astray}))
    if problems and top:
        shown = [MatchedFunction(outcome, entry) for entry in problems[:top]]
        title = f"Heaviest problems ({len(shown):,} of {len(problems):,})"
        lines += [[], [Span(title, "bold")], *_problem_table(shown, outcome.summary.weight, width)]
    if _repair_would_help(outcome):
        flag = "" if outcome.profile.describes_code else " --old-binary"
        lines += [[], [Span(f"boltprof repair{flag}", "bold"), Span(" can carry the profile over to this binary.")]]
    return lines


def plain(lines: Sequence[Line]) -> str:
    return "".join("".join(span.text for span in line) + "\n" for line in lines)


def _repair_would_help(outcome: Outcome) -> bool:
    summary, program = outcome.summary, outcome.program
    if outcome.sound_weight == summary.weight or outcome.refusals or not program.decodable:
        return False
    return not another_program(outcome.profile, program, summary.build_ids_agree)


def sample_lines(profile: Store) -> list[Line]:
    if profile.samples is None:
        return []
    from boltprof.reports.samples import sentences

    return [[Span(each)] for each in sentences(profile)]


def coverage(summary: Summary) -> Line:
    share = percent(summary.covered_bytes, summary.code_bytes or 1)
    return [Span(f"Functions with a usable profile hold {share} of the binary's code.")]


def headline(outcome: Outcome) -> Line:
    summary, checked = outcome.summary, outcome.program.decodable
    if not summary.weight:
        lack = "its counts are all zero" if summary.entries else "it has no entries"
        return [Span("The profile has no usable share", "bold red"), Span(f": {lack}.")]
    if outcome.refusals:
        fits = percent(summary.usable_weight, summary.weight)
        return [Span("llvm-bolt refuses this binary", "bold red"), Span(f", although {fits} of the profile fits it.")]
    is_sound = checked and summary.trusted_weight == summary.weight and not outcome.history.repaired_from
    style = "bold green" if is_sound else "bold"
    claim = "is usable" if checked else "matches by name"
    entries = "entry" if summary.entries == 1 else "entries"
    return [
        Span(f"{percent(summary.usable_weight, summary.weight)} of the profile {claim}", style),
        Span(f", by weight ({summary.usable_entries:,} of {summary.entries:,} {entries}){_reservation(outcome)}."),
    ]


def _reservation(outcome: Outcome) -> str:
    summary = outcome.summary
    if summary.trusted_weight < summary.usable_weight:
        return f", but only {percent(summary.trusted_weight, summary.weight)} of the recording is of this code"
    return f", but {outcome.history.inferred / 10}% is inferred" if outcome.history.inferred else ""


def build_ids(outcome: Outcome) -> Line:
    recorded, actual = known_build_id(outcome.profile.header.build_id), known_build_id(outcome.program.build_id)
    if recorded is None or actual is None:
        lacking = "the binary has none" if recorded else "the profile has none" if actual else "neither file has one"
        return [Span(f"Build ids cannot be compared: {lacking}.")]
    if recorded == actual:
        return [Span(f"Build ids agree: {printable(actual[:_BUILD_ID_DIGITS])}.")]
    if outcome.summary.build_ids_agree:
        return [Span(f"Build ids agree, but for the bit that BOLT flips: {printable(actual[:_BUILD_ID_DIGITS])}.")]
    if recorded[:_BUILD_ID_DIGITS] != actual[:_BUILD_ID_DIGITS]:
        recorded, actual = recorded[:_BUILD_ID_DIGITS], actual[:_BUILD_ID_DIGITS]
    return [Span("Build ids differ", "yellow"), Span(printable(f": profile {recorded}, binary {actual}."))]


def verdict_table(summary: Summary, checked: bool, *, is_mixed: bool = False) -> list[Line]:
    rows = [heading("Verdict", "Entries", "Weight", "Share", "Usable")]
    total = summary.entries, summary.weight, summary.usable_weight
    for label, (entries, weight, usable) in (*summary.verdicts.items(), ("total", total)):
        # No entry can have the others, unless the summary is of several binaries.
        if is_mixed or label in ("unmatched", "total") or (label == "unchecked") != checked:
            figures = f"{entries:,}", f"{weight:,}", percent(weight, summary.weight), percent(usable, summary.weight)
            rows.append(tally_row(label, VERDICT_STYLES.get(label, ""), entries, *figures))
    return align(rows, "<>>>>")


def _problem_table(problems: Sequence[MatchedFunction], weight: int, width: int) -> list[Line]:
    rows = [heading("Share", "Verdict", "Function", "Reason")]
    for problem in problems:
        verdict = Span(problem.verdict, VERDICT_STYLES.get(problem.verdict, ""))
        name, reason = printable(demangle(problem.name)), printable(problem.reasons[0])
        rows.append([Span(percent(problem.weight, weight)), verdict, Span(name), Span(reason)])

    sides = "><<<"
    if width < _WIDE_SCREEN and sum(_widths(rows)) + 3 * len(_GAP) > width:
        # The reason implies the verdict, so that column gives way to the names.
        rows, sides = [[share, *rest] for share, _, *rest in rows], "><<"

    *fixed, names, reasons = _widths(rows)
    room = width - sum(fixed) - (len(sides) - 1) * len(_GAP)
    # When both are long, the reason gets the larger part: a name stays recognisable when it is cut.
    name_width = max(min(names, max(room - reasons, room * 2 // 5)), _NARROWEST_NAME)
    reason_width = max(room - min(names, name_width), _NARROWEST_REASON)
    for row in rows[1:]:
        row[-2:] = Span(shorten(row[-2].text, name_width)), Span(shorten(row[-1].text, reason_width, keep_end=False))
    return align(rows, sides)


def heading(*titles: str) -> Line:
    return [Span(title, "dim") for title in titles]


def _widths(rows: Sequence[Line]) -> list[int]:
    return [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]


def align(rows: Sequence[Line], sides: str) -> list[Line]:
    widths = _widths(rows)
    lines = []
    for row in rows:
        cells = zip(row, sides, widths, strict=True)
        line = [Span(f"{cell.text:{side}{width}}{_GAP}", cell.style) for cell, side, width in cells]
        lines.append([*line[:-1], Span(line[-1].text.rstrip(), line[-1].style)])
    return lines


def tally_row(label: str, colour: str, entries: int, *figures: str) -> Line:
    """A row of a table of totals. One without entries is dim, and the last is bold."""
    style = "bold" if label == "total" else "" if entries else "dim"
    return [Span(label, style or colour), *(Span(text, style) for text in figures)]
