"""Turns beliefs about blocks into wishes for counts on the new function, and has them balanced."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from boltprof.binary.cfg import SiteKind
from boltprof.repairing import weights
from boltprof.repairing.block_pairs.edges import pair_edges
from boltprof.repairing.block_pairs.graphs import Beliefs, Floats, Graph, Ints, New, Old
from boltprof.repairing.inference.flow import Network, Wishes, join, solve

_STEP = 0.005  # every edge costs a little, so that flow which nothing asks for takes a short way


class Counts(NamedTuple):
    """What enters each block from outside and from its edges equals what leaves it, along its edges or out."""

    blocks: list[int]
    edges: list[int]
    entering: list[int]
    leaving: list[int]
    miss_rates: list[float]  # by edge


class Arcs:
    """A new function as a network. Its arcs are the blocks, then the edges, then the ways in, then the ways out."""

    def __init__(self, new: New, block_costs: Floats) -> None:
        graph, cfg, size = new.graph, new.cfg, new.graph.size
        self.ways_in = np.array(cfg.entries_and_pads(), dtype=np.int64)
        self.first_edge, self.first_way_in = size, size + len(graph.sources)
        self.first_way_out = self.first_way_in + len(self.ways_in)

        exit_costs = np.where(graph.degrees == 0, 0, np.inf)
        for block, sites in enumerate(new.sites):
            if sites and sites[-1].kind == SiteKind.CONDITIONAL_TAIL_CALL:
                exit_costs[block] = 0
            elif sites and exit_costs[block]:
                exit_costs[block] = weights.NO_RETURN
        self.ways_out = np.flatnonzero(exit_costs < np.inf)

        # Block b runs from node b to node size + b, and one more node stands for the rest of the program.
        blocks, outside = np.arange(size), 2 * size
        self.network = Network(
            outside + 1,
            np.concatenate((blocks, size + graph.sources, np.full(len(self.ways_in), outside), size + self.ways_out)),
            np.concatenate((size + blocks, graph.targets, self.ways_in, np.full(len(self.ways_out), outside))),
            np.concatenate(
                (
                    block_costs,
                    np.full(len(graph.sources), _STEP),
                    (self.ways_in > 0) * weights.SIDE_ENTRY,
                    exit_costs[self.ways_out],
                )
            ),
        )

    def of_call(self, block: int, kind: SiteKind) -> int:
        """The arc whose flow is the count of a call in this block."""
        if kind == SiteKind.CONDITIONAL_TAIL_CALL:
            return self.first_way_out + int(np.searchsorted(self.ways_out, block))
        return block

    def counts(self, flows: Ints, unit: int, miss_rates: Floats) -> Counts:
        size = self.first_edge
        entering, leaving = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=np.int64)
        entering[self.ways_in] = flows[self.first_way_in : self.first_way_out]
        leaving[self.ways_out] = flows[self.first_way_out :]
        parts = [part.tolist() for part in (flows[:size], flows[size : self.first_way_in], entering, leaving)]
        blocks, edges, came, left = parts if unit == 1 else ([count * unit for count in part] for part in parts)
        return Counts(blocks, edges, came, left, miss_rates.tolist())


def infer_counts(old: Old, new: New, beliefs: Beliefs, ever_called: Container[int], thorough: bool) -> Counts:
    totals = _call_totals(old)
    arcs = Arcs(new, _block_costs(new.graph, beliefs, totals, ever_called))
    ours, theirs = np.nonzero(beliefs > weights.LEAST_BELIEF)
    new_edges, old_edges, edge_beliefs = pair_edges(old.graph, new.graph, beliefs)
    wishes = join(
        Wishes(ours, old.counts[theirs], beliefs[ours, theirs] * weights.BLOCK_COUNT),
        Wishes(arcs.first_edge + new_edges, old.edge_counts[old_edges], edge_beliefs * weights.EDGE_COUNT),
        Wishes(np.array([arcs.first_way_in]), np.array([_entered(old)]), np.array([weights.ENTRY_COUNT])),
    )
    calls = _CallSites(new, arcs, totals)
    expected = np.bincount(wishes.arcs, wishes.counts * wishes.weights, len(arcs.network.starts))
    flows, unit = solve(arcs.network, join(wishes, calls.wishes(expected)))

    if thorough:
        # Ratios and sums are no constraints of a flow, so a second solution keeps them at the first one's scale.
        old_shares = old.edge_counts / np.maximum(old.counts[old.graph.sources], 1)
        by_ratio = old_shares[old_edges] * flows[new.graph.sources[new_edges]] * unit
        ratios = Wishes(arcs.first_edge + new_edges, by_ratio, edge_beliefs * weights.BRANCH_RATIO)
        flows, unit = solve(arcs.network, join(wishes, ratios, calls.wishes(flows * float(unit) + expected * 0.01)))

    missed, taken = (
        np.bincount(new_edges, edge_beliefs * of[old_edges], len(new.graph.sources))
        for of in (old.edge_misses, old.edge_counts)
    )
    return arcs.counts(flows, unit, np.minimum(missed / (taken + 1e-9), 1))


def _entered(old: Old) -> float:
    """From the entry block's edges, because `exec` misses calls from code that was not profiled."""
    if old.graph.entry is None:
        return 0
    looping = old.edge_counts[old.graph.targets == old.graph.entry].sum()
    return float(max(old.counts[old.graph.entry] - looping, old.rows[old.graph.entry].exec_count))


def _call_totals(old: Old) -> dict[int, float]:
    """An indirect call's targets count too, because the new code may call them directly."""
    totals: dict[int, float] = {}
    for callees, row in zip(old.graph.callees, old.rows, strict=True):
        for callee, record in zip(callees, row.calls, strict=True):
            if callee is not None:
                totals[callee] = totals.get(callee, 0) + record.call_count
    return totals


def _block_costs(new: Graph, beliefs: Beliefs, totals: Container[int], ever_called: Container[int]) -> Floats:
    """The old profile lists every block that ran, so one that has no partner in it is probably cold."""
    costs = np.full(new.size, weights.UNPAIRED_BLOCK)
    for block, callees in enumerate(new.callees):
        for callee in callees:
            if callee is not None and callee not in totals:
                costs[block] += weights.NEW_CALL + weights.COLD_CALL * (callee not in ever_called)
    costs *= np.maximum(1 - beliefs.sum(axis=1), 0)
    return costs


class _CallSites:
    """The new sites of each function that the old one called. Together they should make as many calls."""

    def __init__(self, new: New, arcs: Arcs, totals: dict[int, float]) -> None:
        numbers = {callee: number for number, callee in enumerate(totals)}
        found = [
            (arcs.of_call(block, site.kind), numbers[callee])
            for block, callees in enumerate(new.graph.callees)
            for callee, site in zip(callees, new.sites[block], strict=True)
            if callee in numbers
        ]
        self._arcs, self._callees = np.array(found, dtype=np.int64).reshape(-1, 2).T
        self._totals = np.array(list(totals.values()), dtype=np.float64)

    def wishes(self, expected: Floats) -> Wishes:
        """Shares each total out in proportion to what is expected on the arcs."""
        parts = expected[self._arcs] + 1e-3
        shares = parts / np.bincount(self._callees, parts, len(self._totals))[self._callees]
        certainty = np.bincount(self._callees, shares**2, len(self._totals))[self._callees]
        return Wishes(self._arcs, shares * self._totals[self._callees], np.sqrt(certainty) * weights.CALL_COUNT)
