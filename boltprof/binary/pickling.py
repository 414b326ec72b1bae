"""A binary in a pickle: its place and its checksum, or its bytes if it is in no file."""

import os
from collections.abc import Callable
from functools import partial
from zlib import crc32

from boltprof.binary.elf import Elf, open_elf
from boltprof.binary.mapping import unchanged
from boltprof.errors import InputError


def opener(elf: Elf, location: str) -> Callable[[], Elf]:
    """What gives the same ELF file in another process."""
    if isinstance(elf.data, bytes) or not os.path.isfile(location):
        return partial(Elf, *elf._replace(data=elf.data[:]))
    return partial(_open_again, location, elf.path, _checksum(elf))


def _open_again(location: str, path: str, checksum: tuple[int, int]) -> Elf:
    elf = open_elf(location)
    if _checksum(elf) != checksum:
        cause = "the file has changed since this binary was pickled"
        raise InputError(location, cause, "put that build back, or open and match the new one")
    return elf._replace(path=path)


def _checksum(elf: Elf) -> tuple[int, int]:
    with unchanged(elf.data):
        return len(elf.data), crc32(elf.data)
