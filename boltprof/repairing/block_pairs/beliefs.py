"""Pairs an old entry's blocks with a new function's, with a belief from 0 to 1 in each pair.

Likeness alone settles the blocks whose hashes or callees are rare: those are the anchors. Each round then lets paired
blocks speak for their neighbours, along edges and in address order, while rivals for one block weaken each other.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boltprof._native._core import settle_beliefs
from boltprof.repairing import weights
from boltprof.repairing.block_pairs.edges import coldness
from boltprof.repairing.block_pairs.graphs import UNLISTED, Beliefs, Floats, Graph, Ints, Old, expand

Links = NDArray[np.void]

_LINK = np.dtype([("block", "<u4"), ("neighbour", "<u4"), ("kind", "<u4"), ("weight", "<f4")])
_HASH = np.dtype([("offset", "<u2"), ("loose", "<u2"), ("strong", "<u2"), ("before", "u1"), ("after", "u1")])
_BEFORE, _AFTER = 2, 3  # kinds of link, after 0 for a successor and 1 for a predecessor
_WIDEST_DETOUR = 8  # links are not continued through a block with more neighbours, such as a switch
_LOWEST_SCORE, _HIGHEST_SCORE = -30, 30  # odds must stay within a 32-bit float


def pair_blocks(old: Old, new: Graph, thorough: bool = False) -> Beliefs:
    odds = np.exp(np.minimum(np.maximum(_likeness(old.graph, new), _LOWEST_SCORE), _HIGHEST_SCORE))
    old_links, new_links = _old_links(old), _new_links(new)
    beliefs = np.empty_like(odds)
    settle_beliefs(odds, old.graph.size, old_links, new_links, weights.ROUNDS // (1 if thorough else 2), beliefs)
    # Where code has several copies, such as a loop specialised for each mode, the one behind live edges should win.
    for _ in range(2 if thorough else 0):
        chill = coldness(old, new, beliefs).astype(np.float32)
        if np.einsum("n,no", chill, beliefs).dot(old.counts) <= weights.SUSPECT_SHARE * old.counts.sum():
            break
        cooled = odds * np.exp(-weights.COLDNESS * chill)[:, None]
        settle_beliefs(cooled, old.graph.size, old_links, new_links, weights.ROUNDS, beliefs)
    return beliefs


def _likeness(old: Graph, new: Graph) -> Beliefs:
    """The log-odds of each pair, from the two blocks alone."""

    def same(ours: NDArray[np.integer], theirs: NDArray[np.integer]) -> Beliefs:
        return np.asarray(ours[:, None] == theirs, dtype=np.float32)

    def distance(ours: Floats, theirs: Floats) -> Beliefs:
        return np.abs(ours.astype(np.float32)[:, None] - theirs.astype(np.float32))

    scores = same(np.minimum(new.degrees, 3), np.minimum(old.degrees, 3)) * weights.SAME_DEGREE - weights.NO_PARTNER
    scores += same(new.insns, old.insns) * weights.SAME_LENGTH
    scores -= distance(np.log(new.insns + 2), np.log(old.insns + 2)) * weights.LENGTH_RATIO
    scores -= distance(new.place, old.place) * weights.POSITION
    if old.hashes.any():
        ours, theirs = new.hashes.view(_HASH), old.hashes.view(_HASH)
        loose = same(ours["loose"], theirs["loose"])
        rarity = weights.LOOSE_HASH - weights.COMMON_HASH * np.log(np.maximum(loose.sum(axis=0), 1))
        scores += loose * (rarity + same(ours["strong"], theirs["strong"]) * weights.STRONG_HASH)
        scores += (
            same(ours["before"], theirs["before"]) + same(ours["after"], theirs["after"])
        ) * weights.NEIGHBOUR_HASH
    _compare_calls(old, new, scores)
    if old.entry is not None:
        scores[new.entry, old.entry] += weights.BOTH_ENTRIES
    return scores


def _compare_calls(old: Graph, new: Graph, scores: Beliefs) -> None:
    ours, theirs = new.site_counts.astype(np.float32), old.site_counts.astype(np.float32)
    scores -= np.minimum(np.abs(ours[:, None] - theirs), 2) * weights.OTHER_CALLS
    old_callers: dict[int | None, list[int]] = {}
    for block, callees in enumerate(old.callees):
        for callee in set(callees) - {None} if callees else ():
            old_callers.setdefault(callee, []).append(block)
    shared = [
        (block, old_block)
        for block, callees in enumerate(new.callees)
        if callees
        for callee in set(callees)
        for old_block in old_callers.get(callee, ())
    ]
    if shared:
        rows, columns = np.array(shared).T
        np.add.at(scores, (rows, columns), weights.SHARED_CALLEE / np.sqrt(np.maximum(ours[rows], theirs[columns])))


def _old_links(old: Old) -> Links:
    """A block's links share out a fixed weight, the hotter edges getting more of it."""
    graph = old.graph
    known = graph.targets != UNLISTED
    sources, targets, heat = graph.sources[known], graph.targets[known], old.edge_counts[known] ** 0.25 + 0.5
    blocks, neighbours, shares = _both_ways_with_detours(
        sources, targets, np.concatenate((heat, heat)), graph.size, True
    )
    later, in_order = np.arange(1, graph.size), weights.ADDRESS_ORDER
    forward = blocks < graph.size
    return _pack(
        (
            blocks % graph.size,
            neighbours % graph.size,
            ~forward,
            shares * np.where(forward, weights.SUCCESSORS, weights.PREDECESSORS),
        ),
        (later, later - 1, _BEFORE, in_order),
        (later - 1, later, _AFTER, in_order),
    )


def _new_links(new: Graph) -> Links:
    """The old profile skips blocks that did not run, so the neighbour in address order may be a few blocks away."""
    blocks, neighbours, strengths = _both_ways_with_detours(
        new.sources, new.targets, np.ones(2 * len(new.sources)), new.size, False
    )
    earlier, gaps = np.divmod(np.arange(4 * new.size), 4)
    inside = earlier + gaps + 1 < new.size
    earlier, later, nearness = earlier[inside], (earlier + gaps + 1)[inside], 0.8 ** gaps[inside]
    return _pack(
        (blocks % new.size, neighbours % new.size, blocks >= new.size, strengths),
        (later, earlier, _BEFORE, nearness),
        (earlier, later, _AFTER, nearness),
    )


def _both_ways_with_detours(
    sources: Ints, targets: Ints, strengths: Floats, size: int, shared_out: bool
) -> tuple[Ints, Ints, Floats]:
    """Links along the edges and, with blocks numbered from `size` on, against them. Weaker ones join two in a row."""
    start, end = np.concatenate((sources, targets + size)), np.concatenate((targets, sources + size))
    if shared_out:
        strengths = strengths / np.bincount(start, strengths, 2 * size)[start]
    degrees = np.bincount(start, minlength=2 * size)
    first, second = expand(degrees.cumsum() - degrees, np.where(degrees <= _WIDEST_DETOUR, degrees, 0), end)
    second = start.argsort(kind="stable")[second]
    return (
        np.concatenate((start, start[first])),
        np.concatenate((end, end[second])),
        np.concatenate((strengths, strengths[first] * strengths[second] * weights.ONE_BLOCK_BETWEEN)),
    )


def _pack(*parts: tuple[Ints, Ints, ArrayLike, ArrayLike]) -> Links:
    links = np.empty(sum(len(part[0]) for part in parts), dtype=_LINK)
    rest = links
    for blocks, neighbours, kind, strengths in parts:
        own, rest = rest[: len(blocks)], rest[len(blocks) :]
        own["block"], own["neighbour"], own["kind"], own["weight"] = blocks, neighbours, kind, strengths
    return links
