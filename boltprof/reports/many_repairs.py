"""The repairs of many pairs as one table, and as JSON. docs/many.md describes both."""

from collections.abc import Iterable, Iterator, Sequence

from boltprof._support.plurals import counted
from boltprof.many.leftovers import Leftover
from boltprof.many.repairs import RepairedPair, total_estimate, weight_of
from boltprof.repairing.result import Estimate
from boltprof.reports.many import below, leftover_lines, many_document, reservations
from boltprof.reports.repair import SHIP_FROM
from boltprof.reports.text import Line, Span, align, heading
from boltprof.reports.wording import percent, printable


def render_text(
    pairs: Sequence[RepairedPair], leftovers: Sequence[Leftover], roots: tuple[str, str], folder: str | None, top: int
) -> list[Line]:
    """`folder` is None if nothing was written."""
    total, weight = total_estimate(pairs, leftovers), weight_of(pairs, leftovers)
    rows = [heading("Binary", "Profile", "Paired by", "Weight", "Usable before", "Overlap", "Output")]
    for pair in sorted(pairs, key=lambda pair: (pair.binary, -pair.estimate.expected)):
        before = pair.summary.before
        rows.append(
            [
                Span(below(pair.binary, roots[1])),
                Span(below(pair.profile, roots[0])),
                Span(pair.paired_by),
                Span(f"{before.weight:,}"),
                Span(percent(before.usable_weight, before.weight)),
                Span("refused" if pair.refused else _overlap(pair.estimate), "green" if _is_good(pair) else "red"),
                Span(below(pair.output, folder) if folder else "-"),
            ]
        )
    usable = percent(sum(pair.summary.before.usable_weight for pair in pairs), weight)
    rows.append([Span(cell, "bold") for cell in ("total", "", "", f"{weight:,}", usable, _overlap(total))] + [Span("")])
    *table, last = align(rows, "<<<>>><")
    last[-2:] = [Span(last[-2].text.rstrip(), "bold")]

    but = reservations(leftovers)
    if poor := sum(not _is_good(pair) for pair in pairs):
        but.append(f"{counted(poor, 'profile')} should be recorded again")
    headline = [
        Span(f"Expect {_overlap(total)} overlap with fresh profiles", "bold" if but else "bold green"),
        Span(f", by weight ({counted(len(pairs), 'pair')}){', but ' * bool(but)}{', and '.join(but)}."),
    ]
    written = f"Wrote {counted(len(pairs), 'profile')} to {printable(folder)}." if folder else "Wrote nothing."
    return [headline, [Span(written)], [], *table, last, *leftover_lines(leftovers, roots, top)]


def _is_good(pair: RepairedPair) -> bool:
    return not pair.refused and pair.summary.after.weight > 0 and pair.estimate.expected >= SHIP_FROM


def _overlap(estimate: Estimate) -> str:
    return f"{round(1000 * estimate.expected) / 10}%"


def render_json(
    pairs: Sequence[RepairedPair], leftovers: tuple[Leftover, ...], is_written: bool, documents: Iterable[str]
) -> Iterator[str]:
    summary = {
        "estimate": total_estimate(pairs, leftovers),
        "weight": weight_of(pairs, leftovers),
        "written": len(pairs) * is_written,
    }
    keys = "profile", "binary", "paired_by", "old_binary", "output", "refused"
    pairing = [{key: getattr(pair, key) for key in keys} for pair in pairs]
    return many_document({"summary": summary, "pairing": pairing}, leftovers, documents)
