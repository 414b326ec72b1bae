"""A match as one self-contained web page. Its markup, style and scripts are in page/."""

import json
import os
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from boltprof._support.version import __version__
from boltprof.matching import MatchedFunction, Outcome
from boltprof.names.demangling import demangle
from boltprof.reports import text
from boltprof.reports.wording import printable

_SCRIPTS = ("wording.js", "treemap.js", "table.js", "main.js")


def render(outcome: Outcome) -> Iterator[str]:
    """The page in pieces. The summary is plain markup, so it shows even where scripts are forbidden."""
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    checked = outcome.program.decodable
    claim, rest = text.headline(outcome)
    warnings = [] if checked else [f"Nothing else was checked: {outcome.program.elf.machine} is not decoded."]
    fields = {
        # Only these two texts may run, and nothing may be fetched.
        "policy": f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'",
        "style": style,
        "script": script,
        "version": __version__,
        "title": _as_text(f"{os.path.basename(outcome.program.path)}: {claim.text}"),
        "claim": _as_text(claim.text),
        "rest": _as_text(rest.text.lstrip(",: ")),
        "profile": _as_text(outcome.profile.path),
        "binary": _as_text(outcome.program.path),
        "build_ids": _as_text("".join(span.text for span in text.build_ids(outcome))),
        "coverage": _as_text(text.coverage(outcome.summary)[0].text),
        "warnings": "".join(f"<li>{_as_text(warning)}</li>" for warning in (*warnings, *outcome.diagnostics)),
        "verdicts": _verdict_table(text.verdict_table(outcome.summary, checked)),
    }
    before, after = _asset("page.html").split("$entries")
    yield Template(before).substitute(fields)
    yield from _entries(outcome)
    yield Template(after).substitute(fields)


def _asset(name: str) -> str:
    return (files("boltprof.reports") / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _as_text(words: str) -> str:
    return escape(printable(words))


def _verdict_table(lines: list[text.Line]) -> str:
    def cells(tag: str, row: list[str]) -> str:
        return "".join(f"<{tag}>{cell}</{tag}>" for cell in row)

    titles, *verdicts, total = ([escape(span.text.strip()) for span in line] for line in lines)
    rows = "".join(
        f'<tr><td><span class="verdict {name}">{name}</span></td>{cells("td", figures)}</tr>'
        for name, *figures in verdicts
    )
    return (
        f"<thead><tr>{cells('th', titles)}</tr></thead><tbody>{rows}</tbody>"
        f"<tfoot><tr>{cells('td', total)}</tr></tfoot>"
    )


def _entries(outcome: Outcome) -> Iterator[str]:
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
        )
        # `</` would end the script element, and `<!` would change how its end is found.
        yield separator + json.dumps(row, separators=(",", ":")).replace("</", "<\\/").replace("<!", "\\u003c!")
        separator = ",\n"
