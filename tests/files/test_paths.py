"""An output never replaces an input that it cannot stand in for, and content is not taken for a path."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boltprof import InputError, convert, load_profile, merge, open_binary
from boltprof.cli import main
from boltprof.merging.inputs import read_list
from tests.files.test_sources import DEMO, YAML


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("v1", "v2", "v1.yaml", "v1.fdata"):
        shutil.copyfile(DEMO / name, name)
    Path("list").write_text("v1.yaml\n")
    Path("two.yaml").write_bytes(YAML + YAML)
    Path("cut.yaml").write_bytes(YAML[:2000])
    Path("small.fdata").write_text("no_lbr\n1 main 0 5\n")
    os.symlink("v1.yaml", "soft")
    os.link("v1.yaml", "hard")


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "convert v1.yaml --to callgrind --binary v1 -o v1.yaml",
        "convert soft --to callgrind --binary v1 -o hard",
        "convert hard --to callgrind --binary v1 -o soft",
        "convert v1.yaml --to fdata --binary v2 -o v1.yaml",
        "convert v1.fdata --to yaml --binary v2 -o v1.fdata",
        "convert two.yaml --to yaml -o two.yaml",
        "repair two.yaml v2 -o two.yaml",
        "merge two.yaml v1.yaml -o two.yaml",
        "merge v1.yaml cut.yaml --skip-damaged -o cut.yaml",
        "merge --list list -o list",
    ],
)
def test_an_input_is_not_replaced_with_less(line, capsys):
    before = files()
    assert main(line.split()) == 2
    assert "would replace the" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "convert - --to callgrind --binary v1 -o v1.yaml",
        "convert - --to fdata --binary v2 -o v1.yaml",
        "match - v1 --html v1.yaml",
        "memory - --memray v1.yaml",
        "merge --list - -o list",
    ],
)
def test_nor_is_the_file_behind_standard_input(line):
    before, words = files(), line.split()
    with open(words[-1]) as source:
        result = subprocess.run([sys.executable, "-m", "boltprof", *words], stdin=source, capture_output=True)
    assert (result.returncode, b"would replace the" in result.stderr) == (2, True)
    assert files() == before


def test_nor_is_the_file_of_a_loaded_profile():
    with pytest.raises(InputError, match="would replace the profile"):
        convert(load_profile("v1.yaml"), Path("v1.yaml"), to="callgrind", binary="v1")
    assert Path("v1.yaml").read_bytes() == YAML


@pytest.mark.parametrize(
    "line",
    [
        "repair v1.yaml v2 -o v1.yaml",
        "merge v1.yaml cut.yaml v1.yaml --skip-damaged -o v1.yaml",
        "merge --list list --binary v2 -o v1.yaml",
        "convert small.fdata --to yaml --binary v1 -o small.fdata",
    ],
)
def test_a_profile_can_be_rewritten_in_place(line):
    output = Path(line.split()[-1])
    before = output.read_bytes()
    assert main(line.split()) == 0
    assert output.read_bytes() != before
    assert len(load_profile(output))


@pytest.mark.parametrize("read", [load_profile, open_binary, lambda given: merge([given])])
@pytest.mark.parametrize("content", [YAML, YAML.decode(), gzip.compress(YAML), "x" * 5000], ids=range(4))
def test_content_is_not_taken_for_a_path(read, content):
    with pytest.raises(InputError, match="looks like content") as raised:
        read(content)
    assert len(repr(raised.value)) < 400


def test_an_odd_path_is_still_a_path():
    Path("a\nb").write_bytes(YAML)
    assert len(load_profile(b"a\nb")) == 18


def test_a_message_does_not_repeat_long_text(capsys):
    Path("events.fdata").write_text(f"no_lbr {'e' * 5000}\n1 main 0 5\n")
    Path("other.fdata").write_text("no_lbr cycles\n1 main 0 5\n")
    for line in (f"merge v1.yaml -o {'x' * 5000}", "merge other.fdata events.fdata -o out"):
        assert main(line.split()) == 2
        assert len(capsys.readouterr().err) < 1000


def test_blanks_around_a_listed_path_are_dropped_unless_the_name_has_them():
    Path("odd ").touch()
    Path("list").write_text("v1.yaml \n\tv1.yaml\t\r\n 3, v1.yaml \n  # note\nodd \n2,odd \n")
    assert list(read_list("list")) == [("v1.yaml", 1), ("v1.yaml", 1), ("v1.yaml", 3), ("odd ", 1), ("odd ", 2)]
