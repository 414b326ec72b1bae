"""`boltprof convert` of a perf recording against perf2bolt, and of one that is ten times as long."""

from pathlib import Path

from tools import record
from tools.bench import peer
from tools.bench.context import Context
from tools.bench.measure import BenchError, Cost, boltprof, typical, warm
from tools.bench.page import mebibytes, seconds, table, times
from tools.corpus.cases import Case
from tools.corpus.workshop import require
from tools.oracle import RELEASE

SAMPLES, DEPTH, COPIES = 200_000, 32, 10
_PERIOD = 37  # so that no two stacks overlap


def run(context: Context) -> str:
    context.peers["perf2bolt"] = peer.version()
    require(["qemu-user"], ["perf"])
    [case] = context.corpus.cases("sqlite")
    short, long = _recording(context, case), context.scratch / "long.data"
    written, expected = context.scratch / "ours.fdata", context.scratch / "theirs.fdata"

    warm(case.binary, short)
    theirs = typical([f"perf2bolt-{RELEASE}", case.binary, "-p", short, "-o", expected], context.repeat)
    ours = _convert(context, case, short, written)
    counts = _counts(written)
    if counts != _counts(expected):
        raise BenchError("boltprof's records are not perf2bolt's")
    record.repeat(short, long, COPIES)
    longer = _convert(context, case, long, written)
    if _counts(written) != {key: (COPIES * missed, COPIES * taken) for key, (missed, taken) in counts.items()}:
        raise BenchError(f"{COPIES} times the samples did not give {COPIES} times the counts")

    rows = [
        _row("perf2bolt", SAMPLES, short, theirs),
        _row("boltprof", SAMPLES, short, ours),
        _row("boltprof", COPIES * SAMPLES, long, longer),
    ]
    return (
        f"{table(['program', 'samples', 'file', 'time', 'CPU time', 'peak memory', 'runs'], rows)}\n\n"
        f"boltprof is {times(theirs.seconds / ours.seconds)} as fast as perf2bolt, in "
        f"{ours.peak_bytes / theirs.peak_bytes:.1%} of its memory, and all {len(counts):,} records are equal.\n"
        f"{COPIES} times the samples take {times(longer.seconds / ours.seconds)} the time and "
        f"{times(longer.peak_bytes / ours.peak_bytes)} the memory."
    )


def _recording(context: Context, case: Case) -> Path:
    path, partial = case.folder / "branches.data", case.folder / "partial.data"
    if not path.exists() or path.stat().st_mtime < case.binary.stat().st_mtime:
        context.say(f"tracing {case.binary}")
        taken = record.record([case.binary], partial, period=_PERIOD, depth=DEPTH, samples=SAMPLES, folder=case.folder)
        if taken < SAMPLES:
            raise BenchError(f"the workload of {case.name} gave only {taken:,} samples")
        partial.replace(path)
    return path


def _convert(context: Context, case: Case, recording: Path, output: Path) -> Cost:
    command = boltprof("convert", recording, "--to", "fdata", "--binary", case.binary, "-o", output)
    return typical(command, context.repeat)


def _counts(fdata: Path) -> dict[bytes, tuple[int, int]]:
    rows = (line.rsplit(b" ", 2) for line in fdata.read_bytes().splitlines())
    return {key: (int(missed), int(taken)) for key, missed, taken in rows}


def _row(program: str, samples: int, file: Path, cost: Cost) -> list[object]:
    figures = seconds(cost.seconds), seconds(cost.cpu_seconds), mebibytes(cost.peak_bytes)
    return [program, f"{samples:,}", mebibytes(file.stat().st_size), *figures, cost.runs]
