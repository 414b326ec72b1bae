import json
import os
import shutil
import subprocess
import sys

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.editing import FIXTURES, Edited

OLD, NEW = str(FIXTURES / "demo/v1.yaml"), str(FIXTURES / "demo/v2")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_doubtful_functions_come_heaviest_first_and_escaped(tmp_path, capsys):
    files = Edited(tmp_path)
    for name, count in ("light", 10**6), ("heavy\x1b[2J", 10**7), ("lightest", 1):
        files.entries.append({"name": name, "fid": count + 100, "hash": count, "exec": count, "nblocks": 90})
    assert main(["repair", *map(str, files.save()), "-o", "out", "--top", "2"]) == 0
    title, _, *rows = capsys.readouterr().out.splitlines()[-4:]
    assert title == "Heaviest doubtful functions (2 of 3)"
    assert [row.split()[1:4] for row in rows] == [["dropped", "-", r"heavy\x1b[2J"], ["dropped", "-", "light"]]


def test_json_has_what_the_library_has(capsys):
    assert main(["repair", OLD, NEW, "-o", "out", "--json", "--bolt-version", "19"]) == 0
    printed = capsys.readouterr()
    document, result = json.loads(printed.out), boltprof.repair(OLD, NEW, bolt_version=19)
    assert document["schema_version"] == 1
    assert document["output"] == {"path": "out", "format": "yaml", "bolt_version": 19}
    assert document["functions"] == [{**each._asdict(), "reasons": list(each.reasons)} for each in result.functions]
    assert document["summary"]["before"] == result.summary.before._asdict()
    assert document["summary"]["actions"]["inferred"] == {"entries": 2, "weight": 106476}
    assert "'extern'" in document["warnings"][0] and document["warnings"][0] in printed.err


def test_standard_output_gets_the_same_bytes_every_time(tmp_path):
    assert main(["repair", OLD, NEW, "-o", "out"]) == 0
    for seed in "12":
        command = [sys.executable, "-m", "boltprof", "repair", OLD, NEW, "-o", "-"]
        written = subprocess.check_output(command, cwd=FIXTURES.parent, env={**os.environ, "PYTHONHASHSEED": seed})
        assert written == (tmp_path / "out").read_bytes()


def test_the_output_may_be_the_input():
    shutil.copy(OLD, "profile")
    assert main(["repair", "profile", NEW, "-o", "profile"]) == 0
    assert boltprof.match("profile", NEW).summary.usable_percent == 100


@pytest.mark.parametrize("binaries", [["binary"], [NEW, "--old-binary", "binary"]])
def test_the_output_is_never_a_binary(tmp_path, capsys, binaries):
    shutil.copy(NEW, "binary")
    os.symlink("binary", "link")
    assert main(["repair", OLD, *binaries, "-o", "link"]) == 2
    assert "would replace the binary" in capsys.readouterr().err
    assert (tmp_path / "binary").read_bytes() == (FIXTURES / "demo/v2").read_bytes()


def test_fdata_needs_the_old_binary_and_a_failure_leaves_the_output(tmp_path, capsys):
    (tmp_path / "out").write_text("earlier")
    arguments = ["repair", str(FIXTURES / "demo/v1.fdata"), NEW, "-o", "out"]
    assert main(arguments) == 2
    assert "--old-binary" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "earlier"}
    assert main([*arguments, "--old-binary", str(FIXTURES / "demo/v1")]) == 0
    assert boltprof.match("out", NEW).summary.usable_percent == 100


def test_the_first_line_advises(tmp_path, capsys):
    files = Edited(tmp_path)
    files.entries.append({"name": "gone", "fid": 999, "hash": 1, "exec": 10**7, "nblocks": 90})
    for inputs, start in [
        ((OLD, FIXTURES / "demo/v1"), "Ship it: expect 100% overlap"),
        ((OLD, NEW), "Ship it: expect "),
        (files.save(), "Record again: expect 0% to 15% overlap with a fresh profile, most likely 4%."),
    ]:
        assert main(["repair", *map(str, inputs), "-o", "out"]) == 0
        assert capsys.readouterr().out.startswith(start)


def test_a_failed_gate_leaves_the_output_and_still_reports(tmp_path, capsys):
    estimate = boltprof.repair(OLD, NEW).estimate
    limit, arguments = f"{100 * estimate.expected:.1f}", ["repair", "profile", NEW, "-o", "profile", "--fail-under"]
    shutil.copy(OLD, "profile")
    assert main([*arguments, limit + "1"]) == 1
    printed = capsys.readouterr()
    assert "Wrote nothing" in printed.out and f"overlap of {limit}% is below --fail-under {limit}1" in printed.err
    assert main([*arguments, "100", "--json"]) == 1
    document = json.loads(capsys.readouterr().out)
    assert document["summary"]["estimate"] == estimate._asdict()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [(FIXTURES / "demo/v1.yaml").read_bytes()]
    assert main([*arguments, limit]) == 0
    assert boltprof.match("profile", NEW).summary.usable_percent == 100


@pytest.mark.parametrize("fault", ["no weight", "refuses"])
def test_what_is_of_no_use_passes_no_gate(fault, tmp_path, capsys):
    files = Edited(tmp_path)
    files.keep() if fault == "no weight" else files.rename_symbol("hash_word", "x.cold")
    assert main(["repair", *map(str, files.save()), "-o", "out", "--fail-under", "0"]) == 1
    printed = capsys.readouterr()
    assert fault in printed.err.splitlines()[-1] and "Ship it" not in printed.out


def test_code_of_the_same_build_is_not_said_to_have_changed(tmp_path, capsys):
    files = Edited(tmp_path)
    files["hash_word"].update(hash=1, nblocks=90, blocks=files["insert"]["blocks"])
    assert main(["repair", *map(str, files.save()), "-o", "out"]) == 0
    assert capsys.readouterr().out.endswith("hash_word  same build, but the entry does not fit\n")
