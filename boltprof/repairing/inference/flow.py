"""Finds the counts that balance at every block and stray least from what is wished for, by min-cost flow."""

from typing import NamedTuple

import numpy as np
from pylmcf import pylmcf_cpp  # type: ignore[import-untyped]

from boltprof.repairing.block_pairs.graphs import Floats, Ints

_COST_STEPS = 256  # the solver takes whole numbers
_LARGEST_WISH = 2**40  # larger counts are solved for in coarser units, so that no sum of flows or costs can overflow
_UNBOUNDED = 2**60


class Network(NamedTuple):
    """Arcs, and what each count of flow along one costs."""

    nodes: int
    starts: Ints
    ends: Ints
    costs: Floats


class Wishes(NamedTuple):
    """Each asks for a count on an arc, and charges its weight for each count of difference. An arc may have several."""

    arcs: Ints
    counts: Floats
    weights: Floats


def join(*parts: Wishes) -> Wishes:
    return Wishes(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def solve(network: Network, wishes: Wishes) -> tuple[Ints, int]:
    """The circulation of least cost: each arc's flow, in the unit that is returned with it.

    An arc's cost is convex and piecewise linear, so it becomes parallel arcs: one up to each of its wishes, ever
    dearer, and one beyond the last.
    """
    unit = int(wishes.counts.max(initial=0) // _LARGEST_WISH) + 1
    order = np.lexsort((wishes.counts, wishes.arcs))
    arcs, weights = wishes.arcs[order], wishes.weights[order]
    counts = np.rint(wishes.counts[order] / unit).astype(np.int64)

    totals = np.bincount(arcs, weights, len(network.starts))
    passed = np.cumsum(weights) - weights - (np.cumsum(totals) - totals)[arcs]  # the weight of the arc's lower wishes
    lower = np.zeros_like(counts)
    lower[1:] = counts[:-1] * (arcs[1:] == arcs[:-1])
    wide = counts > lower
    pieces = np.concatenate((arcs[wide], np.arange(len(totals))))
    capacities = np.concatenate(((counts - lower)[wide], np.full(len(totals), _UNBOUNDED)))
    slopes = network.costs[pieces] + np.concatenate(((2 * passed - totals[arcs])[wide], totals))

    costs = np.rint(slopes * _COST_STEPS).astype(np.int64)
    flows = _circulate(network.nodes, network.starts[pieces], network.ends[pieces], capacities, costs)
    by_arc = np.zeros(len(totals), dtype=np.int64)
    np.add.at(by_arc, pieces, flows)
    return by_arc, unit


def _circulate(nodes: int, starts: Ints, ends: Ints, capacities: Ints, costs: Ints) -> Ints:
    """The solver takes no negative costs, so such an arc starts out full, and its reverse takes flow back."""
    full = costs < 0
    supplies = np.zeros(nodes, dtype=np.int64)
    np.add.at(supplies, ends[full], capacities[full])
    np.subtract.at(supplies, starts[full], capacities[full])
    starts, ends = np.where(full, ends, starts), np.where(full, starts, ends)
    flows: Ints = pylmcf_cpp.lmcf(supplies, starts, ends, capacities, np.abs(costs))  # its documented functional API
    return np.where(full, capacities - flows, flows)
