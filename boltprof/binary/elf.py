"""Opens an ELF file: its bytes, its header, its sections and its build id.

These few records are unpacked here, because importing pyelftools takes longer than matching a small program.
"""

import io
import mmap
import os
import stat
import struct
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support import limits
from boltprof.binary.mapping import MappedFile, unchanged
from boltprof.binary.notes import find_build_id
from boltprof.errors import InputError
from boltprof.files.paths import input_path
from boltprof.files.pipes import open_input
from boltprof.files.signatures import HEAD_SIZE, not_a_binary

_MAGIC = b"\x7fELF"
_HEADER = struct.Struct("<16xHH20xQ10xHHH")  # type, machine; section headers' offset, size, count, and names' index
_SECTION_HEADER = struct.Struct("<IIQQQQII16x")
_NOTE_HEADER = struct.Struct("<III")
_ET_EXEC, _ET_DYN = 2, 3
_NOT_PROGRAMS = {1: "this is a relocatable object, not a linked program", 4: "this is a core dump, not a program"}
_SHT_NULL, _SHT_SYMTAB, _SHT_DYNAMIC, _SHT_NOTE, _SHT_NOBITS = 0, 2, 6, 7, 8
_SHT_GNU_VERDEF = 0x6FFFFFFD
_SHF_EXECINSTR = 4
_SYMBOL_SIZE = 24
_SHN_XINDEX = 0xFFFF
_KERNEL_START = 0xFFFF_FFFF_8000_0000
_MACHINE_NAMES = {  # of those that the C core knows nothing of
    3: "i386",
    8: "mips",
    20: "ppc",
    21: "ppc64",
    22: "s390",
    40: "arm",
    258: "loongarch",
}

_WANTED = "give the executable or shared library that the profile is for"
_COPY_AGAIN = "the file is damaged or incomplete, so copy or link it again"


class NotAProgramError(InputError):
    """A sound ELF file of another kind."""


class Section(NamedTuple):
    """A section header. The C core takes its fields in this order."""

    name: bytes
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def in_file(self) -> bool:
        return self.type not in (_SHT_NULL, _SHT_NOBITS) and self.size > 0


class Elf(NamedTuple):
    """A linked, 64-bit, little-endian ELF file whose sections all lie within it.

    A file whose code cannot be decoded is restated as one, and then only `path` and `machine` tell of the original.
    """

    path: str
    data: mmap.mmap | bytes  # bytes when the file cannot be mapped, like a pipe
    machine: str  # "x86-64", "aarch64", and so on
    machine_number: int
    fixed_address: bool  # neither a PIE nor a shared library
    sections: tuple[Section, ...]
    build_id: str | None
    original_offsets: tuple[int, ...] = ()  # of a restated file's sections

    @property
    def code_ranges(self) -> list[tuple[int, int, int]]:
        """The file offset, the size and the address of each section of code, by offset."""
        offsets = self.original_offsets or [section.offset for section in self.sections]
        placed = zip(offsets, self.sections, strict=False)  # restating adds a table of names
        return sorted((at, s.size, s.address) for at, s in placed if s.in_file and s.flags & _SHF_EXECINSTR)

    @property
    def is_kernel(self) -> bool:
        """llvm-bolt knows Linux by its address alone, and only on x86-64."""
        return self.machine == "x86-64" and any(section.address >= _KERNEL_START for section in self.sections)

    @property
    def has_relocations(self) -> bool:
        """Whether --emit-relocs puts BOLT in relocation mode. It does not for a kernel, nor with CREL relocations."""
        return not self.is_kernel and any(section.name == b".rela.text" for section in self.sections)

    @property
    def decodable(self) -> bool:
        return _core.architecture(self.machine_number)[1]

    @property
    def lite_by_default(self) -> bool:
        return _core.architecture(self.machine_number)[2]

    @property
    def rewritten_by_bolt(self) -> bool:
        return any(section.name.startswith((b".bolt.org", b".bolt.text")) for section in self.sections)

    @property
    def defines_versions(self) -> bool:
        return any(section.type == _SHT_GNU_VERDEF for section in self.sections)

    @property
    def is_static(self) -> bool:
        return not any(section.type == _SHT_DYNAMIC for section in self.sections)

    @property
    def has_symbols(self) -> bool:
        return any(section.type == _SHT_SYMTAB for section in self.sections)


def damaged(path: str, cause: str, offset: int) -> InputError:
    """The error for the C core's `Damaged`."""
    return InputError(path, f"{cause} (at byte {offset:#x})", _COPY_AGAIN)


def open_elf(path: str | os.PathLike[str]) -> Elf:
    name = input_path(path)
    return parse_elf(name, _read(name))


def parse_elf(name: str, data: mmap.mmap | bytes) -> Elf:
    """`data` starts with ELF's magic number."""
    with unchanged(data):
        return _parse(name, data)


def open_debug_file(path: str) -> Elf:
    """A file of any type that is wanted only for its sections."""
    data = _read(path)
    with unchanged(data):
        _, machine_name, _ = _identify(path, data)
        _, machine, *section_table = _HEADER.unpack_from(data)
        sections = _read_sections(path, data, *section_table)
        return Elf(path, data, machine_name, machine, False, sections, _read_build_id(path, data, sections))


def _parse(name: str, data: mmap.mmap | bytes) -> Elf:
    elf_type, machine_name, decodable = _identify(name, data)
    _check_type(name, elf_type)
    offsets: tuple[int, ...] = ()
    if not decodable:
        from boltprof.binary.foreign import restate

        data, offsets = restate(name, data, elf_type, _COPY_AGAIN)

    _, machine, *section_table = _HEADER.unpack_from(data)
    sections = _read_sections(name, data, *section_table)

    code = [section for section in sections if section.flags & _SHF_EXECINSTR and section.size]
    if code and not any(section.in_file for section in code):
        raise NotAProgramError(name, "this is a separate debug file, which holds no code", _WANTED)
    build_id = _read_build_id(name, data, sections)
    return Elf(name, data, machine_name, machine, elf_type == _ET_EXEC, sections, build_id, offsets)


def _read(path: str) -> mmap.mmap | bytes:
    try:
        with open_input(path) as stream:
            magic = stream.read(len(_MAGIC))
            if magic != _MAGIC:
                named = not_a_binary(magic + stream.read(HEAD_SIZE))
                raise InputError(path, *(named or (_describe_other_file(magic), _WANTED)))
            if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                return MappedFile(path, stream.fileno())
            with io.BytesIO() as content:
                content.write(magic)
                while content.write(stream.read(limits.MIB)):
                    limits.check(path, content.tell(), limits.MAX_PIPED_BINARY_SIZE, "bytes in a pipe", "give its path")
                return content.getvalue()
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror or error}", _WANTED) from error


def _describe_other_file(magic: bytes) -> str:
    if not magic:
        return "the file is empty"
    for start, kind in ((b"#!", "a script"), (b"!<ar", "a static library"), (b"---", "YAML")):
        if magic.startswith(start):
            return f"not an ELF file: it looks like {kind}"
    return "not an ELF file"


def _identify(path: str, data: mmap.mmap | bytes) -> tuple[int, str, bool]:
    """The file's type, its machine's name, and whether its code can be decoded."""
    _check_end(path, "header ends", _HEADER.size, data)
    narrow, big_endian = data[4] == 1, data[5] == 2
    elf_type, machine = struct.unpack_from(">HH" if big_endian else "<HH", data, 16)
    name, is_decoded, _ = _core.architecture(machine)
    name = name or _MACHINE_NAMES.get(machine, f"ELF machine {machine}")
    if traits := ["32-bit"] * narrow + ["big-endian"] * big_endian:
        return elf_type, f"{name} ({', '.join(traits)})", False
    return elf_type, name, is_decoded


def _check_type(path: str, elf_type: int) -> None:
    if elf_type not in (_ET_EXEC, _ET_DYN):
        raise NotAProgramError(
            path, _NOT_PROGRAMS.get(elf_type, f"this ELF file is of type {elf_type}, not a program"), _WANTED
        )


def _read_sections(
    path: str, data: mmap.mmap | bytes, start: int, header_size: int, count: int, names_index: int
) -> tuple[Section, ...]:
    if start and header_size != _SECTION_HEADER.size:
        raise InputError(path, f"its section headers have {header_size} bytes, not 64", _COPY_AGAIN)
    if start:  # numbers too large for the file's header are kept in section 0
        _check_end(path, "section headers end", start + header_size, data)
        *_, large_count, large_names_index, _ = _SECTION_HEADER.unpack_from(data, start)
        count = count or large_count
        names_index = large_names_index if names_index == _SHN_XINDEX else names_index
    if not start or not count:
        raise InputError(path, "it has no section headers", "give the binary as it was before it was stripped")
    _check_end(path, "section headers end", start + count * header_size, data)
    limits.check(path, count, limits.MAX_SECTIONS, "sections", _COPY_AGAIN)
    if not 0 < names_index < count:
        raise InputError(path, "it has no table of section names", _COPY_AGAIN)
    *_, names_start, names_size, _, _ = _SECTION_HEADER.unpack_from(data, start + names_index * header_size)
    _check_end(path, "section names end", names_start + names_size, data)

    sections: list[Section] = []
    all_names_size = 0
    for place in range(start, start + count * header_size, header_size):
        name_offset, *fields = _SECTION_HEADER.unpack_from(data, place)
        name_end = data.find(b"\0", names_start + name_offset, names_start + names_size)
        if name_end < 0:
            raise damaged(path, "a section's name lies outside the table of names", place)
        all_names_size += name_end - names_start - name_offset
        limits.check(path, all_names_size, limits.MAX_SECTION_NAMES_SIZE, "bytes of section names", _COPY_AGAIN)
        section = Section(data[names_start + name_offset : name_end], *fields)
        if section.in_file:
            _check_end(path, f"section {len(sections)} ends", section.offset + section.size, data)
        if section.type == _SHT_SYMTAB:
            limits.check(path, section.size // _SYMBOL_SIZE, limits.MAX_SYMBOLS, "symbols", _COPY_AGAIN)
        sections.append(section)
    return tuple(sections)


def _check_end(path: str, what: str, end: int, data: mmap.mmap | bytes) -> None:
    if end > len(data):
        raise InputError(path, f"truncated: it has {len(data):,} bytes, but its {what} at {end:,}", _COPY_AGAIN)


def _read_build_id(path: str, data: mmap.mmap | bytes, sections: tuple[Section, ...]) -> str | None:
    """BOLT's own section comes first, for a profile has the id from there."""
    usual = [section for section in sections if section.name == b".note.gnu.build-id" and section.in_file]
    if usual and usual[0].size >= _NOTE_HEADER.size:
        name_size, size, _ = _NOTE_HEADER.unpack_from(data, usual[0].offset)
        if _NOTE_HEADER.size + -(-name_size // 4) * 4 + size > usual[0].size:
            raise damaged(path, "its build id is longer than its section", usual[0].offset)
    notes = usual + [section for section in sections if section.type == _SHT_NOTE]
    found = find_build_id(data, ((section.offset, section.size) for section in notes))
    return found.hex() if found else None
