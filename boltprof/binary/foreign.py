"""Restates an ELF file whose code cannot be decoded as a 64-bit little-endian one with only sections and symbols.

The function table then names its functions by the same rules as any other binary's.
"""

import io
import mmap
import re
import struct
from typing import Any

from elftools.elf.elffile import ELFFile

from boltprof.binary.notes import build_id_note, find_build_id
from boltprof.errors import InputError

_HEADER = struct.Struct("<4sBBB9xHHI16xQ10xHHH")
_SECTION = struct.Struct("<IIQQQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_PROGBITS, _SYMTAB, _STRTAB, _NOTE, _NOBITS, _SYMTAB_SHNDX = 1, 2, 3, 7, 8, 18
_EXECINSTR = 4
_XINDEX = 0xFFFF
_SPECIAL_SECTIONS = {"SHN_UNDEF": 0, "SHN_ABS": 0xFFF1, "SHN_COMMON": 0xFFF2}
_SYMBOL_TYPES = {"STT_NOTYPE": 0, "STT_FUNC": 2, "STT_SECTION": 3, "STT_FILE": 4}
_OBJECT = 1  # the naming rules treat all other types alike
_MAPPING_SYMBOL = re.compile(r"\$(?:[adtx](?:\..*)?|xrv.*)")  # marks where code or data begins, on Arm and RISC-V
_MODE_IN_LOWEST_BIT = ("EM_ARM", "EM_MIPS")


def restate(path: str, data: mmap.mmap | bytes, elf_type: int, remedy: str) -> tuple[bytes, tuple[int, ...]]:
    """The restated file, and the original's offset of each section.

    The file names no machine, its code is zeros, and its sections keep their numbers.
    """
    try:
        restatement = _Restatement(data)
        return restatement.image(elf_type), restatement.offsets()
    # On a damaged file pyelftools raises built-in errors of many kinds beside its own.
    except Exception as error:
        raise InputError(path, f"its sections or symbols cannot be read: {error}", remedy) from error


class _Restatement:
    def __init__(self, data: mmap.mmap | bytes) -> None:
        stream: Any = io.BytesIO(data) if isinstance(data, bytes) else data
        self._elf: Any = ELFFile(stream)
        self._data, self._file_size = data, len(data)
        count = self._elf.num_sections()
        self._check_end("section headers end", self._elf["e_shoff"] + count * self._elf["e_shentsize"])
        self._sections = list(self._elf.iter_sections())
        for number, section in enumerate(self._sections):
            if section["sh_type"] not in ("SHT_NULL", "SHT_NOBITS"):
                self._check_end(f"section {number} ends", section["sh_offset"] + section["sh_size"])
        # Under 64-bit PowerPC's first ABI a function's symbol lies on a descriptor, which then stands for it.
        has_descriptors = self._elf["e_machine"] == "EM_PPC64"
        self._descriptors = {n for n, found in enumerate(self._sections) if has_descriptors and found.name == ".opd"}

    def image(self, elf_type: int) -> bytes:
        # All code shares one run of zeros, right after the header.
        code_sizes = [found["sh_size"] for number, found in enumerate(self._sections) if self._holds_code(number)]
        body = bytearray(_HEADER.size + max(code_sizes, default=0))
        names, headers = bytearray(1), bytearray()
        count = len(self._sections) + 1
        for number, section in enumerate(self._sections):
            flags = section["sh_flags"] | (_EXECINSTR if number in self._descriptors else 0)
            if number == 0:  # holds the count and the names' index, however large
                fields = (0, 0, 0, 0, count, count - 1)
            elif self._holds_code(number):
                fields = (_PROGBITS, flags, section["sh_addr"], _HEADER.size, section["sh_size"], 0)
            elif kept := self._contents(section):
                fields = (kept[0], flags, section["sh_addr"], len(body), len(kept[1]), section["sh_link"])
                body += kept[1]
            else:
                fields = (_NOBITS, flags, section["sh_addr"], 0, section["sh_size"], 0)
            headers += _SECTION.pack(len(names), *fields)
            names += section.name.encode() + b"\0"
        headers += _SECTION.pack(0, _STRTAB, 0, 0, len(body), len(names), 0)
        body += names
        table_start = len(body) if self._sections else 0
        _HEADER.pack_into(body, 0, b"\x7fELF", 2, 1, 1, elf_type, 0, 1, table_start, _SECTION.size, 0, _XINDEX)
        return bytes(body + headers)

    def offsets(self) -> tuple[int, ...]:
        return tuple(section["sh_offset"] for section in self._sections)

    def _check_end(self, what: str, end: int) -> None:
        if end > self._file_size:
            raise ValueError(f"truncated: it has {self._file_size:,} bytes, but its {what} at {end:,}")

    def _holds_code(self, number: int) -> bool:
        section = self._sections[number]
        is_code = bool(section["sh_flags"] & _EXECINSTR) or number in self._descriptors
        return is_code and section["sh_type"] not in ("SHT_NULL", "SHT_NOBITS")

    def _contents(self, section: Any) -> tuple[int, bytes] | None:
        """The type and the bytes of a section that names depend on, or that holds the build id."""
        kind = section["sh_type"]
        if kind == "SHT_SYMTAB":
            return _SYMTAB, b"".join(map(self._symbol, section.iter_symbols()))
        if kind == "SHT_STRTAB":
            return _STRTAB, self._raw(section)
        if kind == "SHT_SYMTAB_SHNDX":
            return _SYMTAB_SHNDX, self._little_endian(self._raw(section))
        if kind == "SHT_NOTE":
            extent, byte_order = (section["sh_offset"], section["sh_size"]), "<" if self._elf.little_endian else ">"
            if build_id := find_build_id(self._data, [extent], byte_order):
                return _NOTE, build_id_note(build_id)
        return None

    def _raw(self, section: Any) -> bytes:
        self._elf.stream.seek(section["sh_offset"])
        return bytes(self._elf.stream.read(section["sh_size"]))

    def _little_endian(self, data: bytes) -> bytes:
        """`data` with its 32-bit words in little-endian order."""
        words = len(data) // 4
        if self._elf.little_endian:
            return data
        return struct.pack(f"<{words}I", *struct.unpack_from(f">{words}I", data)) + data[4 * words :]

    def _symbol(self, symbol: Any) -> bytes:
        kind, is_global = symbol["st_info"]["type"], symbol["st_info"]["bind"] != "STB_LOCAL"
        if kind == "STT_NOTYPE" and not is_global and _MAPPING_SYMBOL.fullmatch(symbol.name):
            return bytes(_SYMBOL.size)
        section = _SPECIAL_SECTIONS.get(symbol["st_shndx"], symbol["st_shndx"])
        address, size = symbol["st_value"], symbol["st_size"]
        if kind == "STT_FUNC" and self._elf["e_machine"] in _MODE_IN_LOWEST_BIT:
            address &= ~1
        if section in self._descriptors:
            size = 0  # it is the size of the code, which lies elsewhere
        info = is_global << 4 | _SYMBOL_TYPES.get(kind, _OBJECT)
        return _SYMBOL.pack(symbol["st_name"], info, section, address, size)
