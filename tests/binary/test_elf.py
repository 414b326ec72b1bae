import os
import random
import struct

import pytest

from boltprof.binary.elf import open_elf
from boltprof.binary.functions import FunctionTable
from boltprof.errors import InputError
from tests.binary import elf_writer as w
from tests.binary.elf_tables import names_of, open_bytes, table_of
from tests.binary.elf_writer import TEXT, Section, Symbol, write_elf

PROGRAM = write_elf([Symbol("main", TEXT, 4)])


def patched(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


def build_id_note(size, content):
    return Section(".note.gnu.build-id", struct.pack("<III4s", 4, size, 3, b"GNU") + content, 0x200, w.LOADED, w.NOTE)


def test_header_facts():
    pie = open_bytes(PROGRAM)
    assert (pie.machine, pie.fixed_address, pie.build_id, pie.has_relocations) == ("x86-64", False, None, False)
    extra = [build_id_note(4, b"\x00\xab\xcd\xef"), Section(".rela.text", type=w.RELA)]
    other = open_bytes(write_elf([], extra, type=2, machine=183))
    assert (other.machine, other.fixed_address, other.build_id) == ("aarch64", True, "00abcdef")
    assert other.has_relocations


def test_crel_relocations_do_not_put_bolt_in_relocation_mode():
    assert not open_bytes(write_elf([], [Section(".crel.text", b"\x04", type=0x40000014)])).has_relocations


def note(owner, kind, content, unit):
    head = struct.pack("<III", len(owner), len(content), kind) + owner
    return head + bytes(-len(head) % unit) + content + bytes(-len(content) % unit)


@pytest.mark.parametrize("unit", [4, 8])
@pytest.mark.parametrize("name", [".notes", ".note.gnu.build-id"])
def test_a_build_id_is_found_among_other_notes(name, unit):
    others = note(b"Linux\0", 3, b"x", unit) + note(b"GNU\0", 5, b"abcd", unit) + note(b"Xen\0", 3, b"abcd", unit)
    damaged = Section(".note.cut", others[:14], type=w.NOTE)
    notes = Section(name, others + note(b"GNU\0", 3, b"\xc0\xff\xee", unit), type=w.NOTE)
    assert open_bytes(write_elf([], [damaged, notes])).build_id == "c0ffee"
    assert open_bytes(write_elf([], [notes._replace(data=others)])).build_id is None


def test_of_two_build_ids_the_one_that_bolt_reads_counts():
    other = build_id_note(4, b"aaaa")._replace(name=".notes")
    assert open_bytes(write_elf([], [other, build_id_note(4, b"bbbb")])).build_id == "62626262"


def test_section_count_and_name_index_kept_in_section_zero():
    assert names_of(table_of([Symbol("main", TEXT, 4)], extended=True)) == [["main"]]


def test_a_pipe_is_read_into_memory_and_survives_dropping_pages():
    reading, writing = os.pipe()
    os.write(writing, PROGRAM)
    os.close(writing)
    table = FunctionTable(open_elf(f"/dev/fd/{reading}"))
    os.close(reading)
    table.drop_pages()
    assert names_of(table) == [["main"]]


REFUSED = {
    "the file is empty": b"",
    "not an ELF file;": b"MZ\x90\0",
    "looks like a script": b"#!/bin/sh\n",
    "looks like a static library": b"!<arch>\n",
    "looks like YAML": b"---\nheader:\n",
    "relocatable object": write_elf(type=1),
    "core dump": write_elf(type=4),
    "of type 0": write_elf(type=0),
    "its header ends at 64": PROGRAM[:30],
    "truncated: it has 100 bytes": PROGRAM[:100],
    "section headers end at": PROGRAM[:-1],
    "section names end": patched(PROGRAM, len(PROGRAM) - 32, b"\xff" * 8),
    "section 6 ends": patched(PROGRAM, len(PROGRAM) - 96, b"\xff" * 8),
    "no section headers": patched(PROGRAM, 40, bytes(8)),
    "have 40 bytes": patched(PROGRAM, 58, b"\x28"),
    "no table of section names": patched(PROGRAM, 62, b"\x63"),
    "section's name lies outside": patched(PROGRAM, len(PROGRAM) - 64, b"\xff\xff"),
    "build id is longer than its section": write_elf([], [build_id_note(200, b"abcd")]),
    "separate debug file": write_elf(sections=[Section(".text", bytes(8), TEXT, w.CODE, w.NOBITS)]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_files_that_are_refused(cause):
    with pytest.raises(InputError, match=cause) as raised:
        open_bytes(REFUSED[cause])
    assert raised.value.path.endswith("program")


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        open_elf(tmp_path / "absent")
    with pytest.raises(InputError, match="Is a directory"):
        open_elf(tmp_path)


def raw_symbols(table, text):
    return [Section(".symtab", table, type=w.SYMTAB, link=".strtab"), Section(".strtab", text, type=w.STRTAB)]


def raw_frames(data):
    return [Section(".eh_frame", data, w.EH_FRAME, w.LOADED)]


ONE_SYMBOL = w.symbol_table([Symbol("f", TEXT, section=1)], [])[0]
CIE = w.eh_frame().data[:-4]
DAMAGED = {
    "ends inside a symbol": raw_symbols(ONE_SYMBOL[:-1], b"\0f\0"),
    "has no string table": raw_symbols(ONE_SYMBOL, b""),
    "ends inside a name": raw_symbols(ONE_SYMBOL, b"\0f"),
    "outside the string table": raw_symbols(ONE_SYMBOL, b"\0"),
    "section that does not exist": raw_symbols(patched(ONE_SYMBOL, 30, b"\x63"), b"\0f\0"),
    "past the last address": [Section(".high", bytes(8), 2**64 - 4, w.LOADED)],
    "is cut short": raw_frames(CIE[:-1]),
    "a CIE of .eh_frame cannot": raw_frames(CIE.replace(b"zPLR", b"zQLR")),
    "has no CIE": raw_frames(CIE + w.record(b"\x08" + bytes(16))),
    "an FDE of .eh_frame cannot": raw_frames(CIE + w.record(struct.pack("<II", len(CIE) + 4, 1))),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_tables_are_reported_with_their_place(cause):
    with pytest.raises(InputError, match=cause + r".* \(at byte 0x"):
        table_of(None, DAMAGED[cause])


def test_random_damage_gives_an_input_error_or_a_sound_table():
    plt = Section(".plt", b"\xff\x25" + struct.pack("<i", w.DATA - 0x1106) + bytes(10), 0x1100, w.CODE)
    extra = [plt, w.eh_frame((TEXT, 8), (TEXT + 64, 8)), *w.dynamic((w.DATA, w.JUMP_SLOT, "puts"))]
    symbols = [w.file("a.c"), w.local("f", TEXT, 8), w.local("f.cold", TEXT + 16), Symbol("g", TEXT + 32, 8)]
    text = [Section(".text", b"\xc3" * 80, TEXT, w.CODE)]
    whole = write_elf(symbols, [*extra, build_id_note(4, b"abcd")], sections=text)
    chance, outcomes = random.Random(1), set()
    for _ in range(200):
        data = bytearray(whole)
        for _ in range(4):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 0x80, 0xFF, chance.randrange(256)])
        try:
            elf = open_bytes(data)
            table = FunctionTable(elf)
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert all(parent < len(table) for parents in table.fragment_parents.values() for parent in parents)
        for i in range(len(table)):
            start, end = table.address(i), table.address(i) + table.max_size(i)
            assert table.size(i) <= table.max_size(i)
            assert any(s.in_file and s.address <= start and end <= s.address + s.size for s in elf.sections)
            assert table.names(i)[0] == table.primary_name(i)
    assert outcomes == {"read", "refused"}
