"""Binaries that llvm-bolt has optimised, and their simulated cache misses.

Both take minutes for a compiler, so they are kept in the case's folder under a hash of all that went into them.
"""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.bench import peer
from tools.bench.measure import BenchError, measure
from tools.corpus.cases import Case
from tools.corpus.workshop import Workshop
from tools.oracle import Bolt

OPTIMISE = (
    "-reorder-blocks=ext-tsp",
    "-reorder-functions=cdsort",
    "-split-functions",
    "-split-all-cold",
    "-split-eh",
    "-icf=all",
)
CACHES = ("--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64")  # bytes, ways, bytes in a line


class Misses(NamedTuple):
    instructions: int
    first_level: int
    second_level: int


def optimise(case: Case, profile: Path, *flags: str) -> Path:
    kept = _kept(case, case.binary, profile, peer.version(), *OPTIMISE, *flags)
    if not kept.exists():
        partial = kept.with_suffix(".partial")
        log = measure([Bolt().command, case.binary, "-data", profile, "-o", partial, *OPTIMISE, *flags]).output
        kept.with_suffix(".log").write_text(log)
        partial.replace(kept)
    return kept


def simulate(case: Case, binary: Path, arguments: Sequence[str], reads: Sequence[Path], shop: Workshop) -> Misses:
    """Runs `binary` under cachegrind in the workshop's folder. `reads` are its input files."""
    kept = _kept(case, binary, *reads, valgrind_version(), *CACHES, *arguments).with_suffix(".misses")
    if not kept.exists():
        if binary == case.binary:  # valgrind 3.19 gives up on clang's DWARF 5, which llvm-bolt drops from the others
            binary = shop.folder / "without-dwarf"
            shop.run("objcopy", "--strip-debug", case.binary, binary)
        output = shop.folder / "cachegrind.out"
        tool = ("--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={output}")
        shop.run("valgrind", *tool, *CACHES, binary, *arguments)
        kept.write_text(" ".join(map(str, read_misses(output.read_text(errors="replace")))))
    return Misses(*map(int, kept.read_text().split()))


def read_misses(cachegrind_output: str) -> Misses:
    lines = dict(re.findall(r"^(events|summary): (.*)", cachegrind_output, re.MULTILINE))
    totals = dict(zip(lines.get("events", "").split(), lines.get("summary", "").split(), strict=False))
    if not totals.keys() >= {"Ir", "I1mr", "ILmr"}:
        raise BenchError("cachegrind wrote no totals for the instruction cache")
    return Misses(int(totals["Ir"]), int(totals["I1mr"]), int(totals["ILmr"]))


def valgrind_version() -> str:
    return measure(["valgrind", "--version"]).output.strip().removeprefix("valgrind-")


def _kept(case: Case, *inputs: Path | str) -> Path:
    """A path counts by its content."""
    key = hashlib.sha256()
    for part in inputs:
        if isinstance(part, Path):
            with part.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        else:
            key.update(part.encode() + b"\0")
    folder = case.folder / "optimised"
    folder.mkdir(exist_ok=True)
    return folder / key.hexdigest()[:16]
