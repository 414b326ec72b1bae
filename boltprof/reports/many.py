"""The matches of many pairs as one table, and as JSON. docs/many.md describes both."""

import json
from collections.abc import Iterable, Iterator, Sequence

from boltprof._support.plurals import counted
from boltprof.many.leftovers import Leftover, warnings_of
from boltprof.many.matches import Matches
from boltprof.profile.samples import SampleAccount
from boltprof.reports.json_document import SCHEMA_VERSION, plain, warnings
from boltprof.reports.samples import whereabouts
from boltprof.reports.text import Line, Span, align, heading
from boltprof.reports.wording import percent, printable

_TITLES = {
    "failed": ("Failed, and in no total", "bold red"),
    "profile": ("Profiles without a binary", "bold yellow"),
    "binary": ("Binaries without a profile", "bold"),
    "other": ("Passed over", "bold"),
}


def render_text(result: Matches, roots: tuple[str, str], top: int) -> list[Line]:
    """`roots` are the two paths that were given. At most `top` of the files that are passed over are named."""
    table = align(pair_table(result, roots), "<<<>>>>")
    return [headline(result), [], *table, *leftover_lines(result.leftovers, roots, top)]


def sample_lines(accounts: dict[str, SampleAccount]) -> list[Line]:
    """By the path of each recording."""
    lines = [[Span(f"{printable(path)}. {whereabouts(account)}.")] for path, account in accounts.items()]
    return [[], *lines] if lines else []


def headline(result: Matches) -> Line:
    summary = result.summary
    pairs = counted(len(result.pairs), "pair")
    but = reservations(result.leftovers)
    if refused := len({pair.binary for pair in result.pairs if pair.refused}):
        but.append(f"llvm-bolt refuses {counted(refused, 'binary', 'binaries')}")
    if unchecked := summary.verdicts["unchecked"].weight:
        but.append(f"{percent(unchecked, summary.weight)} is matched by name alone")
    if summary.trusted_weight < summary.usable_weight:
        but.append(f"only {percent(summary.trusted_weight, summary.weight)} counts for a gate")
    rest = f", but {', and '.join(but)}." if but else "."
    if not summary.weight:
        return [Span("The profiles have no usable share", "bold red"), Span(f": there are no counts ({pairs}){rest}")]
    style = "bold green" if summary.trusted_weight == summary.weight and not but else "bold"
    claim = f"{percent(summary.usable_weight, summary.weight)} of the profiles is usable"
    return [Span(claim, style), Span(f", by weight ({pairs}){rest}")]


def reservations(leftovers: Sequence[Leftover]) -> list[str]:
    kinds = [each.kind for each in leftovers]
    found = [f"{counted(kinds.count('failed'), 'file')} failed"] * ("failed" in kinds)
    if "profile" in kinds:
        found.append(f"{counted(kinds.count('profile'), 'profile has', 'profiles have')} no binary")
    return found


def pair_table(result: Matches, roots: tuple[str, str]) -> list[Line]:
    """By binary, and a binary's profiles by rank. The titles come first, and the total last."""
    rows = [heading("Binary", "Profile", "Paired by", "Rank", "Weight", "Usable", "Coverage")]
    shared = {pair.binary for pair in result.pairs if pair.rank > 1}
    for pair in sorted(result.pairs, key=lambda pair: (pair.binary, pair.rank)):
        summary = pair.summary
        usable = "refused" if pair.refused else percent(summary.usable_weight, summary.weight)
        if not pair.refused and summary.trusted_weight < summary.usable_weight:
            usable += f" ({percent(summary.trusted_weight, summary.weight)} trusted)"
        rows.append(
            [
                Span(below(pair.binary, roots[1])),
                Span(below(pair.profile, roots[0])),
                Span(pair.paired_by),
                Span(str(pair.rank) if pair.binary in shared else ""),
                Span(f"{summary.weight:,}"),
                Span(usable, "green" if summary.trusted_weight == summary.weight > 0 else "yellow"),
                Span(percent(summary.covered_bytes, summary.code_bytes)),
            ]
        )
    for each in result.leftovers:
        if each.kind == "profile":
            cells = "-", below(each.path, roots[0]), "-", "", f"{each.weight:,}", percent(0, each.weight), "-"
            rows.append([Span(cell, "yellow") for cell in cells])
    total = result.summary
    shares = percent(total.usable_weight, total.weight), percent(total.covered_bytes, total.code_bytes)
    rows.append([Span(cell, "bold") for cell in ("total", "", "", "", f"{total.weight:,}", *shares)])
    return rows


def leftover_lines(leftovers: Sequence[Leftover], roots: tuple[str, str], top: int) -> list[Line]:
    lines: list[Line] = []
    for kind, (title, style) in _TITLES.items():
        found = [each for each in leftovers if each.kind == kind]
        shown = found[:top] if kind == "other" else found
        if found:
            count = f"{len(shown):,} of {len(found):,}" if len(shown) < len(found) else f"{len(found):,}"
            lines += [[], [Span(f"{title} ({count})", style)]]
        for each in shown:
            name = below(each.path, roots[1]) if kind == "binary" else printable(f"{each.path}: {each.reason}")
            lines.append([Span(f"  {name}")])
    return lines


def below(path: str, root: str) -> str:
    """A member's name, fit to show."""
    return printable(path.removeprefix(root.rstrip("/") + "/"))


def render_json(result: Matches, documents: Iterable[str], more: dict[str, object] | None = None) -> Iterator[str]:
    """`documents` is the text of the pairs' own documents, with commas between them."""
    pairing = [{key: value for key, value in pair._asdict().items() if key != "summary"} for pair in result.pairs]
    return many_document({"summary": result.summary, "pairing": pairing, **(more or {})}, result.leftovers, documents)


def many_document(head: dict[str, object], leftovers: tuple[Leftover, ...], documents: Iterable[str]) -> Iterator[str]:
    whole = {"schema_version": SCHEMA_VERSION, **warnings(warnings_of(leftovers)), **head, "leftovers": leftovers}
    yield json.dumps(plain(whole), indent=2).removesuffix("\n}") + ',\n  "pairs": [\n'
    yield from documents
    yield "]\n}\n"
