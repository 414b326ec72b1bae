import pytest

import boltprof
from tests.matching.editing import FIXTURES, Edited

PROFILE, BINARY = FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2"


@pytest.fixture(scope="module")
def match():
    return boltprof.match(PROFILE, BINARY)


def test_paths_and_loaded_objects_mix(match):
    profile, binary = boltprof.load_profile(PROFILE), boltprof.open_binary(BINARY)
    for arguments in [(profile, binary), (str(PROFILE), binary), (profile, str(BINARY))]:
        assert boltprof.match(*arguments).summary == match.summary


def test_one_binary_serves_several_profiles(tmp_path):
    files = Edited(tmp_path, "shapes/gcc.yaml", "shapes/gcc")
    files.keep("atomic")
    binary, whole = boltprof.open_binary(files.binary), FIXTURES / "shapes/gcc.yaml"
    boltprof.match(files.save()[0], binary)
    assert boltprof.match(whole, binary).summary == boltprof.match(whole, files.binary).summary


@pytest.mark.parametrize(
    ("profile", "binary", "blamed"), [("p", BINARY, "p"), (PROFILE, "b", "b"), ("p", "b", "p")], ids=["p", "b", "both"]
)
def test_the_first_bad_file_is_blamed(tmp_path, profile, binary, blamed):
    with pytest.raises(boltprof.InputError) as raised:
        boltprof.match(tmp_path / profile, tmp_path / binary)
    assert raised.value.path == str(tmp_path / blamed)


def test_entries_come_in_file_order(match):
    assert [(found.name, found.fid) for found in match] == [(entry.name, entry.fid) for entry in match.profile]
    assert len(match) == len(match.profile)


def test_every_look_up_finds_the_same_entry(match):
    insert = match.by_name("insert")
    last_byte = insert.address + insert.function.size - 1
    assert {match.by_id(insert.fid), match.by_address(insert.address), match.by_address(last_byte)} == {insert}


def test_look_ups_that_miss(match):
    assert [match.by_id(fid) for fid in (-1, 999, 2**32 - 1, 2**70)] == [None] * 4
    assert [match.by_name(name) for name in ("", "nothing", "usage")] == [None] * 3
    assert [match.by_address(at) for at in (-1, 0, match.binary.function("usage").address, 2**70)] == [None] * 4


def test_a_function_is_found_under_any_of_its_names():
    match = boltprof.match(FIXTURES / "shapes/gcc.yaml", FIXTURES / "shapes/gcc-relinked")
    assert match.by_name("global_alias").name == "local_alias/1"
    assert match.by_name("promoted.llvm.222").name == "promoted.llvm.111"


def test_a_range_includes_its_start_and_not_its_end(match):
    ordered = sorted((found for found in match if found.address is not None), key=lambda found: found.address)
    assert match.in_range(0, 2**64) == ordered
    assert match.in_range(ordered[2].address, ordered[5].address) == ordered[2:5]
    assert match.in_range(ordered[5].address, ordered[2].address) == []


def test_progress_reaches_its_total():
    calls = []
    boltprof.match(PROFILE, BINARY, progress=lambda done, total: calls.append((done, total)))
    assert calls[-1][0] == calls[-1][1] > 0
