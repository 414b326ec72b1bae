"""Builds real programs and their BOLT profiles. Instrumenting a clang case takes minutes, and up to 22 GB."""

import argparse
import sys
from pathlib import Path

from tools.corpus.cases import DEFAULT_FOLDER, Corpus
from tools.corpus.recipes import RECIPES
from tools.corpus.workshop import CorpusError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.corpus", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"of {', '.join(RECIPES)}; all but clang by default")
    parser.add_argument("--corpus", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where to build them")
    parser.add_argument("--samples", action="store_true", help="also record two sample profiles of each, with perf")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in RECIPES]:
        parser.error(f"no case named {unknown[0]}: choose from {', '.join(RECIPES)}")
    names = arguments.names or [name for name, recipe in RECIPES.items() if not recipe.large]
    try:
        corpus = Corpus(arguments.corpus)
        for case in corpus.cases(*names):
            if arguments.samples:
                corpus.samples(case)
            print(case.folder)
    except (CorpusError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
