"""Scores a profile against the one that was really recorded on the binary.

    python -m tools.score BINARY TRUE.yaml CANDIDATE.yaml [LLVM-BOLT FLAG ...]

The candidate first passes through llvm-bolt, so only what llvm-bolt accepts earns anything. With a stale profile and
llvm-bolt's inference flags, this scores llvm-bolt's own repair. Nothing here imports boltprof, whose work it judges.
"""

import argparse
import json
import lzma
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from tools.oracle import Bolt, OracleError

_TOKEN = re.compile(
    r"^    fid: +(?P<fid>\d+)"
    r"|^      - bid: +(?P<bid>\d+)"
    r"|\{ bid: (?P<to>\d+),\s+cnt: (?P<taken>\d+)"
    r"|\{ off: (?P<off>\w+),\s+fid: (?P<callee>\d+),(?:\s+disc: \d+,)?\s+cnt: (?P<calls>\d+)",
    re.MULTILINE,
)
_STALE = re.compile(r"(\d+) \([\d.]+% of all profiled\) functions? ha(?:ve|s) invalid")


class Counts(NamedTuple):
    edges: dict[str, Counter[Hashable]]  # by function
    calls: Counter[Hashable]  # by site and callee

    @property
    def all_edges(self) -> Counter[Hashable]:
        return Counter({(fid, edge): count for fid, edges in self.edges.items() for edge, count in edges.items()})


class Overlaps(NamedTuple):
    """Each is from 0 to 1. Scale, entry counts and mispredictions play no part."""

    within_functions: float  # edges, as shares of their function, which weighs what it truly does
    all_edges: float  # edges, as shares of the program
    calls: float


def read_counts(path: Path) -> Counts:
    """Reads a profile in the layout that llvm-bolt writes, plain or as `.xz`."""
    content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    counts = Counts(defaultdict(Counter), Counter())
    function = block = ""
    for token in _TOKEN.finditer(content.decode(errors="replace")):
        if token["fid"]:
            function = token["fid"]
        elif token["bid"]:
            block = token["bid"]
        elif token["to"]:
            counts.edges[function][block, token["to"]] += int(token["taken"])
        else:
            counts.calls[function, block, int(token["off"], 0), token["callee"]] += int(token["calls"])
    return counts


def overlap(one: Counter[Hashable], other: Counter[Hashable]) -> float:
    """The sum over items of the smaller of their two shares."""
    total, other_total = one.total(), other.total()
    if not (total and other_total):
        return 0.0
    return sum(min(count / total, other[key] / other_total) for key, count in one.items())


def compare(truth: Counts, candidate: Counts) -> Overlaps:
    """Both must use the ids of one binary."""
    all_edges = truth.all_edges
    within = sum(
        edges.total() * overlap(edges, candidate.edges.get(fid, Counter())) for fid, edges in truth.edges.items()
    )
    return Overlaps(
        within / (all_edges.total() or 1),
        overlap(all_edges, candidate.all_edges),
        overlap(truth.calls, candidate.calls),
    )


def as_accepted(binary: Path, profile: Path, *flags: str) -> tuple[Counts, int]:
    """The counts that llvm-bolt takes from a profile, and the number of functions that it finds stale."""
    with tempfile.TemporaryDirectory() as folder:
        accepted = Path(folder, "accepted.yaml")
        _, log = Bolt().run(binary, "-data", profile, "-w", accepted, *flags)
        stale = _STALE.search(log)
        return read_counts(accepted), int(stale[1]) if stale else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "truth", "candidate"):
        parser.add_argument(name, type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    try:
        counts, stale = as_accepted(arguments.binary, arguments.candidate, *arguments.flags)
        overlaps = compare(read_counts(arguments.truth), counts)
    except (OracleError, OSError) as error:
        sys.exit(str(error))
    print(
        json.dumps({name: round(value, 4) for name, value in overlaps._asdict().items()} | {"stale_functions": stale})
    )


if __name__ == "__main__":
    main()
