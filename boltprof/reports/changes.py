"""The change since a baseline, as text and for JSON. docs/json.md describes the keys."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from boltprof._support.plurals import counted
from boltprof.matching.summary import usable_percent
from boltprof.names.demangling import demangle
from boltprof.reports.text import Line, Span, align, heading
from boltprof.reports.wording import percent, printable, shorten
from boltprof.tracking.changes import Change, Changes, Move, PairChange
from boltprof.tracking.snapshots import Snapshot, points

_NARROWEST = 20
_POINTS_COLUMNS = 12


class MoveRow(NamedTuple):
    points: Fraction  # of the total
    profile: str
    name: str  # demangled
    reason: str  # today's for a loss, the earlier one for a gain


def size_of(amount: Fraction) -> str:
    """Rounded up, so that a drop never reads as within a limit that it is past."""
    hundredths = math.ceil(abs(amount) * 100)
    return f"{hundredths // 100}.{hundredths % 100:02}"


def signed(amount: Fraction) -> str:
    return ("-" if amount < 0 else "+" if amount else "") + size_of(amount)


def headline(changes: Changes) -> str:
    total = changes.total
    if not changes.pairs:
        return "Nothing to compare: the baseline has none of these pairs"
    scope = f", in the {counted(len(changes.pairs), 'pair')} on both sides" if changes.new or changes.gone else ""
    if not total.points:
        return f"The share is the same as in the baseline{scope}"
    return f"{'Down' if total.points < 0 else 'Up'} {size_of(total.points)} points since the baseline{scope}"


def account(changes: Changes) -> str:
    """The sentence after the headline."""
    total = changes.total
    if not changes.pairs:
        return ""
    before, after = _shares(total)
    lost, regained = sum(len(pair.lost) for pair in changes.pairs), sum(len(pair.regained) for pair in changes.pairs)
    parts = [f"{counted(lost, 'function')} lost ({signed(-total.lost_points)})"] * bool(lost)
    parts += [f"{counted(regained, 'function')} regained ({signed(total.regained_points)})"] * bool(regained)
    if total.other_points:
        is_same = all(pair.is_same_profile for pair in changes.pairs)
        parts.append(f"{'weight that is not trusted' if is_same else 'other weights'} ({signed(total.other_points)})")
    return f"From {before} to {after}: {', '.join(parts) or 'no function was lost or regained'}."


def _shares(change: Change) -> tuple[str, str]:
    return percent(change.earlier_trusted, change.earlier_weight or 1), percent(change.trusted, change.weight or 1)


def move_tables(changes: Changes, top: int) -> list[tuple[str, str, list[MoveRow]]]:
    """For the lost and the regained, if there are any: a title, the heading of the reasons, and the heaviest rows."""
    total, tables = changes.total, []
    lost = [(pair, move) for pair in changes.pairs for move in pair.lost]
    regained = [(pair, move) for pair in changes.pairs for move in pair.regained]
    for title, why, moves, sign, whole in (
        ("Lost", "Reason", lost, -1, total.weight),
        ("Regained", "Earlier reason", regained, 1, total.earlier_weight),
    ):
        moves.sort(key=lambda each: -each[1].problem.weight)
        rows = [
            MoveRow(sign * points(entry.weight, whole), file_name(pair.now), demangle(entry.name), entry.reason)
            for pair, (entry, _) in moves[:top]
        ]
        if rows:
            tables.append((f"{title} ({len(rows):,} of {len(moves):,})", why, rows))
    return tables


def file_name(pair: Snapshot) -> str:
    """The profile's, for several profiles may have one binary, or none."""
    return pair.profile.rpartition("/")[2]


def render(changes: Changes, top: int, width: int) -> list[Line]:
    """What follows the report of the match."""
    amount, are_many = changes.total.points, len(changes.pairs) > 1
    lines = [[], [Span(headline(changes), "bold red" if amount < 0 else "bold green" if amount else "bold"), Span(".")]]
    lines += [[Span(text)] for text in [account(changes)] if text]
    if are_many and (moved := [pair for pair in changes.pairs if pair.change.points]):
        table = [heading("Points", "Was", "Now", "Profile")]
        for pair in sorted(moved, key=lambda pair: pair.change.points):
            table.append([*map(Span, (signed(pair.change.points), *_shares(pair.change), printable(pair.now.profile)))])
        lines += [[], *align(table, ">>><")]
    for title, why, rows in move_tables(changes, top):
        lines += [[], [Span(title, "bold")], *_move_table(why, rows, width, are_many)]
    return lines


def _move_table(why: str, rows: Sequence[MoveRow], width: int, are_many: bool) -> list[Line]:
    room = width - _POINTS_COLUMNS - (max(len(printable(row.profile)) for row in rows) + 2) * are_many
    names = [shorten(printable(row.name), max(room // 2, _NARROWEST)) for row in rows]
    reason_width = max(room - max(map(len, names)), _NARROWEST)
    table = [heading("Points", *["Profile"] * are_many, "Function", why)]
    for row, name in zip(rows, names, strict=True):
        reason = shorten(printable(row.reason), reason_width, keep_end=False)
        table.append([*map(Span, (signed(row.points), *[printable(row.profile)] * are_many, name, reason))])
    return align(table, ">" + "<" * (2 + are_many))


def as_json(changes: Changes) -> dict[str, object]:
    return {
        "path": changes.path,
        "summary": _figures(changes.total) if changes.pairs else None,
        "pairs": list(map(_pair, changes.pairs)),
        "new_pairs": list(map(_files, changes.new)),
        "gone_pairs": list(map(_files, changes.gone)),
    }


def _files(pair: Snapshot) -> dict[str, object]:
    return {"profile": pair.profile, "binary": pair.binary or None}


def _figures(change: Change) -> dict[str, object]:
    return {
        "earlier_percent": usable_percent(change.earlier_trusted, change.earlier_weight),
        "percent": usable_percent(change.trusted, change.weight),
        "points": float(change.points),
        "lost_points": float(change.lost_points),
        "regained_points": float(change.regained_points),
    }


def _pair(pair: PairChange) -> dict[str, object]:
    return {
        **_files(pair.now),
        "earlier": _files(pair.earlier),
        "same_profile": pair.is_same_profile,
        "summary": _figures(pair.change),
        "lost": [_move(move, pair.now, "verdict", "earlier_verdict") for move in pair.lost],
        "regained": [_move(move, pair.earlier, "earlier_verdict", "verdict") for move in pair.regained],
    }


def _move(move: Move, side: Snapshot, own_key: str, other_key: str) -> dict[str, object]:
    entry = move.problem
    return {
        "name": entry.name,
        "weight": entry.weight,
        "points": float(points(entry.weight, side.weight)),
        own_key: entry.verdict,
        other_key: move.other.verdict if move.other else None,
        "reason": entry.reason,
    }
