"""The functions of a Linux kernel that llvm-bolt sees otherwise than their bytes say, so that our CFG is not its CFG.

Static calls, alternatives, lock prefixes, paravirtual sites and PCI fixups change neither a hash nor a block.
"""

import re
import struct
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from boltprof._support.patterns import lazy_pattern
from boltprof.binary.code import Code
from boltprof.binary.elf import Elf
from boltprof.binary.functions import FunctionTable
from boltprof.binary.symbols import SymbolsByAddress

# Each gives one field of a table's entry: the distance from that field to an instruction.
_KEY_SITE = struct.Struct("<i12x")
_FIXUP = struct.Struct("<4xi4x")
_FIXUP_FIELD = 4
_ENDS_IN_TRAP = lazy_pattern(rb"(?:\x0f\x0b|\xf4|\x0f\xb9.{1,6})\Z", re.DOTALL)  # ud2, hlt or ud1
_LONGEST_TRAP = 8
_SHF_ALLOC = 2


class Patch(Enum):
    STATIC_KEY = "makes a branch of its static key"
    FIXUP = "starts a block at its exception fixup"
    TRAP = "lets it run on after a trap"

    @property
    def reason(self) -> str:
        return f"kernel code that is not modelled: llvm-bolt {self.value}"


class KernelPatches:
    def __init__(self, elf: Elf, table: FunctionTable, code: Code) -> None:
        self._elf, self._table, self._code = elf, table, code
        self._is_kernel = elf.is_kernel

    def of(self, function: int | None) -> Patch | None:
        if function is None or not self._is_kernel:
            return None
        return self._listed.get(function) or (Patch.TRAP if self._has_inner_trap(function) else None)

    @cached_property
    def _listed(self) -> dict[int | None, Patch]:
        table = self._table
        found = {table.containing(address): Patch.FIXUP for address in self._fixups()}
        return found | {table.containing(address): Patch.STATIC_KEY for address in self._key_sites()}

    def _key_sites(self) -> Iterator[int]:
        start, stop = map(SymbolsByAddress(self._elf).address_of, (b"__start___jump_table", b"__stop___jump_table"))
        if start and stop:
            yield from self._targets(start, stop, _KEY_SITE, 0)

    def _fixups(self) -> Iterator[int]:
        for section in self._elf.sections:
            if section.name == b"__ex_table":
                yield from self._targets(section.address, section.address + section.size, _FIXUP, _FIXUP_FIELD)

    def _targets(self, start: int, end: int, entry: struct.Struct, field: int) -> Iterator[int]:
        data = self._bytes(start, end)
        for number, (distance,) in enumerate(entry.iter_unpack(data[: len(data) - len(data) % entry.size])):
            yield (start + number * entry.size + field + distance) % 2**64

    def _has_inner_trap(self, function: int) -> bool:
        cfg = self._code.build(function)
        ends = (cfg.address + cfg.offset(block + 1) for block in range(len(cfg) - 1) if not cfg.successors(block))
        return any(_ENDS_IN_TRAP.search(self._bytes(max(end - _LONGEST_TRAP, cfg.address), end)) for end in ends)

    def _bytes(self, start: int, end: int) -> bytes:
        """As many of them as the section that holds `start` has."""
        for section in self._elf.sections:
            if section.in_file and section.flags & _SHF_ALLOC and 0 <= start - section.address < section.size:
                size = max(min(end, section.address + section.size) - start, 0)
                offset = section.offset + start - section.address
                return self._elf.data[offset : offset + size]
        return b""
