"""What a repaired profile is worth: programs optimised from each kind of profile, simulated and timed."""

import resource
import shutil
from collections.abc import Mapping, Sequence
from math import exp, log
from pathlib import Path
from statistics import fmean, median, stdev
from typing import NamedTuple

from tools.bench import optimised, peer
from tools.bench.context import Context
from tools.bench.measure import BenchError, warm
from tools.bench.optimised import Misses
from tools.bench.page import figure, table
from tools.bench.repair import INFER_BY_HASH, LARGE, TOOLCHAIN, Pair, repair
from tools.corpus.recipe import DRIVERS
from tools.corpus.recipes import cc1_arguments
from tools.corpus.workshop import Workshop

ROUNDS_PER_REPEAT = 4
BASELINE = "not optimised"


class Trial(NamedTuple):
    pair: Pair
    misses: dict[str, Misses]
    timings: dict[str, list[float]]


def run(context: Context) -> str:
    if not shutil.which("valgrind"):
        raise BenchError("valgrind is not on the PATH: sudo apt-get install valgrind")
    context.peers.update({"llvm-bolt": peer.version(), "valgrind": optimised.valgrind_version()})
    shop = Workshop(context.scratch, context.scratch)
    rounds = ROUNDS_PER_REPEAT * context.repeat
    arguments = cc1_arguments(DRIVERS / "cc1-other-workload.cpp", shop)
    trials = [
        _trial(LARGE, context, shop, rounds, arguments, reads=[shop.folder / "workload.ii"], writes="workload.o"),
        _trial(TOOLCHAIN, context, shop, rounds),
    ]
    rows = [[trial.pair.labels[0], *row] for trial in trials for row in headline_rows(trial.misses, trial.timings)]
    context.headline = table(["pair", "profile", "simulated L1i misses", "CPU time"], rows, labels=2)
    tables = [f"{trial.pair.labels[0]}:\n\n{full_table(trial.misses, trial.timings)}" for trial in trials]
    return "\n\n".join([*tables, f"Each ran {rounds} times, and every run of a compiler wrote the same object file."])


def _trial(
    pair: Pair,
    context: Context,
    shop: Workshop,
    rounds: int,
    arguments: Sequence[str] = (),
    *,
    reads: Sequence[Path] = (),
    writes: str | None = None,
) -> Trial:
    old, new = context.corpus.cases(pair.old, pair.new)
    repaired = context.scratch / "repaired.yaml"
    repair(old, new, repaired, old_binary=True)
    profiles = {
        "stale": (old.yaml, ()),
        "inferred by llvm-bolt": (old.yaml, INFER_BY_HASH),
        "repaired": (repaired, ()),
        "fresh": (new.yaml, ()),
    }
    binaries = {BASELINE: new.binary}
    for name, (profile, flags) in profiles.items():
        context.say(f"optimising: {name}")
        binaries[name] = optimised.optimise(new, profile, *flags)

    misses = {}
    for name, binary in binaries.items():
        context.say(f"simulating: {name}")
        misses[name] = optimised.simulate(new, binary, arguments, reads, shop)
    context.say("timing")
    return Trial(pair, misses, timed_in_turns(binaries, arguments, shop, rounds, writes))


def timed_in_turns(
    binaries: Mapping[str, Path], arguments: Sequence[str], shop: Workshop, rounds: int, writes: str | None
) -> dict[str, list[float]]:
    """The CPU time of each binary in each round. The order rotates, and every run must put the same in `writes`."""
    warm(*binaries.values())
    names, expected = list(binaries), None
    timings: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            shop.run(binaries[name], *arguments)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            timings[name].append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
            if writes is None:
                continue
            output = shop.folder / writes
            written = output.read_bytes()
            output.unlink()
            if expected is None:
                expected = written
            if written != expected:
                raise BenchError(f"the object files of '{name}' and '{names[0]}' differ")
    return timings


def change(timings: Sequence[float], baseline: Sequence[float]) -> str:
    """The geometric mean of the ratios within a round, which cancel slow drift, and twice its standard error."""
    logs = [log(taken / base) for taken, base in zip(timings, baseline, strict=True)]
    ratio = exp(fmean(logs))
    return f"{ratio - 1:+.1%} \N{PLUS-MINUS SIGN} {2 * ratio * stdev(logs) / len(logs) ** 0.5:.1%}"


def full_table(misses: Mapping[str, Misses], timings: Mapping[str, Sequence[float]]) -> str:
    rows = []
    for name, counts in misses.items():
        row = [name]
        for count, base in zip(counts, misses[BASELINE], strict=True):
            row.append(f"{figure(count / 1e6)} M" + f" ({count / base - 1:+.1%})" * (name != BASELINE))
        row.append(f"{median(timings[name]):.3f} s")
        for other in (BASELINE, "repaired"):
            row.append("" if name == other else change(timings[name], timings[other]))
        rows.append(row)
    header = [
        "profile",
        "instructions",
        "L1i misses",
        "L2 instruction misses",
        "CPU time",
        "change",
        "against repaired",
    ]
    return table(header, rows)


def headline_rows(misses: Mapping[str, Misses], timings: Mapping[str, Sequence[float]]) -> list[list[str]]:
    return [
        [
            name,
            f"{counts.first_level / misses[BASELINE].first_level - 1:+.1%}",
            change(timings[name], timings[BASELINE]),
        ]
        for name, counts in misses.items()
        if name != BASELINE
    ]
