"""A binary's DWARF. This finds and decompresses its sections, and the C core reads them on demand."""

from __future__ import annotations

import io
import posixpath
import struct
import sys
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support import limits
from boltprof.binary.debug_files import debug_sections, find_dwarf, find_supplement
from boltprof.binary.elf import Elf, Section
from boltprof.binary.mapping import MappedFile, unchanged
from boltprof.names.bolt import as_text

# In the order of `bp_dwarf_sections`.
SECTIONS = (b"info", b"abbrev", b"line", b"str", b"line_str", b"str_offsets", b"addr", b"ranges", b"rnglists")
NONE = 2**32 - 1
Place = tuple[str, int]
NOWHERE: Place = ("", 0)

_SHF_EXECINSTR, _SHF_COMPRESSED = 0x4, 0x800
_COMPRESSION_HEADER = struct.Struct("<I4xQ8x")
_GNU_COMPRESSION_HEADER = struct.Struct(">4xQ")  # of a .zdebug section
_ZLIB, _ZSTD = 1, 2


class Positions(NamedTuple):
    """See core/source/positions.h."""

    frames: list[tuple[int, int, int]]  # function, parent, call's line
    marks: list[tuple[int, int, int]]  # offset, frame, line


class Dwarf:
    """Unreadable DWARF costs what it held, and adds a cause to `faults`."""

    def __init__(self, elf: Elf, holder: Elf | None, faults: list[str]) -> None:
        self._faults = faults
        self._paths: dict[tuple[int, int], str] = {}
        supplement = find_supplement(holder, faults) if holder else None
        self._files = [each.data for each in (holder, supplement) if each]
        code = array("Q")
        for each in elf.sections:
            if each.flags & _SHF_EXECINSTR and each.size:
                code.extend((each.address, min(each.address + each.size, 2**64 - 1)))
        with self._unchanged():
            shared = _core.Dwarf(*self._contents(supplement), array("Q")) if supplement else None
            self._reader = _core.Dwarf(*self._contents(holder), code, shared)

    @property
    def source(self) -> object:
        """The `bp_source`, in a capsule. Read `faults` after using it."""
        return self._reader.source()

    @property
    def faults(self) -> list[str]:
        """Of what has been read so far. Raises InputError if a file has changed."""
        with self._unchanged():
            return self._faults + self._reader.faults()

    def positions(self, address: int, size: int) -> Positions:
        with self._unchanged():
            return Positions(*self._reader.positions(address, size))

    def places(self, addresses: Iterable[int]) -> list[Place]:
        """The file and line of the instruction at each address, or NOWHERE. Inlined code has its own file."""
        found = self.raw_places(memoryview(array("Q", addresses)))
        with self._unchanged():
            rows = zip(found[::3], found[1::3], found[2::3], strict=True)
            return [NOWHERE if file == NONE else (self._path(unit, file), line) for unit, file, line in rows]

    def raw_places(self, addresses: memoryview) -> memoryview:
        """Three numbers for each address: a unit, one of its files or NONE, and a line."""
        with self._unchanged():
            return self._reader.places(addresses)

    def path(self, unit: int, file: int) -> str:
        if (unit, file) in self._paths:
            return self._paths[unit, file]
        with self._unchanged():
            return self._path(unit, file)

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        with ExitStack() as stack:
            for data in self._files:
                stack.enter_context(unchanged(data))
            yield

    def _path(self, unit: int, file: int) -> str:
        if (unit, file) not in self._paths:
            path = as_text(posixpath.join(*self._reader.path(unit, file)))
            # Only `.` is dropped: resolving `..` would be wrong across a symbolic link.
            self._paths[unit, file] = path.replace("/./", "/").removeprefix("./")
        return self._paths[unit, file]

    def _contents(self, elf: Elf | None) -> tuple[tuple[memoryview | bytes, ...], int]:
        """The sections, and a bit for each that is read in place from a mapped file."""
        contents: list[memoryview | bytes] = [b""] * len(SECTIONS)
        mapped = 0
        for number, section in enumerate(map((debug_sections(elf) if elf else {}).get, SECTIONS)):
            if not elf or not section:
                continue
            stored = memoryview(elf.data)[section.offset : section.offset + section.size]
            try:
                contents[number] = _decompressed(section, stored)
            except Exception as error:  # each decompressor has errors of its own
                self._faults.append(f"{as_text(section.name)} cannot be decompressed: {error}")
            mapped |= (contents[number] is stored and isinstance(elf.data, MappedFile)) << number
        return tuple(contents), mapped


def open_dwarf(elf: Elf) -> Dwarf | None:
    """A debug file that does not fit gives a `Dwarf` that has nothing but that fault."""
    faults: list[str] = []
    holder = find_dwarf(elf, faults)
    return Dwarf(elf, holder, faults) if holder or faults else None


def _decompressed(section: Section, data: memoryview) -> memoryview | bytes:
    if section.flags & _SHF_COMPRESSED:
        (method, size), data = _COMPRESSION_HEADER.unpack_from(data), data[_COMPRESSION_HEADER.size :]
    elif section.name.startswith(b".zdebug"):
        method, (size,), data = _ZLIB, _GNU_COMPRESSION_HEADER.unpack_from(data), data[_GNU_COMPRESSION_HEADER.size :]
    else:
        return data
    if size > max(len(data) * limits.MAX_RATIOS["zstd"], 64 * limits.MIB):
        raise ValueError(f"its {len(data):,} bytes claim to hold {size:,}")
    if method == _ZLIB:
        return zlib.decompressobj().decompress(data, size or 1)  # 0 would mean no limit
    if method != _ZSTD:
        raise ValueError(f"unknown compression {method}")
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    with zstd.ZstdFile(io.BytesIO(data)) as file:  # linkers write several frames
        return file.read(size)
