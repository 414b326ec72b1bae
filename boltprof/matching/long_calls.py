"""Calls of two instructions, such as RISC-V's `auipc` and `jalr`, that a profile records at the first of them.

llvm-bolt joins the two before it instruments a binary or writes its BAT, so both give the first one's offset. But it
checks a profile before it joins them, and finds no call there.
"""

from array import array
from collections.abc import Iterable

from boltprof._native import _core
from boltprof.binary import Program
from boltprof.binary.cfg import Cfg
from boltprof.profile import BlockStore, RecordStore

_LONGEST_PAIR = 8
_SECOND_FLOWS = (_core.Flow.INDIRECT_CALL, _core.Flow.INDIRECT_JUMP)


class LongCalls:
    """Those of one function."""

    def __init__(self, program: Program, function: int) -> None:
        self._elf, self._size = program.elf, program.table.size(function)
        address = program.table.address(function)
        homes = (at + address - start for at, size, start in self._elf.code_ranges if 0 <= address - start < size)
        self._position = next(homes, None)

    def _pair_at(self, offset: int) -> tuple[int, int, int] | None:
        """The first instruction's size, and both opcodes. A decoder gives the two halves of a call one target."""
        if self._position is None or offset >= self._size:
            return None
        code = self._elf.data[self._position + offset : self._position + min(offset + _LONGEST_PAIR, self._size)]
        match _core.decode(self._elf.machine_number, code):
            case [(_, size, one, _core.Flow.PLAIN, distance, False, _, _), (_, rest, other, flow, left, False, _, _)]:
                return (size, one, other) if flow in _SECOND_FLOWS and distance == rest + left else None
        return None

    def lead(self, offset: int) -> int:
        """How far ahead llvm-bolt wants a call that is recorded at `offset`: 0 unless a long one starts there."""
        pair = self._pair_at(offset)
        return pair[0] if pair else 0

    def explain(self, offset: int) -> str | None:
        if not (pair := self._pair_at(offset)):
            return None
        first, second = (_core.opcode(self._elf.machine_number, opcode)[1] for opcode in pair[1:])
        return (
            f"the call at {offset:#x} is recorded at its {first}, and llvm-bolt checks it at its {second}; "
            "`boltprof repair` moves it"
        )


def with_records_moved(profile: RecordStore, parts: Iterable[tuple[LongCalls, int, int]]) -> RecordStore:
    """`parts` are entries, each with its function's calls and the offset there that its name stands for."""
    offsets = array("Q", profile.branches.source_offset.tobytes())
    for calls, entry, base in parts:
        for row in profile.leaving(entry):
            offsets[row] += calls.lead(base + offsets[row])
    moved = profile.restated(profile.path, profile.header, profile.diagnostics)
    moved.branches = profile.branches._replace(source_offset=memoryview(offsets))
    return moved


def with_calls_moved(profile: BlockStore, entries: Iterable[tuple[LongCalls, int, Cfg]]) -> BlockStore:
    """`entries` each have their function's calls and its CFG."""
    columns = profile.columns
    offsets = array("I", columns.call_offset.tobytes())
    for calls, entry, cfg in entries:
        order = cfg.order(profile.header.dfs_order)
        for row in range(*columns.entry_first_block[entry : entry + 2]):
            if (bid := columns.block_id[row]) < len(order):
                for call in range(*columns.block_first_call[row : row + 2]):
                    offsets[call] += calls.lead(cfg.offset(order[bid]) + offsets[call])
    moved = profile.restated(profile.path, profile.header, profile.diagnostics)
    moved.columns = columns._replace(call_offset=memoryview(offsets))
    return moved
