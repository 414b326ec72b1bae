"""`boltprof repair` against llvm-bolt's inference: how close each comes to the true profile, and at what cost."""

from pathlib import Path
from typing import NamedTuple

from tools import score
from tools.bench import peer
from tools.bench.context import Context
from tools.bench.measure import BenchError, Cost, boltprof, typical, warm
from tools.bench.page import mebibytes, seconds, table, times
from tools.corpus.cases import Case
from tools.oracle import OracleError

INFER = ("-infer-stale-profile",)
INFER_BY_HASH = (*INFER, "-match-profile-with-function-hash")


class Pair(NamedTuple):
    old: str
    new: str
    held_out: bool  # no weight of the repairer was chosen by looking at it

    @property
    def labels(self) -> list[str]:
        return [f"`{self.old}` to `{self.new.rpartition('-')[2]}`", "held out" if self.held_out else "tuned on"]


SMALL = (
    Pair("sqlite-3.26.0", "sqlite-3.30.1", held_out=True),
    Pair("protobuf-3.8.0", "protobuf-3.11.4", held_out=True),
    Pair("lua-5.2", "lua-5.3", held_out=True),
    Pair("lua-5.3", "lua-5.4", held_out=False),
    Pair("zstd-1.5.2", "zstd-1.5.7", held_out=False),
)
LARGE = Pair("clang-15", "clang-16", held_out=False)


class Attempt(NamedTuple):
    overlaps: score.Overlaps
    cost: Cost


class Race(NamedTuple):
    pair: Pair
    ours: Attempt
    left_stale: int
    inferred: Attempt
    inferred_by_hash: Attempt

    @property
    def their_best(self) -> score.Overlaps:
        return score.Overlaps(*map(max, self.inferred.overlaps, self.inferred_by_hash.overlaps))


def run(context: Context) -> str:
    context.peers["llvm-bolt"] = peer.version()
    races = [_race(pair, context) for pair in (*SMALL, *[LARGE] * context.large)]
    context.headline = table(["pair", "role", "llvm-bolt", "`boltprof repair`"], map(_scores, races), labels=2)
    return "\n\n".join([score_table(races), cost_table(races)])


def repair(old: Case, new: Case, output: Path, repeat: int = 1) -> Cost:
    return typical(boltprof("repair", old.yaml, new.binary, "-o", output), repeat)


def _race(pair: Pair, context: Context) -> Race:
    old, new = context.corpus.cases(pair.old, pair.new)
    context.say(new.name)
    warm(new.binary, old.yaml)
    truth, output = score.read_counts(new.yaml), context.scratch / f"{new.name}.yaml"
    cost = repair(old, new, output, context.repeat)
    try:
        accepted, stale = score.as_accepted(new.binary, output)
    except OracleError as error:
        raise BenchError(str(error)) from error

    def inferred(flags: tuple[str, ...]) -> Attempt:
        output.unlink()
        cost = peer.until_verdict(new.binary, old.yaml, context.repeat, *flags, "-w", str(output))
        if not output.read_bytes().endswith(b"\n...\n"):
            raise BenchError("llvm-bolt gave its verdict before it had written the whole profile")
        return Attempt(score.compare(truth, score.read_counts(output)), cost)

    return Race(pair, Attempt(score.compare(truth, accepted), cost), stale, inferred(INFER), inferred(INFER_BY_HASH))


def score_table(races: list[Race]) -> str:
    rows = [[*_scores(race), race.left_stale] for race in races]
    return table(["overlaps", "role", "llvm-bolt at its best", "boltprof", "left stale"], rows, labels=2)


def cost_table(races: list[Race]) -> str:
    rows = []
    for race in races:
        ours, plain, theirs = race.ours.cost, race.inferred.cost, race.inferred_by_hash.cost
        rows.append(
            [
                race.pair.labels[0],
                *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, theirs)),
                f"{times(theirs.seconds / ours.seconds)}, {times(theirs.peak_bytes / ours.peak_bytes)}",
                f"{seconds(plain.seconds)}, {mebibytes(plain.peak_bytes)}",
                ", ".join(seconds(cost.cpu_seconds) for cost in (ours, theirs, plain)),
            ]
        )
    return table(["time, peak memory", "boltprof", "both flags", "ratios", "first flag", "CPU time of each"], rows)


def _scores(race: Race) -> list[str]:
    both = (race.their_best, race.ours.overlaps)
    return [*race.pair.labels, *(" / ".join(f"{value:.3f}" for value in overlaps) for overlaps in both)]
