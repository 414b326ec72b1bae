"""`boltprof convert`: fdata to YAML against llvm-bolt, and the callgrind export against `match`."""

from pathlib import Path

from tools.bench import peer
from tools.bench.context import Context
from tools.bench.measure import BenchError, Cost, boltprof, typical, warm
from tools.bench.page import mebibytes, seconds, table, times
from tools.corpus.cases import Case


def run(context: Context) -> str:
    context.peers["llvm-bolt"] = peer.version()
    to_yaml, to_callgrind = [], []
    for case in context.corpus.cases("sqlite", *(["clang-22"] if context.large else [])):
        context.say(case.name)
        warm(case.binary, case.fdata, case.yaml)
        ours, theirs = _convert(context, case, case.fdata, "yaml"), _bolt_writing_yaml(context, case)
        to_yaml.append(_row(f"`{case.name}`", ours, theirs, theirs.seconds / ours.seconds))
        for kind, profile in (("YAML", case.yaml), ("fdata", case.fdata)):
            ours = _convert(context, case, profile, "callgrind")
            match = typical(boltprof("match", profile, case.binary), context.repeat)
            to_callgrind.append(_row(f"`{case.name}`, from {kind}", ours, match, ours.seconds / match.seconds))
    rest = ["CPU time of each", "runs"]
    first = table(["fdata to YAML", "boltprof", "`llvm-bolt -w`", "times faster", *rest], to_yaml)
    second = table(["to callgrind", "`convert`", "`match`", "times as long", *rest], to_callgrind)
    return f"{first}\n\n{second}"


def _convert(context: Context, case: Case, profile: Path, to: str) -> Cost:
    command = boltprof("convert", profile, "--to", to, "--binary", case.binary, "-o", context.scratch / "converted")
    return typical(command, context.repeat)


def _bolt_writing_yaml(context: Context, case: Case) -> Cost:
    written = context.scratch / f"{case.name}.yaml"
    cost = peer.until_verdict(case.binary, case.fdata, context.repeat, "-w", str(written))
    if not written.exists() or not written.read_bytes().endswith(b"...\n"):
        raise BenchError(f"llvm-bolt had not written all of {case.name}'s YAML by its verdict")
    return cost


def _row(label: str, ours: Cost, other: Cost, ratio: float) -> list[str]:
    return [
        label,
        *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, other)),
        times(ratio),
        f"{seconds(ours.cpu_seconds)}, {seconds(other.cpu_seconds)}",
        f"{ours.runs}, {other.runs}",
    ]
