from collections import Counter

import pytest

from boltprof import load_profile
from tools import score


def test_overlaps_compare_shares_and_weigh_functions_by_the_truth():
    truth = score.Counts({"1": Counter(a=60, b=30), "2": Counter(a=10)}, Counter(x=1, y=3))
    candidate = score.Counts({"1": Counter(a=1, b=1), "3": Counter(a=2)}, Counter(x=500, y=500))
    assert score.compare(truth, candidate) == pytest.approx((0.9 * (1 / 2 + 1 / 3), 1 / 4 + 1 / 4, 1 / 4 + 1 / 2))
    assert score.compare(truth, truth) == pytest.approx((1, 1, 1))
    assert score.compare(truth, score.Counts({}, Counter())) == (0, 0, 0)


@pytest.mark.parametrize("name", ["demo/v1.yaml", "exceptions/gcc.yaml", "traced/v2.yaml"])
def test_every_count_is_read(name, fixtures):
    counts = score.read_counts(fixtures / name)
    blocks = [block for entry in load_profile(fixtures / name) for block in entry.blocks]
    assert counts.all_edges.total() == sum(edge.taken_count for block in blocks for edge in block.edges)
    assert counts.calls.total() == sum(call.call_count for block in blocks for call in block.calls)


@pytest.mark.needs("llvm-bolt-22")
def test_only_what_llvm_bolt_accepts_is_scored(fixtures):
    binary, truth = fixtures / "demo/v2", score.read_counts(fixtures / "demo/v2.yaml")
    fresh, stale_functions = score.as_accepted(binary, fixtures / "demo/v2.yaml")
    assert (score.compare(truth, fresh), stale_functions) == (pytest.approx((1, 1, 1)), 0)
    stale, stale_functions = score.as_accepted(binary, fixtures / "demo/v1.yaml")
    assert stale_functions == 2
    assert max(score.compare(truth, stale)) < 0.95
