"""Records that BAT led back to the original binary, as that binary's YAML. The rewritten one has its hashes."""

from bisect import bisect_right
from collections import defaultdict
from typing import TypeGuard

from boltprof._native._core import Flow
from boltprof._support.plurals import counted
from boltprof.binary import Program
from boltprof.binary.bat import Bat, Origin, has_bat, read_bat
from boltprof.diagnostics import about
from boltprof.matching.records.counts import entry_point
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.records.to_blocks import to_blocks
from boltprof.profile import BlockStore, EntryCall, EntryHead, RecordStore, Store
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.history import thousandths
from boltprof.profile.rows import BlockRow, EntryEdge

_SAMPLE_SCALE = 1000


def needs_bat(profile: Store, program: Program) -> TypeGuard[RecordStore]:
    """Whether the records are of the original, while the binary is BOLT's output."""
    return isinstance(profile, RecordStore) and profile.bolted and has_bat(program.elf) and program.decodable


def through_bat(records: RecordStore, program: Program) -> BlockStore:
    """`program` has BAT. Only the functions that BOLT left alone are placed on its code."""
    bat, table = read_bat(program.elf), program.table
    assert bat is not None
    outcome = RecordOutcome(RecordPairing(records, program, None))
    owners = {entry: function for function, entry in outcome.pairing.links.holder_of.items()}
    rewritten = {entry for entry, function in owners.items() if bat.covers(table.address(function))}
    alone = to_blocks(outcome, with_undecoded=True, without={owners[entry] for entry in rewritten})
    source, placer = alone.profile, _Placer(outcome.pairing, bat)
    builder = BlockBuilder(source.header._replace(events=records.header.events.replace(",", ";")), records.path)
    for entry, kept in enumerate(alone.entry_of):
        if entry in rewritten:
            builder.add(*placer.place(entry, owners[entry]))
        elif kept is None:
            placer.unplaced += map(records.branches.counts.__getitem__, records.leaving(entry))
        else:
            counts = source.exec_count(kept), source.extern_count(kept), source.nblocks[kept]
            head = EntryHead(records.raw_name(entry), source.fids[kept], source.hashes[kept], *counts)
            builder.copy(source, kept, head, int)
    profile = builder.finish()
    notes = [*records.diagnostics, *profile.diagnostics]
    if placer.unplaced:
        share = thousandths(sum(placer.unplaced), sum(records.branches.counts))
        amount = f"{share / 10}%" if share else "under 0.1%"
        text = (
            f"left out: {counted(len(placer.unplaced), 'record')} with {amount} of the counts, which BAT cannot place"
        )
        notes.append(about("left-out-for-format", records.path, f"{text}; the original binary places more"))
    profile = profile.restated(records.path, profile.header, notes)
    profile.samples = records.samples
    return profile


class _Sheet:
    """One function's counts. A block is known by its position in the origin's columns."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.starting_at = {offset: block for block, offset in enumerate(origin.offsets)}
        self.counts: dict[int, int] = defaultdict(int)
        self.edges: dict[int, dict[int, EntryEdge]] = defaultdict(dict)
        self.calls: dict[int, list[EntryCall]] = defaultdict(list)

    def holding(self, offset: int) -> int:
        """-1 if there is none."""
        return bisect_right(self.origin.offsets, offset) - 1

    def add_edge(self, source: int, target: int, count: int, mispredicted: int) -> None:
        bid = self.origin.bids[target]
        _, earlier, missed = self.edges[source].get(bid, (bid, 0, 0))
        self.edges[source][bid] = EntryEdge(bid, earlier + count, missed + mispredicted)

    def rows(self, *, is_sample: bool) -> list[BlockRow]:
        """BAT does not count instructions."""
        rows = []
        for block in {*self.counts, *self.edges, *self.calls}:
            counts = (0, self.counts[block]) if is_sample else (self.counts[block], 0)
            edges, calls = list(self.edges[block].values()), self.calls[block]
            rows.append(BlockRow(self.origin.bids[block], 0, self.origin.hashes[block], *counts, edges, calls))
        return sorted(rows)


class _Placer:
    def __init__(self, pairing: RecordPairing, bat: Bat) -> None:
        self._pairing, self._records, self._table, self._bat = pairing, pairing.profile, pairing.table, bat
        self._rows = pairing.profile.branches
        # llvm-bolt follows no jump table there, so an indirect jump has no edges.
        self._has_switches = pairing.program.elf.machine == "x86-64"
        self._callees: dict[tuple[int, int], tuple[int, int]] = {}
        self.unplaced: list[int] = []
        """The counts of the records that are on no block, edge or call."""

    def place(self, entry: int, function: int) -> tuple[EntryHead, list[BlockRow]]:
        records, address = self._records, self._table.address(function)
        origin = self._bat.origin(address)
        assert origin is not None
        sheet, exec_count = _Sheet(origin), records.exec_count(entry)
        if origin.nblocks and records.is_sample:
            self._add_samples(sheet, entry)
            exec_count = _SAMPLE_SCALE * sheet.counts.get(0, 0)
        elif origin.nblocks:
            self._add_arriving(sheet, entry)
            self._add_leaving(sheet, entry, self._bat.exits(address, self._table))
        counts = exec_count, records.extern_count(entry), origin.nblocks
        head = EntryHead(records.raw_name(entry), self._table.fid(function), origin.hash, *counts)
        return head, sheet.rows(is_sample=records.is_sample)

    def _add_samples(self, sheet: _Sheet, entry: int) -> None:
        for row in self._records.leaving(entry):
            if (block := sheet.holding(self._rows.source_offset[row])) < 0:
                self.unplaced.append(self._rows.counts[row])
            else:
                sheet.counts[block] += self._rows.counts[row]

    def _add_arriving(self, sheet: _Sheet, entry: int) -> None:
        index = self._records.by_entry
        for row in index.arriving[index.first_arriving[entry] : index.first_arriving[entry + 1]]:
            if (block := sheet.starting_at.get(self._rows.target_offset[row])) is not None:
                sheet.counts[block] += self._rows.counts[row]

    def _add_leaving(self, sheet: _Sheet, entry: int, exits: dict[int, tuple[int, int]]) -> None:
        """llvm-bolt forgives fdata a record from a jump that BOLT added, but in YAML one makes the function stale."""
        rows = self._rows
        for row in self._records.leaving(entry):
            start, end = rows.source_offset[row], rows.target_offset[row]
            counts = rows.counts[row], rows.mispredicted[row] if rows.mispredicted else 0
            home, flow = exits.get(start, (start, Flow.PLAIN))
            is_call = rows.target[row] != entry or (not end and flow in (Flow.CALL, Flow.INDIRECT_CALL))
            # What follows a tail call that BOLT moved up is a jump of the block that it was moved to.
            block = sheet.holding(home if flow == Flow.CONDITIONAL_TAIL_CALL and not is_call else start)
            is_edge = not is_call and start != end and (self._has_switches or flow != Flow.INDIRECT_JUMP)
            if block >= 0 and is_call and flow != Flow.PLAIN:
                sheet.calls[block].append(EntryCall(start - sheet.origin.offsets[block], *self._callee(row), *counts))
            elif block >= 0 and is_edge and end in sheet.starting_at:
                sheet.add_edge(block, sheet.starting_at[end], *counts)
            else:
                self.unplaced.append(counts[0])

    def _callee(self, row: int) -> tuple[int, int]:
        """Its id and its entry point."""
        key = self._rows.target[row], self._rows.target_offset[row]
        if key not in self._callees:
            self._callees[key] = self._look_up(*key)
        return self._callees[key]

    def _look_up(self, name: int, offset: int) -> tuple[int, int]:
        link = self._table.find(self._records.raw_name(name))
        if link is None:
            return 0, 0
        fid = self._table.fid(link.function)
        if offset and (origin := self._bat.origin(link.address)):
            return fid, origin.side_entries.index(offset) + 1 if offset in origin.side_entries else 0
        return fid, entry_point(self._pairing, link.function, link.address + offset)
