"""What a repaired profile is worth: a compiler optimised from each kind of profile, simulated and timed."""

import resource
import shutil
from collections.abc import Mapping, Sequence
from math import exp, log
from pathlib import Path
from statistics import fmean, median, stdev

from tools.bench import optimised, peer
from tools.bench.context import Context
from tools.bench.measure import BenchError, warm
from tools.bench.optimised import Misses
from tools.bench.page import figure, table
from tools.bench.repair import INFER_BY_HASH, LARGE, repair
from tools.corpus.recipes import DRIVERS, cc1_arguments
from tools.corpus.workshop import Workshop

ROUNDS_PER_REPEAT = 4
BASELINE = "not optimised"


def run(context: Context) -> str:
    if not shutil.which("valgrind"):
        raise BenchError("valgrind is not on the PATH: sudo apt-get install valgrind")
    context.peers.update({"llvm-bolt": peer.version(), "valgrind": optimised.valgrind_version()})
    old, new = context.corpus.cases(LARGE.old, LARGE.new)
    repaired = context.scratch / "repaired.yaml"
    repair(old, new, repaired)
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

    shop = Workshop(context.scratch, context.scratch)
    arguments = cc1_arguments(DRIVERS / "cc1-other-workload.cpp", shop)
    misses = {}
    for name, binary in binaries.items():
        context.say(f"simulating: {name}")
        misses[name] = optimised.simulate(new, binary, arguments, shop.folder / "workload.ii", shop)
    context.say("timing")
    rounds = ROUNDS_PER_REPEAT * context.repeat
    timings = timed_in_turns(binaries, arguments, shop, rounds)
    context.headline = headline(misses, timings)
    return f"{full_table(misses, timings)}\n\nEach ran {rounds} times, and every run wrote the same object file."


def timed_in_turns(
    binaries: Mapping[str, Path], arguments: Sequence[str], shop: Workshop, rounds: int
) -> dict[str, list[float]]:
    """The CPU time of each binary in each round. The order rotates, and every run must write the same workload.o."""
    warm(*binaries.values())
    names, output, expected = list(binaries), shop.folder / "workload.o", None
    timings: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            shop.run(binaries[name], *arguments)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            timings[name].append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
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


def headline(misses: Mapping[str, Misses], timings: Mapping[str, Sequence[float]]) -> str:
    rows = [
        [
            name,
            f"{counts.first_level / misses[BASELINE].first_level - 1:+.1%}",
            change(timings[name], timings[BASELINE]),
        ]
        for name, counts in misses.items()
        if name != BASELINE
    ]
    return table(["profile", "simulated L1i misses", "CPU time"], rows)
