"""The folder in which one case is built, and the programs that are run there."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path


class CorpusError(Exception):
    """A case cannot be built."""


@dataclass(frozen=True)
class Workshop:
    folder: Path
    packages: Path  # conda-forge environments and unpacked sources, shared between cases

    def run(self, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        log = self.folder / "build.log"
        with log.open("a") as output:
            done = subprocess.run(
                command, cwd=self.folder, stdout=output, stderr=output, env={**os.environ, **(env or {})}
            )
        if done.returncode:
            raise CorpusError(f"{command[0]} failed with status {done.returncode}: see {log}")

    def conda(self, *specs: str) -> Path:
        """The prefix of an environment with these conda-forge packages. It needs no root."""
        prefix = self.packages / specs[0].replace("=", "-")
        if not prefix.exists():
            try:
                self.run("micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", *specs)
            except BaseException:
                shutil.rmtree(prefix, ignore_errors=True)  # or the next run would take it for complete
                raise
        return prefix

    def npm(self, name: str, version: str) -> Path:
        return self._unpacked(f"npm-{name}-{version}", "npm", "pack", f"{name}@{version}", "--pack-destination")

    def sdist(self, name: str, version: str) -> Path:
        pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name)
        return self._unpacked(f"pypi-{name}-{version}", *pip, f"{name}=={version}", "--dest")

    def _unpacked(self, name: str, *download: str) -> Path:
        """The top folder of the archive that `download` fetches, given a folder as its last argument."""
        kept = self.packages / name
        if not kept.exists():
            self.packages.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.packages) as scratch:
                self.run(*download, scratch)
                [archive] = Path(scratch).iterdir()
                top = Path(scratch, "top")
                top.mkdir()
                self.run("tar", "-xf", archive, "-C", top, "--strip-components=1", "--no-same-owner")
                top.rename(kept)
        return kept


def require(debian: Iterable[str], programs: Iterable[str] = ()) -> None:
    """Says all that is missing at once. Installing system packages is left to the user."""
    if not shutil.which("dpkg-query"):
        raise CorpusError("The cases are built from Debian's packages. Elsewhere, name a folder of them with --corpus.")
    advice = []
    if missing := [package for package in sorted(set(debian)) if not _is_installed(package)]:
        advice.append(f"  sudo apt-get install {' '.join(missing)}")
    advice += [f"  put {program} on the PATH" for program in sorted(set(programs)) if not shutil.which(program)]
    if advice:
        raise CorpusError("\n".join(["To build the cases, first:", *advice]))


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status}\n", package]
    return "installed" in subprocess.run(query, capture_output=True, text=True).stdout.split()
