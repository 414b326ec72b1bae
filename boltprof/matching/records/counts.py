"""Sums the fdata records of one function on its blocks, edges and call sites."""

from __future__ import annotations

from functools import partial

from boltprof.binary.cfg import DIRECT_SITES, Cfg, Site, SiteKind
from boltprof.binary.placing import Placement, Spot, place
from boltprof.matching.counts import Counts, CountSheet, MatchedCall, matched_blocks
from boltprof.matching.records.outcome import FdataVerdicts
from boltprof.matching.records.pairing import FdataPairing
from boltprof.profile.records import Rows
from boltprof.profile.views import EntryCall

_NO_NAME = -1


def attach_records(verdicts: FdataVerdicts, entry: int) -> Counts:
    """The counts of the function that an entry was matched to, with those of its other entry points."""
    pairing, function = verdicts.pairing, verdicts.function(entry)
    if function is None:
        return Counts(None, ())
    claim = pairing.claim(function)
    exec_count = sum(pairing.records.exec_count(part) for part, _ in claim[1])
    cfg = pairing.code.cfg(function)
    if cfg is None:
        return Counts(exec_count, ())

    sheet = CountSheet(cfg, pairing.profile.header)
    sheet.exec_count = exec_count
    if verdicts.fits[entry]:
        for placement in place(pairing.code, pairing.records, claim):
            _add(sheet, pairing.records.branches, placement)
    for calls in sheet.calls.values():  # in the order in which llvm-bolt writes an indirect call's targets
        calls.sort(key=partial(_callee_name, pairing))
    if pairing.profile.is_sample:
        sheet.set_samples(list(enumerate(sheet.block_counts)))
    elif verdicts.verdict[entry] == "valid":
        sheet.derive_block_counts()
    return Counts(sheet.exec_count, matched_blocks(sheet, partial(_call, pairing, cfg)))


def _add(sheet: CountSheet, rows: Rows, placement: Placement) -> None:
    spot, row, block, detail = placement
    count, mispredicted = rows.counts[row], rows.mispredicted[row] if rows.mispredicted else 0
    if spot == Spot.BLOCK:
        sheet.block_counts[block] += count
    elif spot == Spot.EDGE:
        sheet.taken[block][detail] += count
        sheet.mispredicted[block][detail] += mispredicted if count else 0
    else:
        # The callee's `fid` is the number of its name. A direct call's records add up; an indirect one's stay apart.
        calls, kind = sheet.calls.setdefault(detail, []), sheet.sites[block][detail].kind
        if kind in DIRECT_SITES and kind != SiteKind.CONDITIONAL_TAIL_CALL:
            mispredicted = 0  # as in llvm-bolt: there was nothing to predict
        if calls and kind in DIRECT_SITES:
            earlier = calls.pop()
            count, mispredicted = count + earlier.call_count, mispredicted + earlier.mispredicted
        name = rows.target[row] if rows.kinds[row] >> 4 else _NO_NAME
        calls.append(EntryCall(detail - sheet.cfg.offset(block), name, 0, count, mispredicted))


def _callee_name(pairing: FdataPairing, record: EntryCall) -> bytes:
    link = None if record.fid == _NO_NAME else pairing.table.find(pairing.records.name(record.fid))
    if link is None:
        return b""
    name = pairing.records.name(record.fid)
    return pairing.table.primary_name(link.function).encode("utf-8", "surrogateescape") if link.own_name else name


def _call(pairing: FdataPairing, cfg: Cfg, site: Site, record: EntryCall | None) -> MatchedCall:
    """A direct call's instruction names its callee, whatever the record says."""
    callee, address = None, site.target
    if address is not None:
        callee = pairing.table.containing(address)
    elif record is not None and record.fid != _NO_NAME:
        if link := pairing.table.find(pairing.records.name(record.fid)):
            callee, address = link.function, link.address
        elif record.fid < len(pairing.function_of):
            callee = pairing.function_of[record.fid]
    function = None if callee is None else pairing.binary._function(callee)
    if record is None:
        return MatchedCall(cfg.address + site.offset, function, 0, 0, 0)
    number = 0 if callee is None or address is None else entry_point(pairing, callee, address)
    return MatchedCall(cfg.address + site.offset, function, number, record.call_count, record.mispredicted)


def entry_point(pairing: FdataPairing, function: int, address: int) -> int:
    """The `disc` of a call to this address."""
    offset = address - pairing.table.address(function)
    cfg = (pairing.code.cfg(function) or pairing.binary._code().cfg(function)) if offset else None
    return cfg.entry_offsets.index(offset) if cfg and offset in cfg.entry_offsets else 0
