"""Turns matched fdata into the profile that `llvm-bolt -w` writes for it. The C core sums and hashes the blocks."""

from array import array
from collections.abc import Container, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from boltprof._support.threads import Progress, in_order
from boltprof.binary.placing import claim_columns
from boltprof.matching.counts import sample_unit
from boltprof.matching.records.counts import entry_point
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.records.target_order import in_bolt_order
from boltprof.names.bolt import as_bytes
from boltprof.profile import BlockStore, EntryHead
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.history import with_history

_BATCH = 256
_Columns = dict[str, memoryview]  # those of the C core's `bp_converted`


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


def to_blocks(
    outcome: RecordOutcome,
    *,
    with_undecoded: bool = False,
    without: Container[int] = (),
    progress: Progress | None = None,
) -> Converted:
    """The binary's code must be decodable. `without` are functions to leave out.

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
    fits = sorted((function, fit) for function, fit in pairing.fit_of.items() if function not in without)
    functions = [function for function, fit in fits if not fit.misfits and (fit.nblocks or with_undecoded)]
    functions = [function for function in functions if not outcome.program.patches.of(function)]
    builder, converter = BlockBuilder(header, outcome.profile.path), _Converter(pairing)
    batches = [functions[at : at + _BATCH] for at in range(0, len(functions), _BATCH)]
    with in_order([partial(converter.convert, batch) for batch in batches]) as converted:
        for batch, (columns, capped) in zip(batches, converted, strict=True):
            builder.add_columns(converter.heads(batch, columns), columns | converter.callees(columns), capped)
            if progress:
                progress(len(builder), len(functions))
    position: dict[int | None, int] = {function: at for at, function in enumerate(functions)}
    entry_of = list(map(position.get, pairing.function_of))
    return Converted(builder.finish(), entry_of, converter.placed, converter.unknown_callees)


class _Converter:
    def __init__(self, pairing: RecordPairing) -> None:
        self._pairing = pairing
        self._native = pairing.code.scanned()
        self._rows = pairing.profile.branches
        self.placed = bytearray(len(self._rows.kinds))
        self.unknown_callees = 0
        self._by_name: dict[int, _Callee] = {}

    def convert(self, functions: Sequence[int]) -> tuple[_Columns, int]:
        """Also gives the number of counts that were capped. Several threads may call this."""
        records, rows = self._pairing.profile, self._rows
        columns = *claim_columns(records, list(map(self._pairing.claim, functions))), rows.counts, rows.mispredicted
        unit = sample_unit(records.header)
        return self._native.records_to_blocks(columns, not rows.target, records.bolted, unit, self.placed)

    def heads(self, functions: Sequence[int], columns: _Columns) -> list[EntryHead]:
        table, records = self._pairing.table, self._pairing.profile
        heads, sampled = [], columns["sampled_exec"]
        for at, (function, nblocks) in enumerate(zip(functions, columns["entry_nblocks"], strict=True)):
            exec_count = extern_count = 0
            for entry, _ in self._pairing.claim(function)[1]:
                exec_count += records.exec_count(entry)
                extern_count += records.extern_count(entry)
            if sampled and nblocks:
                exec_count = sampled[2 * at + 1] << 64 | sampled[2 * at]
            name, digest = as_bytes(table.primary_name(function)), columns["entry_hash"][at]
            heads.append(EntryHead(name, table.fid(function), digest, exec_count, extern_count, nblocks))
        return heads

    def callees(self, columns: _Columns) -> _Columns:
        """The calls' columns, with the entry points, and with each indirect call's targets named and in order."""
        fids = memoryview(bytearray(columns["call_fid"])).cast("I")
        counts, missed = (
            memoryview(bytearray(columns[name])).cast("Q") for name in ("call_count", "call_mispredicted")
        )
        entries, records = array("I", [0]) * len(fids), self._rows
        side = columns["side_calls"]
        for at, function, address in zip(side[::3], side[1::3], side[2::3], strict=True):
            entries[at] = entry_point(self._pairing, function, address)
        indirect = columns["indirect_calls"]
        for first, calls in groupby(zip(indirect[::2], indirect[1::2], strict=True), itemgetter(0)):
            for at, row in enumerate(self._by_callee([row for _, row in calls]), first):
                _, fids[at], entries[at] = self._named(row)
                counts[at], missed[at] = records.counts[row], records.mispredicted[row] if records.mispredicted else 0
        return {"call_fid": fids, "call_entry": memoryview(entries), "call_count": counts, "call_mispredicted": missed}

    def _by_callee(self, rows: list[int]) -> list[int]:
        """llvm-bolt sorts twice: the records by their targets as written, and then the calls by callee."""
        if len(rows) == 1:
            return rows
        columns, name = self._rows, self._pairing.profile.raw_name
        rows.sort(key=lambda row: (columns.kinds[row] >= 16, name(columns.target[row]), columns.target_offset[row]))
        return [row for _, row in in_bolt_order([(self._named(row).name, row) for row in rows])]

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
        return _Callee(name, table.fid(link.function), entry_point(self._pairing, link.function, link.address))
