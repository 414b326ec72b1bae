"""Finds a build id among ELF notes. Linker scripts merge and rename their sections, so only a note's type counts."""

import mmap
import struct
from collections.abc import Iterable, Iterator
from itertools import islice

_BUILD_ID = 3
_OWNER = b"GNU\0"
_HEADER_SIZE = 12
_MOST_NOTES = 100_000  # bounds the time that a damaged file takes


def find_build_id(data: mmap.mmap | bytes, extents: Iterable[tuple[int, int]], byte_order: str = "<") -> bytes | None:
    """The first one in the sections of notes, each given by its offset and size."""
    # A merged section states only the largest alignment of its notes, so both are tried.
    notes = (note for extent in extents for unit in (4, 8) for note in _notes(data, *extent, unit, byte_order))
    for kind, name, name_size, start, size in islice(notes, _MOST_NOTES):
        if (kind, name_size) == (_BUILD_ID, len(_OWNER)) and size and data[name : name + name_size] == _OWNER:
            return data[start : start + size]
    return None


def build_id_note(build_id: bytes) -> bytes:
    return struct.pack("<III", len(_OWNER), len(build_id), _BUILD_ID) + _OWNER + build_id


def _notes(data: mmap.mmap | bytes, offset: int, size: int, unit: int, byte_order: str) -> Iterator[tuple[int, ...]]:
    """Each whole note's type, and the offset and size of its owner's name and of its contents."""
    at = 0
    while at + _HEADER_SIZE <= size:
        name_size, contents_size, kind = struct.unpack_from(f"{byte_order}III", data, offset + at)
        contents = -(-(at + _HEADER_SIZE + name_size) // unit) * unit
        if contents + contents_size > size:
            return
        yield kind, offset + at + _HEADER_SIZE, name_size, offset + contents, contents_size
        at = -(-(contents + contents_size) // unit) * unit
