"""The folder in which one case is built, and the programs that are run there."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path


class CorpusError(Exception):
    """A case cannot be built."""


@dataclass(frozen=True)
class Workshop:
    folder: Path
    packages: Path  # conda-forge environments, shared between cases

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


def require(debian: Iterable[str], *, micromamba: bool) -> None:
    """Says all that is missing at once. Installing system packages is left to the user."""
    if not shutil.which("dpkg-query"):
        raise CorpusError("The cases are built from Debian's packages. Elsewhere, name a folder of them with --corpus.")
    advice = []
    if missing := [package for package in sorted(set(debian)) if not _is_installed(package)]:
        advice.append(f"  sudo apt-get install {' '.join(missing)}")
    if micromamba and not shutil.which("micromamba"):
        advice.append("  put micromamba on the PATH; it fetches libraries from conda-forge")
    if advice:
        raise CorpusError("\n".join(["To build the cases, first:", *advice]))


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status}\n", package]
    return "installed" in subprocess.run(query, capture_output=True, text=True).stdout.split()
