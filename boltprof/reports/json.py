"""A match as JSON. docs/json.md describes the keys."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from json.encoder import encode_basestring_ascii as _quote

from boltprof.matching.summary import known_build_id
from boltprof.matching.views import Match

SCHEMA_VERSION = 1

_BATCH = 1024
_CONSTANTS = {True: "true", False: "false", None: "null"}


def render(match: Match) -> Iterator[str]:
    """The document in pieces, so that a large one is never held whole. Each entry takes one line."""
    summary = match.summary
    head = {
        "schema_version": SCHEMA_VERSION,
        "profile": {
            "path": match.profile.path,
            "format": match.profile.format,
            "build_id": known_build_id(match.profile.header.build_id),
        },
        "binary": {"path": match.binary.path, "build_id": known_build_id(match.binary.build_id)},
        "code_checked": match.binary._elf.decodable,
        "warnings": match.warnings,
        "summary": {
            **summary._asdict(),
            "verdicts": {verdict: tally._asdict() for verdict, tally in summary.verdicts.items()},
            "llvm_bolt": summary.llvm_bolt._asdict(),
        },
    }
    yield json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "functions": ['
    lines, separator = _functions(match), "\n    "
    while batch := list(islice(lines, _BATCH)):
        yield separator + ",\n    ".join(batch)
        separator = ",\n    "
    yield "\n  ]\n}\n"


def _functions(match: Match) -> Iterator[str]:
    # From the columns and by hand: views and a call to the encoder for each entry cost several times as much.
    verdicts, profile, address = match._verdicts, match.profile, match.binary._functions.address
    fids = ["null"] * len(profile) if profile._records else profile._columns.entry_fid
    rows = zip(fids, verdicts.verdict, verdicts.fits, verdicts.usable, match._weights, strict=True)
    for entry, (fid, verdict, fits, usable, weight) in enumerate(rows):
        name = profile._raw_name(entry).decode("utf-8", "surrogateescape")
        function, matched_by, why = verdicts.function(entry), verdicts.matched_by(entry), match._reasons(entry)
        yield (
            f'{{"name": {_quote(name)}, "fid": {fid}, "verdict": "{verdict}", '
            f'"address": {"null" if function is None else address(function)}, "fits": {_CONSTANTS[fits]}, '
            f'"usable": {_CONSTANTS[usable]}, "matched_by": {_quote(matched_by) if matched_by else "null"}, '
            f'"weight": {weight}, "reasons": [{", ".join(map(_quote, why)) if why else ""}]}}'
        )
