"""A match as JSON. docs/json.md describes the keys."""

from collections.abc import Iterator
from json.encoder import encode_basestring_ascii as _quote

from boltprof.binary import Program
from boltprof.matching import Outcome
from boltprof.profile import Store
from boltprof.profile.history import known_build_id
from boltprof.reports.json_document import document, warnings

_CONSTANTS = {True: "true", False: "false", None: "null"}


def render(outcome: Outcome, more: dict[str, object] | None = None) -> Iterator[str]:
    head = {
        **inputs(outcome.profile, outcome.program),
        "code_checked": outcome.program.decodable,
        **warnings(outcome.diagnostics),
        "summary": outcome.summary,
        **(more or {}),
    }
    return document(head, _functions(outcome))


def inputs(profile: Store, program: Program) -> dict[str, object]:
    return {
        "profile": {
            "path": profile.path,
            "format": profile.format,
            "build_id": known_build_id(profile.header.build_id),
        },
        "binary": {"path": program.path, "build_id": known_build_id(program.build_id)},
        **({"samples": profile.samples} if profile.samples else {}),
    }


def _functions(outcome: Outcome) -> Iterator[str]:
    # From the columns and by hand: views and a call to the encoder for each entry cost several times as much.
    profile, address = outcome.profile, outcome.table.address
    fids = profile.fids or ["null"] * len(profile)
    rows = zip(fids, outcome.verdict, outcome.fits, outcome.usable, outcome.profile.weights, strict=True)
    for entry, (fid, verdict, fits, usable, weight) in enumerate(rows):
        name = profile.name(entry)
        function, matched_by, why = outcome.function(entry), outcome.matched_by(entry), outcome.reasons(entry)
        yield (
            f'{{"name": {_quote(name)}, "fid": {fid}, "verdict": "{verdict}", '
            f'"address": {"null" if function is None else address(function)}, "fits": {_CONSTANTS[fits]}, '
            f'"usable": {_CONSTANTS[usable]}, "matched_by": {_quote(matched_by) if matched_by else "null"}, '
            f'"weight": {weight}, "reasons": [{", ".join(map(_quote, why)) if why else ""}]}}'
        )
