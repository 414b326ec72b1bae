"""A folder of cases. Each is a subfolder with `binary`, `profile.fdata` and `profile.yaml`."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from tools.corpus.recipes import RECIPES
from tools.corpus.workshop import Workshop, require
from tools.oracle import RELEASE, Bolt

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "build/corpus"
_ALWAYS_NEEDED = (f"bolt-{RELEASE}", f"libbolt-{RELEASE}-dev", "gcc", "libc6-dev")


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
            require(debian, micromamba=any(recipe.conda for recipe in recipes))
            for case in missing:
                self._build(case)
        return cases

    def _build(self, case: Case) -> None:
        print(f"building {case.folder}", file=sys.stderr, flush=True)
        case.folder.mkdir(parents=True, exist_ok=True)
        case.yaml.unlink(missing_ok=True)  # written last, so that an interrupted build is never taken for a case
        shop = Workshop(case.folder, self.folder / "packages")
        bolt = Bolt().command
        workload = RECIPES[case.name].link(shop)
        shop.run(bolt, "binary", "-instrument", f"-instrumentation-file={case.fdata}", "-o", "instrumented")
        shop.run("./instrumented", *workload.arguments, env=workload.env)
        (case.folder / "instrumented").unlink()
        shop.run(bolt, "binary", "-data", case.fdata.name, "-w", "partial.yaml", "-o", os.devnull)
        (case.folder / "partial.yaml").replace(case.yaml)
