import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from boltprof import InputError, convert, diff, load_profile, open_binary

DEMO = Path(__file__).parents[2] / "fixtures/demo"


def figures(a, b, binary="v1"):
    return diff(DEMO / a, DEMO / b, binary=DEMO / binary).overlap[:3]


def samples(path, **counts):
    path.write_text("no_lbr\n" + "".join(f"1 {name} 0 {count}\n" for name, count in counts.items()))
    return path


@pytest.mark.parametrize("a", ["v1.yaml", "v1.fdata", "v1.dfs.yaml", "v1.std-hash-dfs.yaml"])
@pytest.mark.parametrize("b", ["v1.yaml", "v1.fdata"])
def test_one_run_overlaps_wholly_in_every_form(a, b):
    result = diff(DEMO / a, DEMO / b, binary=DEMO / "v1")
    assert result.overlap == (1, 1, 1, ())
    assert "entries-left-out" not in [each.code for each in result.diagnostics]


def test_b_weighs_the_functions(tmp_path):
    a, b = samples(tmp_path / "a", insert=10), samples(tmp_path / "b", insert=30, classify=10)
    assert diff(a, b, binary=DEMO / "v1").overlap == (0.75, 0.75, None, (("classify", 0, 0, 10, 0.25),))
    assert figures(b, a) == (1, 0.75, None)


def test_samples_overlap_by_block_in_either_format(tmp_path):
    blocks = open_binary(DEMO / "v1").function("insert").blocks
    second = blocks[1].address - blocks[0].address
    a, b = tmp_path / "a", tmp_path / "b"
    a.write_text(f"no_lbr\n1 insert 0 1\n1 insert {second - 1:x} 2\n1 insert {second:x} 1\n")
    b.write_text(f"no_lbr\n1 insert 0 10\n1 insert {second:x} 30\n")
    convert(b, tmp_path / "b.yaml", to="yaml", binary=DEMO / "v1")
    assert figures(a, b) == figures(a, tmp_path / "b.yaml") == (0.5, 0.5, None)


def test_a_profile_with_nothing_on_the_binary(tmp_path):
    absent, present = samples(tmp_path / "a", absent=1), samples(tmp_path / "b", insert=1)
    assert figures(absent, present) == (0, 0, None)
    assert figures(present, absent) == (None, None, None)


def test_stale_functions_count_for_nothing_and_are_told_of():
    result = diff(DEMO / "v1.yaml", DEMO / "v2.yaml", binary=DEMO / "v2")
    worst = result.overlap.functions
    assert [(each.name, each.overlap, each.count_a) for each in worst[:2]] == [("insert", 0, 0), ("hash_word", 0, 0)]
    assert sum(each.loss for each in worst) == pytest.approx(1 - result.overlap.within_functions)
    [warning] = (each for each in result.diagnostics if each.code == "entries-left-out")
    assert warning.startswith(f"{DEMO / 'v1.yaml'}: 26% of the weight")


def test_samples_are_not_scored_against_branches():
    with pytest.raises(InputError, match="no overlap"):
        figures("v1.sample.fdata", "v1.fdata")


def tallies(path):
    edges, calls = defaultdict(Counter), Counter()
    for entry in load_profile(path):
        for block in entry.blocks:
            for edge in block.edges:
                edges[entry.fid][entry.fid, block.bid, edge.bid] += edge.taken_count
            for call in block.calls:
                calls[entry.fid, block.bid, call.offset, call.fid] += call.call_count
    return edges, calls


def overlap(a, b):
    return sum(min(a[key] / a.total(), b[key] / b.total()) for key in a & b)


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("a", ["v1.yaml", "v1.fdata", "v2.damaged.yaml"])
def test_the_figures_are_those_of_what_llvm_bolt_writes(a, tmp_path):
    command = ["llvm-bolt-22", DEMO / "v2", "-data", DEMO / a, "-w", tmp_path / "accepted", "-o", "/dev/null"]
    subprocess.run(command, check=True, capture_output=True)
    (edges, calls), (true_edges, true_calls) = tallies(tmp_path / "accepted"), tallies(DEMO / "v2.yaml")
    flat, true_flat = sum(edges.values(), Counter()), sum(true_edges.values(), Counter())
    within = sum(each.total() * overlap(edges[fid], each) for fid, each in true_edges.items()) / true_flat.total()
    assert figures(a, "v2.yaml", "v2") == pytest.approx((within, overlap(flat, true_flat), overlap(calls, true_calls)))
