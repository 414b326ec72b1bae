import json
import os
import shutil
from pathlib import Path

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.editing import FIXTURES

PROFILE = str(FIXTURES / "demo/v1.yaml")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copies_in(path):
    return sum(e.weight for e in boltprof.load_profile(path)) / sum(e.weight for e in boltprof.load_profile(PROFILE))


def test_a_folder_never_gives_the_output_but_naming_it_does():
    os.makedirs("runs/deep")
    shutil.copy(PROFILE, "runs/a")
    shutil.copy(PROFILE, "runs/deep/b")
    os.symlink("..", "runs/deep/loop")
    for _ in range(2):
        assert main(["merge", "runs", "-o", "./runs/deep/sum"]) == 0
        assert copies_in("runs/deep/sum") == 2
    assert main(["merge", "runs/deep/sum", "runs/a", "-o", "runs/deep/sum"]) == 0
    assert copies_in("runs/deep/sum") == 3


def test_a_list_with_weights_and_damage(capsys):
    Path("bad").write_text("---\nheader: 3\n")
    Path("list").write_text(f"# runs\n{PROFILE}\r\n\n5,{PROFILE}\nbad\nmissing\n")
    assert main(["merge", "--list", "list", "-o", "sum"]) == 2
    assert sorted(os.listdir()) == ["bad", "list"]
    assert "error: bad:2" in capsys.readouterr().err
    assert main(["merge", "--list", "list", "-o", "sum", "--skip-damaged", "--json"]) == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert report["summary"] == {"merged": 2, "skipped": 2, "entries": 18}
    assert [(each["path"], each["line"]) for each in report["skipped"]] == [("bad", 2), ("missing", None)]
    assert "skipped bad:2" in printed.err
    assert copies_in("sum") == 6


def test_standard_output_gets_only_the_profile(capfd):
    assert main(["merge", PROFILE, PROFILE, "-o", "-"]) == 0
    Path("sum").write_text(capfd.readouterr().out)
    assert copies_in("sum") == 2
    assert boltprof.load_profile("sum").warnings == ()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no profile to merge"),
        (["empty"], "no profile in it"),
        (["--list", "list"], "list:1: the weight 0.5"),
        (["--list", PROFILE], "no list of paths"),
        (["-", "-"], "named twice"),
        ([PROFILE, "--old-binary", "x"], "needs --binary"),
        ([PROFILE, "--binary", "out"], "replace the binary"),
    ],
)
def test_bad_usage_leaves_the_output(words, message, capsys):
    os.mkdir("empty")
    Path("list").write_text(f"0.5,{PROFILE}\n")
    Path("out").write_text("kept")
    assert main(["merge", *words, "-o", "out"]) == 2
    assert message in capsys.readouterr().err
    assert Path("out").read_text() == "kept"
