"""The wall time and peak resident memory of commands."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
MIB = 1 << 20
PATIENCE = 10.0  # seconds; a measurement that has taken this long in all is not repeated
SCRIPT = "import re, sys; from boltprof.__main__ import run; sys.exit(run())"  # what pip's script does

Command = Sequence[str | Path]


class BenchError(Exception):
    """A benchmark cannot run, or what it measured failed."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str
    runs: int = 1


def python(code: str, *arguments: str | Path) -> Command:
    """A command that runs `code` in a new interpreter, which can import boltprof and tools from this clone."""
    return [sys.executable, "-c", code, *arguments]


def boltprof(*arguments: str | Path) -> Command:
    """The `boltprof` command of this clone, started as its installed script starts it."""
    return python(SCRIPT, *arguments)


def measure(command: Command, *, until: str = "") -> Cost:
    """Runs `command` once, in the clone's root: to its end, or until it prints `until`."""
    words = [str(word) for word in command]
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py")), until]
    done = subprocess.run([*launcher, *words], cwd=ROOT, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BenchError(f"cannot run {words[0]}: {done.stderr.strip()}")
    report, _, output = done.stdout.partition("\n")
    status, seconds, cpu_seconds, peak_kib = report.split()
    if status != "0":
        fault = f"ended without printing {until!r}" if until else f"failed with status {status}"
        raise BenchError(f"{shlex.join(words)} {fault}:\n{done.stderr[-1500:]}")
    return Cost(float(seconds), float(cpu_seconds), int(peak_kib) * 1024, output)


def repeated(once: Callable[[], Cost], repeat: int) -> Cost:
    """The median time and the highest peak of `repeat` runs, or of fewer if they outlast PATIENCE."""
    costs = [once()]
    while len(costs) < repeat and sum(cost.seconds for cost in costs) < PATIENCE:
        costs.append(once())
    return Cost(
        median(cost.seconds for cost in costs),
        median(cost.cpu_seconds for cost in costs),
        max(cost.peak_bytes for cost in costs),
        costs[-1].output,
        len(costs),
    )


def typical(command: Command, repeat: int, *, until: str = "") -> Cost:
    return repeated(lambda: measure(command, until=until), repeat)


def others_cpu_seconds() -> float:
    """A clock that advances when the machine works for anything but this process and its finished children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def warm(*files: Path) -> None:
    """Brings files into the page cache, so that the first program to read them does not pay for the disk."""
    for path in files:
        with path.open("rb") as file:
            while file.read(MIB):
                pass
