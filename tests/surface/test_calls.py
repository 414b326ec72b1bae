"""What every public call does with its arguments."""

import runpy
from pathlib import Path

import pytest

import boltprof as bp

DEMO = Path(__file__).parents[2] / "fixtures/demo"
PROFILE, BINARY = bp.load_profile(DEMO / "v1.yaml"), bp.open_binary(DEMO / "v1")
MATCH = bp.match(PROFILE, BINARY)

WITH_A_PROFILE = {
    "match": lambda given: bp.match(given, BINARY).summary,
    "repair": lambda given: bp.repair(given, BINARY).functions,
    "merge": lambda given: [entry.weight for entry in bp.merge([given]).profile],
    "diff": lambda given: bp.diff(given, given),
    "convert": lambda given: (bp.convert(given, "out", to="fdata", binary=BINARY), Path("out").read_bytes()),
    "footprint": lambda given: bp.footprint(given).id_map,
}
WITH_A_BINARY = {
    "diff": lambda given: bp.diff(PROFILE, PROFILE, binary=given),
    "match": lambda given: bp.match(PROFILE, given).summary,
    "repair": lambda given: bp.repair(DEMO / "v1.fdata", BINARY, old_binary=given).functions,
    "merge": lambda given: [entry.weight for entry in bp.merge([PROFILE], binary=given).profile],
    "convert": lambda given: (bp.convert(PROFILE, "out", to="fdata", binary=given), Path("out").read_bytes()),
}
OTHERS = {
    "load_profile": bp.load_profile,
    "open_binary": bp.open_binary,
    "save_profile": lambda given: bp.save_profile(given, "out"),
    "bolt_version": lambda given: bp.repair(PROFILE, BINARY, bolt_version=given),
    "to": lambda given: bp.convert(PROFILE, "out", to=given),
    "inputs": bp.merge,
    "by_name": MATCH.by_name,
    "by_address": MATCH.by_address,
    "find": MATCH.find,
    "callers": MATCH.callers,
    "function": BINARY.function,
    "IdMap": bp.IdMap,
    "filter": PROFILE.filter,
    "scale": PROFILE.scale,
    "rename": PROFILE.rename,
    "columns": PROFILE.columns,
    "add": lambda given: PROFILE + given,
}
CALLS = {
    **{f"{name}-profile": call for name, call in WITH_A_PROFILE.items()},
    **{f"{name}-binary": call for name, call in WITH_A_BINARY.items()},
    **OTHERS,
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WITH_A_PROFILE)
def test_a_path_does_as_well_as_a_profile(name):
    call = WITH_A_PROFILE[name]
    assert call(PROFILE) == call(PROFILE.path) == call(Path(PROFILE.path))


@pytest.mark.parametrize("name", WITH_A_BINARY)
def test_a_path_does_as_well_as_a_binary(name):
    call = WITH_A_BINARY[name]
    assert call(BINARY) == call(BINARY.path) == call(Path(BINARY.path))


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_argument_raises_only_what_is_documented(name):
    Path("out").touch()
    refused = 0
    for wrong in (None, 1.5, -1, 2**70, "", "missing", "a\0b", b"missing", [], PROFILE, BINARY, MATCH):
        try:
            CALLS[name](wrong)
        except (bp.BoltprofError, TypeError, ValueError):
            refused += 1
    assert refused


@pytest.mark.parametrize(("collect", "total"), [(list, 2), (iter, 0)])
def test_merge_reports_progress_as_the_others_do(collect, total):
    calls = []
    bp.merge(collect([PROFILE, PROFILE]), progress=lambda *told: calls.append(told))
    assert calls == [(1, total), (2, total)]


def test_the_typed_program_runs():
    runpy.run_path(str(Path(__file__).with_name("typed_program.py")))["carry"](DEMO, Path("sum"), 22)
    assert bp.match("sum", DEMO / "v2").summary.usable_percent == 100
