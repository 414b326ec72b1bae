"""Who calls a function, according to the profile. Records are searched; no counts are attached to find them."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import compress, count

from boltprof.binary import Function
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.views import Match, MatchedFunction
from boltprof.profile.columns import Columns, rows
from boltprof.profile.records import Records


def callers(match: Match, callee: MatchedFunction | Function) -> dict[MatchedFunction, int]:
    verdicts, records = match._verdicts, match.profile._records
    if isinstance(callee, Function):
        owned, entries = callee._binary is match.binary, set()
    elif isinstance(callee, MatchedFunction):
        owned, entries = callee._match is match, {callee._entry}
    else:
        raise TypeError(f"callee must be a MatchedFunction or a Function, not {type(callee).__name__}")
    if not owned:
        raise ValueError(f"{callee!r} is not of this match")
    target = callee._index if isinstance(callee, Function) else verdicts.function(callee._entry)
    if target is not None:
        entries.update(entry for entry, other in enumerate(verdicts.target) if other == target)

    if match.profile.is_sample:
        return {}
    if isinstance(verdicts, Verdicts):
        calls = _yaml_calls(verdicts, entries, target)
    else:
        assert records is not None
        calls = _fdata_calls(match, records, entries, target)
    totals: Counter[int] = Counter()
    for caller, times in sorted(calls):
        totals[caller] += times
    return {MatchedFunction(match, caller): times for caller, times in totals.most_common() if times}


def _yaml_calls(verdicts: Verdicts, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
    columns = verdicts.pairing.profile._columns
    fids = {columns.entry_fid[entry] for entry in entries}
    if not entries and function is not None:
        fids = _ids_without_entry(verdicts, function)
    for row in _rows_with(columns, fids):
        yield _owners(columns, row)[0], columns.call_count[row]


def _rows_with(columns: Columns, fids: set[int]) -> Iterator[int]:
    return compress(count(), map(fids.__contains__, columns.call_fid))


def _owners(columns: Columns, call: int) -> tuple[int, int]:
    """The rows of the entry and the block that a call's row belongs to."""
    block = bisect_right(columns.block_first_call, call) - 1
    return bisect_right(columns.entry_first_block, block) - 1, block


def _ids_without_entry(verdicts: Verdicts, function: int) -> set[int]:
    """The ids that stand for a function with no entry, such as a PLT stub. One direct call that fits settles an id."""
    pairing = verdicts.pairing
    columns, found = pairing.profile._columns, set()
    unsettled = set(columns.call_fid) - set(columns.entry_fid) - {0}
    for row in _rows_with(columns, unsettled):
        entry, block_row = _owners(columns, row)
        caller = verdicts.function(entry)
        cfg = pairing.code.cfg(caller) if caller is not None and verdicts.fits[entry] else None
        if cfg is None:
            continue
        block = cfg.order(pairing.profile.header.dfs_order)[columns.block_id[block_row]]
        for site in cfg.sites(block):
            if site.offset == cfg.offset(block) + columns.call_offset[row] and site.target is not None:
                unsettled.discard(columns.call_fid[row])
                if pairing.table.containing(site.target) == function:
                    found.add(columns.call_fid[row])
    return found


def _fdata_calls(match: Match, records: Records, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
    """A record that arrives anywhere but at an entry point is a return."""
    index, branches = records.by_entry, records.branches
    for entry in entries:
        own = MatchedFunction(match, entry)
        cfg = match._verdicts.pairing.code.cfg(function) if function is not None and own.fits else None
        is_main = function is not None and match._verdicts.owner(function) == entry
        starts = {0, *cfg.entry_offsets} if cfg and is_main else {0}
        sites = {site.offset for block in cfg.sites_by_block() for site in block} if cfg and is_main else None
        for position in rows(index.first_arriving, entry):
            row = index.arriving[position]
            caller = branches.source[row]
            if caller >= len(match) or branches.target_offset[row] not in starts:
                continue
            if caller != entry or sites is None or branches.source_offset[row] in sites:  # or else a loop to the start
                yield caller, branches.counts[row]
