"""The optional stages against llvm-bolt: its recorded answers, and its live ones with other flags."""

import subprocess

import pytest

import boltprof
from tools.compare import Comparison, compare_verdicts
from tools.oracle import Bolt
from tools.stages import PAIRS, STAGES, flags


def assert_agreement(match, answer):
    compare_verdicts(match, answer, comparison := Comparison())
    assert comparison.passed, comparison.report()


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_recorded(fixtures, pair, stage):
    assert_agreement(boltprof.match(*pair.files(fixtures), **STAGES[stage]), pair.recorded(fixtures, stage))


@pytest.mark.parametrize("stage", STAGES)
def test_some_recorded_answer_needs_the_stage(fixtures, stage):
    comparison = Comparison()
    for pair in PAIRS:
        compare_verdicts(boltprof.match(*pair.files(fixtures)), pair.recorded(fixtures, stage), comparison)
    assert not comparison.passed


@pytest.mark.needs(Bolt().command)
@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_live_with_every_function_in_reach(fixtures, pair):
    profile, binary = pair.files(fixtures)
    options = {"match_with_call_graph": True, "name_similarity_function_matching_threshold": 2**32 - 1}
    assert_agreement(boltprof.match(profile, binary, **options), Bolt().verdicts(binary, profile, *flags(options)))


@pytest.mark.needs(Bolt().command, "aarch64-linux-gnu-gcc")
@pytest.mark.parametrize("stage", ["call-graph", "similar-name"])
def test_live_on_aarch64_where_lite_mode_is_off(fixtures, stage, tmp_path):
    profile, binary = fixtures / "demo/v1.yaml", tmp_path / "v2"
    command = ["aarch64-linux-gnu-gcc", "-O2", "-Wl,-q", "-DVERSION=2", fixtures / "demo/words.c", "-o", binary]
    subprocess.run(command, check=True)
    match = boltprof.match(profile, binary, **STAGES[stage])
    assert stage in {entry.matched_by for entry in match}
    assert_agreement(match, Bolt().verdicts(binary, profile, *flags(STAGES[stage])))
