"""`boltprof merge` against merge-fdata, and its memory over many files."""

import shutil
from pathlib import Path

from tools.bench import peer
from tools.bench.context import Context
from tools.bench.measure import ROOT, BenchError, boltprof, measure, typical, warm
from tools.bench.page import figure, mebibytes, seconds, table, times
from tools.oracle import RELEASE

MERGE_FDATA = f"merge-fdata-{RELEASE}"
FILE_COUNTS = (100, 1_000, 10_000)


def run(context: Context) -> str:
    if not shutil.which(MERGE_FDATA):
        raise BenchError(f"{MERGE_FDATA} is not on the PATH: sudo apt-get install bolt-{RELEASE}")
    context.peers["merge-fdata"] = peer.version()  # it comes with llvm-bolt
    return f"{_with_itself(context)}\n\n{_many_files(context)}"


def _with_itself(context: Context) -> str:
    rows, output = [], context.scratch / "sum"
    for case in context.corpus.cases("clang-22" if context.large else "python-3.8.20"):
        for kind, path in (("YAML", case.yaml), ("fdata", case.fdata)):
            context.say(f"{case.name} {kind}")
            warm(path)
            ours = typical(boltprof("merge", path, path, "-o", output), context.repeat)
            theirs = typical([MERGE_FDATA, path, path, "-o", output], context.repeat)
            rows.append(
                [
                    f"`{case.name}` with itself",
                    f"{figure(path.stat().st_size / 1e6)} MB of {kind}",
                    *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, theirs)),
                    f"{times(theirs.seconds / ours.seconds)}, {times(theirs.peak_bytes / ours.peak_bytes)}",
                    f"{seconds(ours.cpu_seconds)}, {seconds(theirs.cpu_seconds)}",
                    f"{ours.runs}, {theirs.runs}",
                ]
            )
    header = ["time, peak memory", "input", "boltprof", "merge-fdata", "ratios", "CPU time of each", "runs"]
    return table(header, rows)


def _many_files(context: Context) -> str:
    rows = []
    for source in (ROOT / "fixtures/demo/v1.yaml", ROOT / "fixtures/demo/v1.fdata"):
        context.say(f"copies of {source.name}")
        folder = context.scratch / source.name
        costs = [measure(boltprof("merge", _filled(folder, source, count), "-o", "/dev/null")) for count in FILE_COUNTS]
        figures = (f"{seconds(cost.cpu_seconds)}, {mebibytes(cost.peak_bytes)}" for cost in costs)
        rows.append([f"copies of `{source.relative_to(ROOT)}`", *figures])
    return table(["CPU time, peak memory", *(f"{count:,} files" for count in FILE_COUNTS)], rows)


def _filled(folder: Path, source: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    content = source.read_bytes()
    for number in range(count):
        (folder / str(number)).write_bytes(content)
    return folder
