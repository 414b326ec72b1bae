import json
import os
import resource
import subprocess
import sys

import pytest

from boltprof.cli import main
from boltprof.reports.memory import size
from tests.matching.editing import FIXTURES
from tests.memory.profiles import write_profile

PROFILE, BINARY = str(FIXTURES / "demo/v1.yaml"), str(FIXTURES / "demo/v1")


def run(*arguments, **options):
    command = [sys.executable, "-B", "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=FIXTURES.parent, capture_output=True, **options)


def test_the_report(tmp_path, capsys):
    assert main(["memory", write_profile(tmp_path / "profile", range(40, 600_001, 40))]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Id map: 15,000 entries, highest id 600,000, sparsity 97.5%." in lines
    assert "id map's slots 262,144 256.0 KiB measured ##" in lines
    assert "vector of pointers 4,800,008 4.6 MiB computed " + "#" * 40 in lines


def test_a_profile_without_entries(tmp_path, capsys):
    assert main(["memory", write_profile(tmp_path / "profile", [])]) == 0
    assert "Id map: empty." in capsys.readouterr().out


def test_sizes():
    assert [size(n) for n in (1023, 1024, 2**20 - 1, 2**35)] == ["1023 B", "1.0 KiB", "1.0 MiB", "32.0 GiB"]


def test_every_json_key_is_documented(capsys):
    assert main(["memory", PROFILE, BINARY, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    page = (FIXTURES.parent / "docs/json.md").read_text().partition("## `boltprof memory`")[2]
    assert [key for key in [*report, *report["id_map"], *report["rows"][0]] if f"`{key}`" not in page] == []
    assert (report["id_map"]["vector_bytes"], report["memray"]) == ((report["id_map"]["highest_id"] + 1) * 8, None)


@pytest.mark.unsanitized
@pytest.mark.needs(module="memray")
def test_memray_agrees_and_opens_the_capture(tmp_path):
    profile, capture = write_profile(tmp_path / "profile", range(40, 600_001, 40)), tmp_path / "capture"
    report = json.loads(run("boltprof", "memory", profile, BINARY, "--json", "--memray", capture).stdout)
    live, peak = report["memray"]["live"], report["memray"]["peak"]
    assert report["total_bytes"] == pytest.approx(live["heap_bytes"], rel=0.1)
    assert live["mapped_bytes"] == report["mapped_bytes"]
    assert live["import_bytes"] > 100_000
    assert sum(peak.values()) >= sum(live.values())
    assert run("memray", "flamegraph", capture, "-o", tmp_path / "graph.html").returncode == 0
    assert "load_profile" in (tmp_path / "graph.html").read_text()


@pytest.mark.unsanitized
@pytest.mark.needs(module="memray")
def test_bad_input_leaves_no_capture(tmp_path):
    done = run("boltprof", "memory", BINARY, "--memray", tmp_path / "capture")
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])
    assert b"not a profile" in done.stderr


@pytest.mark.unsanitized
@pytest.mark.needs(module="memray")
def test_a_capture_that_was_cut_short_is_not_kept(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    done = run("boltprof", "memory", PROFILE, "--memray", tmp_path / "capture", preexec_fn=limit_files)
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])
    assert b"File too large" in done.stderr


def test_without_memray(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "memray", None)
    assert main(["memory", PROFILE, "--memray", str(tmp_path / "capture")]) == 2
    assert capsys.readouterr().err.endswith(" -m pip install memray\n")
    assert os.listdir(tmp_path) == []


def test_the_capture_needs_a_file_of_its_own(tmp_path):
    profile = write_profile(tmp_path / "profile", [1])
    for destination in (profile, "/dev/stdout"):
        done = run("boltprof", "memory", profile, "--memray", destination)
        assert (done.returncode, done.stdout) == (2, b"")
        assert b"a file of its own" in done.stderr
