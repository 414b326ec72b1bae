"""A match as JSON. docs/json.md describes the keys."""

from __future__ import annotations

import json
from collections.abc import Iterator

from boltprof.matching.result import Match, MatchedFunction
from boltprof.matching.summary import known_build_id

SCHEMA_VERSION = 1

_encode = json.JSONEncoder().encode
_CONSTANTS = {True: "true", False: "false", None: "null"}


def render(match: Match) -> Iterator[str]:
    """The document in pieces, so that a large one is never held whole. Each entry takes one line."""
    summary = match.summary
    head = {
        "schema_version": SCHEMA_VERSION,
        "profile": {"path": match.profile.path, "build_id": known_build_id(match.profile.header.build_id)},
        "binary": {"path": match.binary.path, "build_id": known_build_id(match.binary.build_id)},
        "warnings": match.warnings,
        "summary": {
            **summary._asdict(),
            "verdicts": {verdict: tally._asdict() for verdict, tally in summary.verdicts.items()},
            "llvm_bolt": summary.llvm_bolt._asdict(),
        },
    }
    yield json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "functions": ['
    separator = "\n    "
    for function in match:
        yield separator + _function(function)
        separator = ",\n    "
    yield "\n  ]\n}\n"


def _function(function: MatchedFunction) -> str:
    # Written out by hand: a call to the encoder for each object costs several times as much.
    address, matched_by = function.address, function.matched_by
    return (
        f'{{"name": {_encode(function.name)}, "fid": {function.fid}, "verdict": "{function.verdict}", '
        f'"address": {"null" if address is None else address}, "fits": {_CONSTANTS[function.fits]}, '
        f'"usable": {_CONSTANTS[function.usable]}, "matched_by": {_encode(matched_by) if matched_by else "null"}, '
        f'"weight": {function.weight}, "reasons": [{", ".join(map(_encode, function.reasons))}]}}'
    )
