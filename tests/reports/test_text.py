import pytest

import boltprof
from boltprof.matching import outcome_of
from boltprof.reports import text
from tests.matching.editing import FIXTURES, Edited


def report(match, top=10, width=160):
    return text.plain(text.render(outcome_of(match), top, width)).splitlines()


@pytest.fixture(scope="module")
def stale():
    return boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2")


def test_a_fresh_profile_has_no_problems():
    lines = report(boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v1"))
    assert lines[0].startswith("100.0% of the profile is usable")
    assert lines[1].startswith("Build ids agree")
    assert lines[-1].startswith("total")


def test_the_rows_add_up_to_the_total(stale):
    *rows, total = [[int(cell.replace(",", "")) for cell in line.split()[1:3]] for line in report(stale, top=0)[5:11]]
    assert [sum(column) for column in zip(*rows, strict=True)] == total == [len(stale), stale.summary.weight]


def test_the_heaviest_problems_come_first(stale):
    title, _, *rows = report(stale, top=2)[-6:-2]
    assert title == "Heaviest problems (2 of 4)"
    assert [row.split()[1:3] for row in rows] == [["stale", "insert"], ["stale", "hash_word"]]


@pytest.mark.parametrize(
    ("profile", "advice"),
    [("demo/v1.yaml", "boltprof repair can"), ("demo/v1.fdata", "boltprof repair --old-binary can")],
)
def test_a_stale_profile_is_pointed_to_repair(profile, advice):
    assert report(boltprof.match(FIXTURES / profile, FIXTURES / "demo/v2"))[-1].startswith(advice)


def test_an_unrelated_binary_fits_one_screen():
    lines = report(boltprof.match(FIXTURES / "exceptions/clang.yaml", FIXTURES / "demo/v1"), width=80)
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert not any("repair" in line for line in lines)
    assert any("ledger::" in line and line.endswith("no such symbol") for line in lines)


def test_a_name_cannot_steer_the_terminal(tmp_path):
    files = Edited(tmp_path)
    files["main"]["name"] = "[bold]a\tb\n"
    assert r"[bold]a\tb\n" in report(files.match())[-3]


@pytest.mark.parametrize(("names", "lack"), [((), "it has no entries"), (("frequency",), "its counts are all zero")])
def test_a_profile_with_no_weight(tmp_path, names, lack):
    files = Edited(tmp_path)
    files["frequency"]["exec"] = 0
    files.keep(*names)
    assert report(files.match())[0] == f"The profile has no usable share: {lack}."
