"""Carries one entry's counts to a function whose code changed: pair blocks, infer counts, remap calls."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boltprof.binary import Cfg, Code, Program
from boltprof.profile import BlockRow, BlockStore, EntryEdge
from boltprof.profile.block_builder import summed
from boltprof.repairing import weights
from boltprof.repairing.block_pairs.beliefs import pair_blocks
from boltprof.repairing.block_pairs.graphs import Beliefs, Floats, New, new_graph, old_graph
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.inference.calls import IndirectSites, block_calls
from boltprof.repairing.inference.counts import Counts, infer_counts
from boltprof.repairing.inference.guessing import guess_counts
from boltprof.repairing.inference.walking import walk

_MOST_PAIRS = 2**24  # beliefs take 64 MiB then; beyond it, only the hottest old blocks are paired


class Inferred(NamedTuple):
    rows: list[BlockRow]
    exec_count: int
    confidence: float  # the belief in the old blocks' best partners, weighted by their counts


class Context:
    """What inference needs to know about the whole program."""

    def __init__(self, profile: BlockStore, program: Program, code: Code, pairs: FunctionPairs) -> None:
        self._table = program.table
        self._code = code
        self.least_weight_of_note = weights.NOTABLE_SHARE * sum(profile.weights)
        self.callees = pairs.callees
        self.ever_called = set(pairs.callees.values())
        self.function_at = cache(self._table.containing)
        self.callee_at = cache(self._callee_at)

    def new_fid(self, old_fid: int) -> int:
        return self._table.fid(self.callees[old_fid]) if old_fid in self.callees else 0

    def _callee_at(self, address: int) -> tuple[int, int]:
        function = self.function_at(address)
        if function is None:
            return 0, 0
        offset = address - self._table.address(function)
        cfg = self._code.cfg(function) if offset else None
        entry_point = cfg.entry_offsets.index(offset) if cfg and offset in cfg.entry_offsets else 0
        return self._table.fid(function), entry_point


def infer(profile: BlockStore, entry: int, cfg: Cfg, context: Context) -> Inferred:
    exec_count = profile.columns.entry_exec[entry]
    rows = profile.blocks(entry)
    if any(earlier.bid >= later.bid for earlier, later in pairwise(rows)):
        rows = summed(rows)
    if not rows:
        return Inferred([], exec_count, 1.0)
    nblocks = profile.columns.entry_nblocks[entry]
    old, new = old_graph(rows, nblocks, context.callees), new_graph(cfg, context.function_at)
    if not profile.is_sample and len(old.edge_counts) and not old.edge_counts.any() and not any(old.sites):
        return Inferred([], exec_count, 1.0)  # instrumentation counts nothing inside a function that is not simple
    if not profile.is_sample and (walked := walk(old, new)):
        partners, counts = walked
        indirect = IndirectSites(old, new, lambda ours, theirs: [partners[b] == ours for b in theirs], context.new_fid)
        return Inferred(_rows(new, counts, context, indirect), counts.entering[0], 1.0)

    heat = np.array([row.events for row in rows], dtype=np.float64) if profile.is_sample else old.counts
    total = heat.sum()
    if len(rows) * len(cfg) > _MOST_PAIRS:
        hottest = np.sort(np.argsort(-heat, kind="stable")[: _MOST_PAIRS // len(cfg) + 1])
        old, heat = old_graph([rows[at] for at in hottest], nblocks, context.callees), heat[hottest]
    thorough = not profile.is_sample and profile.weights[entry] >= context.least_weight_of_note
    beliefs = pair_blocks(old, new.graph, thorough)
    confidence = min(float((beliefs.max(axis=0) * heat).sum() / total), 1.0) if total else 1.0
    if profile.is_sample:
        return Inferred(_sample_rows(new, beliefs, heat), exec_count, confidence)
    counts = infer_counts(old, new, beliefs, context.ever_called, thorough)
    indirect = IndirectSites(old, new, lambda ours, theirs: beliefs[ours, theirs], context.new_fid)
    return Inferred(_rows(new, counts, context, indirect), counts.entering[0], confidence)


def guess(cfg: Cfg, exec_count: int, context: Context) -> Inferred:
    """For a function that the old profile lacks, but that inferred code calls."""
    new = new_graph(cfg, context.function_at)
    counts = guess_counts(new, exec_count, context.ever_called)
    return Inferred(_rows(new, counts, context, None), exec_count, 0.0)


def _sample_rows(new: New, beliefs: Beliefs, events: Floats) -> list[BlockRow]:
    """Samples have no edges to balance, so each block's go to its partners."""
    moved = np.rint((beliefs * (events / np.maximum(beliefs.sum(axis=0), 1e-30))).sum(axis=1))
    insns, hashes = new.graph.insns.tolist(), new.graph.hashes.tolist()
    return [BlockRow(b, insns[b], hashes[b], 0, int(moved[b]), (), ()) for b in np.flatnonzero(moved).tolist()]


def _rows(new: New, counts: Counts, context: Context, indirect: IndirectSites | None) -> list[BlockRow]:
    graph = new.graph
    insns, hashes, targets = graph.insns.tolist(), graph.hashes.tolist(), graph.targets.tolist()
    first_edge: Sequence[int] = new.cfg.first_successors
    return [
        BlockRow(
            block,
            insns[block],
            hashes[block],
            counts.entering[block],
            0,
            [
                EntryEdge(targets[edge], counts.edges[edge], round(counts.edges[edge] * counts.miss_rates[edge]))
                for edge in range(first_edge[block], first_edge[block + 1])
            ],
            block_calls(new, block, counts, context.callee_at, indirect) if new.sites[block] else (),
        )
        for block, count in enumerate(counts.blocks)
        if count
    ]
