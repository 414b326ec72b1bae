"""What a benchmark is given."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from tools.corpus.cases import Corpus


@dataclass
class Context:
    corpus: Corpus
    scratch: Path  # for generated inputs; removed afterwards
    large: bool  # whether the clang cases are wanted
    repeat: int
    peers: dict[str, str] = field(default_factory=dict)  # name: version. Stated under the section.
    headline: str = ""  # if set, replaces the README's region of this benchmark's name

    def say(self, progress: str) -> None:
        print(progress, file=sys.stderr, flush=True)
