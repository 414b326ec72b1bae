import io

import pytest

from boltprof import InputError, Profile, footprint, load_profile
from boltprof.fdata_io.reader import read_fdata
from boltprof.files.lines import LineWindow

BRANCHES = (
    b"0 [unknown] 0 1 main 0 0 2\n"
    b"1 main 1f 2 helper/1 0 1 12\n"
    b"2 helper/1 A 2 helper/1 0 0 30\n"
    b"1 main 2c 0 /lib/libc.so.6 7fffffffffff 0 5\n"
)
MEMORY = b"4 main 10 4 table 8 3\n4 reader 4 3 [unknown] ffff 9\n"
LARGEST = 2**63 - 1


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "p").write_bytes(text)
        return load_profile(tmp_path / "p")

    return load


def rows(profile, table="branches"):
    records = profile._store
    kinds, source, source_offset, target, target_offset, counts, mispredicted = getattr(records, table)
    names = [[records.raw_name(number) for number in column] for column in (source, target)]
    return [list(column) for column in (kinds, names[0], source_offset, names[1], target_offset, counts, mispredicted)]


def test_an_entry_for_each_function(load):
    profile = load(BRANCHES)
    assert (profile.format, profile.is_sample, profile.warnings) == ("fdata", False, ())
    assert [(entry.name, entry.weight, entry.exec_count, entry.extern_count) for entry in profile] == [
        ("main", 17, 2, 2),
        ("helper/1", 30, 42, 0),
    ]
    assert {(entry.fid, entry.hash, entry.nblocks, entry.blocks) for entry in profile} == {(None, None, None, ())}
    assert profile.by_id(0) is None


def test_every_record_is_kept(load):
    profile = load(BRANCHES + MEMORY)
    assert rows(profile) == [
        [0x10, 0x21, 0x22, 0x01],
        [b"[unknown]", b"main", b"helper/1", b"main"],
        [0, 0x1F, 0xA, 0x2C],
        [b"main", b"helper/1", b"helper/1", b"/lib/libc.so.6"],
        [0, 0, 0, 0x7FFFFFFFFFFF],
        [2, 12, 30, 5],
        [0, 1, 0, 0],
    ]
    memory = [[0x44, 0x34], [b"main", b"reader"], [16, 4], [b"table", b"[unknown]"], [8, 0xFFFF], [3, 9], []]
    assert rows(profile, "memory") == memory
    assert [entry.weight for entry in profile] == [17, 30]
    assert {"names", "entries", "branches", "memory records"} <= {row.name for row in footprint(profile).rows}


@pytest.mark.parametrize("chunk_size", [1, 7, 50])
def test_the_window_makes_no_difference(chunk_size, load):
    text = b"boltedcollection\n" + BRANCHES * 3
    assert rows(Profile(read_fdata("p", LineWindow(io.BytesIO(text).read, chunk_size=chunk_size)))) == rows(load(text))


def test_escaped_names(load):
    profile = load(b"1 a\\ b 0 1 c\\\\ 0 0 1\n1 \xff\\x 0 1 a\\ b 0 0 1\n")
    assert [entry.name for entry in profile] == ["a b", "c\\", "\udcff\\x"]


@pytest.mark.parametrize(
    ("headers", "warnings"),
    [(b"no_lbr cycles:u a\nboltedcollection\n", 0), (b"boltedcollection\nno_lbr cycles:u a\n", 1)],
)
def test_samples_and_both_header_orders(headers, warnings, load):
    profile = load(headers + b"1 main 4 7\n0 [unknown] 4 100\n1 main 9 1\n" + MEMORY)
    assert (profile.is_sample, profile.header.events, profile._store.bolted) == (True, "cycles:u,a", True)
    assert [(entry.name, entry.weight) for entry in profile] == [("main", 8)]
    assert sum("swap the two lines" in warning for warning in profile.warnings) == len(profile.warnings) == warnings


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (BRANCHES.replace(b"\n", b"\r\n"), 1, "CRLF"),
        (BRANCHES.replace(b"12\n", b"12\n \n"), 3, "a blank line"),
        (b"# from the night build\n" + BRANCHES, 1, "a comment"),
        (BRANCHES.replace(b"main 1f ", b"main\t1f\t"), 2, "a tab"),
        (b" " + BRANCHES, 1, "an indented line"),
        (BRANCHES[:-1], 4, "a missing final newline"),
        (MEMORY + BRANCHES, 3, "after memory records"),
        (b"boltedcollection\n" + BRANCHES + b"boltedcollection\n", 6, "a repeated header"),
    ],
    ids=range(8),
)
def test_forms_that_llvm_bolt_does_not_read(text, line, cause, load):
    profile = load(text)
    assert rows(profile) == rows(load(BRANCHES))
    (warning,) = profile.warnings
    assert warning.startswith(f"{profile.path}:{line}: llvm-bolt will ")
    assert cause in warning


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (b"1 main 1f 1 hel", "ends in the middle of a record: its target's offset is missing"),
        (b"1 main 1f 1 main 0 3\n", "count is missing"),
        (b"1 main 1f 1 ma1 main 4 1 main 8 0 1\n", "target's offset is not hexadecimal"),
        (b"1 main 1f 1 main 0 0 31 main 4 1 main 8 0 1\n", "count is followed by more fields"),
        (b"in 1f 1 main 0 0 3\n", "neither a record nor a header"),
        (b"1 main 1f 1 main 0 0 -3\n", "count is negative"),
        (b"1 main 1f 1 main 0 0 %d\n" % (LARGEST + 1), "count is out of range"),
        (b"1 main 1f 1 main 0 %d 1\n" % 2**64, "misprediction count is out of range"),
        (b"1 main %x 1 main 0 0 1\n" % 2**64, "source's offset is out of range"),
        (b"1 main 1f 1 main 0 0 1e3\n", "count is not a decimal number"),
        (b"7 main 1f 1 main 0 0 1\n", "source's kind is not 0, 1 or 2"),
        (b"4 main 1f 1 main 0 1\n", "target's kind is not 3, 4 or 5"),
        (b"1 ma\0in 1f 1 main 0 0 1\n", "NUL"),
        (b"no_lbr\n", "does not hold for the lines before it"),
    ],
    ids=range(14),
)
def test_damage_is_named(last, cause, load):
    with pytest.raises(InputError) as raised:
        load(BRANCHES + last)
    assert raised.value.line == 5
    assert cause in raised.value.cause


@pytest.mark.parametrize(
    ("text", "cause"), [(b"1 main 4 7\n", "no 'no_lbr' header"), (b"no_lbr\n" + BRANCHES, "a branch record in")]
)
def test_records_of_the_wrong_kind(text, cause, load):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("text", [b"no_lbr\n", b"boltedcollection\n"])
def test_headers_alone_are_an_empty_profile(text, load):
    profile = load(text)
    assert len(profile) == 0
    assert "no records" in profile.warnings[0]


def test_sums_never_wrap(load):
    (entry,) = load(b"1 f 4 1 f 0 0 %d\n0 [unknown] 0 1 f 0 0 %d\n" % (LARGEST, LARGEST) * 3)
    assert (entry.weight, entry.exec_count, entry.extern_count) == (3 * LARGEST, 6 * LARGEST, 3 * LARGEST)


def test_a_name_with_an_escaped_space_is_not_found_in_the_next_line(load):
    with pytest.raises(InputError, match="offset is not hexadecimal"):
        load(b"1 a\\ z 0 1 c 0 0 1\n1 a z 0 1 c 0 0 1\n")


@pytest.mark.parametrize("before", [400, 480, 481, 482, 483, 2000])
def test_escapes_and_nul_are_seen_after_any_number_of_plain_lines(load, before):
    plain = b"1 ab 0 1 c 0 0 1\n" * before
    assert "a b" in [entry.name for entry in load(plain + b"1 a\\ b 0 1 c 0 0 1\n" + plain)]
    with pytest.raises(InputError, match="NUL"):
        load(plain + b"1 a\0 0 1 c 0 0 1\n" + plain)
