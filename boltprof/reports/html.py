"""A match as one self-contained web page. Its markup, style and scripts are in page/."""

import json
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from boltprof._support.version import __version__
from boltprof.many.matches import Matches
from boltprof.matching import MatchedFunction, Outcome
from boltprof.names.demangling import demangle
from boltprof.reports import many, text
from boltprof.reports.wording import printable

_SCRIPTS = ("wording.js", "treemap.js", "table.js", "main.js")


def render(outcome: Outcome) -> Iterator[str]:
    """The page in pieces. The summary is plain markup, so it shows even where scripts are forbidden."""
    checked = outcome.program.decodable
    warnings = [] if checked else [f"Nothing else was checked: {outcome.program.elf.machine} is not decoded."]
    fields = {
        "profile": _as_text(outcome.profile.path),
        "binary": _as_text(outcome.program.path),
        "build_ids": _as_text("".join(span.text for span in text.build_ids(outcome))),
        "coverage": _as_text(
            " ".join(line[0].text for line in (text.coverage(outcome.summary), *text.sample_lines(outcome.profile)))
        ),
        "warnings": _items((*warnings, *outcome.diagnostics)),
        "verdicts": _verdict_table(text.verdict_table(outcome.summary, checked)),
        "pairs": "",
        "choice": "",
    }
    return _page(outcome.program.path, text.headline(outcome), fields, entries(outcome))


def render_many(result: Matches, roots: tuple[str, str], warnings: Iterable[str], rows: Iterable[str]) -> Iterator[str]:
    """`rows` is the text of each pair's `entries`, with commas between them."""
    titles, *pairs, total = ([escape(span.text) for span in line] for line in many.pair_table(result, roots))
    leftovers = (f"{each.path}: {each.reason}" for each in result.leftovers)
    labels = (f"{many.below(pair.profile, roots[0])} on {many.below(pair.binary, roots[1])}" for pair in result.pairs)
    choices = "".join(f'<option value="{number}">{escape(label)}</option>' for number, label in enumerate(labels))
    checked = not result.summary.verdicts["unchecked"].entries
    fields = {
        "profile": _as_text(roots[0]),
        "binary": _as_text(roots[1]),
        "build_ids": "",
        "coverage": _as_text(text.coverage(result.summary)[0].text.replace("binary's", "paired binaries'")),
        "warnings": "",
        "verdicts": _verdict_table(text.verdict_table(result.summary, checked, is_mixed=not checked)),
        "pairs": f'<table id="pairs">{_table(titles, (_cells("td", row) for row in pairs), total)}</table>'
        f'<ul id="leftovers" aria-label="Leftovers and warnings">{_items((*leftovers, *warnings))}</ul>',
        "choice": f'<select id="pair" aria-label="Pair"><option value="">every pair</option>{choices}</select>',
    }
    return _page(roots[1].rstrip("/"), many.headline(result), fields, rows)


def _page(subject: str, headline: text.Line, fields: dict[str, str], rows: Iterable[str]) -> Iterator[str]:
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    claim, rest = headline
    fields = {
        # Only these two texts may run, and nothing may be fetched.
        "policy": f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'",
        "style": style,
        "script": script,
        "version": __version__,
        "title": _as_text(f"{os.path.basename(subject)}: {claim.text}"),
        "claim": _as_text(claim.text),
        "rest": _as_text(rest.text.lstrip(",: ")),
        **fields,
    }
    before, after = _asset("page.html").split("$entries")
    yield Template(before).substitute(fields)
    yield from rows
    yield Template(after).substitute(fields)


def _asset(name: str) -> str:
    return (files("boltprof.reports") / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _as_text(words: str) -> str:
    return escape(printable(words))


def _items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{_as_text(line)}</li>" for line in lines)


def _cells(tag: str, row: list[str]) -> str:
    return "".join(f"<{tag}>{cell}</{tag}>" for cell in row)


def _table(titles: list[str], rows: Iterable[str], total: list[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f"<thead><tr>{_cells('th', titles)}</tr></thead><tbody>{body}</tbody>"
        f"<tfoot><tr>{_cells('td', total)}</tr></tfoot>"
    )


def _verdict_table(lines: list[text.Line]) -> str:
    titles, *verdicts, total = ([escape(span.text.strip()) for span in line] for line in lines)
    rows = (f'<td><span class="verdict {name}">{name}</span></td>{_cells("td", rest)}' for name, *rest in verdicts)
    return _table(titles, rows, total)


def entries(outcome: Outcome, pair: int | None = None) -> Iterator[str]:
    """The rows that main.js reads, heaviest first. Weights are strings: a JavaScript number is exact only to 2^53."""
    separator = ""
    for index in outcome.heaviest_first(range(len(outcome.profile))):
        entry = MatchedFunction(outcome, index)
        symbol, address = entry.name, entry.address
        name = demangle(symbol)
        row = (
            printable(name),
            None if name == symbol else printable(symbol),
            entry.verdict,
            entry.usable,
            str(entry.weight),
            None if address is None else hex(address),
            [printable(reason) for reason in entry.reasons],
            *(() if pair is None else (pair,)),
        )
        # `</` would end the script element, and `<!` would change how its end is found.
        yield separator + json.dumps(row, separators=(",", ":")).replace("</", "<\\/").replace("<!", "\\u003c!")
        separator = ",\n"
