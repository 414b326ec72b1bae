"""Finds the files that hold a binary's DWARF, in the places where debuggers look."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from boltprof._support import limits
from boltprof.binary.elf import Elf, Section, open_debug_file
from boltprof.errors import InputError

SYSTEM_FOLDER = Path("/usr/lib/debug")
_MAX_LINK_SIZE = 8192


def debug_sections(elf: Elf) -> dict[bytes, Section]:
    """By the name after `.debug_`."""
    found = (each for each in elf.sections if each.in_file and each.name.startswith((b".debug_", b".zdebug_")))
    return {each.name.partition(b"_")[2]: each for each in found}


def find_dwarf(elf: Elf, faults: list[str]) -> Elf | None:
    """The binary itself or its separate debug file. If there is neither, `faults` gains each file that was refused."""
    if {b"info", b"line"} <= debug_sections(elf).keys():
        return elf
    name, rest = _link(elf, b".gnu_debuglink")
    paths = list(_by_build_id(elf.build_id))
    if name := os.path.basename(name):
        for folder in (Path(elf.path).absolute().parent, _real_folder(elf)):
            paths += [each / name for each in (folder, folder / ".debug", SYSTEM_FOLDER.joinpath(*folder.parts[1:]))]
    checksum = int.from_bytes(rest[-4:], "little")
    return _first_fitting(elf, paths, elf.build_id, checksum, faults)


def find_supplement(elf: Elf, faults: list[str]) -> Elf | None:
    """The file into which dwz moved what several debug files have in common."""
    name, build_id = _link(elf, b".gnu_debugaltlink")
    if not name:
        return None
    paths = [_real_folder(elf) / name, *_by_build_id(build_id.hex())]
    found = _first_fitting(elf, paths, build_id.hex(), None, faults)
    if not found:
        faults.append(f"the supplementary debug file {name} is missing")
    return found


def _link(elf: Elf, name: bytes) -> tuple[str, bytes]:
    """The file's name in a section, and what follows it."""
    for each in elf.sections:
        if each.name == name and each.in_file and each.size <= _MAX_LINK_SIZE:
            path, _, rest = elf.data[each.offset : each.offset + each.size].partition(b"\0")
            return os.fsdecode(path), rest
    return "", b""


def _real_folder(elf: Elf) -> Path:
    return Path(os.path.realpath(elf.path)).parent


def _by_build_id(build_id: str | None) -> Iterator[Path]:
    if build_id:
        yield SYSTEM_FOLDER / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def _first_fitting(
    owner: Elf, paths: list[Path], build_id: str | None, checksum: int | None, faults: list[str]
) -> Elf | None:
    refused = []
    for path in dict.fromkeys(map(os.path.realpath, paths)):
        if not os.path.isfile(path) or path == os.path.realpath(owner.path):
            continue
        try:
            found = open_debug_file(path)
        except InputError as error:
            refused.append(f"{path}: {error.cause}")
            continue
        if not (found.build_id == build_id if found.build_id and build_id else _crc(found) == checksum):
            refused.append(f"{path} is the debug file of another build")
        elif debug_sections(found):
            return found
    faults += refused
    return None


def _crc(elf: Elf) -> int:
    crc = 0
    for start in range(0, len(elf.data), limits.MIB):
        crc = zlib.crc32(elf.data[start : start + limits.MIB], crc)
    return crc
