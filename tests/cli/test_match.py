import contextlib
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import boltprof
import boltprof.matching
from boltprof.cli import main
from tests.matching.editing import FIXTURES, Edited

FRESH = ["match", str(FIXTURES / "demo/v1.yaml"), str(FIXTURES / "demo/v1")]
STALE = ["match", str(FIXTURES / "demo/v1.yaml"), str(FIXTURES / "demo/v2")]


def command(*arguments, python=(), **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run([sys.executable, *python, "-m", "boltprof", *arguments], cwd=FIXTURES.parent, **streams)


def test_version(capsys):
    with pytest.raises(SystemExit) as raised:
        main(["--version"])
    assert (raised.value.code, capsys.readouterr().out) == (0, f"boltprof {boltprof.__version__}\n")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (STALE, 0),
        ([*STALE, "--fail-under", "0"], 0),
        ([*STALE, "--fail-under", "99.5%"], 1),
        ([*FRESH, "--fail-under", "100"], 0),
    ],
)
def test_the_gate(capsys, arguments, status):
    assert main(arguments) == status
    printed = capsys.readouterr()
    assert "of the profile is usable" in printed.out
    assert ("is below --fail-under" in printed.err) == bool(status)


@pytest.mark.parametrize(
    ("kept", "lost", "threshold", "status"),
    [(999, 1, "99.9", 0), (999, 1, "99.90000000000000000000000000001", 1), (2**64 - 2, 1, "100", 1), (0, 0, "0", 1)],
)
def test_the_gate_compares_exactly(tmp_path, kept, lost, threshold, status):
    files = Edited(tmp_path)
    files.keep("frequency")
    files["frequency"]["exec"] = kept
    files.copy("frequency", name="gone", fid=99, exec=lost)
    assert main(["match", *map(str, files.save()), "--fail-under", threshold]) == status


def test_json_stays_whole_when_the_gate_fails(capsys):
    assert main([*STALE, "--json", "--fail-under", "100"]) == 1
    assert json.loads(capsys.readouterr().out)["summary"]["usable_percent"] < 100


@pytest.mark.parametrize(
    "option",
    [f"--fail-under={value}" for value in ("nan", "inf", "-1", "100.01", "", "half")]
    + [f"--top={value}" for value in ("-1", "1.5", "all")],
)
def test_a_bad_value_is_a_usage_error(capsys, option):
    with pytest.raises(SystemExit) as raised:
        main([*FRESH, option])
    assert raised.value.code == 2
    assert f"argument {option.partition('=')[0]}: expected" in capsys.readouterr().err


def test_bad_input_is_one_line_and_status_2(capsys):
    assert main(["match", "no\x1bwhere.yaml", FRESH[2]]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith(r"boltprof: error: no\x1bwhere.yaml: ") and printed.err.count("\n") == 1


def test_ctrl_c_is_quiet(capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(boltprof.matching, "match", interrupt)
    assert main(FRESH) == 130
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "status"), [([*STALE, "--json"], 0), ([*STALE, "--fail-under=100"], 1), (["-h"], 0)]
)
def test_a_closed_pipe_leaves_the_status_alone(arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(*arguments, stdout=writer)
    os.close(writer)
    assert done.returncode == status
    assert b"Error" not in done.stderr


def test_a_narrow_encoding_escapes_names(tmp_path, monkeypatch):
    files = Edited(tmp_path)
    files["main"]["name"] = "né"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["match", *map(str, files.save())]) == 0
    assert rb"n\xe9" in sys.stdout.buffer.getvalue()


def test_a_pipe_gets_plain_text_and_pays_for_no_extras():
    done = command(*STALE, python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "boltprof.reports.text" in imported
    assert not imported & {"rich", "multi_demangle", "pycxxfilt", "rapidfuzz", "sortedcontainers", "ruamel.yaml"}
    assert b"\x1b" not in done.stdout


def test_a_plain_match_imports_nothing_slow():
    code = (
        "import sys; before = set(sys.modules); from boltprof.cli import main; status = main();"
        "print(*set(sys.modules) - before, file=sys.stderr); sys.exit(status)"
    )
    # Without `site`, which may itself import some of them.
    words = [sys.executable, "-S", "-c", code, *STALE]
    done = subprocess.run(words, cwd=Path(boltprof.__file__).parents[1], capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "boltprof.cli.match" in imported
    slow = "concurrent copy dataclasses decimal inspect json logging pathlib shutil subprocess tarfile tempfile zipfile"
    assert not imported & {*slow.split(), "boltprof.cli.repair", "boltprof.binary.dwarf", "boltprof.yaml_io.writer"}


def test_a_terminal_gets_colour(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    screen, terminal = pty.openpty()
    command(*STALE, "--top=1", stdout=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"\x1b[31mstale" in shown


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_the_page_is_written_beside_the_usual_output_when_the_gate_fails(capsys, tmp_path, form):
    main([*STALE, *form])
    usual = capsys.readouterr().out
    assert main([*STALE, *form, "--fail-under", "100", "--html", str(tmp_path / "match.html")]) == 1
    assert capsys.readouterr().out == usual
    assert "73.8% of the profile is usable" in (tmp_path / "match.html").read_text(encoding="utf-8")


def test_the_page_has_standard_output_to_itself():
    page = command(*STALE, "--html", "-").stdout
    assert page.startswith(b"<!DOCTYPE html>") and page.endswith(b"</html>\n")
    both = command(*STALE, "--html", "-", "--json")
    assert (both.returncode, both.stdout) == (2, b"")


def test_a_closed_pipe_for_the_page_leaves_the_gate_its_status():
    reader, writer = os.pipe()
    os.close(reader)
    done = command(*STALE, "--html", "-", "--fail-under", "100", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"boltprof: 73.8% usable is below --fail-under 100\n")


@pytest.mark.parametrize(
    ("binary", "page", "cause"),
    [
        ("binary", "edited.yaml", "would replace the profile"),
        ("binary", "binary", "would replace the binary"),
        ("binary", "absent/match.html", "cannot write the file"),
        ("absent", "match.html", "absent"),
    ],
)
def test_a_page_that_fails_changes_no_file(capsys, tmp_path, binary, page, cause):
    profile, _ = Edited(tmp_path).save()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["match", str(profile), str(tmp_path / binary), "--html", str(tmp_path / page)]) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
