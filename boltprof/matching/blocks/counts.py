"""The counts of a block store's entries on their functions, and the calls to a function."""

from collections.abc import Iterator
from functools import partial

from boltprof.binary.cfg import Site
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.counts import Counts, CountSheet, matched_blocks
from boltprof.profile import EntryCall


def attach(verdicts: Verdicts, entry: int) -> Counts:
    profile, function = verdicts.profile, verdicts.function(entry)
    if function is None:
        return Counts(None, ())
    entries, cfg = verdicts.applied_with(entry), verdicts.code.cfg(function)
    if cfg is None:
        return Counts(profile.exec_count(entries[-1]), ())

    sheet = CountSheet(cfg, profile.header)
    for applied in entries:
        sheet.add(profile.exec_count(applied), profile.blocks(applied))
    if not verdicts.keeps_counts(entry):
        sheet.clear()
    elif verdicts.verdict[entry] == "valid" and "lbr" in profile.header.flags:  # not for non-simple ones
        sheet.derive_block_counts()
    return Counts(sheet.exec_count, matched_blocks(sheet, verdicts.program, partial(_callee, verdicts)))


def _callee(verdicts: Verdicts, site: Site, record: EntryCall | None) -> tuple[int | None, int]:
    entry = None if record is None else verdicts.profile.ids.get(record.fid)
    callee = None if entry is None else verdicts.target[entry]
    # A callee with no entry of its own, such as a PLT stub, is still named by a direct call's instruction.
    if callee is None and site.target is not None:
        callee = verdicts.table.containing(site.target)
    return callee, record.entry_point if record else 0


def calls_to(verdicts: Verdicts, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
    columns = verdicts.profile.columns
    fids = {columns.entry_fid[entry] for entry in entries}
    if not entries and function is not None:
        fids = _ids_without_entry(verdicts, function)
    return ((caller, columns.call_count[row]) for caller, _, row in verdicts.profile.calls_to(fids))


def _ids_without_entry(verdicts: Verdicts, function: int) -> set[int]:
    """The ids that stand for a function with no entry, such as a PLT stub. One direct call that fits settles an id."""
    columns, found = verdicts.profile.columns, set()
    unsettled = set(columns.call_fid) - set(columns.entry_fid) - {0}
    for entry, block_row, row in verdicts.profile.calls_to(unsettled):
        caller = verdicts.function(entry)
        cfg = verdicts.code.cfg(caller) if caller is not None and verdicts.fits[entry] else None
        if cfg is None:
            continue
        block = cfg.order(verdicts.profile.header.dfs_order)[columns.block_id[block_row]]
        for site in cfg.sites(block):
            if site.offset == cfg.offset(block) + columns.call_offset[row] and site.target is not None:
                unsettled.discard(columns.call_fid[row])
                if verdicts.table.containing(site.target) == function:
                    found.add(columns.call_fid[row])
    return found
