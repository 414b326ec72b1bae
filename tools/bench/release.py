"""The last release, built from the clone's history, to be timed beside the present code."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tools.bench.measure import ROOT, SCRIPT, BenchError, Command, python

COMMIT = "d06ba0a"


def installed(cache: Path) -> Path | None:
    """The folder in `cache` that holds the release's package, which is built once. None without the history."""
    folder = cache / f"boltprof-{COMMIT}-{sys.implementation.cache_tag}"
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        archive, target = Path(scratch, "source.tar.gz"), Path(scratch, "installed")
        if not _export(archive):
            return None
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(target), str(archive)]
        done = subprocess.run(pip, capture_output=True, text=True)
        if done.returncode:
            raise BenchError(f"cannot build {COMMIT}:\n{done.stderr[-1500:]}")
        target.rename(folder)
    return folder


def boltprof(folder: Path, *arguments: str | Path) -> Command:
    """The `boltprof` command of the package in `folder`."""
    return python(f"import sys; sys.path.insert(0, {str(folder.resolve())!r}); {SCRIPT}", *arguments)


def _export(archive: Path) -> bool:
    git = ["git", "archive", "--prefix=boltprof/", f"--output={archive.resolve()}", COMMIT]
    try:
        return subprocess.run(git, cwd=ROOT, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
