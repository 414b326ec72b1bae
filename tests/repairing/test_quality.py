"""Floors under repair's scores, and proof that they notice the loss of a weight or of a step."""

from functools import cache
from pathlib import Path

import pytest

from boltprof import load_profile, open_binary, repair, save_profile
from boltprof.repairing import weights
from tools import score

FOLDER = Path(__file__).resolve().parents[2] / "fixtures/quality"

# From the old build to the new one: within functions, all edges, calls. First from YAML alone, then with the
# old binary.
FLOORS = {
    ("v1-gcc-O2", "v2-clang-O2"): ((0.591, 0.533, 0.817), (0.684, 0.679, 0.875)),
    ("v1-gcc-O2", "v2-gcc-O2"): ((0.787, 0.766, 0.825), (0.779, 0.756, 0.864)),
    ("v1-gcc-O3", "v2-gcc-O3"): ((0.793, 0.773, 0.684), (0.72, 0.691, 0.661)),
    ("v1-gcc-Os", "v2-gcc-Os"): ((0.843, 0.817, 0.892), (0.912, 0.904, 0.958)),
    ("v1-clang-O2", "v2-clang-O2"): ((0.808, 0.796, 0.931), (0.798, 0.792, 0.928)),
    ("v1-clang-lto", "v2-clang-lto"): ((0.861, 0.853, 0.94), (0.869, 0.859, 0.929)),
    ("v2-gcc-O2", "v1-gcc-O2"): ((0.855, 0.851, 0.966), (0.852, 0.851, 0.951)),
    ("v2-clang-O2", "v1-clang-O2"): ((0.799, 0.793, 0.947), (0.808, 0.809, 0.943)),
    ("v1-gcc-O2", "v1-gcc-frames"): ((0.998, 0.998, 0.997), (0.998, 0.998, 0.996)),
    ("v1-gcc-O2", "v1-gcc-O3"): ((0.955, 0.921, 0.812), (0.967, 0.946, 0.919)),
    ("v1-gcc-O2", "v1-clang-O2"): ((0.676, 0.666, 0.929), (0.807, 0.809, 0.948)),
    ("v1-clang-O2", "v1-gcc-O2"): ((0.715, 0.728, 0.863), (0.825, 0.819, 0.966)),
    ("v1-clang-O2", "v1-clang-lto"): ((0.957, 0.963, 0.998), (0.991, 0.991, 0.998)),
    ("v1-gcc-Os", "v2-gcc-O2"): ((0.645, 0.634, 0.665), (0.71, 0.677, 0.657)),
    ("v1-gcc-O3", "v2-gcc-Os"): ((0.717, 0.622, 0.67), (0.78, 0.687, 0.687)),
    ("v1-clang-lto", "v2-gcc-O3"): ((0.622, 0.601, 0.858), (0.663, 0.651, 0.88)),
    ("v1-gcc-Os", "v2-clang-lto"): ((0.642, 0.659, 0.91), (0.659, 0.65, 0.906)),
}
GIVEN = "yaml", "yaml and old binary"

UNNOTICED = {
    "NOTABLE_SHARE",  # saves time: at zero, every function gets every pass
    "LEADING_SHARE_WITH_OLD",  # the same
    "SIDE_ENTRY",  # the program has no landing pads or second entries
    "PROBES",  # nor pseudo probes
    *("LEAST_SCALE", "NEGLIGIBLE_CHANGE", "SAME_CASE"),  # no score here falls by 0.002 without one of these
    *("TAKEN_BRANCH", "TO_COLD_CALL", "EXCESS_WORK"),  # the same
    *("OLD_SMOOTHING", "NEW_SMOOTHING", "LEAST_PACE", "ENTRY_PACE", "SURE_BELIEF", "SHAPE_POWER"),  # for samples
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


loaded, opened = cache(load_profile), cache(open_binary)


@cache
def truth(build):
    return score.read_counts(FOLDER / f"{build}.yaml.xz")


def scores(old, new, scratch, given):
    path, old_binary = scratch / "repaired.yaml", None if given == "yaml" else opened(FOLDER / old)
    profile = FOLDER / f"{old}.{given.partition(' ')[0]}.xz"
    save_profile(repair(loaded(profile), opened(FOLDER / new), old_binary=old_binary).profile, path)
    return score.compare(truth(new), score.read_counts(path))


def shortfalls(old, new, scratch, given):
    """The scores that lie under their floors."""
    found = scores(old, new, scratch, given)
    print(old, new, given, found)
    rows = zip(found._fields, found, FLOORS[old, new][given != "yaml"], strict=True)
    return [f"{name}: {value:.4f} < {floor}" for name, value, floor in rows if value < floor]


def some_floor_fails(scratch):
    return any(shortfalls(old, new, scratch, given) for old, new in FLOORS for given in GIVEN)


@pytest.mark.parametrize("given", GIVEN)
@pytest.mark.parametrize(("old", "new"), FLOORS)
def test_scores_stay_above_their_floors(old, new, given, tmp_path):
    assert shortfalls(old, new, tmp_path, given) == []


@pytest.mark.parametrize("build", ["gcc-O2", "gcc-O3", "gcc-Os", "clang-O2", "clang-lto"])
def test_fdata_reaches_the_same_floors(build, tmp_path):
    assert shortfalls(f"v1-{build}", f"v2-{build}", tmp_path, "fdata") == []


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_floor_fails_when_a_weight_is_zero(name, monkeypatch, tmp_path):
    monkeypatch.setattr(weights, name, 0 * getattr(weights, name))
    assert some_floor_fails(tmp_path)


@pytest.mark.parametrize("step", STEPS)
def test_a_floor_fails_when_a_step_is_off(step, monkeypatch, tmp_path):
    target, replacement = STEPS[step]
    monkeypatch.setattr(f"boltprof.repairing.{target}", replacement)
    assert some_floor_fails(tmp_path)
