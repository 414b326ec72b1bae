"""A folder of cases. Each is a subfolder with `binary`, `profile.fdata` and `profile.yaml`."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.corpus.recipes import RECIPES
from tools.corpus.samples import record_samples
from tools.corpus.workshop import CorpusError, Workshop, require
from tools.oracle import RELEASE, Bolt

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "build/corpus"
_ALWAYS_NEEDED = (f"bolt-{RELEASE}", f"libbolt-{RELEASE}-dev", "gcc", "libc6-dev")
_PROBE_SECONDS = 30


class Case(NamedTuple):
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def binary(self) -> Path:
        return self.folder / "binary"

    @property
    def fdata(self) -> Path:
        return self.folder / "profile.fdata"

    @property
    def yaml(self) -> Path:
        return self.folder / "profile.yaml"

    @property
    def is_built(self) -> bool:
        return self.binary.exists() and self.fdata.exists() and self.yaml.exists()


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()

    def cases(self, *names: str) -> list[Case]:
        """Builds those that the folder lacks. Nothing is built until all that they need is installed."""
        cases = [Case(self.folder / name) for name in names]
        if missing := [case for case in dict.fromkeys(cases) if not case.is_built]:
            recipes = [RECIPES[case.name] for case in missing]
            debian = [*_ALWAYS_NEEDED, *(package for recipe in recipes for package in recipe.debian)]
            require(debian, (program for recipe in recipes for program in recipe.programs))
            for case in missing:
                self._build(case)
        return cases

    def _build(self, case: Case) -> None:
        print(f"building {case.folder}", file=sys.stderr, flush=True)
        case.folder.mkdir(parents=True, exist_ok=True)
        case.yaml.unlink(missing_ok=True)  # written last, so that an interrupted build is never taken for a case
        shop = Workshop(case.folder, self.folder / "packages")
        bolt = Bolt().command
        recipe = RECIPES[case.name]
        recipe.link(shop)
        workload = recipe.workload(shop)
        shop.run(bolt, "binary", "-instrument", f"-instrumentation-file={case.fdata}", "-o", "instrumented")
        shop.run("./instrumented", *workload.arguments, env=workload.env)
        (case.folder / "instrumented").unlink()
        _write_yaml(case, shop, probes="probes" in case.name)

    def samples(self, case: Case) -> list[Path]:
        """Two independent recordings of the case's workload. Makes those that its folder lacks."""
        paths = [case.folder / f"samples-{number}.fdata" for number in (1, 2)]
        if missing := [path for path in paths if not path.exists()]:
            require([], ["perf"])
            shop = Workshop(case.folder, self.folder / "packages")
            workload = RECIPES[case.name].workload(shop)
            for path in missing:
                record_samples(workload, shop, path)
        return paths


def _write_yaml(case: Case, shop: Workshop, *, probes: bool) -> None:
    partial = case.folder / "partial.yaml"
    partial.unlink(missing_ok=True)
    command = [Bolt().command, "binary", "-data", case.fdata.name, "-w", partial.name, "-o", os.devnull]
    if probes:
        with suppress(subprocess.TimeoutExpired):  # llvm-bolt 22 can hang once the profile is written
            command.append("-profile-write-pseudo-probes")
            subprocess.run(command, cwd=case.folder, capture_output=True, timeout=_PROBE_SECONDS)
    else:
        shop.run(*command)
    if not (partial.exists() and partial.read_bytes().endswith(b"\n...\n")):
        raise CorpusError(f"llvm-bolt did not finish {partial}")
    partial.replace(case.yaml)
