"""Real runs on RISC-V: one program, linked with short calls and with long ones."""

import subprocess

import pytest

import boltprof
from boltprof.cli import main
from tools.fixtures import FIXTURES, RELOCS, RISCV_GCC
from tools.oracle import RELEASE, Bolt
from tools.record import record

PERF2BOLT = f"perf2bolt-{RELEASE}"
pytestmark = pytest.mark.needs(RISCV_GCC, "qemu-riscv64", Bolt().command, PERF2BOLT)


def run_and_count(folder, name, *flags):
    record([folder / name], folder / f"{name}.data", period=31, samples=1500)
    subprocess.run([PERF2BOLT, name, "-p", f"{name}.data", "-o", f"{name}.fdata", *flags], cwd=folder, check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("riscv")
    for name, relaxing in (("short", "--relax"), ("long", "--no-relax")):
        command = [RISCV_GCC, "-O2", RELOCS, f"-Wl,{relaxing}", "-DVERSION=1", FIXTURES / "demo/words.c", "-o", name]
        subprocess.run(command, cwd=folder, check=True)
        run_and_count(folder, name)
    return folder


def records(path):
    return sorted(line for line in path.read_text().splitlines() if "boltprof:" not in line)


def calls(profile, binary):
    """Entry counts, which only calls give."""
    return {entry.name: entry.exec_count for entry in boltprof.match(profile, binary) if entry.exec_count > 100}


@pytest.mark.parametrize("name", ["short", "long"])
def test_a_recording_is_counted_as_perf2bolt_does(folder, name, tmp_path):
    arguments = [folder / f"{name}.data", "--to", "fdata", "--binary", folder / name, "-o", tmp_path / "ours"]
    assert main(["convert", *map(str, arguments)]) == 0
    assert records(tmp_path / "ours") == records(folder / f"{name}.fdata") != []


def test_calls_survive_getting_longer(folder):
    result = boltprof.repair(folder / "short.fdata", folder / "long", old_binary=folder / "short")
    assert result.summary.actions["inferred"].weight > 0
    fresh = calls(folder / "long.fdata", folder / "long")
    assert fresh
    assert calls(result.profile, folder / "long") == pytest.approx(fresh, rel=0.1)


def test_perf2bolt_writes_calls_at_the_auipc_for_what_bolt_wrote(folder, tmp_path):
    Bolt().run(folder / "long", "-data", folder / "long.fdata", "-enable-bat", "-o", folder / "bolted")
    run_and_count(folder, "bolted", "-w", "bolted.yaml")
    assert "stale" in Bolt().verdicts(folder / "long", folder / "bolted.yaml").functions.values()
    stale = [entry for entry in boltprof.match(folder / "bolted.yaml", folder / "long") if entry.verdict == "stale"]
    assert stale
    assert all("recorded at its auipc" in entry.reasons[-1] for entry in stale)

    result = boltprof.repair(folder / "bolted.yaml", folder / "long")
    assert {function.action for function in result.functions} == {"kept"}
    boltprof.save_profile(result.profile, tmp_path / "repaired.yaml")
    assert "stale" not in Bolt().verdicts(folder / "long", tmp_path / "repaired.yaml").functions.values()
