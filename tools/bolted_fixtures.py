"""Rebuilds fixtures/bolted: a program before and after BOLT, recordings of the latter, and perf2bolt's answers.

    python -m tools.bolted_fixtures

Needs qemu-user, perf, GCC for x86-64 and AArch64, and llvm-bolt.
"""

import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.fixtures import ARM_GCC, FIXTURES, NO_PIE, PIE, RELOCS, SMALL
from tools.oracle import RELEASE
from tools.record import record

FOLDER = FIXTURES / "bolted"
ANSWERS = FOLDER / "answers"
BUILDS = {"pie": f"gcc {PIE} {RELOCS}", "norelocs": f"gcc {NO_PIE}", "aarch64": f"{ARM_GCC} {PIE} {RELOCS}"}
_OPTIMISE = "-enable-bat -reorder-blocks=ext-tsp -split-functions -split-all-cold -skip-funcs=untouched -no-huge-pages"


def _run(folder: Path, command: str) -> None:
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def _compile(folder: Path, compiler: str, version: int, name: str) -> None:
    shutil.copy(FOLDER / "app.c", folder)
    _run(folder, f"{compiler} -O2 -fno-reorder-blocks-and-partition {SMALL} -DVERSION={version} app.c -o {name}")


def build(name: str, folder: Path) -> None:
    """Leaves one build's files in `folder`, with the recordings not yet compressed."""
    perf2bolt = f"perf2bolt-{RELEASE}"
    _compile(folder, BUILDS[name], 1, name)
    record([f"./{name}"], folder / "training", folder=folder)
    _run(folder, f"{perf2bolt} {name} -p training -o training.fdata")
    _run(folder, f"llvm-bolt-{RELEASE} {name} -data training.fdata {_OPTIMISE} -o {name}.bolt")
    record([f"./{name}.bolt", "late"], folder / f"{name}.data", period=211, folder=folder)
    record([f"./{name}.bolt", "late"], folder / f"{name}.plain.data", plain=True, period=307, folder=folder)
    _run(folder, f"{perf2bolt} {name}.bolt -p {name}.data -o {name}.fdata -w {name}.yaml")
    _run(folder, f"{perf2bolt} {name}.bolt -ba -p {name}.plain.data -o {name}.plain.fdata")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in BUILDS:
            build(name, folder)
        _compile(folder, BUILDS["pie"], 2, "pie-next")
        for path in (path for name in BUILDS for path in folder.glob(f"{name}*")):
            if path.suffix == ".data":
                (FOLDER / f"{path.name}.xz").write_bytes(lzma.compress(path.read_bytes()))
            elif path.suffix != ".yaml" or path.stem == "pie":
                shutil.copy(path, ANSWERS if path.suffix in (".fdata", ".yaml") else FOLDER)


if __name__ == "__main__":
    main()
