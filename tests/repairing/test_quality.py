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
    ("v1-gcc-O2", "v2-clang-O2"): ((0.663, 0.657, 0.794), (0.664, 0.653, 0.782)),
    ("v1-gcc-O2", "v2-gcc-O2"): ((0.823, 0.820, 0.815), (0.771, 0.744, 0.829)),
    ("v1-gcc-O3", "v2-gcc-O3"): ((0.725, 0.704, 0.624), (0.720, 0.689, 0.644)),
    ("v1-gcc-Os", "v2-gcc-Os"): ((0.843, 0.817, 0.893), (0.867, 0.849, 0.949)),
    ("v1-clang-O2", "v2-clang-O2"): ((0.775, 0.766, 0.933), (0.789, 0.786, 0.900)),
    ("v1-clang-lto", "v2-clang-lto"): ((0.870, 0.865, 0.943), (0.860, 0.851, 0.943)),
    ("v2-gcc-O2", "v1-gcc-O2"): ((0.786, 0.791, 0.965), (0.807, 0.801, 0.963)),
    ("v2-clang-O2", "v1-clang-O2"): ((0.826, 0.821, 0.960), (0.832, 0.837, 0.961)),
    ("v1-gcc-O2", "v1-gcc-frames"): ((0.997, 0.997, 0.996), (0.997, 0.997, 0.996)),
    ("v1-gcc-O2", "v1-gcc-O3"): ((0.953, 0.889, 0.805), (0.954, 0.888, 0.844)),
    ("v1-gcc-O2", "v1-clang-O2"): ((0.699, 0.682, 0.896), (0.776, 0.770, 0.942)),
    ("v1-clang-O2", "v1-gcc-O2"): ((0.696, 0.673, 0.895), (0.827, 0.821, 0.956)),
    ("v1-clang-O2", "v1-clang-lto"): ((0.925, 0.922, 0.997), (0.922, 0.917, 0.997)),
    ("v1-gcc-Os", "v2-gcc-O2"): ((0.617, 0.636, 0.616), (0.742, 0.725, 0.719)),
    ("v1-gcc-O3", "v2-gcc-Os"): ((0.670, 0.571, 0.571), (0.688, 0.572, 0.625)),
    ("v1-clang-lto", "v2-gcc-O3"): ((0.607, 0.590, 0.871), (0.673, 0.657, 0.903)),
    ("v1-gcc-Os", "v2-clang-lto"): ((0.659, 0.641, 0.830), (0.630, 0.627, 0.905)),
}
GIVEN = "yaml", "yaml and old binary"

UNNOTICED = {
    "NOTABLE_SHARE",  # saves time: at zero, every function gets every pass
    "SIDE_ENTRY",  # the program has no landing pads or second entries
    "PROBES",  # nor pseudo probes
    *("LEAST_SCALE", "NEGLIGIBLE_CHANGE", "SAME_CASE"),  # no score here falls by 0.002 without one of these
    *("TAKEN_BRANCH", "TO_COLD_CALL"),  # the same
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
