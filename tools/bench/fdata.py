"""`boltprof match` against llvm-bolt on fdata profiles."""

from tools.bench import peer
from tools.bench.context import Context
from tools.bench.end_to_end import LARGE, SMALL
from tools.bench.measure import boltprof, typical, warm
from tools.bench.page import figure, mebibytes, seconds, table, times


def run(context: Context) -> str:
    context.peers["llvm-bolt"] = peer.version()
    rows = []
    for case in context.corpus.cases(*SMALL, *(LARGE if context.large else ())):
        context.say(case.name)
        warm(case.binary, case.fdata)
        ours = typical(boltprof("match", case.fdata, case.binary), context.repeat)
        theirs = peer.until_verdict(case.binary, case.fdata, context.repeat)
        rows.append(
            [
                f"`{case.name}`",
                f"{figure(case.fdata.stat().st_size / 1e6)} MB",
                *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, theirs)),
                f"{times(theirs.seconds / ours.seconds)}, {times(theirs.peak_bytes / ours.peak_bytes)}",
                f"{seconds(ours.cpu_seconds)}, {seconds(theirs.cpu_seconds)}",
                f"{ours.runs}, {theirs.runs}",
            ]
        )
    return table(["time, peak memory", "fdata", "boltprof", "llvm-bolt", "ratios", "CPU time of each", "runs"], rows)
