import json
import shutil
from pathlib import Path

import pytest

from boltprof.cli import main
from tests.matching.editing import FIXTURES, Edited

RELEASED = FIXTURES / "baselines/d06ba0a.json"
CHANGED = ["insert", "hash_word", "score", "checksum"]
DROP = 100 * (428_079 - 315_951) / 428_079


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("v1", "v2", "v1.yaml", "v2.yaml", "v1.fdata"):
        shutil.copy(FIXTURES / "demo" / name, name)

    def printed(line, status=0, save=None):
        assert main(["match", *line.split()]) == status
        out, err = capsys.readouterr()
        if save:
            Path(save).write_text(out)
        return err if status else json.loads(out) if "--json" in line else out

    return printed


def names(moves):
    return sorted(move["name"] for move in moves)


@pytest.mark.parametrize("profile", ["v1.yaml", "v1.fdata"])
def test_what_is_lost_one_way_is_regained_the_other(run, profile):
    run(f"{profile} v1 --json", save="good.json")
    bad = run(f"{profile} v2 --json --baseline good.json", save="bad.json")
    [down], [up] = bad["baseline"]["pairs"], run(f"{profile} v1 --json --baseline bad.json")["baseline"]["pairs"]
    assert names(down["lost"]) == names(up["regained"]) == names(e for e in bad["functions"] if not e["usable"]) != []
    assert down["regained"] == up["lost"] == [] and down["same_profile"]
    assert up["summary"]["points"] == -down["summary"]["points"] == down["summary"]["lost_points"]
    assert sum(move["points"] for move in down["lost"]) == pytest.approx(100 - bad["summary"]["usable_percent"])
    assert bad == {**run(f"{profile} v2 --json"), "baseline": bad["baseline"]}


def test_the_gate_is_exact_and_passes_a_gain(run):
    run("v1.yaml v1 --json", save="good.json")
    assert 26.1932 < DROP < 26.1933
    assert "Down 26.20 points" in run("v1.yaml v2 --baseline good.json --max-drop 26.1933")
    assert "more than --max-drop 26.1932" in run("v1.yaml v2 --baseline good.json --max-drop 26.1932", 1)
    assert "the same as" in run("v1.yaml v1 --baseline good.json --max-drop 0")
    assert "4 functions regained (+26.20)" in run(f"v1.yaml v1 --baseline {RELEASED} --max-drop 0")


def test_the_first_release_is_compared_by_what_it_knew(run, capsys):
    assert main(["convert", "v1.fdata", "--to", "yaml", "--binary", "v2", "-o", "part.yaml"]) == 0
    capsys.readouterr()
    report = run("part.yaml v2 --json")
    assert report["summary"].pop("trusted_weight") < report["summary"]["usable_weight"]
    Path("old.json").write_text(json.dumps(report))
    assert "the same as" in run("part.yaml v2 --baseline old.json --max-drop 0")


def test_another_profile_is_compared_with_a_warning(run):
    report = run(f"v2.yaml v2 --baseline {RELEASED} --json")
    [pair] = report["baseline"]["pairs"]
    assert [each["code"] for each in report["diagnostics"]] == ["baseline-other-profile"]
    verdicts = {move["name"]: move["verdict"] for move in pair["regained"]}
    assert verdicts == {"insert": "valid", "hash_word": "valid", "score": None, "checksum": None}
    assert pair["summary"]["points"] == pytest.approx(DROP) and not pair["same_profile"]


def test_an_empty_profile_and_a_refused_binary_fail_though_they_did_before(run, tmp_path):
    files = Edited(tmp_path)
    files.keep()
    files.save()
    Path("bolted").write_bytes(Path("v1").read_bytes().replace(b".note.ABI-tag", b".bolt.org.tex"))
    for pair, cause in (("edited.yaml v1", "no weight"), ("v1.yaml bolted", "refuses this binary")):
        run(f"{pair} --json", save="same.json")
        for others in ("", "--min-coverage 0"):
            assert run(f"{pair} --baseline same.json --max-drop 100 {others}", 1).count(cause) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--max-drop 1", "needs --baseline"),
        ("--baseline missing.json", "cannot read the baseline"),
        ("--baseline v1.yaml --markdown kept.json", "this is a profile"),
        ("--json --markdown", "both go to standard output"),
        ("--html - --markdown", "the same place"),
        ("--html out --markdown ./out", "the same place"),
        ("--markdown v1.yaml", "would replace the profile"),
        ("--baseline kept.json --markdown kept.json", "would replace the baseline"),
        ("--baseline kept.json --html kept.json", "would replace the baseline"),
        ("--markdown no/folder.md", "create its folder"),
    ],
)
def test_mistakes_cost_no_file(run, options, cause):
    shutil.copy(RELEASED, "kept.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"v1.yaml v2 {options}", 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_summary_is_written_when_a_gate_fails(run):
    run("v1.yaml v2 --fail-under 90 --markdown summary.md --json", 1)
    summary = Path("summary.md").read_text()
    assert "is below --fail-under 90" in summary and all(f"| `{name}` |" in summary for name in CHANGED)


def release(folder, **binaries):
    """Returns the two arguments. Each profile is that of the fixture which is named first."""
    for side in ("profiles", "lib"):
        Path(folder, side).mkdir(parents=True)
    for name, (recorded, built) in binaries.items():
        shutil.copy(FIXTURES / f"{recorded}.yaml", f"{folder}/profiles/{name}.yaml")
        if built:
            shutil.copy(FIXTURES / built, f"{folder}/lib/{name}")
    return f"{folder}/profiles {folder}/lib"


WORDS, CHANGED_WORDS = ("demo/v1", "demo/v1"), ("demo/v1", "demo/v2")
LEDGER, FOLDED = ("exceptions/clang", "exceptions/clang"), ("exceptions/clang", "exceptions/clang-icf")


def test_the_gate_holds_the_total_or_each_pair(run):
    run(f"{release('old', words=WORDS, ledger=LEDGER)} --json", save="old.json")
    now = f"{release('new', words=WORDS, ledger=FOLDED)} --baseline old.json"
    total = run(f"{now} --json --max-drop 1")
    assert total["baseline"]["summary"]["points"] == pytest.approx(total["summary"]["usable_percent"] - 100)
    assert "in total, a drop of 0.72" in run(f"{now} --max-drop 0.5", 1)
    assert "new/lib/ledger: a drop of 34.44" in run(f"{now} --max-drop 1 --each", 1)
    assert "| 65.5% | -34.44 | 19 of 23 | `new/lib/ledger` |" in run(f"{now} --markdown")
    assert "ledger.yaml  ledger::round_tax(long)" in run(now)
    assert "Down 34.44" in run("new/profiles/ledger.yaml new/lib/ledger --baseline old.json")
    assert "would replace" in run(f"{now} --markdown new/profiles/words.yaml", 2)
    assert Path("new/profiles/words.yaml").read_bytes() == Path("v1.yaml").read_bytes()


def test_pairs_that_come_and_go_are_named_and_left_out(run):
    run(f"{release('old', words=WORDS, shapes=('shapes/gcc', 'shapes/gcc'))} --json", save="old.json")
    report = run(f"{release('new', words=CHANGED_WORDS, ledger=FOLDED)} --baseline old.json --json")
    change = report["baseline"]
    assert change["summary"]["points"] == pytest.approx(-DROP)
    assert [each["binary"] for each in change["new_pairs"] + change["gone_pairs"]] == [
        "new/lib/ledger",
        "old/lib/shapes",
    ]
    assert [each["code"] for each in report["diagnostics"]] == ["baseline-lacks-pair", "baseline-pair-gone"]
    assert "none of these pairs" in run(f"{release('other', ledger=LEDGER)} --baseline old.json --max-drop 100", 1)


def test_a_profile_that_loses_its_binary_is_lost(run):
    whole = release("old", words=WORDS, ledger=LEDGER)
    run(f"{whole} --json", save="old.json")
    now = f"{release('new', words=('demo/v1', None), ledger=LEDGER)} --baseline old.json"
    assert "a drop of 97.93" in run(f"{now} --max-drop 50", 1)
    assert "| `classify` | `the profile has no binary` |" in run(f"{now} --markdown")
    run(f"{now} --json", save="new.json")
    assert "18 functions regained (+97.93)" in run(f"{whole} --baseline new.json")
