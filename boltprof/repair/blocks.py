"""Pairs an old entry's blocks with a new function's, with a belief from 0 to 1 in each pair.

Likeness alone settles the blocks whose hashes or callees are rare: those are the anchors. Each round then lets paired
blocks speak for their neighbours, along edges and in address order, while rivals for one block weaken each other.
"""

import numpy as np
from numpy.typing import NDArray

from boltprof._native._core import add_support
from boltprof.repair import weights
from boltprof.repair.edges import coldness
from boltprof.repair.graphs import UNLISTED, Beliefs, Floats, Graph, Ints, Old

Links = NDArray[np.void]

_LINK = np.dtype([("block", "<u4"), ("neighbour", "<u4"), ("weight", "<f4")])
_WIDEST_DETOUR = 8  # links are not continued through a block with more neighbours, such as a switch


def pair_blocks(old: Old, new: Graph) -> Beliefs:
    likeness = _likeness(old.graph, new)
    links = list(zip(_old_links(old), _new_links(new), strict=True))
    beliefs = _settle(likeness, links, _compete(likeness))
    # Where code has several copies, such as a loop specialised for each mode, the one behind live edges should win.
    for _ in range(2):
        chill = (coldness(old, new, beliefs) * weights.COLDNESS).astype(np.float32)
        if (chill @ beliefs @ old.counts) < 0.05 * old.counts.sum():
            break
        cooled = likeness - chill[:, None]
        beliefs = _settle(cooled, links, _compete(cooled))
    return beliefs


def _settle(likeness: Beliefs, links: list[tuple[Links, Links]], beliefs: Beliefs) -> Beliefs:
    for _ in range(weights.ROUNDS):
        scores = likeness.copy()
        for old_links, new_links in links:
            add_support(beliefs, beliefs.shape[1], old_links, new_links, scores)
        beliefs, earlier = _compete(scores), beliefs
        if np.abs(beliefs - earlier).max() < 0.02:
            break
    return beliefs


def _likeness(old: Graph, new: Graph) -> Beliefs:
    """The log-odds of each pair, from the two blocks alone."""

    def same(shift: int, mask: int) -> NDArray[np.bool_]:
        ours, theirs = ((graph.hashes >> np.uint64(shift)).astype(np.uint32) & mask for graph in (new, old))
        return np.equal.outer(ours, theirs) & (old.hashes != 0)

    def add(likeness: NDArray[np.bool_], weight: float | Beliefs) -> None:
        np.add(scores, weight, out=scores, where=likeness)

    lengths = [np.log(graph.insns.astype(np.float32) + 2) for graph in (new, old)]
    scores: Beliefs = np.abs(np.subtract.outer(*lengths)) * -weights.LENGTH_RATIO - weights.NO_PARTNER
    scores -= np.abs(np.subtract.outer(new.place, old.place, dtype=np.float32)) * weights.POSITION
    loose = same(16, 0xFFFF)
    add(loose, weights.LOOSE_HASH - weights.COMMON_HASH * np.log(loose.sum(axis=0, dtype=np.float32).clip(1)))
    add(same(16, 0xFFFFFFFF), weights.STRONG_HASH)
    add(same(48, 0xFF), weights.NEIGHBOUR_HASH)
    add(same(56, 0xFF), weights.NEIGHBOUR_HASH)
    add(np.equal.outer(new.insns, old.insns), weights.SAME_LENGTH)
    add(np.equal.outer(new.degrees.clip(0, 3), old.degrees.clip(0, 3)), weights.SAME_DEGREE)
    _compare_calls(old, new, scores)
    if old.entry is not None:
        scores[new.entry, old.entry] += weights.BOTH_ENTRIES
    return scores


def _compare_calls(old: Graph, new: Graph, scores: Beliefs) -> None:
    columns = {callee: at for at, callee in enumerate({c: 0 for block in old.callees for c in block if c is not None})}
    calls = []
    for graph in (new, old):
        made = np.zeros((graph.size, len(columns)), dtype=np.float32)
        for block, callees in enumerate(graph.callees):
            for callee in callees:
                if callee in columns:
                    made[block, columns[callee]] = 1
        calls.append(made)
    ours, theirs = new.site_counts.astype(np.float32), old.site_counts.astype(np.float32)
    shared = calls[0] @ calls[1].T
    scores += shared * weights.SHARED_CALLEE / np.sqrt(np.maximum.outer(ours, theirs).clip(1))
    scores -= np.abs(np.subtract.outer(ours, theirs)).clip(0, 2) * weights.OTHER_CALLS


def _compete(scores: Beliefs) -> Beliefs:
    """Scales rows and columns in turn (Sinkhorn's method), leaving each block the choice of no partner."""
    odds = np.exp(scores.clip(-30, 30))
    by_column = 1 / (odds.sum(axis=0) + 1)
    for _ in range(3):
        by_row = 1 / (odds @ by_column + 1)
        by_column = 1 / (by_row @ odds + 1)
    odds *= by_row[:, None]
    odds *= by_column
    return odds


def _old_links(old: Old) -> list[Links]:
    """A block's links share out a fixed weight, the hotter edges getting more of it."""
    graph = old.graph
    known = graph.targets != UNLISTED
    sources, targets, heat = graph.sources[known], graph.targets[known], old.edge_counts[known] ** 0.25 + 0.5
    links = []
    for start, end, total in ((sources, targets, weights.SUCCESSORS), (targets, sources, weights.PREDECESSORS)):
        shares = heat / np.bincount(start, heat, graph.size)[start]
        blocks, neighbours, strengths = _with_detours(start, end, shares, graph.size)
        links.append(_pack(blocks, neighbours, strengths * total))
    blocks = np.arange(1, graph.size)
    strengths = np.full(len(blocks), weights.ADDRESS_ORDER)
    return [*links, _pack(blocks, blocks - 1, strengths), _pack(blocks - 1, blocks, strengths)]


def _new_links(new: Graph) -> list[Links]:
    """The old profile skips blocks that did not run, so the neighbour in address order may be a few blocks away."""
    full = np.ones(len(new.sources))
    links = [
        _pack(*_with_detours(start, end, full, new.size))
        for start, end in ((new.sources, new.targets), (new.targets, new.sources))
    ]
    blocks, steps = np.repeat(np.arange(new.size), 4), np.tile(np.arange(1, 5), new.size)
    for neighbours in (blocks - steps, blocks + steps):
        inside = (neighbours >= 0) & (neighbours < new.size)
        links.append(_pack(blocks[inside], neighbours[inside], 0.8 ** (steps[inside] - 1)))
    return links


def _with_detours(start: Ints, end: Ints, strengths: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """Adds a weaker link wherever two follow each other."""
    order = np.argsort(start, kind="stable")
    degrees = np.bincount(start, minlength=size)
    onward = np.where(degrees <= _WIDEST_DETOUR, degrees, 0)[end]
    first = np.repeat(np.arange(len(end)), onward)
    within = np.arange(len(first)) - np.repeat(np.cumsum(onward) - onward, onward)
    second = order[(np.cumsum(degrees) - degrees)[end[first]] + within]
    return (
        np.concatenate((start, start[first])),
        np.concatenate((end, end[second])),
        np.concatenate((strengths, strengths[first] * strengths[second] * weights.ONE_BLOCK_BETWEEN)),
    )


def _pack(blocks: Ints, neighbours: Ints, strengths: Floats) -> Links:
    links = np.empty(len(blocks), dtype=_LINK)
    links["block"], links["neighbour"], links["weight"] = blocks, neighbours, strengths
    return links[np.argsort(blocks, kind="stable")]
