"""The rules of each optional stage. Each case states its outcome, and is also put to llvm-bolt where installed."""

import json

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.editing import Edited
from tools.compare import Comparison, compare_verdicts
from tools.oracle import Bolt
from tools.stages import STAGES, flags

IGNORE, HASH, GRAPH = STAGES["ignore-hash"], STAGES["hash"], STAGES["call-graph"]
UNMATCHED = ("unmatched", None, None, "no such symbol")
CASES = []


def similar(threshold):
    return {"name_similarity_function_matching_threshold": threshold}


def case(**options):
    """A case edits `demo/v1` and returns its last entry's verdict, function, matched_by and reasons."""
    return lambda edit: CASES.append(pytest.param(edit, options, id=edit.__name__))


def only(files, name, /, **changes):
    files.keep(name)
    files[name].update(changes)


@case(**IGNORE)
def a_wrong_hash_is_forgiven(files):
    only(files, "insert", hash=1)
    return "valid", "insert", "name"


@case(**IGNORE)
def a_wrong_block_count_is_not(files):
    only(files, "insert", nblocks=9)
    return "stale", "insert", "name", "same build id, but decoded differently: 9 blocks, now 8"


@case(**IGNORE)
def nor_is_a_record_without_a_place(files):
    only(files, "insert", hash=1, blocks=[{"bid": 20, "insns": 1}])
    return "stale", "insert", "name", "same build id, but decoded differently: still 8 blocks, and there is no block 20"


def two_clones(files):
    files.rename_symbol("hash_word", "f.llvm.1")
    files.rename_symbol("frame_dummy", "f.llvm.2")
    only(files, "hash_word", name="f.llvm.9")


@case(**IGNORE)
def block_counts_tell_lto_clones_apart(files):
    two_clones(files)
    files["f.llvm.9"]["hash"] = 1
    return "valid", "f.llvm.1", "lto-name"


@case(**HASH)
def hashes_come_before_lto_names(files):
    two_clones(files)
    return "valid", "f.llvm.1", "hash", "paired by hash with f.llvm.1"


@case(**HASH)
def a_hash_takes_an_entry_from_its_namesake(files):
    only(files, "insert", name="score")
    return "valid", "insert", "hash", "paired by hash with insert"


@case(**HASH)
def a_hash_has_no_second_choice(files):
    files.keep("insert")
    files.copy("insert", name="other", fid=90)
    return UNMATCHED


def pair_of_neighbours(files):
    """`frame_dummy` jumps to `register_tm_clones`, which has no other neighbour."""
    files.keep("frame_dummy/1", "register_tm_clones/1")
    caller, callee = files.entries
    caller["blocks"] = [{"bid": 0, "insns": 2, "calls": [{"off": 4, "fid": callee["fid"], "cnt": 1}]}]
    callee.update(name="renamed", blocks=[])


@case(**GRAPH)
def a_tail_call_makes_a_neighbour(files):
    pair_of_neighbours(files)
    partner = "register_tm_clones/1"
    return "non-simple", partner, "call-graph", f"paired by call graph with {partner}"


@case(**GRAPH)
def a_neighbour_needs_its_primary_name(files):
    pair_of_neighbours(files)
    files["frame_dummy/1"]["name"] = "frame_dummy/crtstuff.c/1"
    return UNMATCHED


@case(**similar(1))
def lite_mode_hides_a_renamed_function(files):
    only(files, "insert", name="inserts")
    return UNMATCHED


@case(**similar(2), **GRAPH)
def a_name_at_the_threshold_without_its_number(files):
    only(files, "insert", name="inserted/words.c/1")
    return "valid", "insert", "similar-name", "paired by similar name with insert"


@case(**similar(1), **GRAPH)
def a_name_beyond_the_threshold(files):
    only(files, "insert", name="inserted")
    return UNMATCHED


@case(**similar(1), **GRAPH)
def a_similar_name_needs_as_many_blocks(files):
    only(files, "insert", name="inserts", nblocks=9)
    return UNMATCHED


@case(**similar(1), **GRAPH)
def names_are_compared_demangled_and_across_namespaces(files):
    files.rename_symbol("hash_word", "_ZN1a1fEv")
    only(files, "hash_word", name="_ZN2ab1fEv")
    return "valid", "_ZN1a1fEv", "similar-name", "paired by similar name with a::f()"


@case(**similar(3), **GRAPH)
def names_are_spelled_as_llvm_spells_them(files):
    """`B<>` is three edits. GNU's spelling, `A<B<int> >`, makes it four."""
    files.rename_symbol("hash_word", "_Z1f1AIiE")
    only(files, "hash_word", name="_Z1f1AI1BIiEE")
    return "valid", "_Z1f1AIiE", "similar-name", "paired by similar name with f(A<int>)"


@pytest.mark.parametrize(("edit", "options"), CASES)
def test_outcome(edit, options, tmp_path):
    expected = edit(files := Edited(tmp_path))
    *_, found = boltprof.match(*files.save(), **options)
    assert (found.verdict, found.function and found.function.name, found.matched_by, *found.reasons[:1]) == expected


@pytest.mark.needs(Bolt().command)
@pytest.mark.parametrize(("edit", "options"), CASES)
def test_llvm_bolt_agrees(edit, options, tmp_path):
    edit(files := Edited(tmp_path))
    match, comparison = boltprof.match(*files.save(), **options), Comparison()
    compare_verdicts(match, Bolt().verdicts(files.binary, files.profile, *flags(options)), comparison)
    assert comparison.passed, comparison.report()


@pytest.fixture
def demo(fixtures):
    return str(fixtures / "demo/v1.yaml"), str(fixtures / "demo/v2")


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("separator", ["=", " "])
def test_the_command_takes_the_flags(demo, stage, separator, capsys):
    assert main(["match", *demo, "--json", *" ".join(flags(STAGES[stage])).replace("=", separator).split()]) == 0
    printed = [(entry["verdict"], entry["matched_by"]) for entry in json.loads(capsys.readouterr().out)["functions"]]
    assert printed == [(entry.verdict, entry.matched_by) for entry in boltprof.match(*demo, **STAGES[stage])]


@pytest.mark.parametrize(("threshold", "error"), [(-1, ValueError), (2**32, ValueError), (0.5, TypeError)])
def test_a_bad_threshold_is_refused(demo, threshold, error, capsys):
    with pytest.raises(error, match="name_similarity_function_matching_threshold must be"):
        boltprof.match(*demo, **similar(threshold))
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(["match", *demo, *flags(similar(threshold))]))
    assert "threshold: expected" in capsys.readouterr().err


def test_with_fdata_the_flags_do_nothing_and_say_so(fixtures):
    files = fixtures / "demo/v1.fdata", fixtures / "demo/v2"
    plain, flagged = boltprof.match(*files), boltprof.match(*files, **STAGES["all"])
    assert flagged.summary == plain.summary
    assert flagged.warnings[:-1] == plain.warnings
    assert flagged.warnings[-1].startswith("ignoring --profile-ignore-hash, --match-profile-with-function-hash, ")
    assert "no optional stages for fdata" in flagged.warnings[-1]


@pytest.mark.needs(Bolt().command)
def test_llvm_bolt_ignores_them_with_fdata_too(fixtures):
    files = fixtures / "demo/v2", fixtures / "demo/v1.fdata"
    assert Bolt().verdicts(*files, *flags(STAGES["all"])) == Bolt().verdicts(*files)
