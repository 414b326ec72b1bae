"""From addresses to source files and lines, by DWARF. A unit's line table is read when an address first needs it."""

from __future__ import annotations

import io
import posixpath
import struct
import sys
import zlib
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from boltprof.binary.elf import Elf, Section
from boltprof.errors import InputError
from boltprof.names.bolt import as_text

Place = tuple[str, int]
NOWHERE: Place = ("", 0)

_NEEDED = ("info", "abbrev", "line", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists", "loclists")
_SHF_EXECINSTR, _SHF_COMPRESSED = 0x4, 0x800
_COMPRESSION_HEADER = struct.Struct("<I4xQ8x")
_GNU_COMPRESSION_HEADER = struct.Struct(">4xQ")  # of a .zdebug section
_ZLIB, _ZSTD = 1, 2
_MARK_OF_64_BITS = b"\xff" * 4

_Table = tuple["array[int]", list[Place]]  # each place holds from its address up to the next


class SourceLines:
    """Unreadable DWARF costs the lines that it held, and adds a cause to `faults`."""

    def __init__(self, elf: Elf) -> None:
        self.faults: list[str] = []
        self._code = [(each.address, each.address + each.size) for each in elf.sections if each.flags & _SHF_EXECINSTR]
        self._spans: list[tuple[int, int, int]] = []  # start, end and the unit's offset
        self._tables: dict[int, _Table] = {}
        sections = {each.name.replace(b".zdebug", b".debug"): each for each in elf.sections if each.in_file}
        self.has_dwarf = b".debug_info" in sections and b".debug_line" in sections
        if self.has_dwarf:
            try:
                self._dwarf = _open_dwarf(elf, sections)
                for unit in self._dwarf.iter_CUs():
                    self._add_unit(unit)
            except InputError:  # the binary has changed
                raise
            except Exception as error:  # on damaged input, pyelftools raises all kinds
                self._add_fault(error)
        self._spans.sort()
        self._starts = [start for start, _, _ in self._spans]

    def place(self, address: int) -> Place:
        """The file and line of the instruction at an address, or NOWHERE. Inlined code has its own file."""
        at = bisect_right(self._starts, address) - 1
        if at < 0 or address >= self._spans[at][1]:
            return NOWHERE
        unit = self._spans[at][2]
        if unit not in self._tables:
            try:
                self._tables[unit] = self._read_table(unit)
            except Exception as error:
                self._add_fault(error)
                self._tables[unit] = array("Q"), []
        addresses, places = self._tables[unit]
        row = bisect_right(addresses, address)
        return places[row - 1] if row else NOWHERE

    def _add_fault(self, error: Exception) -> None:
        self.faults.append(str(error).partition("\n")[0][:100] or type(error).__name__)

    def _is_code(self, address: int) -> bool:
        """A function that the linker discarded keeps its DWARF, at an address such as 0."""
        return any(start <= address < end for start, end in self._code)

    def _add_unit(self, unit: Any) -> None:
        try:
            spans = [(start, end) for start, end in self._covered(unit) if start < end and self._is_code(start)]
            self._spans += [(start, end, unit.cu_offset) for start, end in spans]
        except Exception as error:
            self._add_fault(error)

    def _covered(self, unit: Any) -> Iterator[tuple[int, int]]:
        """From the unit itself, because clang writes no .debug_aranges."""
        attributes = unit.get_top_DIE().attributes
        base = attributes["DW_AT_low_pc"].value if "DW_AT_low_pc" in attributes else 0
        if ranges := attributes.get("DW_AT_ranges"):
            for entry in self._dwarf.range_lists().get_range_list_at_offset(ranges.value, unit):
                if hasattr(entry, "base_address"):
                    base = entry.base_address
                else:
                    origin = 0 if entry.is_absolute else base
                    yield origin + entry.begin_offset, origin + entry.end_offset
        elif end := attributes.get("DW_AT_high_pc"):
            yield base, end.value if end.form.startswith("DW_FORM_addr") else base + end.value

    def _read_table(self, offset: int) -> _Table:
        unit = self._dwarf.get_CU_at(offset)
        if table := unit.get_top_DIE().attributes.get("DW_AT_stmt_list"):
            # pyelftools takes a table to be as wide as its unit, but GNU as writes 32-bit tables for 64-bit units.
            stream, structs = self._dwarf.debug_line_sec.stream, unit.structs
            stream.seek(table.value)
            width = 64 if stream.read(len(_MARK_OF_64_BITS)) == _MARK_OF_64_BITS else 32
            unit.structs = type(structs)(True, width, structs.address_size, structs.dwarf_version)
        program = self._dwarf.line_program_for_CU(unit)
        rows: dict[int, Place] = {}
        if program is not None:
            entries, files = program.get_entries(), _files(unit, program.header)
            sequence: dict[int, Place] = {}
            for state in filter(None, (entry.state for entry in entries)):
                if not state.end_sequence:
                    sequence[state.address] = (files[state.file], max(state.line, 0))
                    continue
                if sequence and self._is_code(min(sequence)):
                    sequence.pop(state.address, None)
                    rows.update(sequence)
                    rows.setdefault(state.address, NOWHERE)
                sequence = {}
            entries.clear()  # pyelftools would keep an object for every opcode of every table
        addresses = array("Q", sorted(rows))
        return addresses, [rows[address] for address in addresses]


def _files(unit: Any, header: Any) -> list[str]:
    """Paths by the table's file number. Before version 5, files and folders count from 1."""
    compiled_in = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    root = compiled_in.value if compiled_in else b""
    unlisted = 1 if header.version < 5 else 0
    folders = [b""] * unlisted + list(header.include_directory)
    if not unlisted and folders:
        root, folders[0] = folders[0] or root, b""
    paths = (posixpath.join(root, folders[file.dir_index], file.name) for file in header.file_entry)
    # Only `.` is dropped: resolving `..` would be wrong across a symbolic link.
    texts = (as_text(path).replace("/./", "/").removeprefix("./") for path in paths)
    return [""] * unlisted + list(texts)


def _open_dwarf(elf: Elf, sections: dict[bytes, Section]) -> Any:
    """ELFFile.get_dwarf_info would load every section, parse the file again, and know nothing of zstd."""
    from inspect import signature

    from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

    arguments: dict[str, Any] = {name: None for name in signature(DWARFInfo).parameters if name.endswith("_sec")}
    for name in _NEEDED:
        if section := sections.get(f".debug_{name}".encode()):
            data = _contents(elf, section)
            arguments[f"debug_{name}_sec"] = DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)
    return DWARFInfo(DwarfConfig(little_endian=True, machine_arch=elf.machine, default_address_size=8), **arguments)


def _contents(elf: Elf, section: Section) -> bytes:
    data = elf.data[section.offset : section.offset + section.size]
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
