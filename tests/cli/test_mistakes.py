"""Slips on the command line get advice that fits them."""

import pytest

from boltprof.cli import main


@pytest.fixture
def run(fixtures, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").symlink_to(fixtures / "demo")
    return lambda line: (main(line.split(" ")), capsys.readouterr().err)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("show demo demo/v1 main", "name one file, or merge the folder's profiles"),
        ("diff demo/v1 demo/v2", "not a profile; where a command takes both, give the profile first"),
        ("merge -o out", "name profiles, or a folder of them"),
        ("merge demo/v1.yaml -o .", "give the path of a file, not of a folder"),
        ("merge demo/v1.yaml -o absent/out", "create its folder first"),
        ("merge demo/v1.yaml -o ", "error: '': cannot write"),
    ],
)
def test_the_advice_fits(run, line, advice):
    status, errors = run(line)
    assert status == 2
    assert advice in errors


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("repair demo/v1.yaml demo/v1 -o out.fdata", "out.fdata is in yaml format"),
        ("merge demo/v1.fdata -o out.YML", "out.YML is in fdata format"),
        ("convert demo/v1.yaml --to yaml -o out.yaml.gz", "out.yaml.gz is not compressed"),
    ],
)
def test_a_suffix_that_misleads_gets_a_warning(run, line, warning):
    status, errors = run(line)
    assert status == 0
    assert warning in errors


@pytest.mark.parametrize("name", ["out.fdata", "out", "out.1"])
def test_other_suffixes_get_none(run, name):
    assert run(f"merge demo/v1.fdata -o {name}") == (0, "")
