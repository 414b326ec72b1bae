"""Floors under repair's scores, and proof that they notice the loss of a weight or of a step."""

from functools import cache
from pathlib import Path

import pytest

from boltprof import repair, save_profile
from boltprof.repairing import weights
from tools import score

FOLDER = Path(__file__).resolve().parents[2] / "fixtures/quality"

# From the old build to the new one: within functions, all edges, calls. The pair that notices most comes first.
FLOORS = {
    ("v1-gcc-O2", "v2-clang-O2"): (0.564, 0.570, 0.823),
    ("v1-gcc-O2", "v2-gcc-O2"): (0.751, 0.736, 0.839),
    ("v1-gcc-O3", "v2-gcc-O3"): (0.633, 0.600, 0.573),
    ("v1-gcc-Os", "v2-gcc-Os"): (0.849, 0.821, 0.905),
    ("v1-clang-O2", "v2-clang-O2"): (0.715, 0.709, 0.934),
    ("v1-clang-lto", "v2-clang-lto"): (0.836, 0.801, 0.935),
    ("v2-gcc-O2", "v1-gcc-O2"): (0.699, 0.706, 0.824),
    ("v2-clang-O2", "v1-clang-O2"): (0.747, 0.751, 0.797),
    ("v1-gcc-O2", "v1-gcc-frames"): (0.997, 0.997, 0.996),
    ("v1-gcc-O2", "v1-gcc-O3"): (0.950, 0.896, 0.801),
    ("v1-gcc-O2", "v1-clang-O2"): (0.545, 0.557, 0.927),
    ("v1-clang-O2", "v1-gcc-O2"): (0.678, 0.593, 0.868),
    ("v1-clang-O2", "v1-clang-lto"): (0.739, 0.746, 0.768),
    ("v1-gcc-Os", "v2-gcc-O2"): (0.621, 0.618, 0.615),
    ("v1-gcc-O3", "v2-gcc-Os"): (0.607, 0.505, 0.507),
    ("v1-clang-lto", "v2-gcc-O3"): (0.453, 0.407, 0.589),
    ("v1-gcc-Os", "v2-clang-lto"): (0.372, 0.374, 0.619),
}

UNNOTICED = {
    "NOTABLE_SHARE",  # saves time: at zero, every function gets every pass
    "SIDE_ENTRY",  # the program has no landing pads or second entries
}
WEIGHTS = sorted(name for name in vars(weights) if name.isupper() and name not in UNNOTICED)


def nothing(*_, **__):
    return ()


# What to replace under boltprof.repairing, and with what. Other steps are off when one weight is zero: propagation
# between neighbours (ROUNDS), call totals (CALL_COUNT), branch ratios (BRANCH_RATIO) and cooling (COLDNESS).
STEPS = {
    "pairing functions by evidence": ("function_pairs.pairing._Pairing._by_evidence", nothing),
    "pairing functions by stem": ("function_pairs.pairing._Pairing._by_stem", nothing),
    "pairing functions by context": ("function_pairs.pairing._Pairing._by_context", nothing),
    "second passes": ("weights.NOTABLE_SHARE", 2.0),
    "taking counts out of inlined callees": ("output.drafting.take_out_inlined", lambda jobs: {}),
    "guessing new callees": ("output.drafting.Drafting._guess_new_callees", nothing),
}


@cache
def truth(build):
    return score.read_counts(FOLDER / f"{build}.yaml.xz")


def shortfalls(old, new, scratch, kind="yaml"):
    """The scores that lie under their floors."""
    path, old_binary = scratch / "repaired.yaml", FOLDER / old if kind == "fdata" else None
    save_profile(repair(FOLDER / f"{old}.{kind}.xz", FOLDER / new, old_binary=old_binary).profile, path)
    scores = score.compare(truth(new), score.read_counts(path))
    print(old, new, scores)
    rows = zip(scores._fields, scores, FLOORS[old, new], strict=True)
    return [f"{name}: {found:.4f} < {floor}" for name, found, floor in rows if found < floor]


@pytest.mark.parametrize(("old", "new"), FLOORS)
def test_scores_stay_above_their_floors(old, new, tmp_path):
    assert shortfalls(old, new, tmp_path) == []


@pytest.mark.parametrize("build", ["gcc-O2", "gcc-O3", "gcc-Os", "clang-O2", "clang-lto"])
def test_fdata_reaches_the_same_floors(build, tmp_path):
    assert shortfalls(f"v1-{build}", f"v2-{build}", tmp_path, "fdata") == []


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_floor_fails_when_a_weight_is_zero(name, monkeypatch, tmp_path):
    monkeypatch.setattr(weights, name, 0 * getattr(weights, name))
    assert any(shortfalls(old, new, tmp_path) for old, new in FLOORS)


@pytest.mark.parametrize("step", STEPS)
def test_a_floor_fails_when_a_step_is_off(step, monkeypatch, tmp_path):
    target, replacement = STEPS[step]
    monkeypatch.setattr(f"boltprof.repairing.{target}", replacement)
    assert any(shortfalls(old, new, tmp_path) for old, new in FLOORS)
