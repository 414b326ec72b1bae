"""What the library returns can be pickled, and passed between processes."""

import copy
import multiprocessing
import pickle
import shutil
import tarfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import boltprof as bp

FIXTURES = Path(__file__).parents[2] / "fixtures"
DEMO = FIXTURES / "demo"


def again(value):
    return pickle.loads(pickle.dumps(value))


def saved(profile, folder):
    bp.save_profile(profile, folder / "saved")
    return (folder / "saved").read_bytes(), profile.path, [vars(each) for each in profile.diagnostics]


def described(result):
    entries = [(each.name, each.verdict, each.address, each.reasons, repr(each.blocks)) for each in result]
    return entries, result.summary, result.warnings, repr(result), result.binary.machine


@pytest.mark.parametrize(
    "name",
    ["demo/v1.yaml", "demo/v1.fdata", "demo/v1.sample.fdata", "producers/probes.22.yaml", "quality/v1-gcc-O2.yaml.xz"],
)
def test_a_profile_and_its_entries(name, tmp_path):
    profile = bp.load_profile(FIXTURES / name)
    weights = [entry.weight for entry in profile]
    twin, entry = again((profile, profile[3]))
    assert saved(twin, tmp_path) == saved(copy.deepcopy(profile), tmp_path) == saved(profile, tmp_path)
    assert [entry.weight for entry in twin] == weights
    assert entry == twin[3] and twin.by_id(entry.fid or 0) == (entry if entry.fid else None)


@pytest.mark.parametrize("name", ["v1.yaml", "v1.fdata"])
def test_a_match_and_its_parts(name):
    result = bp.match(DEMO / name, DEMO / "v2", profile_ignore_hash=True, name_similarity_function_matching_threshold=9)
    expected = described(result)
    twin, best, function = again((result, result.by_name("best"), result.binary.function("best")))
    assert described(again(twin)) == described(twin) == described(again(twin)) == expected
    assert best == twin.by_name("best") and function == best.function
    assert [each.name for each in twin.callers(function)] == ["main"]
    assert bp.footprint(again(result)).id_map == bp.footprint(result).id_map


def test_other_results(tmp_path):
    old, binary = DEMO / "v1.yaml", DEMO / "v2"
    repaired, merged = bp.repair(old, binary), bp.merge([old, DEMO / "words.c"], skip_damaged=True)
    for result in (repaired, merged):
        assert saved(again(result).profile, tmp_path) == saved(result.profile, tmp_path)
    assert vars(again(repaired)) | {"profile": None} == vars(repaired) | {"profile": None}
    assert vars(again(merged).skipped[0]) == vars(merged.skipped[0])
    for result in (bp.diff(old, DEMO / "v2.yaml", binary=binary), bp.footprint(old), merged.profile.columns("edges")):
        assert again(result) == result


def test_a_binary_is_found_from_another_folder_and_refused_once_changed(tmp_path, monkeypatch):
    shutil.copy(DEMO / "v1", tmp_path / "app")
    monkeypatch.chdir(tmp_path)
    result = bp.match(DEMO / "v1.yaml", "app")
    monkeypatch.chdir(DEMO)
    data = pickle.dumps(result)
    assert described(twin := pickle.loads(data)) == described(again(twin)) == described(result)

    (tmp_path / "app").unlink()
    with_bytes = pickle.dumps(result)
    shutil.copy(DEMO / "v2", tmp_path / "app")
    assert described(pickle.loads(with_bytes)) == described(result)
    twin = pickle.loads(data)
    assert (twin.summary, [each.verdict for each in twin]) == (result.summary, [each.verdict for each in result])
    with pytest.raises(bp.InputError, match="changed since"):
        twin.by_name("best")


def test_work_in_another_process():
    profile, binary = bp.load_profile(DEMO / "v1.yaml"), bp.open_binary(DEMO / "v2")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert described(pool.submit(bp.match, profile, binary).result()) == described(bp.match(profile, binary))
        assert pool.submit(bp.repair, profile, binary).result().functions == bp.repair(profile, binary).functions
        error = pool.submit(bp.load_profile, DEMO / "v1").exception()
    assert (type(error), error.path) == (bp.InputError, str(DEMO / "v1"))


def test_matches_from_an_archive(tmp_path):
    with tarfile.open(archive := tmp_path / "release.tar", "w") as tar:
        for name in ("v1", "v1.yaml"):
            tar.add(DEMO / name, name)
    each = []
    found = bp.match_all(archive, archive, each=each.append)
    data, expected = pickle.dumps((found, each)), described(each[0])
    archive.unlink()
    twin, [result] = pickle.loads(data)
    assert (twin, described(result)) == (found, expected)
