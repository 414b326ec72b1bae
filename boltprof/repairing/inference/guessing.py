"""Guesses the counts of a function that has never been profiled, from its shape alone."""

from collections.abc import Container

import numpy as np

from boltprof.repairing.block_pairs.graphs import New
from boltprof.repairing.inference.counts import Arcs, Counts
from boltprof.repairing.inference.flow import Wishes, solve

# How likely each way out of a branch is, against the others.
_FALL_THROUGH = 1.0
_TAKEN = 0.5  # compilers lay the likely way out straight on
_TO_COLD_CALL = 0.03


def guess_counts(new: New, exec_count: int, ever_called: Container[int]) -> Counts:
    """Spreads the calls forward over the branches. Loops run once: a wrong guess there would multiply."""
    graph, cfg = new.graph, new.cfg
    cold = [any(callee is not None and callee not in ever_called for callee in callees) for callees in graph.callees]
    expected = [0.0] * graph.size
    expected[0] = float(exec_count)
    by_edge: list[float] = []
    for block in range(graph.size):
        targets = cfg.successors(block)
        odds = [(_FALL_THROUGH if to == block + 1 else _TAKEN) * (_TO_COLD_CALL if cold[to] else 1) for to in targets]
        scale = expected[block] / sum(odds) if odds else 0
        for target, share in zip(targets, odds, strict=True):
            by_edge.append(share * scale)
            expected[target] += share * scale

    arcs = Arcs(new, np.zeros(graph.size))
    wished = np.arange(arcs.first_edge, arcs.first_way_in + 1)  # the edges, then the main entry
    strengths = np.append(np.ones(len(by_edge)), len(by_edge) + 100.0)
    flows, unit = solve(arcs.network, Wishes(wished, np.array([*by_edge, exec_count], dtype=np.float64), strengths))
    return arcs.counts(flows, unit, np.zeros(len(by_edge)))
