"""Sums the fdata records of one function on its blocks, edges and call sites."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from boltprof.binary.cfg import DIRECT_SITES, Site, SiteKind
from boltprof.binary.placing import Spot, place_all
from boltprof.matching.counts import Counts, CountSheet, matched_blocks
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.summary import Verdict
from boltprof.names.bolt import as_bytes
from boltprof.profile import EntryCall
from boltprof.profile.record_store import Rows

_NO_NAME = -1


def attach(pairing: RecordPairing, entry: int, verdict: Verdict) -> Counts:
    """The counts of the function that an entry was matched to, with those of its other entry points."""
    function = pairing.function_of[entry]
    if function is None:
        return Counts(None, ())
    claim = pairing.claim(function)
    exec_count = sum(pairing.profile.exec_count(part) for part, _ in claim[1])
    cfg = pairing.code.cfg(function)
    if cfg is None:
        return Counts(exec_count, ())

    sheet = CountSheet(cfg, pairing.profile.header)
    sheet.exec_count = exec_count
    if not pairing.fit_of[function].misfits:
        for placement in next(place_all(pairing.code, pairing.profile, [claim])):
            _add(sheet, pairing.profile.branches, placement)
    for calls in sheet.calls.values():  # in the order in which llvm-bolt writes an indirect call's targets
        calls.sort(key=partial(_callee_name, pairing))
    if pairing.profile.is_sample:
        sheet.set_samples(list(enumerate(sheet.block_counts)))
    elif verdict == "valid":
        sheet.derive_block_counts()
    return Counts(sheet.exec_count, matched_blocks(sheet, pairing.program, partial(_callee, pairing)))


def _add(sheet: CountSheet, rows: Rows, placement: tuple[int, ...]) -> None:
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


class NamedCallee(NamedTuple):
    name: bytes  # llvm-bolt sorts an indirect call's targets by it; empty if the binary lacks it
    function: int | None


def named_callee(pairing: RecordPairing, number: int) -> NamedCallee:
    name = pairing.profile.raw_name(number)
    if link := pairing.table.find(name):
        return NamedCallee(
            as_bytes(pairing.table.primary_name(link.function)) if link.own_name else name, link.function
        )
    return NamedCallee(b"", pairing.function_of[number] if number < len(pairing.function_of) else None)


def _callee_name(pairing: RecordPairing, record: EntryCall) -> bytes:
    return b"" if record.fid == _NO_NAME else named_callee(pairing, record.fid).name


def _callee(pairing: RecordPairing, site: Site, record: EntryCall | None) -> tuple[int | None, int]:
    """A direct call's instruction names its callee, whatever the record says."""
    callee, address = None, site.target
    if address is not None:
        callee = pairing.table.containing(address)
    elif record is not None and record.fid != _NO_NAME:
        if link := pairing.table.find(pairing.profile.raw_name(record.fid)):
            callee, address = link.function, link.address
        elif record.fid < len(pairing.function_of):
            callee = pairing.function_of[record.fid]
    return callee, 0 if record is None or callee is None or address is None else entry_point(pairing, callee, address)


def entry_point(pairing: RecordPairing, function: int, address: int) -> int:
    """The `disc` of a call to this address."""
    offset = address - pairing.table.address(function)
    cfg = (pairing.code.cfg(function) or pairing.program.code().cfg(function)) if offset else None
    return cfg.entry_offsets.index(offset) if cfg and offset in cfg.entry_offsets else 0


def calls_to(pairing: RecordPairing, entry: int, function: int | None) -> Iterator[tuple[int, int]]:
    """A record that arrives anywhere but at an entry point is a return."""
    index, branches = pairing.profile.by_entry, pairing.profile.branches
    is_main = function is not None and pairing.entry_of.get(function) == entry and not pairing.fit_of[function].misfits
    cfg = pairing.code.cfg(function) if is_main and function is not None else None
    starts, sites = ({0, *cfg.entry_offsets}, cfg.sites_by_offset()) if cfg else ({0}, None)
    for row in index.arriving[index.first_arriving[entry] : index.first_arriving[entry + 1]]:
        caller = branches.source[row]
        is_loop = caller == entry and sites is not None and branches.source_offset[row] not in sites
        if caller < len(pairing.profile) and branches.target_offset[row] in starts and not is_loop:
            yield caller, branches.counts[row]
