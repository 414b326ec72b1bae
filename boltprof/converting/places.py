"""How fdata names the functions of a binary, and their entry points."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from boltprof.binary import Code, Program
from boltprof.binary.symbols import SymbolsByAddress
from boltprof.matching.records.pairing import fdata_names

_UNWRITABLE = frozenset(b"\t\n")  # fdata has no escape for these


class Places:
    """Names are ready to write: with their kind, and escaped."""

    def __init__(self, program: Program, code: Code) -> None:
        self._program = program
        self._code = code
        self._table = program.table
        self._names: dict[int, bytes | None] = {}
        self._labels: dict[int, bytes | None] = {}
        self._entry_offsets: dict[int, Sequence[int]] = {}

    def name(self, function: int) -> bytes | None:
        """None if the function has no name that fdata can spell."""
        if function not in self._names:
            names = fdata_names(self._table, function)
            self._names[function] = next(map(_spelled, filter(_UNWRITABLE.isdisjoint, names)), None)
        return self._names[function]

    def label(self, function: int, offset: int) -> bytes | None:
        """The name of a secondary entry point, if it has a symbol."""
        address = self._table.address(function) + offset
        if address not in self._labels:
            self._labels[address] = next(map(_spelled, filter(_UNWRITABLE.isdisjoint, self._names_at(address))), None)
        return self._labels[address]

    def entry_offsets(self, function: int) -> Sequence[int]:
        if function not in self._entry_offsets:
            cfg = self._code.build(function) or self._program.code().build(function)
            self._entry_offsets[function] = cfg.entry_offsets if cfg else ()
        return self._entry_offsets[function]

    def entry_offset(self, function: int, entry_point: int) -> int | None:
        offsets = self.entry_offsets(function) if entry_point else (0,)
        return offsets[entry_point] if entry_point < len(offsets) else None

    @cached_property
    def _symbols(self) -> SymbolsByAddress:
        return SymbolsByAddress(self._program.elf)

    def _names_at(self, address: int) -> Iterator[bytes]:
        for symbol in self._symbols.names_at(address):
            for number in count():  # BOLT numbers the locals that share a name
                name = b"%s/%d" % (symbol, number) if number else symbol
                link = self._table.find(name)
                if link and link.address == address:
                    yield name
                if number and not link:
                    break


def _spelled(name: bytes) -> bytes:
    return b"1 " + name.replace(b"\\", b"\\\\").replace(b" ", b"\\ ")
