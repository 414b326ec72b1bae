"""Calls of two instructions, such as RISC-V's `auipc` and `jalr`, that a profile records at the first of them.

llvm-bolt joins the two before it instruments a binary or writes its BAT, so both give the first one's offset. But it
checks a profile before it joins them, and finds no call there.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support.plurals import counted
from boltprof.binary import Code, HashScheme, Program
from boltprof.binary.placing import check
from boltprof.diagnostics import Diagnostic, about
from boltprof.profile import BlockStore, RecordStore, Store

_MACHINES = {"riscv"}  # elsewhere, looking at every call would only cost time
_PAIR_SIZE = 8


class _Pair(NamedTuple):
    offset: int  # in the function
    size: int  # of the first instruction
    opcodes: tuple[int, int]


class LongCalls:
    """Finds them in the entries of `functions`, each of which has its function there."""

    def __init__(self, profile: Store, program: Program, code: Code, functions: Iterable[tuple[int, int]]) -> None:
        self._program, self._code, self._ranges = program, code, program.elf.code_ranges
        self._functions = dict(functions if program.elf.machine in _MACHINES and not profile.is_sample else ())
        self._first: dict[int, _Pair] = {}  # by entry
        moved = profile
        if self._functions and isinstance(profile, RecordStore):
            moved = self._move_records(profile)
        elif self._functions and isinstance(profile, BlockStore):
            moved = self._move_calls(profile)
        self.moved = moved if self._first else profile
        """The profile with each such call at its second instruction. The very same one if it has none."""

    def reason(self, entry: int) -> str | None:
        """For an entry that only these calls keep from fitting. Other code can have one at a record's offset too."""
        if entry not in self._first or not self._fits_now(entry):
            return None
        offset, _, opcodes = self._first[entry]
        first, second = (_core.opcode(self._program.elf.machine_number, opcode)[1] for opcode in opcodes)
        return f"same code, but the call at {offset:#x} is recorded at its {first}, and llvm-bolt checks its {second}"

    def diagnostics(self, fits: Sequence[bool | None]) -> list[Diagnostic]:
        """A report's table has room for only an entry's first reason."""
        lost = [entry for entry in self._first if fits[entry] is False and self._fits_now(entry)]
        if not lost:
            return []
        weights = self.moved.weights
        share = 100 * sum(weights[entry] for entry in lost) // max(sum(weights), 1)
        text = (
            f"in {counted(len(lost), 'entry', 'entries')} with {share or '<1'}% of the weight, the code is the same, "
            "but calls are recorded at their auipc and llvm-bolt checks their jalr; boltprof repair moves them"
        )
        return [about("calls-at-auipc", self.moved.path, text)]

    def _fits_now(self, entry: int) -> bool:
        function, moved = self._functions[entry], self.moved
        if isinstance(moved, RecordStore):
            return not check(self._code, moved, [(function, [(entry, 0)])])[0].misfits
        assert isinstance(moved, BlockStore)
        return self._code.examine([function], _scheme(moved), moved.columns, [entry])[0].misfit is None

    def _move_records(self, profile: RecordStore) -> RecordStore:
        offsets, table = array("Q", profile.branches.source_offset.tobytes()), self._program.table
        for entry, function in self._functions.items():
            link = table.find(profile.raw_name(entry))  # it may name a secondary entry point
            base = link.address - table.address(function) if link and link.function == function else 0
            for row in profile.leaving(entry):
                offsets[row] += self._lead(entry, base + offsets[row])
        moved = profile.restated(profile.path, profile.header, profile.diagnostics)
        moved.branches = profile.branches._replace(source_offset=memoryview(offsets))
        return moved

    def _move_calls(self, profile: BlockStore) -> BlockStore:
        columns = profile.columns
        offsets = array("I", columns.call_offset.tobytes())
        shapes = self._code.examine(list(self._functions.values()), _scheme(profile))
        for (entry, function), shape in zip(self._functions.items(), shapes, strict=True):
            if (shape.hash, shape.nblocks) != (profile.hashes[entry], profile.nblocks[entry]) or not shape.nblocks:
                continue
            cfg = self._code.build(function)
            order = cfg.order(profile.header.dfs_order)
            for row in range(*columns.entry_first_block[entry : entry + 2]):
                if (bid := columns.block_id[row]) < len(order):
                    for call in range(*columns.block_first_call[row : row + 2]):
                        offsets[call] += self._lead(entry, cfg.offset(order[bid]) + offsets[call])
        moved = profile.restated(profile.path, profile.header, profile.diagnostics)
        moved.columns = columns._replace(call_offset=memoryview(offsets))
        return moved

    def _lead(self, entry: int, offset: int) -> int:
        """How far on llvm-bolt wants what is recorded at `offset`."""
        pair = self._pair_at(self._functions[entry], offset)
        if pair is None:
            return 0
        self._first.setdefault(entry, pair)
        return pair.size

    def _pair_at(self, function: int, offset: int) -> _Pair | None:
        """A decoder gives both instructions of such a call its target, each counted from its own end."""
        elf, table = self._program.elf, self._program.table
        if not 0 <= offset <= table.size(function) - _PAIR_SIZE:
            return None
        address = table.address(function) + offset
        for position in (at + address - start for at, size, start in self._ranges if 0 <= address - start < size):
            match _core.decode(elf.machine_number, elf.data[position : position + _PAIR_SIZE]):
                case [(_, size, first, _core.Flow.PLAIN, distance, *_), (_, rest, second, flow, left, *_)]:
                    if flow in (_core.Flow.INDIRECT_CALL, _core.Flow.INDIRECT_JUMP) and distance == rest + left:
                        return _Pair(offset, size, (first, second))
        return None


def _scheme(profile: BlockStore) -> HashScheme:
    return HashScheme(profile.header.dfs_order, profile.header.hash_func)
