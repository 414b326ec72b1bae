"""What one command drops or infers, the next one knows."""

import pytest

from boltprof import convert, load_profile, match, merge, repair, save_profile
from boltprof.profile.history import History, history_of
from tests.matching.building import run
from tests.matching.editing import FIXTURES

DEMO = FIXTURES / "demo"


def codes(result):
    return [each.code for each in result.diagnostics]


@pytest.mark.parametrize(("given", "to"), [("fdata", "yaml"), ("yaml", "fdata")])
def test_converting_onto_another_build_cannot_be_laundered(given, to, tmp_path):
    true_share = match(DEMO / f"v1.{given}", DEMO / "v2").summary.usable_percent
    convert(DEMO / f"v1.{given}", tmp_path / "once", to=to, binary=DEMO / "v2")
    convert(tmp_path / "once", tmp_path / "back", to=given, binary=DEMO / "v2")
    sums = [merge([tmp_path / "once"] * 2, **options).profile for options in ({}, {"binary": DEMO / "v2"})]
    for profile in (tmp_path / "once", tmp_path / "back", *sums):
        result = match(profile, DEMO / "v2")
        assert "counts-lost-earlier" in codes(result)
        assert 100 * result.summary.trusted_weight / result.summary.weight == pytest.approx(true_share, abs=1.5)


def test_a_repair_says_what_it_inferred_wherever_it_goes(tmp_path):
    result = repair(DEMO / "v1.yaml", DEMO / "v2")
    history, inferred = history_of(result.profile.header), {"insert", "hash_word"}
    assert history.repaired_from == load_profile(DEMO / "v1.yaml").header.build_id
    least = sum(entry.weight for entry in result.profile if entry.name in inferred) / result.summary.after.weight
    assert least <= history.inferred / 1000 < least + 0.03
    convert(result.profile, tmp_path / "fdata", to="fdata", binary=DEMO / "v2")
    again = repair(result.profile, DEMO / "v1")
    for later in (
        match(result.profile, DEMO / "v2"),
        match(tmp_path / "fdata", DEMO / "v2"),
        merge([result.profile]),
        again,
    ):
        assert codes(later) == ["repaired-profile"]
    assert history_of(again.profile.header).inferred > history.inferred
    assert history_of(again.profile.header).repaired_from == history.repaired_from


def test_a_sum_has_the_weighted_mean():
    repaired = repair(DEMO / "v1.yaml", DEMO / "v2").profile
    total = merge([repaired, (DEMO / "v2.yaml", 9)]).profile
    assert history_of(total.header).inferred == pytest.approx(history_of(repaired.header).inferred / 10, abs=2)


def test_what_loses_nothing_leaves_no_note(tmp_path):
    convert(DEMO / "v1.fdata", tmp_path / "out", to="yaml", binary=DEMO / "v1")
    for profile in (load_profile(tmp_path / "out"), repair(DEMO / "v1.yaml", DEMO / "v1").profile):
        assert history_of(profile.header) == History()


@pytest.mark.needs("llvm-bolt-19", "llvm-bolt-22")
@pytest.mark.parametrize("release", [19, 22])
@pytest.mark.parametrize("kind", ["", ".sample"])
def test_llvm_bolt_reads_past_the_note(release, kind, tmp_path):
    save_profile(repair(DEMO / f"v1{kind}.yaml", DEMO / "v2").profile, tmp_path / "yaml", bolt_version=release)
    convert(tmp_path / "yaml", tmp_path / "fdata", to="fdata", binary=DEMO / "v2")
    for name in ("yaml", "fdata"):
        assert "boltprof:" in (tmp_path / name).read_text()
        run(f"llvm-bolt-{release}", DEMO / "v2", "-data", tmp_path / name, "-w", tmp_path / "read", "-o", "/dev/null")
        assert {"insert", "hash_word"} <= {entry.name for entry in load_profile(tmp_path / "read")}
