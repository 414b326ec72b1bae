"""A binary's DWARF: finds and decompresses its sections, which the C core reads on demand."""

from __future__ import annotations

import io
import posixpath
import struct
import sys
import zlib
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from boltprof._native import _core
from boltprof.binary.elf import Elf, Section
from boltprof.binary.mapping import unchanged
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

    def __init__(self, elf: Elf) -> None:
        self._data = elf.data
        self._faults: list[str] = []
        self._paths: dict[tuple[int, int], str] = {}
        sections = _debug_sections(elf)
        code = array("Q")
        for each in elf.sections:
            if each.flags & _SHF_EXECINSTR and each.size:
                code.extend((each.address, min(each.address + each.size, 2**64 - 1)))
        with unchanged(self._data):
            self._reader = _core.Dwarf(tuple(self._contents(sections.get(name)) for name in SECTIONS), code)

    @property
    def source(self) -> object:
        """The `bp_source`, in a capsule. Read `faults` after using it."""
        return self._reader.source()

    @property
    def faults(self) -> list[str]:
        """Of what has been read so far. Raises InputError if the file has changed."""
        with unchanged(self._data):
            return self._faults + self._reader.faults()

    def positions(self, address: int, size: int) -> Positions:
        with unchanged(self._data):
            return Positions(*self._reader.positions(address, size))

    def places(self, addresses: Iterable[int]) -> list[Place]:
        """The file and line of the instruction at each address, or NOWHERE. Inlined code has its own file."""
        with unchanged(self._data):
            found = self._reader.places(array("Q", addresses))
            rows = zip(found[::3], found[1::3], found[2::3], strict=True)
            return [NOWHERE if file == NONE else (self._path(unit, file), line) for unit, file, line in rows]

    def _path(self, unit: int, file: int) -> str:
        if (unit, file) not in self._paths:
            path = as_text(posixpath.join(*self._reader.path(unit, file)))
            # Only `.` is dropped: resolving `..` would be wrong across a symbolic link.
            self._paths[unit, file] = path.replace("/./", "/").removeprefix("./")
        return self._paths[unit, file]

    def _contents(self, section: Section | None) -> memoryview | bytes:
        if section is None:
            return b""
        try:
            return _decompressed(section, memoryview(self._data)[section.offset : section.offset + section.size])
        except Exception as error:  # each decompressor has errors of its own
            self._faults.append(f"{as_text(section.name)} cannot be decompressed: {error}")
            return b""


def open_dwarf(elf: Elf) -> Dwarf | None:
    return Dwarf(elf) if {b"info", b"line"} <= _debug_sections(elf).keys() else None


def _debug_sections(elf: Elf) -> dict[bytes, Section]:
    found = (each for each in elf.sections if each.in_file and each.name.startswith((b".debug_", b".zdebug_")))
    return {each.name.partition(b"_")[2]: each for each in found}


def _decompressed(section: Section, data: memoryview) -> memoryview | bytes:
    if section.flags & _SHF_COMPRESSED:
        (method, size), data = _COMPRESSION_HEADER.unpack_from(data), data[_COMPRESSION_HEADER.size :]
    elif section.name.startswith(b".zdebug"):
        method, (size,), data = _ZLIB, _GNU_COMPRESSION_HEADER.unpack_from(data), data[_GNU_COMPRESSION_HEADER.size :]
    else:
        return data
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
