import pytest

from boltprof import convert, load_profile, open_binary, repair
from tests.matching.building import build

SOURCE = """
static int leaf(int n) { return n + 1; }
static int first(int n) { return n * 2; }
static int second(int n) { return leaf(n) * 3; }
int work(int n) { return CALLEE(n); }
int other(int n) { return first(n) + second(n); }
"""


def call(binary, caller, callee, count):
    """The record of the caller's direct call to the callee."""
    program = open_binary(binary)._program
    target = program.table.address(program.function(callee))
    [site] = (s for s in program.code().cfg(program.function(caller)).sites_by_offset().values() if s.target == target)
    return f"1 {caller} {site.offset:x} 1 {callee} 0 0 {count}\n"


@pytest.mark.parametrize("second_ran", [0, 2])
def test_counts_follow_a_call_to_its_new_callee(second_ran, tmp_path):
    old, new = (build(tmp_path, name, {"a.c": SOURCE}, "-Wl,-q", f"-DCALLEE={name}") for name in ("first", "second"))
    records = ["0 [unknown] 0 1 work 0 0 100\n", call(old, "work", "first/1", 100), call(old, "other", "first/1", 7)]
    if second_ran:
        records += call(old, "other", "second/1", second_ran), call(old, "second/1", "leaf/1", second_ran)
    (tmp_path / "fdata").write_text("".join(records))
    convert(tmp_path / "fdata", tmp_path / "yaml", to="yaml", binary=old)
    result = repair(load_profile(tmp_path / "yaml"), new)
    entered = {entry.name: entry.exec_count for entry in result.profile}
    assert [entered[name] for name in ("first/1", "second/1", "leaf/1")] == [7, 100 + second_ran, 100 + second_ran]
    assert {each.name: each.action for each in result.functions}["first/1"] == "inferred"
