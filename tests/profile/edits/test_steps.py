"""Filtering, scaling, renaming and adding, through the public API and in both formats."""

import io
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest

import boltprof as bp
from boltprof.formats import store_of, write_profile
from boltprof.profile.history import history_of
from boltprof.profile.sums.probes import inline_trees

FIXTURES = Path(__file__).parents[3] / "fixtures"
DEMO = ("demo/v1.yaml", "demo/v1.fdata", "demo/v1.sample.yaml", "demo/v1.sample.fdata")
PROBES = ("producers/probes.19.yaml", "producers/probes.22.yaml")
EDITS = {
    "filter": lambda profile: profile.filter(lambda entry: entry.weight > 100),
    "scale": lambda profile: profile.scale(0.3),
    "rename": lambda profile: profile.rename(str.upper),
    "join": lambda profile: profile.rename(lambda name: "one"),
    "add": lambda profile: profile + profile,
}


def load(name):
    return bp.load_profile(FIXTURES / name)


def parsed(text):
    return bp.load_profile(io.StringIO(text))


def text_of(profile):
    write_profile(store_of(profile), stream := io.BytesIO())
    return stream.getvalue().decode()


def yaml(*entries):
    """Each entry is a name, an id, a hash, a number of blocks and the text of its first block's other keys."""
    header = "header:\n  profile-version: 1\n  binary-name: a\n  profile-flags: [ lbr ]\n"
    entry = "  - {{ name: '{}', fid: {}, hash: {}, exec: 10, nblocks: {}, blocks: [ {{ bid: 0, insns: 1{} }} ] }}\n"
    return parsed(f"---\n{header}functions:\n{''.join(entry.format(*each) for each in entries)}...\n")


def calls(*fids):
    return ", calls: [ " + ", ".join(f"{{ off: 0, fid: {fid}, cnt: {fid} }}" for fid in fids) + " ]"


def content(entry):
    blocks = [(b.bid, b.insns, b.hash, b.exec_count, b.events, b.edges, b.calls) for b in entry.blocks]
    return entry.name, entry.fid, entry.hash, entry.nblocks, entry.exec_count, entry.weight, blocks


def weights(profile):
    return {entry.name: entry.weight for entry in profile}


def codes(profile):
    return [each.code for each in profile.diagnostics]


@pytest.mark.parametrize("name", DEMO + PROBES)
def test_an_edit_that_changes_nothing_saves_the_same_text(name):
    profile = load(name)
    assert {text_of(same) for same in (profile.filter(bool), profile.scale(1), profile.rename({}))} == {
        text_of(profile)
    }


@pytest.mark.parametrize("name", DEMO + PROBES)
@pytest.mark.parametrize("edit", EDITS)
def test_the_input_stays_and_the_result_can_be_read_back(name, edit):
    profile = load(name)
    before = text_of(profile)
    result = EDITS[edit](profile)
    assert text_of(profile) == before != text_of(result)
    assert sorted(map(content, parsed(text_of(result)))) == sorted(map(content, result))


@pytest.mark.parametrize("kind", ["yaml", "fdata"])
@pytest.mark.parametrize("edit", EDITS)
def test_a_repaired_profile_keeps_its_history(kind, edit, tmp_path):
    binary = FIXTURES / "demo/v2"
    bp.convert(bp.repair(FIXTURES / "demo/v1.yaml", binary).profile, tmp_path / "new", to=kind, binary=binary)
    profile = bp.load_profile(tmp_path / "new")
    assert history_of(profile.header).inferred
    assert history_of(parsed(text_of(EDITS[edit](profile))).header) == history_of(profile.header)


def test_an_edit_keeps_an_assigned_header_and_the_warnings_that_still_hold():
    profile = parsed(text_of(load("demo/v1.yaml")).replace("\n", "\r\n").removesuffix("...\r\n"))
    profile.header = profile.header._replace(binary_name="other")
    assert codes(profile) == ["unreadable-by-bolt", "maybe-cut-short"]
    assert (profile.scale(2).header.binary_name, codes(profile.scale(2))) == ("other", ["maybe-cut-short"])


@pytest.mark.parametrize("name", [*DEMO, "shapes/gcc.yaml", "shapes/gcc.fdata", "exceptions/gcc.yaml", *PROBES])
@pytest.mark.parametrize("keep_names", [False, True])
def test_kept_entries_keep_their_counts_and_verdicts(name, keep_names):
    profile, binary, dice = load(name), bp.open_binary(FIXTURES / name.partition(".")[0]), random.Random(1)
    verdicts = {each.name: each.verdict for each in bp.match(profile, binary)}
    for _ in range(6):
        kept = {entry for entry in profile if dice.random() < 0.5}
        names = {entry.name for entry in kept}
        result = parsed(text_of(profile.filter(kept.__contains__, keep_names=keep_names)))
        assert sorted(content(each) for each in result if each.name in names) == sorted(map(content, kept))
        assert not any(each.weight or each.exec_count for each in result if each.name not in names)
        assert all(each.verdict == verdicts[each.name] for each in bp.match(result, binary) if each.name in names)
        assert len(result) == len(profile) if keep_names else len(result) < len(profile)


@pytest.mark.parametrize("name", DEMO + PROBES)
def test_all_may_be_dropped(name):
    assert len(load(name).filter(lambda entry: False).scale(2).rename(str.upper)) == 0


@pytest.mark.parametrize("name", PROBES)
def test_halves_add_up_to_the_whole_with_its_probes(name):
    profile = load(name)
    odd, even = (profile.filter(lambda entry, rest=rest: entry.fid % 2 == rest) for rest in (1, 0))
    assert text_of(odd + even) == text_of(bp.merge([profile]).profile)


def test_joined_entries_keep_their_inline_tree():
    profile = load("producers/probes.22.yaml")
    twins = profile + profile.rename("{}2".format)
    joined = twins.rename({f"{entry.name}2": entry.name for entry in profile})
    assert weights(joined) == weights(profile.scale(2))
    assert sorted(inline_trees(store_of(joined))) == sorted(inline_trees(store_of(profile))) != []


def test_a_part_brings_its_parent_even_under_an_alias():
    profile = yaml(
        ("f/1", 1, 1, 1, ""),
        ("f.cold/1", 2, 2, 1, ""),
        ("alias", 3, 3, 1, calls(4)),
        ("g.cold.1", 4, 4, 1, ""),
        ("h", 5, 5, 1, ""),
    )
    assert weights(profile.filter(lambda entry: ".cold" in entry.name)) == {
        "f/1": 0,
        "f.cold/1": 10,
        "alias": 0,
        "g.cold.1": 10,
    }
    records = parsed("1 f/1 1 1 h 0 0 7\n1 f.cold/1 1 1 h 0 0 3\n1 alias 4 1 g.cold 0 0 2\n1 h 9 1 g.cold 5 0 1\n")
    assert weights(records.filter(lambda entry: ".cold" in entry.name)) == {
        "f/1": 0,
        "f.cold/1": 3,
        "alias": 0,
        "g.cold": 0,
    }


def test_a_switch_brings_the_functions_whose_tables_may_end_its_own():
    switch = ", succ: [ { bid: 1, cnt: 1 }, { bid: 2, cnt: 1 }, { bid: 3, cnt: 1 } ]"
    profile = yaml(
        ("before", 1, 1, 9, ""),
        ("f", 2, 1, 9, switch),
        ("tiny", 3, 1, 1, ""),
        ("near", 4, 1, 9, ""),
        ("far", 20, 1, 9, ""),
    )
    assert weights(profile.filter(lambda entry: entry.name == "f")) == {"f": 13, "near": 0}
    assert weights(profile.filter(lambda entry: entry.name == "before")) == {"before": 10}


def test_the_dropped_end_of_a_record_becomes_unknown():
    profile = parsed(
        "1 f 4 1 g 0 1 5\n1 g 8 1 f 0 0 6\n1 g 2 1 g 9 0 7\n0 [unknown] 0 1 g 0 0 8\n1 g 3 0 libc.so 9 0 1\n"
        "4 f 1 4 g 0 2\n4 g 1 4 data 0 3\n"
    )
    result = profile.filter(lambda entry: entry.name == "f")
    assert text_of(result) == "1 f 4 0 [unknown] 0 1 5\n0 [unknown] 0 1 f 0 0 6\n4 f 1 4 g 0 2\n"


@pytest.mark.parametrize(
    ("count", "factor", "expected"),
    [
        *((10, 0.15, 2), (10, 0.14, 1), (5, 0.5, 3), (1, 1e-300, 1), (0, 7, 0), (9, 0, 0), (9, Fraction(2, 3), 6)),
        *((2**62 + 1, 1.0, 2**62 + 1), (2**63 - 1, Fraction(1, 7), (2**63 - 1) // 7)),
    ],
)
def test_scaling_rounds_exactly(count, factor, expected):
    result = parsed(f"1 f 0 1 g 0 {count} {count}\n4 f 1 4 data 0 {count}\n").scale(factor)
    assert (text_of(result), codes(result)) == (f"1 f 0 1 g 0 {expected} {expected}\n4 f 1 4 data 0 {expected}\n", [])


@pytest.mark.parametrize("name", DEMO + PROBES)
def test_scaling_and_adding_agree_with_a_weighted_merge(name):
    profile = load(name)
    texts = {text_of(bp.merge([each]).profile) for each in (profile.scale(3), sum([profile] * 3), (profile, 3))}
    assert len(texts) == 1


@pytest.mark.parametrize("factor", [2**64, 1e300, 10**400])
def test_a_scaled_count_is_cut_with_a_warning(factor):
    blocks, records = yaml(("f", 1, 1, 1, "")).scale(factor), parsed("1 f 0 1 g 0 0 1\n").scale(factor)
    assert (blocks[0].exec_count, records[0].weight) == (2**64 - 1, 2**63 - 1)
    assert codes(blocks) == codes(records) == ["counts-capped"]


@pytest.mark.parametrize("factor", [-1, -1e-9, Fraction(-1, 2), float("nan"), float("inf"), "2", None, 1j])
def test_a_factor_is_a_finite_number_from_zero(factor):
    with pytest.raises(TypeError if factor in ("2", None, 1j) else ValueError, match="factor must"):
        load("demo/v1.yaml").scale(factor)


def test_names_can_be_swapped_in_callers_callees_and_memory_records():
    profile = parsed("1 f 4 1 g 0 0 5\n0 [unknown] 0 1 f 0 0 1\n4 f 1 4 data 0 2\n4 h 1 3 [unknown] 0 2\n")
    result = profile.rename({"f": "g", "g": "f", "h": "a b", "data": "x", "[unknown]": "x", "absent": "x"})
    assert text_of(result) == "1 g 4 1 f 0 0 5\n0 [unknown] 0 1 g 0 0 1\n4 g 1 4 data 0 2\n4 a\\ b 1 3 [unknown] 0 2\n"


@pytest.mark.parametrize("name", ["demo/v1.fdata", "demo/v1.sample.fdata"])
def test_records_that_meet_are_added_up(name):
    profile, expected = load(name), Counter()
    for record in profile.records():
        ends = (end if end in (None, "[unknown]") else "one" for end in (record.source, record.target))
        expected[*ends, record.source_offset, record.target_offset] += record.count
    records = profile.rename(lambda name: "one").records()
    found = [((each.source, each.target, each.source_offset, each.target_offset), each.count) for each in records]
    assert Counter(found) == Counter(expected.items())


def test_entries_that_meet_are_added_up_with_the_calls_to_them():
    profile = yaml(("old", 1, 7, 1, calls(9)), ("new", 2, 7, 1, calls(9)), ("main", 3, 8, 1, calls(1, 2)))
    new, main = result = profile.rename({"old": "new"})
    assert (new.name, new.fid, new.exec_count, new.blocks[0].calls) == ("new", 2, 20, ((0, 9, 0, 18, 0),))
    assert (main.blocks[0].calls, codes(result)) == (((0, 2, 0, 3, 0),), [])


def test_entries_of_different_code_both_stay():
    result = yaml(("old", 1, 7, 1, ""), ("new", 2, 8, 1, "")).rename({"old": "new"})
    assert [(entry.name, entry.hash, entry.weight) for entry in result] == [("new", 7, 10), ("new", 8, 10)]
    assert codes(result) == ["name-shared"]


@pytest.mark.parametrize("name", DEMO[:2])
def test_a_new_name_is_saved_as_it_is_or_refused(name):
    profile = load(name)
    for new in ("it's: #1", " a\\ b ", "naïve", "\udcff"):
        write_profile(store_of(profile.rename({"main": new})), stream := io.BytesIO())
        assert weights(bp.load_profile(io.BytesIO(stream.getvalue())))[new] == weights(profile)["main"]
    for new in ("", "a\nb", "a\tb", "a\0", "[unknown]", None):
        with pytest.raises(TypeError if new is None else ValueError, match="'main'"):
            profile.rename({"main": new})


@pytest.mark.parametrize("other", ["demo/v1.fdata", "demo/v2.yaml", "demo/v1.sample.yaml"])
def test_only_profiles_that_belong_together_are_added(other):
    with pytest.raises(bp.InputError, match=other):
        load("demo/v1.yaml") + load(other)
