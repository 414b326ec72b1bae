"""Gives the new call sites their records: a direct one its block's count, an indirect one the old shares of it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from boltprof.binary.cfg import SiteKind
from boltprof.profile import EntryCall
from boltprof.repairing.block_pairs.graphs import New, Old
from boltprof.repairing.inference.counts import Counts


class IndirectSites:
    """The old sites that no direct call of the new function explains. The profile does not say which were indirect."""

    def __init__(
        self, old: Old, new: New, beliefs: Callable[[int, list[int]], ArrayLike], new_fid: Callable[[int], int]
    ) -> None:
        """`beliefs` gives those of a new block in several old ones."""
        direct = {callee for callees in new.graph.callees for callee in callees} - {None}
        self._beliefs = beliefs
        self._new_fid = new_fid
        self._counts = old.counts
        self._by_block: dict[int, list[list[EntryCall]]] = {}
        for block, (callees, row) in enumerate(zip(old.graph.callees, old.rows, strict=True)):
            offsets = {call.offset for callee, call in zip(callees, row.calls, strict=True) if callee not in direct}
            if offsets:
                self._by_block[block] = [site for site in old.sites[block] if site[0].offset in offsets]
        self._blocks = list(self._by_block)

    def records(self, block: int, rank: int, offset: int, count: int) -> list[EntryCall]:
        """For the block's indirect site number `rank`, which runs `count` times."""
        if not self._blocks:
            return [EntryCall(offset, 0, 0, count, 0)]
        theirs = self._counts[self._blocks]
        alike = np.minimum(theirs, float(count)) / np.maximum(theirs, float(count))  # for a block that has no partner
        sites = self._by_block[self._blocks[int(np.add(0.1 * alike, self._beliefs(block, self._blocks)).argmax())]]
        if len(sites) > 1:
            sites = [site for site in sites if len(site) > 1] or sites
        return _scaled(sites[min(rank, len(sites) - 1)], offset, count, self._new_fid)


def _scaled(site: Sequence[EntryCall], offset: int, count: int, new_fid: Callable[[int], int]) -> list[EntryCall]:
    """Rounds the running sum, so that the records add up to `count`."""
    total = sum(record.call_count for record in site)
    records, seen, given = [], 0, 0
    for record in site:
        seen += record.call_count
        share = seen * count // max(total, 1) - given
        given += share
        if share:
            missed = min(record.mispredicted, record.call_count) * share // record.call_count
            records.append(EntryCall(offset, new_fid(record.fid), record.entry_point, share, missed))
    return records


def block_calls(
    new: New, block: int, counts: Counts, callee_of: Callable[[int], tuple[int, int]], indirect: IndirectSites | None
) -> list[EntryCall]:
    """`callee_of` gives the function id and the entry point at an address."""
    records: list[EntryCall] = []
    rank = 0
    for site in new.sites[block]:
        offset = site.offset - new.cfg.offset(block)
        count = counts.leaving[block] if site.kind == SiteKind.CONDITIONAL_TAIL_CALL else counts.blocks[block]
        if count and site.target is not None:
            records.append(EntryCall(offset, *callee_of(site.target), count, 0))
        elif count and indirect is not None:
            records += indirect.records(block, rank, offset, count)
            rank += 1
    return records
