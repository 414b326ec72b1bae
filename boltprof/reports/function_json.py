"""One function as JSON. docs/json.md describes the keys."""

from collections.abc import Iterator, Sequence

from boltprof.diagnostics import Diagnostic
from boltprof.inspecting.details import Details, callers_of
from boltprof.matching import entry_of
from boltprof.matching.listing import Call, Edge, Node
from boltprof.names.demangling import demangle
from boltprof.profile.views import Entry
from boltprof.reports.json import inputs
from boltprof.reports.json_document import document, warnings

_ENTRY_KEYS = ("name", "fid", "verdict", "address", "fits", "usable", "matched_by", "weight", "reasons")


def render(details: Details, found: Sequence[Diagnostic]) -> Iterator[str]:
    outcome, addresses = details.outcome, {node.label: node.at for node in details.blocks}
    callers = [{"name": each.name, "verdict": each.verdict, "call_count": times} for each, times in callers_of(details)]
    return document(
        {
            **inputs(outcome.profile, outcome.program),
            **warnings(found),
            "name": details.name,
            "demangled": demangle(details.name),
            "entry": _entry(details),
            "function": _function(details),
            "misfit": details.recorded.misfit,
            "blocks": [_block(node, addresses) for node in details.blocks],
            "recorded": list(map(_recorded, details.recorded.nodes)),
            "callers": callers,
        }
    )


def _entry(details: Details) -> dict[str, object] | None:
    if details.entry is None:
        return None
    recorded = Entry(details.outcome.profile, entry_of(details.entry))
    return {
        **{key: getattr(details.entry, key) for key in _ENTRY_KEYS},
        "exec_count": recorded.exec_count,
        "extern_count": recorded.extern_count,
    }


def _function(details: Details) -> dict[str, object] | None:
    function = details.function
    if function is None:
        return None
    file, line = details.source
    return {
        "name": function.name,
        "address": function.address,
        "size": function.size,
        "source_file": file,
        "source_line": line,
    }


def _source(item: Node | Call) -> dict[str, object]:
    return {"source_file": item.source[0], "source_line": item.source[1]}


def _edge(edge: Edge, target: int | str | None) -> dict[str, object]:
    return {"target": target, "taken_count": edge.times, "mispredicted": edge.mispredicted}


def _call(call: Call) -> dict[str, object]:
    return {"callee": call.callee, "call_count": call.times, "mispredicted": call.mispredicted}


def _block(node: Node, addresses: dict[str, int | None]) -> dict[str, object]:
    return {
        "bid": int(node.label) if node.label.isdecimal() else None,
        "address": node.at,
        "size": node.size,
        "exec_count": node.times,
        **_source(node),
        "first_misfit": node.marked,
        "edges": [_edge(edge, addresses[edge.target]) for edge in node.edges],
        "calls": [{"address": call.at, **_call(call), **_source(call)} for call in node.calls],
    }


def _recorded(node: Node) -> dict[str, object]:
    return {
        "label": node.label,
        "offset": node.at,
        "insns": node.size,
        "exec_count": node.times,
        "difference": node.note or None,
        "first_misfit": node.marked,
        "edges": [_edge(edge, edge.target) for edge in node.edges],
        "calls": [{"offset": call.at, **_call(call)} for call in node.calls],
    }
