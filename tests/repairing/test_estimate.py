"""A repair says how far it can be trusted."""

import pytest

from boltprof import diff, merge, repair, save_profile
from tests.matching.editing import FIXTURES, Edited

DEMO = FIXTURES / "demo"


def truth(result):
    return diff(result.profile, DEMO / "v2.yaml", binary=DEMO / "v2").overlap.all_edges


def without_the_hottest(folder, count):
    files = Edited(folder)
    hottest = sorted(repair(*files.save()).functions, key=lambda each: each.weight)[-count:]
    for number, function in enumerate(hottest):
        files[function.name].update(name=f"gone{number}", fid=1000 + number, hash=number + 1, nblocks=900)
        for block in files[f"gone{number}"]["blocks"]:
            block.update(hash=1, insns=1)
    return repair(files.save()[0], DEMO / "v2")


@pytest.mark.parametrize("name", ["v1.yaml", "v1.fdata", "v1.sample.yaml"])
def test_a_profile_that_fits_is_certain(name):
    assert repair(DEMO / name, DEMO / "v1", old_binary=DEMO / "v1").estimate == (1, 1, 1)


def test_a_small_change_is_estimated_closely():
    result = repair(DEMO / "v1.yaml", DEMO / "v2")
    low, expected, high = result.estimate
    assert low < expected < high <= low + 0.15
    assert low <= truth(result) <= high


def test_a_ruined_repair_is_told_though_all_of_it_is_usable(tmp_path):
    result = without_the_hottest(tmp_path, 4)
    assert result.summary.after.usable_percent == 100
    assert result.estimate.high < 0.6 and truth(result) < 0.7


def test_a_second_repair_does_not_hide_the_first(tmp_path):
    first = without_the_hottest(tmp_path, 4)
    save_profile(first.profile, tmp_path / "first")
    assert repair(tmp_path / "first", DEMO / "v2").estimate == first.estimate
    assert repair(tmp_path / "first", DEMO / "v1").estimate.expected < first.estimate.expected
    diluted = merge([first.profile, (DEMO / "v2.yaml", 9)]).profile
    assert 0.9 < repair(diluted, DEMO / "v2").estimate.expected < 1


def test_no_counts_overlap_nothing(tmp_path):
    files = Edited(tmp_path)
    files.keep()
    assert repair(*files.save()).estimate == (0, 0, 0)


def test_calls_from_outside_are_no_counts(tmp_path, fixtures):
    (tmp_path / "entered.fdata").write_text("0 [unknown] 0 1 main 0 0 1\n")
    binary = fixtures / "demo/v1"
    assert repair(tmp_path / "entered.fdata", binary, old_binary=binary).estimate == (0, 0, 0)


def test_samples_in_changed_code_are_doubted_however_well_their_blocks_pair(tmp_path):
    estimates = []
    for name in "v1.yaml", "v1.sample.yaml":
        files = Edited(tmp_path, f"demo/{name}")
        files.keep("hash_word")
        files["hash_word"]["hash"], files.header["binary-build-id"] = 1, "00"
        estimates.append(repair(*files.save()).estimate.expected)
    assert estimates[1] < 0.85 < estimates[0] < 1
