"""`boltprof match` against llvm-bolt and the last release, from the start of the process to the verdict."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.bench import peer, plot, release
from tools.bench.context import Context
from tools.bench.measure import Cost, boltprof, typical, warm
from tools.bench.page import PERFORMANCE, figure, mebibytes, seconds, table, times
from tools.corpus.cases import Case

SMALL = ("lua-5.4", "zstd-1.5.7", "sqlite", "python-3.8.20")
LARGE = ("clang-22",)
FASTEST = "-relocs=0"
PLOT = PERFORMANCE.with_suffix(".svg")


class Race(NamedTuple):
    case: Case
    ours: Cost
    default: Cost
    fastest: Cost


def run(context: Context) -> str:
    context.peers["llvm-bolt"] = peer.version()
    cases = context.corpus.cases(*SMALL, *(LARGE if context.large else ()))
    races = [_race(case, context) for case in cases]
    labels = ("boltprof", f"llvm-bolt {FASTEST}", "llvm-bolt")
    plot.draw(PLOT, labels, {race.case.name: (race.ours, race.fastest, race.default) for race in races})
    context.headline = headline(races)
    picture = f"![Time and peak memory of boltprof and llvm-bolt on each case]({PLOT.name})"
    return "\n\n".join([picture, time_table(races), memory_table(races), against_release(cases, context)])


def _race(case: Case, context: Context) -> Race:
    context.say(case.name)
    warm(case.binary, case.yaml)
    return Race(
        case,
        typical(boltprof("match", case.yaml, case.binary), context.repeat),
        peer.until_verdict(case.binary, case.yaml, context.repeat),
        peer.until_verdict(case.binary, case.yaml, context.repeat, FASTEST),
    )


def against_release(cases: Sequence[Case], context: Context) -> str:
    context.say(release.COMMIT)
    folder = release.installed(context.corpus.folder / "releases")
    if folder is None:
        return f"The release {release.COMMIT} was not timed: this copy has no git history to build it from."
    header = ["against the last release", "boltprof", release.COMMIT, "ratios", "runs"]
    return table(header, [_release_row(case, folder, context.repeat) for case in cases])


def _release_row(case: Case, folder: Path, repeat: int) -> list[str]:
    warm(case.binary, case.yaml)
    arguments = ("match", case.yaml, case.binary)
    ours, theirs = typical(boltprof(*arguments), repeat), typical(release.boltprof(folder, *arguments), repeat)
    return [
        f"`{case.name}`",
        *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, theirs)),
        f"{times(theirs.seconds / ours.seconds)}, {times(theirs.peak_bytes / ours.peak_bytes)}",
        f"{ours.runs}, {theirs.runs}",
    ]


def time_table(races: list[Race]) -> str:
    rows = []
    for case, ours, *peers in races:
        row = [f"`{case.name}`", _size(case.binary.stat().st_size), _size(case.yaml.stat().st_size)]
        row.append(seconds(ours.seconds))
        for cost in peers:
            row += [seconds(cost.seconds), times(cost.seconds / ours.seconds)]
        rows.append([*row, ", ".join(str(cost.runs) for cost in (ours, *peers))])
    return table(["time", "binary", "YAML", "boltprof", "llvm-bolt", "ratio", f"`{FASTEST}`", "ratio", "runs"], rows)


def memory_table(races: list[Race]) -> str:
    rows = []
    for case, ours, *peers in races:
        row = [f"`{case.name}`", mebibytes(ours.peak_bytes)]
        for cost in peers:
            row += [mebibytes(cost.peak_bytes), times(cost.peak_bytes / ours.peak_bytes)]
        rows.append(row)
    return table(["peak memory", "boltprof", "llvm-bolt", "ratio", f"`{FASTEST}`", "ratio"], rows)


def headline(races: list[Race]) -> str:
    rows = [
        [
            f"`{race.case.name}`, {_size(race.case.binary.stat().st_size)}",
            *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (race.ours, race.default)),
            *(
                f"{times(cost.seconds / race.ours.seconds)}, {times(cost.peak_bytes / race.ours.peak_bytes)}"
                for cost in (race.default, race.fastest)
            ),
        ]
        for race in races
        if race.case.name == "sqlite" or race is races[-1]
    ]
    return table(["binary", "`boltprof match`", "llvm-bolt", "ratios", f"with `{FASTEST}`"], rows)


def _size(size: int) -> str:
    return f"{figure(size / 1e6)} MB"
