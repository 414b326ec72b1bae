"""Loading a YAML profile, against general YAML parsers."""

import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import cast

from boltprof import load_profile
from boltprof.formats import store_of
from boltprof.profile import BlockStore
from tools.bench.context import Context
from tools.bench.loaders import LOADERS
from tools.bench.measure import BenchError, Cost, measure, repeated, warm
from tools.bench.page import figure, mebibytes, table, times

SMALL = ("lua-5.4", "python-3.8.20")
LARGE = ("clang-22",)
RUAMEL_LIMIT = 1_000_000  # bytes; it would take minutes on a large profile


def run(context: Context) -> str:
    try:
        context.peers.update({name: version(name) for name in ("rapidyaml", "ruamel.yaml")})
    except PackageNotFoundError as error:
        raise BenchError(f"{error.name} is not installed: pip install '.[bench]'") from error
    speeds, sizes = [], []
    for case in context.corpus.cases(*SMALL, *(LARGE if context.large else ())):
        context.say(case.name)
        warm(case.yaml)
        size, profile = case.yaml.stat().st_size, load_profile(case.yaml)
        loaders = [name for name in LOADERS if name != "ruamel.yaml" or size <= RUAMEL_LIMIT]
        costs = {name: load_cost(name, case.yaml, len(profile), context.repeat) for name in loaders}
        for name, cost in costs.items():
            pace = [f"{figure(cost.seconds * 1000)} ms", figure(size / 1e6 / cost.seconds)]
            ratio = "" if name == "boltprof" else times(cost.seconds / costs["boltprof"].seconds)
            speeds.append([f"`{case.name}`", name, *pace, ratio, mebibytes(cost.peak_bytes)])
        held = cast(BlockStore, store_of(profile)).columns.nbytes
        sizes.append([f"`{case.name}`", f"{len(profile):,}", mebibytes(size), mebibytes(held), f"{held / size:.0%}"])
    return "\n\n".join(
        [
            table(["profile", "loader", "time", "MB/s", "ratio", "peak memory added"], speeds, labels=2),
            table(["profile", "entries", "file", "boltprof's columns", "of the file"], sizes),
        ]
    )


def load_cost(loader: str, path: Path, entries: int, repeat: int) -> Cost:
    """The load alone, as the child process reports it. It must find `entries` entries."""

    def once() -> Cost:
        cost = measure([sys.executable, "-m", "tools.bench.loaders", loader, path])
        seconds, growth, found = cost.output.split()
        if int(found) != entries:
            raise BenchError(f"{loader} found {found} entries in {path}, and not {entries}")
        return cost._replace(seconds=float(seconds), peak_bytes=int(growth))

    return repeated(once, repeat)
