"""The comparison notices a wrong answer, and the recorded answers are llvm-bolt's."""

from dataclasses import replace

import pytest

import boltprof
from tools.compare import Comparison, compare_facts, compare_listing, compare_verdicts
from tools.fixtures import FIXTURES, PROGRAMS
from tools.listing import read_survey, record_survey
from tools.oracle import Bolt, Verdicts

DEMO = FIXTURES / "demo"


def failed(comparison):
    assert not comparison.passed
    return {name for name, check in comparison.checks.items() if check.disagreements}


def test_comparing_nothing_is_no_pass():
    assert not Comparison().passed


def test_the_answers_for_another_build_disagree():
    survey, binary = read_survey(DEMO / "answers", "v1"), boltprof.open_binary(DEMO / "v2")
    comparison = Comparison()
    compare_listing(binary, survey.listing, comparison)
    compare_facts(binary, survey.facts, comparison)
    assert failed(comparison) >= {"primary names", "nblocks", "function hashes", "has no CFG", "addresses", "edges"}


def test_one_wrong_block_hash_fails_a_small_program():
    listing = read_survey(DEMO / "answers", "v1").listing
    blocks = listing.functions[0].blocks
    blocks[0] = blocks[0]._replace(hash=blocks[0].hash ^ 1 << 32)
    comparison = Comparison()
    compare_listing(boltprof.open_binary(DEMO / "v1"), listing, comparison)
    assert failed(comparison) == {"full block hashes"}


@pytest.mark.parametrize(
    ("falsify", "check"),
    [
        (lambda true: replace(true, functions=dict.fromkeys(true.functions, "stale")), "verdicts"),
        (lambda true: replace(true, functions={**true.functions, 1: "valid"}), "verdicts"),
        (lambda true: replace(true, functions={}), "verdicts without a CFG"),
        (lambda true: replace(true, unmatched=[]), "unmatched entries"),
        (lambda true: replace(true, summary={**true.summary, "samples": 1}), "summary figures"),
    ],
)
def test_a_wrong_verdict_is_noticed(falsify, check):
    match = boltprof.match(boltprof.load_profile(DEMO / "v1.yaml"), boltprof.open_binary(DEMO / "v2"))
    comparison = Comparison()
    compare_verdicts(match, falsify(Verdicts.from_json((DEMO / "answers/v1-on-v2.json").read_text())), comparison)
    assert check in failed(comparison)


@pytest.mark.needs(Bolt().command)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: f"{program.folder}-{program.name}")
def test_llvm_bolt_still_gives_the_recorded_answers(program, tmp_path):
    binary = program.binary(FIXTURES)
    record_survey(Bolt(), binary, tmp_path)
    assert read_survey(tmp_path, program.name) == read_survey(program.answers(FIXTURES), program.name)
    for profile in program.profiles:
        recorded = Verdicts.from_json(program.verdicts(FIXTURES, profile).read_text())
        assert Bolt().verdicts(binary, binary.parent / profile) == recorded
