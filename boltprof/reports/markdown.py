"""A short summary of a match in GitHub's Markdown, for a pull request or a job's page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest

from boltprof._support.plurals import counted
from boltprof.names.demangling import demangle
from boltprof.reports.changes import account, file_name, headline, move_tables, signed
from boltprof.reports.wording import percent, printable, shorten
from boltprof.tracking.changes import Changes
from boltprof.tracking.snapshots import Snapshot, points

_NAME_WIDTH = 80
_REASON_WIDTH = 120
_MESSAGE_WIDTH = 300
_FEWEST_PAIRS = 25  # that are listed, whatever `top` is
_MOST_MESSAGES = 5


def render(
    pairs: Sequence[Snapshot], changes: Changes | None, failures: Sequence[str], warnings: Sequence[str], top: int
) -> str:
    parts = [f"### {_title(pairs)}", *_messages("Failed", failures)]
    if changes:
        parts.append(f"**{headline(changes)}.** {account(changes)}".rstrip())
    if len(pairs) == 1 and pairs[0].binary:
        parts.append(f"{code(pairs[0].profile)} on {code(pairs[0].binary)}: {_entries(pairs[0])} entries are usable.")
    elif pairs:
        parts += _pair_table(pairs, changes, max(top, _FEWEST_PAIRS))
    are_many = len(pairs) > 1
    tables = move_tables(changes, top) if changes else []
    for title, why, rows in tables:
        parts += [f"**{title}**", _functions("Points", why, [(signed(row[0]), *row[1:]) for row in rows], are_many)]
    if not tables:
        parts += _problems(pairs, top)
    return "\n\n".join([*parts, *_messages("Warnings", warnings)]) + "\n"


def code(text: str, width: int = _NAME_WIDTH, *, keep_end: bool = True, in_table: bool = False) -> str:
    """A code span, which is the one place where a site makes no links, mentions, emoji or formulas of text."""
    text = shorten(printable(text), width, keep_end=keep_end)
    if not text.strip():
        return "(blank)"
    if in_table:
        # Renderers disagree on whether `\\|` ends a cell, so it is never written.
        text = text.replace("\\|", "\\x5c|").replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _title(pairs: Sequence[Snapshot]) -> str:
    weight, trusted = sum(pair.weight for pair in pairs), sum(pair.trusted_weight for pair in pairs)
    subject = "the BOLT profile" if len(pairs) == 1 else f"{len(pairs):,} BOLT profiles"
    if not weight:
        return f"There is no weight in {subject}"
    is_checked = not any(entry.verdict == "unchecked" for pair in pairs for entry in pair.entries)
    return f"{percent(trusted, weight)} of {subject} {'is usable' if is_checked else 'is usable or matches by name'}"


def _entries(pair: Snapshot) -> str:
    return f"{sum(entry.usable for entry in pair.entries):,} of {len(pair.entries):,}" if pair.binary else "-"


def _messages(title: str, messages: Sequence[str]) -> Iterator[str]:
    items = [f"- {code(message, _MESSAGE_WIDTH)}" for message in messages[:_MOST_MESSAGES]]
    if len(messages) > len(items):
        items.append(f"- and {len(messages) - len(items):,} more")
    if items:
        yield from (f"**{title}**", "\n".join(items))


def _table(titles: Sequence[str], sides: str, rows: Iterable[Sequence[str]]) -> str:
    rules = ["--:" if side == ">" else "---" for side in sides]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, rules, *rows))


def _pair_table(pairs: Sequence[Snapshot], changes: Changes | None, most: int) -> Iterator[str]:
    """The largest drop first, then the lowest share."""
    moved = {id(pair.now): pair.change.points for pair in changes.pairs} if changes else {}
    ranked = sorted(pairs, key=lambda pair: (moved.get(id(pair), 0), points(pair.trusted_weight, pair.weight)))
    rows = []
    for pair in ranked[:most]:
        change = [signed(moved[id(pair)]) if id(pair) in moved else "new"] * bool(changes)
        files = (code(path, in_table=True) if path else "none" for path in (pair.binary, pair.profile))
        rows.append([percent(pair.trusted_weight, pair.weight), *change, _entries(pair), *files])
    titles = ["Usable", *["Points"] * bool(changes), "Entries", "Binary", "Profile"]
    yield _table(titles, ">" * (len(titles) - 2) + "<<", rows)
    if len(pairs) > most:
        yield f"Not listed: {counted(len(pairs) - most, 'pair')}."


def _functions(figure: str, why: str, rows: Iterable[tuple[str, str, str, str]], are_many: bool) -> str:
    cells = (
        [
            amount,
            *[code(profile, in_table=True)] * are_many,
            code(name, in_table=True),
            code(reason, _REASON_WIDTH, keep_end=False, in_table=True),
        ]
        for amount, profile, name, reason in rows
    )
    return _table([figure, *["Profile"] * are_many, "Function", why], ">" + "<" * (2 + are_many), cells)


def _problems(pairs: Sequence[Snapshot], top: int) -> Iterator[str]:
    weight = sum(pair.weight for pair in pairs)
    problems = [(pair, entry) for pair in pairs for entry in pair.entries if not entry.usable]
    rows = [
        (percent(entry.weight, weight), file_name(pair), demangle(entry.name), entry.reason)
        for pair, entry in nlargest(top, problems, key=lambda each: each[1].weight)
    ]
    if rows:
        yield f"**Heaviest problems ({len(rows):,} of {len(problems):,})**"
        yield _functions("Share", "Reason", rows, len(pairs) > 1)
