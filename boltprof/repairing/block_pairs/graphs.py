"""An old entry and a new function as arrays of one shape, so that their blocks can be compared."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltprof.binary import Cfg
from boltprof.binary.cfg import Site, SiteKind
from boltprof.profile import BlockRow, EntryCall
from boltprof.profile.block_counts import by_flow

Ints = NDArray[np.int64]
Floats = NDArray[Any]  # of any width, which numpy's own types cannot follow through arithmetic
Beliefs = NDArray[np.float32]
"""A row for each new block and a column for each old one. No row or column sums to more than 1."""

UNLISTED = -1
"""The target of an old edge that never ran, to a block that the profile leaves out."""


class Graph(NamedTuple):
    """Blocks are in the order of their addresses, as far as that is known. Edges are grouped by source."""

    hashes: NDArray[np.uint64]  # 0 where the producer wrote none
    insns: Ints
    place: Floats  # from 0 to 1 within the whole function
    first_edges: Ints
    degrees: Ints
    sources: Ints
    targets: Ints
    callees: list[list[int | None]]  # for each block, what each call reaches: a new function, or None for anything else
    site_counts: Ints
    entry: int | None

    @property
    def size(self) -> int:
        return len(self.insns)


class Old(NamedTuple):
    """The blocks that ran, with their counts."""

    graph: Graph
    rows: Sequence[BlockRow]
    counts: Floats
    edge_counts: Floats
    edge_misses: Floats
    sites: list[list[list[EntryCall]]]  # for each call site of each block, its records


class New(NamedTuple):
    graph: Graph
    cfg: Cfg
    sites: list[list[Site]]


def old_graph(rows: Sequence[BlockRow], nblocks: int, callees: dict[int, int]) -> Old:
    """`rows` have distinct bids, in order. `callees` leads from an old function id to a new function."""
    position = {row.bid: at for at, row in enumerate(rows)}
    edges = [
        (at, position.get(e.bid, UNLISTED), e.taken_count, e.mispredicted) for at, r in enumerate(rows) for e in r.edges
    ]
    sources, targets, taken, missed = np.array(edges, dtype=np.float64).reshape(-1, 4).T
    sites = [_by_site(row.calls) for row in rows]
    degrees = np.array([len(row.edges) for row in rows], dtype=np.int64)
    graph = Graph(
        hashes=np.array([row.hash for row in rows], dtype=np.uint64),
        insns=np.array([row.insns for row in rows], dtype=np.int64),
        place=np.array([row.bid for row in rows]) / max(nblocks, rows[-1].bid + 1),
        first_edges=degrees.cumsum() - degrees,
        degrees=degrees,
        sources=sources.astype(np.int64),
        targets=targets.astype(np.int64),
        callees=[[callees.get(call.fid) for call in row.calls] for row in rows],
        site_counts=np.array([len(block) for block in sites], dtype=np.int64),
        entry=position.get(0),
    )
    own = [
        max([row.exec_count, *(sum(call.call_count for call in site) for site in block)])
        for row, block in zip(rows, sites, strict=True)
    ]
    counts = np.array(by_flow(own, (edge[:3] for edge in edges)), dtype=float)
    return Old(graph, rows, counts, taken, missed, sites)


def new_graph(cfg: Cfg, function_at: Callable[[int], int | None]) -> New:
    first_successor = np.array(cfg.first_successors, dtype=np.int64)
    degrees = first_successor[1:] - first_successor[:-1]
    sites = cfg.sites_by_block()
    for block in degrees.nonzero()[0].tolist():
        if sites[block] and sites[block][-1].kind == SiteKind.INDIRECT_JUMP:
            del sites[block][-1]  # a jump table's counts are its edges'
    graph = Graph(
        hashes=np.array(cfg.block_hashes(), dtype=np.uint64),
        insns=np.subtract(cfg.first_instructions[1:], cfg.first_instructions[:-1], dtype=np.int64),
        place=np.arange(len(cfg)) / len(cfg),
        first_edges=first_successor[:-1],
        degrees=degrees,
        sources=np.arange(len(cfg)).repeat(degrees),
        targets=np.array(cfg.all_successors, dtype=np.int64),
        callees=[[None if site.target is None else function_at(site.target) for site in block] for block in sites],
        site_counts=np.array([len(block) for block in sites], dtype=np.int64),
        entry=0,
    )
    return New(graph, cfg, sites)


def expand(firsts: Ints, counts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Every item of each of `rows`, which owns `counts[row]` from `firsts[row]` on: its row's position, and itself."""
    sizes = counts[rows]
    positions = np.arange(len(rows)).repeat(sizes)
    return positions, np.arange(len(positions)) + (firsts[rows] - sizes.cumsum() + sizes)[positions]


def _by_site(calls: Sequence[EntryCall]) -> list[list[EntryCall]]:
    sites: dict[int, list[EntryCall]] = {}
    for call in calls:
        sites.setdefault(call.offset, []).append(call)
    return list(sites.values())
