"""Dropping the cold half of a profile from Python, against loading and saving all of it."""

import boltprof
from tools.bench.context import Context
from tools.bench.measure import python, typical, warm
from tools.bench.page import mebibytes, seconds, table, times

COPY = """
import boltprof, statistics, sys
boltprof.save_profile(boltprof.load_profile(sys.argv[1]), sys.argv[2])
"""
DROP = """
import boltprof, statistics, sys
profile = boltprof.load_profile(sys.argv[1])
median = statistics.median(entry.weight for entry in profile)
hot = profile.filter(lambda entry: entry.weight > median)
boltprof.save_profile(hot, sys.argv[2])
"""


def run(context: Context) -> str:
    rows, output = [], context.scratch / "edited"
    for case in context.corpus.cases("sqlite", *["clang-22"] * context.large):
        for kind, path in (("YAML", case.yaml), ("fdata", case.fdata)):
            context.say(f"{case.name} {kind}")
            warm(path)
            copy, drop = (typical(python(code, path, output), context.repeat) for code in (COPY, DROP))
            result = boltprof.match(output, case.binary)
            rows.append(
                [
                    f"`{case.name}`, {kind}",
                    f"{len(boltprof.load_profile(path)):,}, {len(result):,}",
                    *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (copy, drop)),
                    f"{times(drop.seconds / copy.seconds)}, {times(drop.cpu_seconds / copy.cpu_seconds)}",
                    result.summary.verdicts["stale"].entries,
                ]
            )
    header = ["entries before, after", "load and save", "load, filter and save", "ratios of time, CPU time", "stale"]
    return table(["time, peak memory", *header], rows)
