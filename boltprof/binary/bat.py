"""BAT: the note in which `llvm-bolt -enable-bat` says where the rewritten code was in the original binary."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from boltprof._native import _core
from boltprof.binary.elf import Elf
from boltprof.binary.functions import FunctionTable
from boltprof.errors import InputError

_SECTION = b".note.bolt_bat"
_NOTE_HEADER = struct.Struct("<III8s")  # the sizes of the owner's name and of the contents, the type, the name
_OWNER, _TYPE = b"BOLT\0", 1
_AGAIN = "copy the file again; if llvm-bolt 18 or older wrote it, use that release's perf2bolt"


class Origin(NamedTuple):
    """A function as it was before BOLT rewrote it. The blocks' columns are in the order of their offsets."""

    hash: int
    nblocks: int
    offsets: Sequence[int]
    bids: Sequence[int]
    hashes: Sequence[int]
    side_entries: Sequence[int]  # the offsets of entry points 1 and up


class Bat(NamedTuple):
    native: object

    def covers(self, address: int) -> bool:
        return _core.bat_origin(self.native, address) is not None

    def origin(self, address: int) -> Origin | None:
        """Of the function or cold part that starts here. None if BOLT left it as it was."""
        found = _core.bat_origin(self.native, address)
        if found is None:
            return None
        digest, nblocks, blocks, side_entries = found
        return Origin(digest, nblocks, blocks[::3].tolist(), blocks[1::3], blocks[2::3], side_entries.tolist())

    def exits(self, address: int, table: FunctionTable) -> dict[int, tuple[int, int]]:
        """By original offset, what may leave that function: the offset of the block that holds it now, and its Flow."""
        numbers = _core.bat_exits(self.native, address, table.native)
        return dict(zip(numbers[::3], zip(numbers[1::3], numbers[2::3], strict=True), strict=True))


def lasting_name(table: FunctionTable, function: int) -> str:
    """BOLT reorders local symbols, which changes the number in `name/1`. That in `name/file.c/1` is safer."""
    return next((name for name in table.names(function) if name.count("/") > 1), table.primary_name(function))


def has_bat(elf: Elf) -> bool:
    return any(section.name == _SECTION for section in elf.sections)


def read_bat(elf: Elf) -> Bat | None:
    """None for a binary that BOLT has not rewritten. One that it rewrote without BAT is refused."""
    section = next((section for section in elf.sections if section.name == _SECTION), None)
    if section is None:
        if elf.rewritten_by_bolt:
            cause = "BOLT has rewritten this binary, and it has no table that leads back to the original"
            raise InputError(elf.path, cause, "run llvm-bolt with -enable-bat, and record its output")
        return None
    if not elf.has_symbols:
        cause = "the binary is stripped, and BAT knows functions only by their addresses"
        raise InputError(elf.path, cause, "give BOLT's output as it was before it was stripped")
    if not section.in_file or section.size < _NOTE_HEADER.size:
        raise _damaged(elf, "its BAT section ends too soon", section.offset)
    start = section.offset + _NOTE_HEADER.size
    owner_size, size, kind, owner = _NOTE_HEADER.unpack(elf.data[section.offset : start])
    if (owner[:owner_size], kind) != (_OWNER, _TYPE):
        raise _damaged(elf, "its BAT section holds another kind of note", section.offset)
    if size > section.size - _NOTE_HEADER.size:
        raise _damaged(elf, "its BAT note is longer than its section", section.offset)
    try:
        return Bat(_core.read_bat(elf.data[start : start + size]))
    except _core.Damaged as error:
        cause, offset = error.args
        raise _damaged(elf, cause, start + offset) from None


def _damaged(elf: Elf, cause: str, offset: int) -> InputError:
    return InputError(elf.path, f"{cause} (at byte {offset:#x})", _AGAIN)
