"""Lists an entry's records, and says where the first that does not fit lies."""

from bisect import bisect_right

from boltprof.matching.listing import Call, Edge, Listing, Node
from boltprof.matching.records.pairing import RecordPairing
from boltprof.profile import RecordStore
from boltprof.profile.columns import value


def listing(pairing: RecordPairing, entry: int) -> Listing:
    function, branches = pairing.function_of[entry], pairing.profile.branches
    offset = misfit = marked = None
    if function is not None and (fit := pairing.fit_of[function]).misfits:
        leaves = branches.source[fit.row] == entry or not branches.target
        offset, cfg = (
            (branches.source_offset if leaves else branches.target_offset)[fit.row],
            pairing.code.build(function),
        )
        marked = bisect_right(cfg.offsets(), offset) - 1 if offset < cfg.offset(len(cfg)) else None
        place = "beyond the function's end" if marked is None else f"which is {cfg.address + offset:#x} now"
        misfit = f"It stops fitting at +{offset:#x}, {place}."
    return Listing("Records in the profile", ("Offset", "", ""), _nodes(pairing.profile, entry, offset), misfit, marked)


def _nodes(records: RecordStore, entry: int, misfit: int | None) -> list[Node]:
    branches, by_offset = records.branches, dict[int, list[int]]()
    for row in records.leaving(entry):
        by_offset.setdefault(branches.source_offset[row], []).append(row)
    nodes = []
    for offset, starting in sorted(by_offset.items()):
        edges, calls = [], []
        for row in starting if branches.target else ():
            counts = branches.counts[row], value(branches.mispredicted, row)
            place = f"+{branches.target_offset[row]:#x}"
            if branches.target[row] == entry:
                edges.append(Edge(place, *counts))
                continue
            name = records.name(branches.target[row])
            if branches.target_offset[row]:  # most likely a return
                edges.append(Edge(name + place, *counts))
            else:
                calls.append(Call(f"+{offset:#x}", offset, name, *counts))
        total = sum(branches.counts[row] for row in starting)
        nodes.append(Node(f"+{offset:#x}", "", offset, None, total, edges, calls, marked=offset == misfit))
    return nodes
