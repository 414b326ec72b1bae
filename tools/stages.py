"""Records llvm-bolt's verdicts on some fixtures with each of its optional stages. `tools.fixtures` runs it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from tools.oracle import Bolt, Verdicts

_EACH: dict[str, dict[str, Any]] = {
    "ignore-hash": {"profile_ignore_hash": True},
    "hash": {"match_profile_with_function_hash": True},
    "call-graph": {"match_with_call_graph": True},
    "similar-name": {"name_similarity_function_matching_threshold": 6},
}
STAGES = {**_EACH, "all": {name: value for options in _EACH.values() for name, value in options.items()}}
"""Keyword arguments of `boltprof.match`."""


def flags(options: dict[str, Any]) -> list[str]:
    return ["--" + name.replace("_", "-") + ("" if value is True else f"={value}") for name, value in options.items()]


class Pair(NamedTuple):
    folder: str
    profile: str
    binary: str

    def files(self, root: Path) -> tuple[Path, Path]:
        return root / self.folder / f"{self.profile}.yaml", root / self.folder / self.binary

    def ask(self, root: Path, stage: str, bolt: Bolt) -> Verdicts:
        profile, binary = self.files(root)
        return bolt.verdicts(binary, profile, *flags(STAGES[stage]))

    def record(self, root: Path, bolt: Bolt) -> None:
        lines = (f'"{stage}": {json.dumps(json.loads(self.ask(root, stage, bolt).to_json()))}' for stage in STAGES)
        self._answers(root).write_text("{\n" + ",\n".join(lines) + "\n}\n")

    def recorded(self, root: Path, stage: str) -> Verdicts:
        return Verdicts.from_json(json.dumps(json.loads(self._answers(root).read_text())[stage]))

    def _answers(self, root: Path) -> Path:
        return root / self.folder / "answers" / f"{self.profile}-on-{self.binary}.stages.json"


PAIRS = [
    Pair("demo", "v1", "v2"),
    Pair("demo", "v1.sample", "v2"),
    Pair("demo", "v1.damaged", "v1"),
    Pair("shapes", "gcc", "gcc-relinked"),
    Pair("shapes", "gcc", "clang"),
    Pair("shapes", "gcc.names", "gcc"),
    Pair("exceptions", "clang", "clang-icf"),
    Pair("exceptions", "gcc", "clang"),
    Pair("exceptions", "gcc.damaged", "gcc"),
    Pair("rules", "nopie.damaged", "nopie"),
]
