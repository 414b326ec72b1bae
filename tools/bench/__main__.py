"""Runs benchmarks, and rewrites their regions of docs/performance.md and the README.

A benchmark is a module of this package whose `run(context)` returns markdown. To add one, list it in BENCHMARKS
and give docs/performance.md a region of the same name.
"""

import argparse
import compileall
import importlib
import os
import sys
import tempfile
import time
from pathlib import Path

from tools.bench import page
from tools.bench.context import Context
from tools.bench.measure import ROOT, BenchError, others_cpu_seconds
from tools.corpus.cases import DEFAULT_FOLDER, Corpus
from tools.corpus.workshop import CorpusError

BENCHMARKS = (
    "end_to_end",
    "fdata",
    "many",
    "loading",
    "tables",
    "growth",
    "repair",
    "merge",
    "converting",
    "recordings",
    "editing",
    "payoff",
)
ONLY_BY_NAME = ("payoff",)  # it optimises and simulates a compiler several times


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__.partition("\n")[0])
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; all but payoff by default"
    )
    parser.add_argument(
        "--corpus", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where cases are read, or built if missing"
    )
    parser.add_argument("--large", action="store_true", help="include the clang cases")
    parser.add_argument("--repeat", type=int, default=5, metavar="N", help="runs of each measurement, at most (5)")
    arguments = parser.parse_args(words)
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark named {unknown[0]}: choose from {', '.join(BENCHMARKS)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    return arguments


def run(name: str, arguments: argparse.Namespace) -> None:
    page.check(page.PERFORMANCE, name)  # before the minutes of measuring
    start, others = time.monotonic(), others_cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="boltprof-bench-") as scratch:
        context = Context(Corpus(arguments.corpus), Path(scratch), arguments.large, arguments.repeat)
        context.say(f"== {name}")
        text = importlib.import_module(f"tools.bench.{name}").run(context).strip()
    command = f'make bench BENCH_FLAGS="{name}{" --large" * arguments.large} --repeat {arguments.repeat}"'
    text += f"\n\n{page.conditions(command, context.peers)}"
    text += page.disturbance((others_cpu_seconds() - others) / (time.monotonic() - start))
    print(text, flush=True)
    page.rewrite(page.PERFORMANCE, name, text)
    if context.headline:
        page.rewrite(page.README, name, context.headline)


def main(words: list[str] | None = None) -> None:
    arguments = parse(words)
    # An installed package has its bytecode; a clone may not, and would compile on every timed run.
    compileall.compile_dir(os.fspath(ROOT / "boltprof"), quiet=1)
    try:
        for name in arguments.names or [name for name in BENCHMARKS if name not in ONLY_BY_NAME]:
            run(name, arguments)
    except (BenchError, CorpusError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
