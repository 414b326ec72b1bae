"""Builds the sdist and its wheel in dist/, checks what they hold, and uses them as a stranger would.

Each install goes into a new environment outside the checkout, and runs with nothing else on the path: so no LLVM.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
EXTENSION = "boltprof/_native/_core.abi3.so"
ONLY_IN_CLONES = {".ci/run", ".clang-format", ".gitignore"}


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise SystemExit(complaint)


def run(*command: str | Path, folder: Path = ROOT, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    require(done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build() -> tuple[Path, Path]:
    for stale in (DIST, ROOT / "boltprof.egg-info"):  # setuptools keeps every file that the second once listed
        shutil.rmtree(stale, ignore_errors=True)
    run(sys.executable, "-m", "build", "--outdir", DIST)
    [sdist], [wheel] = DIST.glob("*.tar.gz"), DIST.glob("*.whl")
    return sdist, wheel


def check_files(archive: Path, held: set[str], wanted: set[str]) -> None:
    require(
        held == wanted, f"{archive.name} lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}"
    )


def check_sdist(sdist: Path, tracked: list[str]) -> None:
    with tarfile.open(sdist) as archive:
        held = {member.name.partition("/")[2] for member in archive if member.isfile()}
    held = {name for name in held if not name.startswith("boltprof.egg-info/")} - {"PKG-INFO", "setup.cfg"}
    check_files(sdist, held, set(tracked) - ONLY_IN_CLONES)


def check_wheel(wheel: Path, tracked: list[str]) -> None:
    require("-cp311-abi3-" in wheel.name, f"{wheel.name} is not tagged for the stable ABI")
    wanted = {name for name in tracked if name.startswith("boltprof/") and not name.endswith((".c", ".h", ".inc"))}
    with zipfile.ZipFile(wheel) as archive:
        check_files(wheel, {name for name in archive.namelist() if ".dist-info/" not in name}, wanted | {EXTENSION})
        dynamic: Any = ELFFile(BytesIO(archive.read(EXTENSION))).get_section_by_name(".dynamic")
    libraries = {tag.needed.partition(".")[0] for tag in dynamic.iter_tags("DT_NEEDED")}
    libraries = {name for name in libraries if not name.startswith("ld-")}  # libc's loader, for thread-local data
    require(libraries == {"libc", "libm"}, f"the extension should link libc and libm alone: {sorted(libraries)}")


def check_install(python: str, source: str, folder: Path) -> None:
    programs = folder / "environment" / "bin"
    run(python, "-m", "venv", "--without-pip", programs.parent)
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", source, folder=folder)
    for name in ("v1.yaml", "v2"):
        shutil.copy(ROOT / "fixtures" / "demo" / name, folder)

    def boltprof(arguments: str) -> str:
        return run(programs / "boltprof", *arguments.split(), folder=folder, environment={"PATH": str(programs)})

    require("stale" in boltprof("match v1.yaml v2 --html match.html"), "match gave no verdicts")
    require("<script" in (folder / "match.html").read_text(), "the page has no script")
    require(json.loads(boltprof("memory v1.yaml v2 --json"))["total_bytes"] > 0, "memory counted nothing")
    boltprof("repair v1.yaml v2 -o v2.yaml")
    boltprof("match v2.yaml v2 --fail-under 100")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.distribution", description=__doc__)
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="interpreters (default: this one)")
    parser.add_argument(
        "--source", nargs="+", choices=["wheel", "sdist", "git"], default=["wheel"], help="(default: wheel)"
    )
    options = parser.parse_args()
    tracked = run("git", "ls-files").splitlines()
    sdist, wheel = build()
    check_sdist(sdist, tracked)
    check_wheel(wheel, tracked)
    sources = {"wheel": str(wheel), "sdist": str(sdist), "git": f"git+{ROOT.as_uri()}"}
    for python in options.python:
        for source in options.source:
            with tempfile.TemporaryDirectory() as folder:
                check_install(python, sources[source], Path(folder))
            print(f"{run(python, '--version').strip()}, from {source}: match, memory and repair work", flush=True)


if __name__ == "__main__":
    main()
