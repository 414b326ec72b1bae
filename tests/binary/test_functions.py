"""Where functions start and end: symbols, FDEs and PLT stubs."""

import json
import struct

import pytest

from boltprof._native import _core
from boltprof.binary.elf import open_elf
from boltprof.binary.functions import FunctionTable, NameLink
from tests.binary import elf_writer as w
from tests.binary.elf_tables import extents_of, names_of, table_of
from tests.binary.elf_writer import DATA, NOTYPE, OBJECT, TEXT, TEXT_SIZE, Section, Symbol, eh_frame, local


def test_every_fixture_agrees_with_llvm_bolt(fixtures):
    answers = sorted(fixtures.glob("*/answers/*.functions.json"))
    assert answers
    for answer in answers:
        table = FunctionTable(open_elf(answer.parent.parent / answer.name.removesuffix(".functions.json")))
        for expected in json.loads(answer.read_text()):
            i = table.containing(expected["address"])
            found = {"names": table.names(i), "address": table.address(i), "size": table.size(i)}
            assert found == {key: expected[key] for key in found}, answer


def test_size_is_the_largest_of_symbols_and_fde():
    symbols = [Symbol("a", TEXT, 2), Symbol("b", TEXT, 6), Symbol("c", TEXT + 16, 2), Symbol("d", TEXT + 32, 9)]
    table = table_of(symbols, [eh_frame((TEXT + 16, 7), (TEXT + 32, 3))])
    assert extents_of(table) == [(TEXT, 6, 16), (TEXT + 16, 7, 16), (TEXT + 32, 9, TEXT_SIZE - 32)]
    places = (-1, TEXT - 1, TEXT, TEXT + 5, TEXT + 6, TEXT + 16, 2**64)
    assert [table.containing(address) for address in places] == [None, None, 0, 0, None, 1, None]


def test_an_unsized_function_runs_over_its_local_labels():
    labels = [local("loop", TEXT + 2, 0, NOTYPE), local(".Lnext", TEXT + 3, 0, NOTYPE)]
    table = table_of([*labels, Symbol("f", TEXT, 0, NOTYPE), Symbol("g", TEXT + 8, 0, NOTYPE)])
    assert extents_of(table) == [(TEXT, 8, 8), (TEXT + 8, TEXT_SIZE - 8, TEXT_SIZE - 8)]
    assert table.native.symbol_entries() == [TEXT + 2]
    assert (table.find(b"loop/1"), table.find(b"PG.Lnext/1")) == (NameLink(0, False, TEXT + 2), None)


def test_a_label_in_another_section_starts_a_function():
    fini = Section(".fini", bytes(8), TEXT + TEXT_SIZE, w.CODE)
    table = table_of([local("g", fini.address, 0, NOTYPE, ".fini"), Symbol("f", TEXT)], [fini])
    assert extents_of(table) == [(TEXT, TEXT_SIZE, TEXT_SIZE), (fini.address, 8, 8)]


def test_secondary_entry_points():
    inner = [Symbol("sized", TEXT + 4, 2), Symbol("bare", TEXT + 2, 0, OBJECT), Symbol("again", TEXT + 4)]
    table = table_of([Symbol("f", TEXT, 8), *inner])
    assert (names_of(table), table.native.flags(0)) == ([["f"]], 0)
    assert table.native.symbol_entries() == [TEXT + 2, TEXT + 4]
    assert table.find(b"sized") == NameLink(0, False, TEXT + 4)


def test_an_object_inside_a_function():
    table = table_of([Symbol("f", TEXT, 8), Symbol("table", TEXT + 4, 4, OBJECT)])
    assert (extents_of(table), table.native.flags(0)) == ([(TEXT, 8, 8)], _core.FunctionFlag.HOLDS_OBJECT)
    assert table.find(b"table") is None
    assert [table.native.object_containing(TEXT + offset) for offset in (3, 5)] == [(TEXT, 8), (TEXT + 4, 4)]


def test_objects_nest():
    places = [(0, 32), (8, 0), (16, 4), (16, 8), (64, 0)]
    table = table_of([Symbol(f"o{i}", DATA + at, size, OBJECT, section=".data") for i, (at, size) in enumerate(places)])
    found = {at: table.native.object_containing(DATA + at) for at in (-1, 8, 9, 23, 24, 32, 64, 65)}
    inside = {8: (DATA + 8, 0), 9: (DATA, 32), 23: (DATA + 16, 8), 24: (DATA, 32), 64: (DATA + 64, 0)}
    assert found == {-1: None, 32: None, 65: None, **inside}


def test_a_function_inside_another_fde():
    table = table_of([Symbol("f", TEXT + 2, 2)], [eh_frame((TEXT, 8), (TEXT + 32, 8))])
    assert [table.native.flags(i) for i in range(3)] == [_core.FunctionFlag.OVERLAPS, _core.FunctionFlag.OVERLAPS, 0]


def test_an_fde_is_held_to_its_section():
    table = table_of([Symbol("f", TEXT)], [eh_frame((TEXT, 2**31 - 1), (0x9000, 8))])
    assert (extents_of(table), table.native.flags(0)) == ([(TEXT, TEXT_SIZE, TEXT_SIZE)], _core.FunctionFlag.OVERLAPS)


def test_fdes_outside_functions_make_functions():
    frames = [(TEXT + 0xA0, 0), (TEXT + 0xA0, 8, DATA), (TEXT + 0xA0, 9), (TEXT + 0xA4, 2), (TEXT + 18, 2), (TEXT, 4)]
    table = table_of([Symbol("f", TEXT + 16, 8)], [eh_frame(*frames, (TEXT + 16, 8, DATA + 8))])
    assert names_of(table) == [["__BOLT_FDE_FUNCat1000"], ["f"], ["__BOLT_FDE_FUNCat10a0"]]
    found = [(table.fid(i), table.size(i), table.native.lsda(i)) for i in range(3)]
    assert found == [(2, 4, 0), (1, 8, DATA + 8), (3, 8, DATA)]
    assert table.find(b"__BOLT_FDE_FUNCat10a0") == NameLink(2, True, TEXT + 0xA0)


@pytest.mark.parametrize(
    ("cie", "fde"),
    [
        (b"\x01\0\x01\x78\x10", struct.pack("<QQ", TEXT, 8)),
        (b"\x03zRS\0\x01\x78\x90\x01\x01\x02", struct.pack("<HHB", TEXT, 8, 0)),
        (b"\x04zR\0\x08\0\x01\x78\x10\x01\x01", b"\x80\x20\x08\0"),
    ],
)
def test_other_forms_of_cie(cie, fde):
    data = w.record(bytes(4) + cie)
    data += struct.pack("<IQI", 0xFFFFFFFF, 4 + len(fde), len(data) + 12) + fde
    assert extents_of(table_of([], [Section(".eh_frame", data, w.EH_FRAME, w.LOADED)])) == [(TEXT, 8, TEXT_SIZE)]


def test_a_stripped_binary_still_has_its_fdes():
    table = table_of(None, [eh_frame((TEXT, 4))])
    assert (table.has_symbols, names_of(table)) == (False, [["__BOLT_FDE_FUNCat1000"]])


PLT = 0x900
ENDBR64 = b"\xf3\x0f\x1e\xfa"


def plt(name, slots, size=16, prelude=b"", address=PLT):
    """A stub for each slot; None stands for code that jumps through no slot."""
    code = b""
    for slot in slots:
        end = address + len(code) + len(prelude) + 6
        jump = b"" if slot is None else b"\xff\x25" + struct.pack("<i", slot - end)
        code += (prelude + jump).ljust(size, b"\x90")
    return Section(name, code, address, w.CODE)


@pytest.mark.parametrize(
    ("section", "size", "prelude"),
    [
        (".plt", 16, b""),
        (".iplt", 16, b""),
        (".plt.got", 8, b""),
        (".plt.got", 16, ENDBR64),
        (".plt.sec", 8, b"\xf2"),
        (".plt.sec", 16, ENDBR64 + b"\xf2"),
        (".plt", 16, ENDBR64 + b"\x41\xbb\1\0\0\0"),
    ],
)
def test_stub_layouts(section, size, prelude):
    relocations = w.dynamic((DATA, w.GLOB_DAT, "exit"), (DATA + 8, w.JUMP_SLOT, "puts"))
    table = table_of([], [plt(section, [DATA + 8, DATA], size, prelude), *relocations])
    assert names_of(table) == [["puts@PLT"], ["exit@PLT"]]
    assert extents_of(table) == [(PLT, size, size), (PLT + size, size, size)]
    assert (table.plt_count, table.find(b"exit@PLT")) == (2, NameLink(1, True, PLT + size))


def test_fids_go_to_symbols_then_stubs_then_the_head_then_fdes():
    stubs = [plt(".plt", [None, DATA, DATA + 16]), plt(".plt.got", [DATA + 8], 8, address=PLT + 48)]
    relocations = w.dynamic((DATA, w.JUMP_SLOT, "puts"), (DATA + 8, w.GLOB_DAT, "exit"), (DATA + 16, w.RELATIVE, TEXT))
    symbols = [local("", PLT, 0, w.SECTION, ".plt"), Symbol("main", TEXT + 8, 4)]
    table = table_of(symbols, [*stubs, *relocations, eh_frame((PLT, 48), (TEXT, 4))])
    assert [(table.primary_name(i), table.fid(i), table.is_plt(i), table.is_pseudo(i)) for i in range(len(table))] == [
        ("__BOLT_PSEUDO_.plt", 3, False, True),
        ("puts@PLT", 2, True, True),
        ("exit@PLT", 4, True, True),
        ("__BOLT_FDE_FUNCat1000", 5, False, False),
        ("main", 1, False, False),
    ]


def test_a_stub_takes_the_primary_name_of_a_target_in_the_binary():
    relocations = w.dynamic((DATA, w.IRELATIVE, TEXT), (DATA + 8, w.JUMP_SLOT, "b"), (DATA + 16, w.JUMP_SLOT, "a"))
    symbols = [local("res", TEXT, 4), Symbol("a", TEXT + 4, 4), Symbol("b", TEXT + 4, 4)]
    table = table_of(symbols, [plt(".plt", [DATA, DATA + 8, DATA + 16]), *relocations])
    assert names_of(table)[:3] == [["res/1@PLT"], ["a@PLT"], ["a@PLT"]]
    assert (table.find(b"res/1@PLT").function, table.find(b"a@PLT").function) == (0, 2)


def test_a_stub_with_a_symbol_of_its_own():
    extra = [plt(".plt", [DATA]), *w.dynamic((DATA, w.JUMP_SLOT, "puts"))]
    table = table_of([local("puts$plt", PLT, section=".plt")], extra)
    assert (names_of(table), table.is_plt(0), table.find(b"puts@PLT")) == ([["puts$plt/1", "puts@PLT"]], True, None)


@pytest.mark.parametrize(("section", "name"), [(".rela.dyn", "res@PLT"), (".rela.plt", "__BOLT_PSEUDO_.iplt")])
def test_a_static_executable_names_stubs_from_rela_dyn_alone(section, name):
    relocations = w.dynamic((DATA, w.IRELATIVE, TEXT), name=section, static=True)
    assert table_of([Symbol("res", TEXT, 4)], [plt(".iplt", [DATA]), *relocations]).primary_name(0) == name


@pytest.mark.parametrize("index", [-1, 1])
def test_an_index_out_of_range(index):
    with pytest.raises(IndexError):
        table_of([Symbol("f", TEXT, 4)]).address(index)


def test_memory_does_not_follow_the_length_of_names():
    short, long = (table_of([w.file("a.c"), local("f" * length, TEXT, 4)]).bytes_held() for length in (1, 10_000))
    assert short == long
    assert short["functions"] == 32
