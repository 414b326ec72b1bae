"""One test for each of BOLT's naming rules."""

import struct
from array import array

import pytest

from boltprof.binary.functions import NameLink
from tests.binary import elf_writer as w
from tests.binary.elf_tables import names_of, table_of
from tests.binary.elf_writer import NOTYPE, OBJECT, TEXT, Symbol, file, local


def test_globals_and_weak_symbols_keep_their_text():
    table = table_of([file("a.c"), Symbol("ver@@V1", TEXT, 4), Symbol("soft", TEXT + 4, 4, bind=w.WEAK)])
    assert names_of(table) == [["ver@@V1"], ["soft"]]
    assert table.find(b"soft") == NameLink(1, True, TEXT + 4)


def test_locals_are_numbered_by_address_with_data_included():
    table = table_of([local("dup", TEXT + 8, 4), local("dup", TEXT, 4), local("dup", w.RODATA, 4, OBJECT, ".rodata")])
    assert names_of(table) == [["dup/2"], ["dup/3"]]
    assert table.find(b"dup/1") is None
    assert not table.has_file_symbols


def test_second_names_count_per_name_and_file_text():
    files = ["a.c", "dir/b.c", "a.c", "", "ld-temp.o"]
    table = table_of([symbol for i, name in enumerate(files) for symbol in (file(name), local("f", TEXT + i, 1))])
    assert names_of(table) == [
        ["f/1", "f/a.c/1"],
        ["f/2", "f/dir/b.c/1"],
        ["f/3", "f/a.c/2"],
        ["f/4"],
        ["f/5", "f/ld-temp.o/1"],
    ]
    assert [table.find(name).function for name in (b"f/a.c/2", b"f/dir/b.c/1", b"f/4")] == [2, 1, 3]
    assert table.has_file_symbols


def test_only_func_symbols_get_a_second_name():
    assert names_of(table_of([file("a.s"), local("bare", TEXT, 0, NOTYPE)])) == [["bare/1"]]


@pytest.mark.parametrize(
    "name",
    ["", "f", "f/", "/1", "f/0", "f/01", "f/2", "f/+1", "f//1", "f/a/1", "f/a.c", "f/1\0", "g/1", "f/4294967297"],
)
def test_near_misses_find_nothing(name):
    assert table_of([file("a.c"), local("f", TEXT, 4), Symbol("g", TEXT + 4, 4)]).find(name.encode()) is None


def test_slashes_in_symbols():
    table = table_of([file("x/y.go"), local("net/http.get", TEXT, 4), Symbol("looks/1", TEXT + 4, 4)])
    found = [table.find(name).function for name in (b"net/http.get/1", b"net/http.get/x/y.go/1", b"looks/1")]
    assert found == [0, 0, 1]


def test_bytes_that_are_not_utf8():
    table = table_of([Symbol("caf\udce9", TEXT, 4)])
    assert (table.primary_name(0), table.find(b"caf\xe9").function) == ("caf\udce9", 0)


def test_private_labels_get_a_prefix():
    table = table_of([local(".Lpriv", TEXT, 4), local("PG.Lpriv", TEXT + 4, 4)])
    assert names_of(table) == [["PG.Lpriv/1"], ["PG.Lpriv/2"]]
    assert (table.find(b"PG.Lpriv/1").function, table.find(b".Lpriv/1")) == (0, None)


def test_empty_names_are_counted_from_zero():
    table = table_of([local("", w.RODATA, 4, OBJECT, ".rodata"), Symbol("", TEXT, 4)])
    assert (names_of(table), table.find(b"ANONYMOUS.1").function) == ([["ANONYMOUS.1"]], 0)


def test_aliases_follow_table_order_with_functions_first_and_sections_last():
    others = [local("", TEXT, 0, w.SECTION), Symbol("untyped", TEXT, 0, NOTYPE)]
    table = table_of([*others, file("a.c"), local("near", TEXT), Symbol("far", TEXT)])
    assert names_of(table) == [["near/1", "near/a.c/1", "far", "untyped", ".text/1"]]


def test_other_symbols_on_a_sized_function_are_only_labels():
    table = table_of([local("", TEXT, 0, w.SECTION), Symbol("chosen", TEXT, 4, w.IFUNC), Symbol("resolver", TEXT, 4)])
    assert names_of(table) == [["resolver"]]
    assert table.find(b"chosen") == table.find(b".text/1") == NameLink(0, False, TEXT)


@pytest.mark.parametrize(
    "symbol",
    [
        Symbol("x", TEXT, 4, section=w.UNDEFINED),
        Symbol("x", TEXT, 4, section=w.ABSOLUTE),
        Symbol("x", 4, 4, section=".comment"),
        Symbol("x", w.DATA, 4, section=".data"),
        Symbol("x", TEXT - 1, 4),
        Symbol("x", TEXT + 1, w.TEXT_SIZE),
        Symbol("x", TEXT + 1, 2**64 - 1),
        Symbol("x", TEXT + w.TEXT_SIZE),
        Symbol("__hot_start", TEXT),
        Symbol("__bolt_reserved_start", TEXT),
    ],
)
def test_symbols_that_make_no_function(symbol):
    table = table_of([symbol])
    assert (len(table), table.find(symbol.name.encode())) == (0, None)


def test_section_index_in_the_extension_table():
    indexes = w.Section(".symtab_shndx", struct.pack("<II", 0, 1), type=w.SYMTAB_SHNDX, link=".symtab")
    assert names_of(table_of([Symbol("f", TEXT, 4, section=w.EXTENDED)], [indexes])) == [["f"]]


def test_a_global_listed_twice_counts_once():
    table = table_of([Symbol("f", TEXT, 4), Symbol("f", TEXT, 4)])
    assert (names_of(table), table.repeated_globals) == ([["f"]], [])


def test_different_globals_of_one_name_are_recorded():
    table = table_of([Symbol("ver", TEXT + 8, 4), Symbol("ver", TEXT, 4), Symbol("ver", TEXT + 16, 4)])
    assert (len(table), table.repeated_globals, table.find(b"ver").address) == (3, ["ver"], TEXT)


def parents_by_name(*symbols):
    """Symbols are given as "name" (global), "name/" (local) and "name.c" (FILE), and get addresses in that order."""
    table = table_of(
        [
            file(text) if text.endswith(".c") else (local if text[-1] == "/" else Symbol)(text.rstrip("/"), TEXT + i, 1)
            for i, text in enumerate(symbols)
        ]
    )
    name = table.primary_name
    return {name(fragment): [name(p) for p in parents] for fragment, parents in table.fragment_parents.items()}


@pytest.mark.parametrize(
    ("symbols", "parents"),
    [
        (["f.cold/", "f.warm.2/", "f", "f.part.0/"], {"f.cold/1": ["f"], "f.warm.2/1": ["f"]}),
        (["sp.coldish", "sp/"], {"sp.coldish": ["sp/1"]}),
        (["f.cold.cold", "f.cold", "f"], {"f.cold.cold": ["f.cold"], "f.cold": ["f"]}),
        (["a.c", "f.cold/", "b.c", "f/"], {"f.cold/1": ["f/1"]}),
        (["a.c", "f/", "a.c", "f.cold/", "f/", "f"], {"f.cold/1": ["f/2"]}),
        (["a.c", "f/", "b.c", "f.cold/", "f"], {"f.cold/1": ["f"]}),
        (["a.c", "f/", "f.cold", "f"], {"f.cold": ["f"]}),
        (["a.c", "f/", "b.c", "f/", "c.c", "f.cold/"], {"f.cold/1": []}),
    ],
)
def test_parents_of_fragments(symbols, parents):
    assert parents_by_name(*symbols) == parents


def test_a_parent_numbered_after_a_data_namesake():
    data = local("f", w.RODATA, 4, OBJECT, ".rodata")
    table = table_of([file("a.c"), data, file("b.c"), local("f.cold", TEXT, 4), local("f", TEXT + 4, 4)])
    assert table.fragment_parents == {0: (1,)}


def test_folded_and_orphan_fragments():
    folded = [Symbol("f.cold", TEXT, 1), Symbol("g.cold", TEXT, 1)]
    table = table_of([*folded, Symbol("f", TEXT + 1, 1), Symbol("g", TEXT + 2, 1), Symbol("h.cold", TEXT + 3, 1)])
    assert (table.fragment_parents, table.orphan_fragments) == ({0: (1, 2), 3: ()}, [3])


def test_dots_in_file_names_do_not_count():
    table = table_of([file("a.cold.c"), local("f", TEXT, 1), local("g.llvm.7", TEXT + 1, 1)])
    assert (list(table.dotted()), table.fragment_parents) == ([1], {})


def test_a_function_counts_once_in_a_size():
    table = table_of([Symbol("f", TEXT, 1), Symbol("g", TEXT + 1, 2), Symbol("h", TEXT + 3, 4)])
    assert table.native.size_of(array("I", [2, 0, 2])) == 5
    with pytest.raises(IndexError):
        table.native.size_of(array("I", [len(table)]))


def test_only_cold_and_warm_make_a_fragment():
    names = ["f", "f.cold.1", "f.warm", "f.part.0", "fcold"]
    table = table_of([Symbol(name, TEXT + offset, 1) for offset, name in enumerate(names)])
    assert table.fragment_parents == {1: (0,), 2: (0,)}
