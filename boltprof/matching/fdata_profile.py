"""Turns matched fdata into the profile that `llvm-bolt -w` writes for it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from boltprof.binary.cfg import DIRECT_SITES, Cfg, Site, SiteKind
from boltprof.binary.code import HashScheme
from boltprof.binary.placing import Spot, place
from boltprof.building import BlockRow, EntryHead, ProfileBuilder
from boltprof.matching.counts import CountSheet
from boltprof.matching.fdata_counts import entry_point
from boltprof.matching.fdata_verdicts import FdataVerdicts
from boltprof.matching.result import Match
from boltprof.parallel import Progress
from boltprof.profile import EntryCall, EntryEdge, Header, Profile

_NEVER_MISPREDICTED = (SiteKind.CALL, SiteKind.TAIL_CALL)


class Converted(NamedTuple):
    profile: Profile
    entry_of: list[int | None]  # by entry of the fdata: the entry that has its counts, or None if they are lost


class _Callee(NamedTuple):
    name: bytes  # llvm-bolt sorts an indirect call's targets by it
    fid: int
    entry_point: int


_UNKNOWN = _Callee(b"", 0, 0)


def profile_of_records(match: Match, *, with_undecoded: bool = False, progress: Progress | None = None) -> Converted:
    """`match` is of fdata, to a binary whose code is decoded.

    Like llvm-bolt, this leaves out the functions that the records do not fit and, unless `with_undecoded`, those with
    no CFG, such as PLT stubs. Unlike it, this does not scale samples, because reading the result scales them.
    """
    verdicts = match._verdicts
    assert isinstance(verdicts, FdataVerdicts)
    pairing, source = verdicts.pairing, match.profile.header
    header = source._replace(
        binary_name=match.binary.path, build_id=match.binary.build_id or "<unknown>", origin="branch profile reader"
    )
    fits = sorted(pairing.fit_of.items())
    functions = [function for function, fit in fits if not fit.misfits and (fit.nblocks or with_undecoded)]
    builder, converter = ProfileBuilder(header, match.profile.path), _Converter(verdicts, header)
    for function, found in zip(functions, pairing.code.examine(functions, HashScheme()), strict=True):
        builder.add(*converter.entry(function, found.hash))
        if progress:
            progress(len(builder), len(functions))
    position: dict[int | None, int] = {function: at for at, function in enumerate(functions)}
    return Converted(builder.finish(), list(map(position.get, pairing.function_of)))


class _Converter:
    def __init__(self, verdicts: FdataVerdicts, header: Header) -> None:
        self._pairing = verdicts.pairing
        self._header = header
        self._rows = verdicts.pairing.records.branches
        self._by_name: dict[int, _Callee] = {}
        self._by_address: dict[int | None, _Callee] = {None: _UNKNOWN}

    def entry(self, function: int, digest: int) -> tuple[EntryHead, list[BlockRow]]:
        pairing, records = self._pairing, self._pairing.records
        parts = [entry for entry, _ in pairing.claim(function)[1]]
        exec_count, extern_count = sum(map(records.exec_count, parts)), sum(map(records.extern_count, parts))
        cfg = pairing.code.build(function)
        if not len(cfg):
            rows = []
        elif pairing.profile.is_sample:
            rows = self._samples(function, cfg)
            sheet = CountSheet(cfg, self._header)
            sheet.set_samples([(row.bid, row.events) for row in rows])
            exec_count = sheet.exec_count
        else:
            rows = self._branches(function, cfg)
        name = pairing.table.primary_name(function).encode("utf-8", "surrogateescape")
        return EntryHead(name, pairing.table.fid(function), digest, exec_count, extern_count, len(cfg)), rows

    def _samples(self, function: int, cfg: Cfg) -> list[BlockRow]:
        pairing, events = self._pairing, [0] * len(cfg)
        for _, row, block, _ in place(pairing.code, pairing.records, pairing.claim(function)):
            events[block] += self._rows.counts[row]
        hashes = cfg.block_hashes()
        return [
            BlockRow(block, cfg.instruction_count(block), hashes[block], 0, count, (), ())
            for block, count in enumerate(events)
            if count
        ]

    def _branches(self, function: int, cfg: Cfg) -> list[BlockRow]:
        pairing, counts, missed = self._pairing, self._rows.counts, self._rows.mispredicted
        entered = dict.fromkeys(filter(cfg.is_entry, cfg.entries_and_pads()), 0)
        first_edge, targets = cfg.first_successors.tolist(), cfg.all_successors.tolist()
        taken, mispredicted = [0] * len(targets), [0] * len(targets)
        call_rows: dict[int, dict[int, list[int]]] = {}  # by block and by the site's offset
        touched: set[int] = set()
        on_edge, on_call = int(Spot.EDGE), int(Spot.CALL)  # an enum's members are slow to look up
        for spot, row, block, detail in place(pairing.code, pairing.records, pairing.claim(function)):
            count = counts[row]
            if spot == on_call:
                call_rows.setdefault(block, {}).setdefault(detail, []).append(row)
            elif count and spot == on_edge:
                edge = first_edge[block] + detail
                taken[edge] += count
                mispredicted[edge] += missed[row] if missed else 0
                touched.add(block)
                touched.add(targets[edge])
            elif count:
                entered[block] = entered.get(block, 0) + count
        calls = {block: list(self._calls(cfg, block, sites)) for block, sites in call_rows.items()}
        touched.update(entered, filter(calls.__getitem__, calls))
        edges = list(map(partial(tuple.__new__, EntryEdge), zip(targets, taken, mispredicted, strict=True)))
        hashes = cfg.block_hashes()
        return [
            BlockRow(
                block,
                cfg.instruction_count(block),
                hashes[block],
                entered.get(block, 0),
                0,
                edges[first_edge[block] : first_edge[block + 1]],
                calls.get(block, ()),
            )
            for block in sorted(touched)
        ]

    def _calls(self, cfg: Cfg, block: int, rows_by_offset: dict[int, list[int]]) -> Iterator[EntryCall]:
        """A direct call's records add up, and an indirect one's stay apart."""
        counts, missed = self._rows.counts, self._rows.mispredicted
        for site in cfg.sites(block):
            rows, offset = rows_by_offset.get(site.offset, ()), site.offset - cfg.offset(block)
            if site.kind not in DIRECT_SITES:
                for row in sorted(rows, key=lambda row: self._named(row).name):
                    yield EntryCall(offset, *self._named(row)[1:], counts[row], missed[row] if missed else 0)
            elif count := sum(map(counts.__getitem__, rows)):
                wrong = sum(map(missed.__getitem__, rows)) if missed and site.kind not in _NEVER_MISPREDICTED else 0
                yield EntryCall(offset, *self._aimed_at(site)[1:], count, wrong)

    def _aimed_at(self, site: Site) -> _Callee:
        if site.target is not None and site.target not in self._by_address:
            function = self._pairing.table.containing(site.target)
            self._by_address[site.target] = _UNKNOWN if function is None else self._callee(b"", function, site.target)
        return self._by_address[site.target]

    def _named(self, row: int) -> _Callee:
        if not self._rows.kinds[row] >> 4:
            return _UNKNOWN
        number = self._rows.target[row]
        if number not in self._by_name:
            self._by_name[number] = self._look_up(number)
        return self._by_name[number]

    def _look_up(self, number: int) -> _Callee:
        table, name = self._pairing.table, self._pairing.records.name(number)
        link = table.find(name)
        if link is None:
            return _UNKNOWN
        if link.own_name:
            name = table.primary_name(link.function).encode("utf-8", "surrogateescape")
        return self._callee(name, link.function, link.address)

    def _callee(self, name: bytes, function: int, address: int) -> _Callee:
        return _Callee(name, self._pairing.table.fid(function), entry_point(self._pairing, function, address))
