"""Finds symbols of any kind. The function table knows only those in code, and only by name."""

import struct
from bisect import bisect_left
from collections.abc import Iterator

from boltprof.binary.elf import Elf

_SYMBOL = struct.Struct("<I4xQ8x")  # where its name starts, and its value
_SHT_SYMTAB = 2


class SymbolsByAddress:
    def __init__(self, elf: Elf) -> None:
        self._data = elf.data
        self._symbols: list[tuple[int, int]] = []
        table = next((section for section in elf.sections if section.type == _SHT_SYMTAB), None)
        if table and table.link < len(elf.sections):
            strings = elf.sections[table.link]
            self._strings_end = strings.offset + strings.size
            records = elf.data[table.offset : table.offset + table.size - table.size % _SYMBOL.size]
            self._symbols = sorted((value, strings.offset + name) for name, value in _SYMBOL.iter_unpack(records))

    def names_at(self, address: int) -> Iterator[bytes]:
        symbols = self._symbols
        for _, start in symbols[bisect_left(symbols, (address,)) : bisect_left(symbols, (address + 1,))]:
            if (end := self._data.find(b"\0", start, self._strings_end)) > start:
                yield self._data[start:end]

    def address_of(self, name: bytes) -> int | None:
        wanted = name + b"\0"
        return next(
            (value for value, start in self._symbols if self._data[start : start + len(wanted)] == wanted), None
        )
