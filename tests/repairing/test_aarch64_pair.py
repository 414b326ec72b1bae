"""Repair on AArch64, against the profile of a real run of the new binary."""

from collections import Counter

import pytest

from boltprof import load_profile, match, repair, save_profile
from tools import score

FLOOR = 0.95


@pytest.fixture(params=["v1.yaml", "v1.fdata"])
def repaired(request, fixtures, tmp_path):
    folder, path = fixtures / "traced", tmp_path / "repaired.yaml"
    old_binary = folder / "v1" if request.param.endswith(".fdata") else None
    save_profile(repair(folder / request.param, folder / "v2", old_binary=old_binary).profile, path)
    return path


def verdicts(profile, binary):
    return {found.name: found.verdict for found in match(profile, binary)}


def test_nothing_is_left_stale(repaired, fixtures):
    before, after = (verdicts(path, fixtures / "traced/v2") for path in (fixtures / "traced/v1.yaml", repaired))
    changed = {name for name, verdict in before.items() if verdict == "stale"}
    assert changed == {"insert", "hash_word", "best"}
    assert {after[name] for name in changed} == {"valid"}
    assert set(after.values()) <= {"valid", "non-simple", "plt"}


def test_it_is_closer_to_the_truth_than_the_stale_profile_can_be(repaired, fixtures):
    folder = fixtures / "traced"
    truth, before = score.read_counts(folder / "v2.yaml"), verdicts(folder / "v1.yaml", folder / "v2")
    fitting = {str(entry.fid) for entry in load_profile(folder / "v2.yaml") if before.get(entry.name) == "valid"}
    stale_at_best = score.Counts(
        {fid: edges for fid, edges in truth.edges.items() if fid in fitting},
        Counter({site: count for site, count in truth.calls.items() if site[0] in fitting}),
    )
    ours = score.compare(truth, score.read_counts(repaired))
    for overlap, stale in zip(ours, score.compare(truth, stale_at_best), strict=True):
        assert overlap > FLOOR > stale


@pytest.mark.needs("llvm-bolt-22")
def test_llvm_bolt_takes_every_count(repaired, fixtures):
    accepted, stale_functions = score.as_accepted(fixtures / "traced/v2", repaired)
    assert stale_functions == 0
    assert score.compare(score.read_counts(repaired), accepted) == pytest.approx((1, 1, 1), abs=1e-4)
