"""Pairs edges, given the beliefs about blocks, and finds the code that lies behind edges that never ran."""

from heapq import heappop, heappush

import numpy as np

from boltprof.repairing import weights
from boltprof.repairing.block_pairs.graphs import UNLISTED, Beliefs, Floats, Graph, Ints, Old, expand


def pair_edges(old: Graph, new: Graph, beliefs: Beliefs) -> tuple[Ints, Ints, Floats]:
    """New edges, old edges, and the belief in each pair: that in their sources, shared out by where they lead."""
    our_blocks, their_blocks = (beliefs > weights.LEAST_BELIEF).nonzero()
    pairs, ours = expand(new.first_edges, new.degrees, our_blocks)
    combinations, theirs = expand(old.first_edges, old.degrees, their_blocks[pairs])
    ours = ours[combinations]
    our_blocks, their_blocks = new.sources[ours], old.sources[theirs]
    our_slots, their_slots = ours - new.first_edges[our_blocks], theirs - old.first_edges[their_blocks]
    near, same_slot = _nearness(old, new, beliefs, new.targets[ours], old.targets[theirs]), our_slots == their_slots

    # The cases of a switch are often too alike to pair, but they tend to keep their order.
    shares = np.maximum(near, same_slot * weights.SAME_CASE)
    # Two two-way branches make four pairs in a row. Either both edges correspond, or both are swapped.
    two_way = (new.degrees[our_blocks] == 2) & (old.degrees[their_blocks] == 2)
    agreement = (near + same_slot * weights.SAME_DIRECTION + 0.01)[two_way].reshape(-1, 4)
    support = (agreement + agreement[:, ::-1]) ** weights.DECISIVENESS
    shares[two_way] = (support / (support[:, :1] + support[:, 1:2])).ravel()

    strengths = shares * beliefs[our_blocks, their_blocks]
    kept = strengths > weights.LEAST_BELIEF
    return ours[kept], theirs[kept], strengths[kept]


def _nearness(old: Graph, new: Graph, beliefs: Beliefs, ours: Ints, theirs: Ints) -> Floats:
    """How well two blocks are paired, or else what follows one of them with the other."""
    our_next, their_next = _first_successors(new)[:, ours], _first_successors(old)[:, theirs]
    onward = np.maximum(beliefs[our_next, theirs], beliefs[ours, their_next] * (their_next != UNLISTED)).max(axis=0)
    listed = np.maximum(beliefs[ours, theirs], onward * weights.ONE_BLOCK_BETWEEN)
    unpaired = np.maximum(1 - beliefs.sum(axis=1, dtype=np.float64), 0) * weights.ONE_BLOCK_BETWEEN
    return np.asarray(np.where(theirs == UNLISTED, unpaired[ours], listed))


def _first_successors(graph: Graph) -> Ints:
    """Two rows: each block's first successor and its second, or the block itself where it has none."""
    slots = np.array([[0], [1]])
    following = np.append(graph.targets, (0, 0))[graph.first_edges + slots]
    return np.where(slots < graph.degrees, following, np.arange(graph.size))


def coldness(old: Old, new: Graph, beliefs: Beliefs) -> Floats:
    """For each new block, how strongly even the best way to it from the entry is believed never to be taken."""
    ours, theirs, strengths = pair_edges(old.graph, new, beliefs)
    unused = np.bincount(ours, strengths * (old.edge_counts[theirs] == 0), len(new.sources))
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
