"""Turns matched fdata into the profile that `llvm-bolt -w` writes for it."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, cast

from boltprof._support.threads import Progress
from boltprof.binary import Cfg, HashScheme
from boltprof.binary.cfg import DIRECT_SITES, Site, SiteKind
from boltprof.binary.placing import Spot, place_all
from boltprof.matching.counts import CountSheet
from boltprof.matching.records.counts import entry_point
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.records.target_order import in_bolt_order
from boltprof.names.bolt import as_bytes
from boltprof.profile import BlockRow, BlockStore, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.history import with_history

_Placements = Iterable[tuple[int, ...]]  # as from `place_all`
_NEVER_MISPREDICTED = (SiteKind.CALL, SiteKind.TAIL_CALL)

# These make a named tuple in half the time that its class takes, which counts when there are millions.
_call = partial(tuple.__new__, EntryCall)
_row = partial(tuple.__new__, BlockRow)


class Converted(NamedTuple):
    profile: BlockStore
    entry_of: list[int | None]  # by entry of the fdata: the entry that has its counts, or None if they are lost
    placed: bytearray  # by record: whether it landed on a block, an edge or a call
    unknown_callees: int  # the names, among the targets of indirect calls, that the binary does not have


class _Callee(NamedTuple):
    name: bytes  # llvm-bolt sorts an indirect call's targets by it
    fid: int
    entry_point: int


_UNKNOWN = _Callee(b"", 0, 0)


def to_blocks(outcome: RecordOutcome, *, with_undecoded: bool = False, progress: Progress | None = None) -> Converted:
    """The binary's code must be decodable.

    Like llvm-bolt, this leaves out the functions that the records do not fit and, unless `with_undecoded`, those with
    no CFG, such as PLT stubs. Unlike it, this leaves out a kernel's patched functions, whose hashes are not known, and
    does not scale samples, because reading the result scales them.
    """
    pairing, source = outcome.pairing, outcome.profile.header
    header = source._replace(
        binary_name=outcome.program.path,
        build_id=outcome.program.build_id or "<unknown>",
        origin="branch profile reader",
    )
    header = with_history(header, outcome.history)
    fits = sorted(pairing.fit_of.items())
    functions = [function for function, fit in fits if not fit.misfits and (fit.nblocks or with_undecoded)]
    functions = [function for function in functions if not outcome.program.patches.of(function)]
    builder, converter = BlockBuilder(header, outcome.profile.path), _Converter(pairing, header)
    examined = pairing.code.examine(functions, HashScheme())
    placed = place_all(pairing.code, pairing.profile, list(map(pairing.claim, functions)))
    for function, found, placements in zip(functions, examined, placed, strict=True):
        builder.add(*converter.entry(function, found.hash, placements))
        if progress:
            progress(len(builder), len(functions))
    position: dict[int | None, int] = {function: at for at, function in enumerate(functions)}
    entry_of = list(map(position.get, pairing.function_of))
    return Converted(builder.finish(), entry_of, converter.placed, converter.unknown_callees)


class _Converter:
    def __init__(self, pairing: RecordPairing, header: Header) -> None:
        self._pairing = pairing
        self._header = header
        self._rows = pairing.profile.branches
        self.placed = bytearray(len(self._rows.kinds))
        self.unknown_callees = 0
        self._by_name: dict[int, _Callee] = {}
        self._by_address: dict[int | None, _Callee] = {None: _UNKNOWN}

    def entry(self, function: int, digest: int, placements: _Placements) -> tuple[EntryHead, list[BlockRow]]:
        pairing, records = self._pairing, self._pairing.profile
        parts = [entry for entry, _ in pairing.claim(function)[1]]
        exec_count, extern_count = sum(map(records.exec_count, parts)), sum(map(records.extern_count, parts))
        cfg = pairing.code.build(function)
        if not len(cfg):
            rows = []
        elif pairing.profile.is_sample:
            rows = self._samples(cfg, placements)
            sheet = CountSheet(cfg, self._header)
            sheet.set_samples([(row.bid, row.events) for row in rows])
            exec_count = sheet.exec_count
        else:
            rows = self._branches(cfg, placements)
        name = as_bytes(pairing.table.primary_name(function))
        return EntryHead(name, pairing.table.fid(function), digest, exec_count, extern_count, len(cfg)), rows

    def _samples(self, cfg: Cfg, placements: _Placements) -> list[BlockRow]:
        events = [0] * len(cfg)
        for _, row, block, _ in placements:
            events[block] += self._rows.counts[row]
            self.placed[row] = True
        hashes = cfg.block_hashes()
        return [
            BlockRow(block, cfg.instruction_count(block), hashes[block], 0, count, (), ())
            for block, count in enumerate(events)
            if count
        ]

    def _branches(self, cfg: Cfg, placements: _Placements) -> list[BlockRow]:
        counts, missed, placed = self._rows.counts, self._rows.mispredicted, self.placed
        entered = dict.fromkeys(filter(cfg.is_entry, cfg.entries_and_pads()), 0)
        first_edge, targets = cfg.first_successors.tolist(), cfg.all_successors.tolist()
        taken, mispredicted = [0] * len(targets), [0] * len(targets)
        call_rows: dict[tuple[int, int], list[int]] = {}  # by block and the site's offset
        touched: set[int] = set()
        on_edge, on_call = int(Spot.EDGE), int(Spot.CALL)  # an enum's members are slow to look up
        for spot, row, block, detail in placements:
            placed[row], count = True, counts[row]
            if spot == on_call:
                call_rows.setdefault((block, detail), []).append(row)
            elif count and spot == on_edge:
                edge = first_edge[block] + detail
                taken[edge] += count
                mispredicted[edge] += missed[row] if missed else 0
                touched.add(block)
                touched.add(targets[edge])
            elif count:
                entered[block] = entered.get(block, 0) + count
        calls = self._calls(cfg, call_rows) if call_rows else {}
        touched.update(entered, calls)
        # The builder only takes edges apart again, so plain tuples will do.
        edges = cast("list[EntryEdge]", list(zip(targets, taken, mispredicted, strict=True)))
        hashes, first_instruction = cfg.block_hashes(), cfg.first_instructions.tolist()
        return [
            _row(
                (
                    block,
                    first_instruction[block + 1] - first_instruction[block],
                    hashes[block],
                    entered.get(block, 0),
                    0,
                    edges[first_edge[block] : first_edge[block + 1]],
                    calls.get(block, ()),
                )
            )
            for block in sorted(touched)
        ]

    def _calls(self, cfg: Cfg, call_rows: dict[tuple[int, int], list[int]]) -> dict[int, list[EntryCall]]:
        """By block. A direct call's records add up, and an indirect one's stay apart."""
        counts, missed, sites = self._rows.counts, self._rows.mispredicted, cfg.sites_by_offset()
        calls: dict[int, list[EntryCall]] = {}
        for (block, at), rows in sorted(call_rows.items()):
            site, offset = sites[at], at - cfg.offset(block)
            if site.kind not in DIRECT_SITES:
                calls.setdefault(block, []).extend(
                    _call((offset, *self._named(row)[1:], counts[row], missed[row] if missed else 0))
                    for row in self._by_callee(rows)
                )
            elif count := sum(map(counts.__getitem__, rows)):
                wrong = sum(map(missed.__getitem__, rows)) if missed and site.kind not in _NEVER_MISPREDICTED else 0
                _, fid, entry = self._aimed_at(site)
                calls.setdefault(block, []).append(_call((offset, fid, entry, count, wrong)))
        return calls

    def _by_callee(self, rows: list[int]) -> list[int]:
        """llvm-bolt sorts twice: the records by their targets as written, and then the calls by callee."""
        if len(rows) == 1:
            return rows
        columns, name = self._rows, self._pairing.profile.raw_name
        rows.sort(key=lambda row: (columns.kinds[row] >= 16, name(columns.target[row]), columns.target_offset[row]))
        return [row for _, row in in_bolt_order([(self._named(row).name, row) for row in rows])]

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
        table, name = self._pairing.table, self._pairing.profile.raw_name(number)
        link = table.find(name)
        if link is None:
            self.unknown_callees += 1
            return _UNKNOWN
        if link.own_name:
            name = as_bytes(table.primary_name(link.function))
        return self._callee(name, link.function, link.address)

    def _callee(self, name: bytes, function: int, address: int) -> _Callee:
        return _Callee(name, self._pairing.table.fid(function), entry_point(self._pairing, function, address))
