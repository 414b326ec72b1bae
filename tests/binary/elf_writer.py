"""Builds tiny ELF files in memory."""

import struct
from typing import NamedTuple

NOTYPE, OBJECT, FUNC, SECTION, FILE, TLS, IFUNC = 0, 1, 2, 3, 4, 6, 10
LOCAL, GLOBAL, WEAK = 0, 1, 2
PROGBITS, SYMTAB, STRTAB, RELA, DYNAMIC, NOTE, NOBITS, DYNSYM, SYMTAB_SHNDX = 1, 2, 3, 4, 6, 7, 8, 11, 18
LOADED, CODE = 2, 6
UNDEFINED, ABSOLUTE, EXTENDED = 0, 0xFFF1, 0xFFFF
JUMP_SLOT, GLOB_DAT, RELATIVE, IRELATIVE = 7, 6, 8, 37

RODATA, TEXT, DATA, EH_FRAME = 0x800, 0x1000, 0x2000, 0x3000
TEXT_SIZE = 0x100


class Section(NamedTuple):
    name: str
    data: bytes = b""
    address: int = 0
    flags: int = 0
    type: int = PROGBITS
    link: str = ""
    info: str = ""


class Symbol(NamedTuple):
    name: str
    address: int = 0
    size: int = 0
    type: int = FUNC
    bind: int = GLOBAL
    section: str | int = ".text"


def local(name, address, size=0, type=FUNC, section=".text"):
    return Symbol(name, address, size, type, LOCAL, section)


def file(name):
    return Symbol(name, 0, 0, FILE, LOCAL, ABSOLUTE)


def strings(names):
    """A string table, and each name's offset in it. Equal names are stored again, as linkers do for locals."""
    table, offsets = bytearray(1), []
    for name in names:
        offsets.append(len(table) if name else 0)
        table += name.encode(errors="surrogateescape") + b"\0"
    return bytes(table), offsets


def symbol_table(symbols, section_names):
    text, offsets = strings(symbol.name for symbol in symbols)
    table = bytearray(24)
    for symbol, offset in zip(symbols, offsets, strict=True):
        index = section_names.index(symbol.section) if isinstance(symbol.section, str) else symbol.section
        table += struct.pack("<IBBHQQ", offset, symbol.bind << 4 | symbol.type, 0, index, symbol.address, symbol.size)
    return bytes(table), text


def record(body):
    return struct.pack("<I", len(body)) + body


def eh_frame(*frames):
    """Each frame is (address, size) or (address, size, lsda). Pointers are PC-relative, as compilers write them."""
    data = record(b"\0\0\0\0\x01zPLR\0\x01\x78\x10\x07\x9b\x10\0\0\0\x1b\x1b")
    for address, size, *lsda in frames:
        start = EH_FRAME + len(data)
        table = lsda[0] - (start + 17) if lsda else 0
        data += record(struct.pack("<IiIBi", len(data) + 4, address - (start + 8), size, 4, table))
    return Section(".eh_frame", data + bytes(4), EH_FRAME, LOADED)


def dynamic(*relocations, name=".rela.plt", static=False):
    """The sections for dynamic relocations, each given as (slot, type, symbol's name or addend)."""
    named = [target for _, _, target in relocations if isinstance(target, str)]
    table, text = symbol_table([Symbol(target, section=UNDEFINED) for target in named], [])
    data = b""
    for slot, type, target in relocations:
        index, addend = (named.index(target) + 1, 0) if isinstance(target, str) else (0, target)
        data += struct.pack("<QIIQ", slot, type, index, addend)
    return [
        Section(".dynstr", text, 0x4000, LOADED, STRTAB),
        Section(".dynsym", table, 0x5000, LOADED, DYNSYM, ".dynstr"),
        Section(name, data, 0x6000, LOADED, RELA, ".dynsym"),
        *([] if static else [Section(".dynamic", bytes(16), 0x7000, LOADED, DYNAMIC, ".dynstr")]),
    ]


USUAL_SECTIONS = (
    Section(".text", b"\xc3" * TEXT_SIZE, TEXT, CODE),
    Section(".rodata", bytes(0x100), RODATA, LOADED),
    Section(".data", bytes(0x100), DATA, LOADED),
    Section(".comment", bytes(0x10)),
)


def write_elf(symbols=(), extra=(), *, sections=USUAL_SECTIONS, type=3, machine=62, extended=False):
    """`symbols` is None for a stripped file. `extended` moves the section count and name index into section 0."""
    sections = [Section("", type=0), *sections, *extra]
    if symbols is not None:
        table, text = symbol_table(symbols, [section.name for section in sections])
        sections += [Section(".symtab", table, type=SYMTAB, link=".strtab"), Section(".strtab", text, type=STRTAB)]
    names = [section.name for section in sections] + [".shstrtab"]
    text, name_offsets = strings(names)
    sections.append(Section(".shstrtab", text, type=STRTAB))

    body, headers = bytearray(64), bytearray()
    for section, name in zip(sections, name_offsets, strict=True):
        size, link, info = len(section.data), names.index(section.link), names.index(section.info)
        if extended and not headers:
            size, link = len(sections), len(sections) - 1
        entry_size = 24 if section.type in (SYMTAB, DYNSYM, RELA) else 0
        place = (section.flags, section.address, len(body), size)
        headers += struct.pack("<IIQQQQIIQQ", name, section.type, *place, link, info, 1, entry_size)
        if section.type != NOBITS:
            body += section.data
    counts = (0, EXTENDED) if extended else (len(sections), len(sections) - 1)
    fields = (type, machine, 1, 0, 0, len(body), 0, 64, 56, 0, 64, *counts)
    body[:64] = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\x02\x01\x01", *fields)
    return bytes(body + headers)
