import pytest

import boltprof
from tests.matching.editing import FIXTURES, Edited


def test_a_fresh_profile_is_wholly_usable():
    summary = boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v1").summary
    assert (summary.usable_percent, summary.usable_entries, summary.build_ids_agree) == (100, summary.entries, True)


def test_the_tallies_add_up():
    match = boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2")
    summary, weights = match.summary, {entry.name: entry.weight for entry in match.profile}
    lost = sum(weights[name] for name in ("hash_word", "insert", "score", "checksum"))
    assert (summary.weight, summary.usable_weight) == (sum(weights.values()), sum(weights.values()) - lost)
    assert summary.usable_percent == 100 * summary.usable_weight / summary.weight
    totals = [sum(column) for column in zip(*summary.verdicts.values(), strict=True)]
    assert totals == [summary.entries, summary.weight, summary.usable_weight]
    assert summary.build_ids_agree is False


def test_a_share_just_short_of_the_whole_is_not_100(tmp_path):
    files = Edited(tmp_path)
    files.keep("main", "frequency")
    files["main"]["exec"] = 2**64 - 2
    files["frequency"].update(name="gone", exec=1)
    assert 99.999 < files.match().summary.usable_percent < 100


def test_a_profile_with_no_weight_has_no_share(tmp_path):
    files = Edited(tmp_path)
    files.keep()
    summary = files.match().summary
    assert (summary.entries, summary.weight, summary.usable_percent) == (0, 0, None)


@pytest.mark.parametrize("build_id", ["", "<unknown>"])
def test_a_missing_build_id_neither_agrees_nor_differs(tmp_path, build_id):
    files = Edited(tmp_path)
    files.header["binary-build-id"] = build_id
    assert files.match().summary.build_ids_agree is None
