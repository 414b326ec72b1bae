"""Pseudo probes of binaries, against llvm-bolt's profiles of them and against sections written here."""

import struct
from array import array

import pytest

from boltprof._native import _core
from boltprof.binary.elf import open_elf
from boltprof.binary.program import Program
from boltprof.formats import store_of
from boltprof.profile.probes import probe_source

NONE = 2**32 - 1


def assert_same_probes(binary, profile):
    """Returns the number of marks."""
    program, store = Program(open_elf(binary)), store_of(profile)
    source, total = probe_source(store), 0
    for entry in range(len(store)):
        function = program.function(store.name(entry))
        frames, marks = program.probes.positions(function)
        expected = []
        for position, row in enumerate(store.blocks(entry)):
            start, end = program.code().cfg(function).offsets()[row.bid : row.bid + 2]
            for offset, frame, probe, is_call in marks:
                if start <= offset < end and not is_call:
                    expected.append((position, frame, probe, 0))
                for column, call in enumerate(row.calls, 1):
                    if is_call and start + call.offset == offset:
                        expected.append((position, frame, probe, column))
        found_frames, found = _core.probe_positions(source, entry, 0)
        assert (found_frames, sorted(found)) == (frames, sorted(expected)), store.name(entry)
        total += len(found)
    return total


def test_a_binary_agrees_with_its_profile(fixtures):
    assert assert_same_probes(fixtures / "producers/probes", fixtures / "producers/probes.22.yaml") == 8


def test_release_19_gives_no_source(fixtures):
    assert probe_source(store_of(fixtures / "producers/probes.19.yaml")) is None


def node(guid, probes, children=()):
    inlined = b"".join(bytes([site]) + child for site, child in children)
    return struct.pack("<QBB", guid, len(probes), len(children)) + b"".join(probes) + inlined


def probe(number, delta, kind=0):
    return bytes([number, 0x80 | kind, delta & 0x7F])


def whole(number, value, flags=0):
    return struct.pack("<BBQ", number, flags, value)


def positions(section, *symbols):
    source = _core.binary_probes(section, array("Q", [field for symbol in symbols for field in symbol]))
    return [_core.probe_positions(source, address, size) for _, address, size in symbols]


def test_frames_are_breadth_first_and_marks_by_offset():
    deep = node(8, [probe(1, -6)], [(4, node(9, [probe(2, 1, kind=2)]))])
    discriminated = bytes([3, 0xC1, 2, 0x81, 0x01])
    section = node(7, [probe(1, 10)], [(2, deep), (3, node(6, [discriminated, probe(5, 40)]))])
    assert positions(section, (7, 0x100, 16)) == [
        (
            [(7, NONE, 0), (8, 0, 2), (6, 0, 3), (9, 1, 4)],
            [(4, 1, 1, 0), (5, 3, 2, 1), (7, 2, 3, 1), (10, 0, 1, 0)],
        )
    ]


def test_a_sentinel_names_a_split_part():
    section = node(7, [whole(0, 99, 0x20), probe(2, 3)]) + node(7, [probe(1, 0)])
    assert positions(section, (7, 0x100, 8), (99, 0x200, 8)) == [
        ([(7, NONE, 0)], [(0, 0, 1, 0)]),
        ([(7, NONE, 0)], [(3, 0, 2, 0)]),
    ]


def test_inlined_code_without_context_does_not_displace_its_host():
    section = node(3, [whole(0, 7, 0x20), probe(1, 0), probe(2, 1)]) + node(7, [probe(1, 0)])
    assert positions(section, (7, 0x100, 8)) == [([(7, NONE, 0)], [(0, 0, 1, 0)])]


def test_whole_addresses_carry_on_through_records():
    section = node(7, [whole(1, 0x102)]) + node(8, [probe(1, 0x11)])
    assert [marks for _, marks in positions(section, (1, 0x100, 8), (2, 0x110, 8))] == [[(2, 0, 1, 0)], [(3, 0, 1, 0)]]


@pytest.mark.parametrize(
    ("offsets", "sizes", "expected"),
    [([1, 2], [8, 8], [[1], [2]]), ([1, 1], [8], [[1]]), ([20, 2], [8], [[2]]), ([1], [8, 8], [[], []])],
)
def test_namesakes_and_duplicates(offsets, sizes, expected):
    section = b"".join(node(7, [probe(1, offset)]) for offset in offsets)
    found = positions(section, *((7, 0x100 * place, size) for place, size in enumerate(sizes, 1)))
    assert [[mark[0] for mark in marks] for _, marks in found] == expected


def test_a_cut_record_is_refused():
    first, second = node(7, [probe(1, 0)]), node(8, [probe(1, 0)], [(2, node(9, [probe(1, 1)]))])
    for size in range(1, len(second)):
        with pytest.raises(_core.Damaged) as caught:
            positions(first + second[:size])
        assert caught.value.args[1] == len(first)


def profile_positions(fixtures, tmp_path, probes, tree="{ g: 1 }, { g: 0, cs: 3 }"):
    text = (fixtures / "producers/probes.22.yaml").read_text()
    path = tmp_path / "edited.yaml"
    path.write_text(text.replace("[ {  } ]", f"[ {probes} ]", 1).replace("{ g: 1 }", tree))
    store = store_of(path)
    return _core.probe_positions(probe_source(store), 5, 0)


@pytest.mark.parametrize(
    ("probes", "expected"),
    [
        ("{ blk: [ 2, 3 ], ids: [ 0, 1 ] }", [(0, 2), (0, 3), (1, 2), (1, 3)]),
        ("{ ids: [ 1 ] }", [(1, 1)]),
        ("{ blx: 5, blk: [ 70 ], id: 1 }, { call: [ 2 ] }", [(1, 1), (1, 3), (1, 70)]),
    ],
)
def test_items_of_a_profile(fixtures, tmp_path, probes, expected):
    frames, marks = profile_positions(fixtures, tmp_path, probes)
    assert frames == [(0x66AF14CC04FFB4BA, NONE, 0), (0xDB956436E78DD5FA, 0, 3)]
    assert sorted(mark[1:3] for mark in marks) == expected


@pytest.mark.parametrize(("probes", "tree"), [("{ ids: [ 1 ] }", "{ }"), ("{ }", "{ g: 2 }"), ("{ }", "{ }, { p: 1 }")])
def test_an_index_out_of_range_gives_nothing(fixtures, tmp_path, probes, tree):
    assert profile_positions(fixtures, tmp_path, probes, tree) == ([], [])
