"""Opens an ELF file: its bytes, its header, its sections and its build id."""

import io
import mmap
import os
import stat
from typing import TYPE_CHECKING, NamedTuple

from boltprof.errors import InputError

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

_MAGIC = b"\x7fELF"
_SECTION_HEADER_SIZE = 64
_SHT_NULL, _SHT_SYMTAB, _SHT_DYNAMIC, _SHT_NOBITS = 0, 2, 6, 8
_SHF_EXECINSTR = 4
_SHN_XINDEX = 0xFFFF
_MACHINE_NAMES = {"EM_X86_64": "x86-64", "EM_AARCH64": "aarch64"}

_WANTED = "give the executable or shared library that the profile is for"
_COPY_AGAIN = "the file is damaged or incomplete, so copy or link it again"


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
    """A linked, 64-bit, little-endian ELF file whose sections all lie within it."""

    path: str
    data: mmap.mmap | bytes  # bytes when the file cannot be mapped, like a pipe
    machine: str  # "x86-64", "aarch64", or ELF's own name for another processor
    machine_number: int
    fixed_address: bool  # neither a PIE nor a shared library
    sections: tuple[Section, ...]
    build_id: str | None

    @property
    def has_relocations(self) -> bool:
        """Whether it was linked with --emit-relocs, which puts BOLT in relocation mode."""
        return any(section.name in (b".rela.text", b".crel.text") for section in self.sections)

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
    name = os.fsdecode(path)
    data = _read(name)
    _check_identity(name, data)

    from elftools.common.exceptions import ELFError
    from elftools.construct import ConstructError
    from elftools.elf.elffile import ELFFile

    try:
        file = ELFFile(io.BytesIO(data) if isinstance(data, bytes) else data)  # type: ignore[arg-type]
        _check_type(name, file["e_type"])
        sections = _read_sections(name, file, data)
        build_id = _read_build_id(file, sections)
    except (ELFError, ConstructError, ValueError, OverflowError) as error:
        raise InputError(name, "its ELF headers or notes cannot be read", _COPY_AGAIN) from error

    code = [section for section in sections if section.flags & _SHF_EXECINSTR and section.size]
    if code and not any(section.in_file for section in code):
        raise InputError(name, "this is a separate debug file, which holds no code", _WANTED)
    machine = _MACHINE_NAMES.get(file["e_machine"], str(file["e_machine"]))
    return Elf(name, data, machine, _number(data, 18, 2), file["e_type"] == "ET_EXEC", sections, build_id)


def _read(path: str) -> mmap.mmap | bytes:
    try:
        with open(path, "rb") as stream:
            magic = stream.read(len(_MAGIC))
            if magic != _MAGIC:
                raise InputError(path, _describe_other_file(magic), _WANTED)
            if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            return magic + stream.read()
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror or error}", _WANTED) from error


def _describe_other_file(magic: bytes) -> str:
    if not magic:
        return "the file is empty"
    for start, kind in ((b"#!", "a script"), (b"!<ar", "a static library"), (b"---", "YAML")):
        if magic.startswith(start):
            return f"not an ELF file: it looks like {kind}"
    return "not an ELF file"


def _check_identity(path: str, data: mmap.mmap | bytes) -> None:
    if data[4:5] == b"\x01":
        raise InputError(path, "this is a 32-bit ELF file", "give a 64-bit build, as BOLT optimizes no other")
    if data[5:6] == b"\x02":
        raise InputError(
            path, "this is a big-endian ELF file", "give a little-endian build, as BOLT optimizes no other"
        )


def _check_type(path: str, elf_type: str | int) -> None:
    if elf_type == "ET_REL":
        raise InputError(path, "this is a relocatable object, not a linked program", _WANTED)
    if elf_type == "ET_CORE":
        raise InputError(path, "this is a core dump, not a program", _WANTED)
    if elf_type not in ("ET_EXEC", "ET_DYN"):
        raise InputError(path, f"this ELF file is of type {elf_type}, not a program", _WANTED)


def _number(data: mmap.mmap | bytes, offset: int, size: int) -> int:
    """A field that pyelftools gives by name, as the number that the C core wants."""
    return int.from_bytes(data[offset : offset + size], "little")


def _read_sections(path: str, file: "ELFFile", data: mmap.mmap | bytes) -> tuple[Section, ...]:
    """Parses bare headers: pyelftools' section objects would read hash, version and symbol tables as well."""
    start = file["e_shoff"]
    if start and file["e_shentsize"] != _SECTION_HEADER_SIZE:
        raise InputError(path, f"its section headers have {file['e_shentsize']} bytes, not 64", _COPY_AGAIN)
    _check_end(path, "section headers end", start + _SECTION_HEADER_SIZE, data)
    end = start + file.num_sections() * _SECTION_HEADER_SIZE
    if end == start:
        raise InputError(path, "it has no section headers", "give the binary as it was before it was stripped")
    _check_end(path, "section headers end", end, data)

    places = range(start, end, _SECTION_HEADER_SIZE)
    headers = [file.structs.Elf_Shdr.parse(data[place : place + _SECTION_HEADER_SIZE]) for place in places]
    names_index = headers[0]["sh_link"] if file["e_shstrndx"] == _SHN_XINDEX else file["e_shstrndx"]
    if not 0 < names_index < len(headers):
        raise InputError(path, "it has no table of section names", _COPY_AGAIN)
    names_start = headers[names_index]["sh_offset"]
    names_end = names_start + headers[names_index]["sh_size"]
    _check_end(path, "section names end", names_end, data)

    sections: list[Section] = []
    for place, header in zip(places, headers, strict=True):
        name_start = names_start + header["sh_name"]
        name_end = data.find(b"\0", name_start, names_end)
        if name_end < 0:
            raise damaged(path, "a section's name lies outside the table of names", place)
        fields = (header[field] for field in ("sh_flags", "sh_addr", "sh_offset", "sh_size", "sh_link", "sh_info"))
        section = Section(data[name_start:name_end], _number(data, place + 4, 4), *fields)
        if section.in_file:
            _check_end(path, f"section {len(sections)} ends", section.offset + section.size, data)
        sections.append(section)
    return tuple(sections)


def _check_end(path: str, what: str, end: int, data: mmap.mmap | bytes) -> None:
    if end > len(data):
        raise InputError(path, f"truncated: it has {len(data):,} bytes, but its {what} at {end:,}", _COPY_AGAIN)


def _read_build_id(file: "ELFFile", sections: tuple[Section, ...]) -> str | None:
    """BOLT looks in this one section, so a note elsewhere never reaches a profile."""
    from elftools.elf.notes import iter_notes

    for section in sections:
        if section.name == b".note.gnu.build-id" and section.in_file:
            for note in iter_notes(file, section.offset, section.size):
                if note["n_type"] == "NT_GNU_BUILD_ID" and note["n_name"] == "GNU":
                    if note["n_offset"] + note["n_size"] > section.offset + section.size + 3:
                        raise ValueError("the build id is longer than its section")
                    return str(note["n_desc"]) or None
    return None
