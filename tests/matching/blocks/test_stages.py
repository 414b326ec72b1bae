"""llvm-bolt's quirks. Each case states its outcome, and is also put to llvm-bolt where that is installed."""

import pytest

from tests.matching.editing import Edited
from tools.oracle import Bolt

CASES = []


def case(edit):
    """A case edits `shapes/gcc` and returns, per entry, (verdict, function, matched_by, usable, first reason)."""
    CASES.append(pytest.param(edit, id=edit.__name__))
    return edit


def valid(function, matched_by="name", reason=None):
    return "valid", function, matched_by, True, reason


def unmatched(reason):
    return "unmatched", None, None, False, reason


NEW_HASH = ("same build id, but decoded differently: still 1 block", "same blocks, hashed by an unknown producer")
AMBIGUOUS = "no such symbol, and its LTO name singles out no function"


@case
def a_name_is_cut_at_its_alias_count(files):
    files.keep("atomic")
    files["atomic"]["name"] = "atomic(*2) and more"
    return [valid("atomic")]


@case
def a_local_needs_its_number(files):
    files.keep("hidden/1")
    files["hidden/1"]["name"] = "hidden"
    return [unmatched("no such symbol")]


@case
def the_first_of_two_aliases_wins(files):
    files.keep("local_alias/1")
    files.copy("local_alias/1", name="global_alias", fid=90)
    files.entries.reverse()
    return [valid("local_alias/1"), unmatched("folded with global_alias: its counts are dropped")]


@case
def the_first_of_one_name_wins_although_the_second_fits(files):
    files.keep("atomic")
    files.copy("atomic", fid=90)
    files["atomic"]["hash"] = 1
    return [("stale", "atomic", "name", False, NEW_HASH), unmatched("duplicate name: its counts are dropped")]


@case
def a_repeated_id_goes_to_the_function_paired_last(files):
    files.keep("atomic", "recursive")
    files["atomic"]["fid"] = files["recursive"]["fid"] = 7
    return [
        ("valid", "recursive", "id", False, "duplicate id 7: its counts go to recursive"),
        valid("recursive", reason="duplicate id 7: the counts of other entries are added to it"),
    ]


@case
def a_changed_function_is_paired_later_than_one_that_agrees(files):
    files.keep("atomic", "recursive")
    files["atomic"].update(fid=7, hash=1)
    files["recursive"]["fid"] = 7
    return [
        ("stale", "atomic", "name", False, NEW_HASH),
        ("stale", "atomic", "id", False, "duplicate id 7: its counts go to atomic"),
    ]


@case
def an_ignored_entry_with_a_repeated_id_can_make_a_function_valid(files):
    files.keep("atomic")
    files.copy("atomic", name="gone")
    files["atomic"]["hash"] = 1
    fid = files["atomic"]["fid"]
    return [("valid", "atomic", "name", False, NEW_HASH), unmatched(f"duplicate id {fid}: its counts go to atomic")]


@case
def a_repeated_id_that_leads_nowhere(files):
    files.keep("atomic")
    files.copy("atomic", name="gone")
    files["atomic"]["name"] = "also_gone"
    return [unmatched("no such symbol")] * 2


@case
def id_zero_is_an_id(files):
    files.keep("atomic")
    files["atomic"]["fid"] = 0
    return [valid("atomic")]


@case
def a_lone_lto_name_finds_its_lone_function(files):
    files.keep("promoted.llvm.111")
    files["promoted.llvm.111"]["name"] = "promoted.llvm.9"
    return [valid("promoted.llvm.111", "lto-name")]


@case
def a_lone_lto_name_is_paired_whatever_its_hash(files):
    files.keep("atomic")
    files["atomic"].update(name="promoted.llvm.9", nblocks=99)
    blocks = files.match().binary.function("promoted.llvm.111").blocks
    return [
        (
            "stale",
            "promoted.llvm.111",
            "lto-name",
            False,
            f"same build id, but decoded differently: 99 blocks, now {len(blocks)}",
        )
    ]


@case
def a_name_without_its_lto_suffix_finds_nothing(files):
    files.keep("promoted.llvm.111")
    files["promoted.llvm.111"]["name"] = "promoted"
    return [unmatched("no such symbol")]


@case
def a_function_that_no_name_leads_to_is_not_hashed(files):
    files.keep("recursive")
    files.rename_symbol("recursive", "f.llvm.1")
    files.rename_symbol("never_called", "f.llvm.2")
    files["recursive"]["name"] = "f.llvm.3"
    return [unmatched(AMBIGUOUS)]


@case
def a_common_name_yields_one_pair_and_can_take_a_function_from_its_namesake(files):
    files.keep("recursive", "switch_table")
    files.rename_symbol("recursive", "f.llvm.1")
    files.rename_symbol("switch_table", "f.llvm.2")
    files["recursive"]["name"], files["switch_table"]["name"] = "f.llvm.2", "f.llvm.1"
    return [valid("f.llvm.1", "lto-name"), unmatched("its function went to f.llvm.2: its counts are dropped")]


@case
def taken_members_still_count_against_a_lone_pair(files):
    files.keep("recursive", "atomic")
    files.rename_symbol("recursive", "f.llvm.1")
    files.rename_symbol("never_called", "f.llvm.2")
    files["recursive"]["name"], files["atomic"]["name"] = "f.llvm.1", "f.llvm.3"
    return [valid("f.llvm.1"), unmatched(AMBIGUOUS)]


@case
def markers_go_by_rank_and_not_by_position(files):
    files.keep("promoted.llvm.111")
    files["promoted.llvm.111"]["name"] = "promoted.llvm.1.constprop.0"
    return [unmatched("no such symbol")]


@case
def a_fragment_has_a_cfg_when_its_parent_is_profiled(files):
    files.keep("with_cold_part.cold/1", "with_cold_part")
    return [valid("with_cold_part.cold/1"), valid("with_cold_part")]


@case
def a_fragment_alone_is_not_even_checked(files):
    files.keep("with_cold_part.cold/1")
    files["with_cold_part.cold/1"]["hash"] = 1
    return [("non-simple", "with_cold_part.cold/1", "name", True, "not optimized: ")]


@case
def a_non_simple_function_is_still_checked(files):
    files.keep("register_tm_clones/1")
    files["register_tm_clones/1"]["nblocks"] = 18
    return [
        (
            "non-simple",
            "register_tm_clones/1",
            "name",
            False,
            "same build id, but decoded differently: 18 blocks, now 6",
        )
    ]


@case
def a_plt_stub_and_the_plt_header(files):
    files.keep("atomic")
    files.copy("atomic", name="__BOLT_PSEUDO_.plt", fid=90)
    files["atomic"]["name"] = "__cxa_finalize@PLT"
    return [
        ("plt", "__cxa_finalize@PLT", "name", True, "a PLT stub"),
        ("non-simple", "__BOLT_PSEUDO_.plt", "name", True, "not optimized: "),
    ]


@pytest.fixture
def files(tmp_path):
    return Edited(tmp_path, "shapes/gcc.yaml", "shapes/gcc")


@pytest.mark.parametrize("edit", CASES)
def test_outcome(edit, files):
    expected = edit(files)
    for found, (*outcome, reason) in zip(files.match(), expected, strict=True):
        assert [found.verdict, found.function and found.function.name, found.matched_by, found.usable] == outcome
        assert any(given.startswith(reason) for given in found.reasons) if reason else not found.reasons


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("edit", CASES)
def test_llvm_bolt_agrees(edit, files):
    edit(files)
    match = files.match()
    answer = Bolt().verdicts(files.binary, files.profile)
    assert {found.address: found.verdict for found in match if found.fits is not None} == answer.functions
    assert [found.name for found in match if found.verdict == "unmatched"] == answer.unmatched
    figures = match.summary.llvm_bolt
    # llvm-bolt prints the sample counts only when something is stale.
    assert (figures if figures.stale else figures._replace(samples=0))._asdict() == answer.summary
