"""Pairs edges, given the beliefs about blocks, and finds the code that lies behind edges that never ran."""

from heapq import heappop, heappush

import numpy as np

from boltprof.repair import weights
from boltprof.repair.graphs import UNLISTED, Beliefs, Floats, Graph, Ints, Old


def pair_edges(old: Graph, new: Graph, beliefs: Beliefs) -> tuple[Ints, Ints, Floats]:
    """New edges, old edges, and the belief in each pair: that in their sources, shared out by where they lead."""
    ours, theirs = np.nonzero((beliefs > weights.LEAST_BELIEF)[new.sources][:, old.sources])
    # How well two blocks are paired, or else what follows one of them with the other.
    near = np.zeros((new.size, old.size + 1), dtype=np.float32)
    known = old.targets != UNLISTED
    np.maximum.at(near[:, :-1], new.sources, beliefs[new.targets] * weights.ONE_BLOCK_BETWEEN)
    np.maximum.at(near.T, old.sources[known], beliefs.T[old.targets[known]] * weights.ONE_BLOCK_BETWEEN)
    np.maximum(near[:, :-1], beliefs, out=near[:, :-1])
    near[:, UNLISTED] = (1 - beliefs.sum(axis=1)).clip(0) * weights.ONE_BLOCK_BETWEEN

    (our_slots, our_others), (their_slots, their_others) = _siblings(new), _siblings(old)

    def agreement(our_edges: Ints, their_edges: Ints) -> Floats:
        same_way = our_slots[our_edges] == their_slots[their_edges]
        return near[new.targets[our_edges], old.targets[their_edges]] + same_way * weights.SAME_DIRECTION + 0.01

    # Of two two-way branches, either both edges correspond or both are swapped.
    other, their_other = our_others[ours], their_others[theirs]
    straight = (agreement(ours, theirs) + agreement(other, their_other)) ** weights.DECISIVENESS
    crossed = (agreement(ours, their_other) + agreement(other, theirs)) ** weights.DECISIVENESS
    two_way = (other != ours) & (their_other != theirs)
    # The cases of a switch are often too alike to pair, but they tend to keep their order.
    same_case = (our_slots[ours] == their_slots[theirs]) * weights.SAME_CASE
    shares = np.maximum(near[new.targets[ours], old.targets[theirs]], same_case)
    shares = np.where(two_way, straight / (straight + crossed), shares)
    strengths = shares * beliefs[new.sources[ours], old.sources[theirs]]
    kept = strengths > weights.LEAST_BELIEF
    return ours[kept], theirs[kept], strengths[kept]


def _siblings(graph: Graph) -> tuple[Ints, Ints]:
    """Each edge's position among its block's, and the other edge of a two-way branch or else itself."""
    degrees, edges = graph.degrees, np.arange(len(graph.sources))
    slots = edges - (np.cumsum(degrees) - degrees)[graph.sources]
    return slots, np.where(degrees[graph.sources] == 2, edges + 1 - 2 * slots, edges)


def coldness(old: Old, new: Graph, beliefs: Beliefs) -> Floats:
    """For each new block, how strongly even the best way to it from the entry is believed never to be taken."""
    ours, theirs, strengths = pair_edges(old.graph, new, beliefs)
    unused = np.bincount(ours, strengths * (old.edge_counts[theirs] == 0), len(new.sources)).clip(0, 1)
    onward: list[list[tuple[int, float]]] = [[] for _ in range(new.size)]
    for source, target, step in zip(new.sources.tolist(), new.targets.tolist(), (unused**2).tolist(), strict=True):
        onward[source].append((target, step))
    distances = [1.0] * new.size
    distances[0], pending = 0.0, [(0.0, 0)]
    while pending:
        distance, block = heappop(pending)
        for target, step in onward[block] if distance == distances[block] else ():
            if distance + step < distances[target]:
                distances[target] = distance + step
                heappush(pending, (distance + step, target))
    return np.array(distances)
