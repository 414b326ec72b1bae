"""`boltprof repair` against llvm-bolt's inference: how close each comes to the true profile, and at what cost."""

from pathlib import Path
from typing import NamedTuple

import boltprof as library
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
        return [f"`{self.old}` to `{self.new.partition('-')[2]}`", "held out" if self.held_out else "tuned on"]


TOOLCHAIN = Pair("sqlite-gcc-O2", "sqlite-clang-O2", held_out=False)
SMALL = (
    Pair("sqlite-3.26.0", "sqlite-3.30.1", held_out=True),
    Pair("protobuf-3.8.0", "protobuf-3.11.4", held_out=True),
    Pair("brotli-0.6.0-gcc-O2", "brotli-1.0.7-gcc-O2", held_out=True),
    Pair("re2-2019-gcc-O2", "re2-2022-gcc-O2", held_out=True),
    Pair("brotli-1.0.7-gcc-O2", "brotli-1.0.7-clang-O2", held_out=True),
    Pair("re2-2022-gcc-O2", "re2-2022-clang-O2", held_out=True),
    Pair("cmark-gcc-O2", "cmark-clang-O2", held_out=True),
    Pair("cmark-gcc-O2", "cmark-gcc-lto", held_out=True),
    Pair("rust-O2", "rust-lto", held_out=True),
    Pair("lua-5.2", "lua-5.3", held_out=False),
    Pair("lua-5.3", "lua-5.4", held_out=False),
    Pair("zstd-1.5.2", "zstd-1.5.7", held_out=False),
    Pair("lz4-1.7.1-gcc-O2", "lz4-1.9.2-gcc-O2", held_out=False),
    Pair("json-3.7.3-gcc-O2", "json-3.11.3-gcc-O2", held_out=False),
    Pair("lua-gcc-O2", "lua-gcc-O3", held_out=False),
    Pair("lua-gcc-O2", "lua-gcc-lto", held_out=False),
    Pair("lua-gcc-O2", "lua-clang-O2", held_out=False),
    Pair("lua-clang-probes", "lua-clang-probes-lto", held_out=False),
    TOOLCHAIN,
    Pair("lz4-1.9.2-gcc-O2", "lz4-1.9.2-clang-O2", held_out=False),
    Pair("json-3.11.3-gcc-O2", "json-3.11.3-clang-O2", held_out=False),
    Pair("expat-gcc-O2", "expat-gcc-O3", held_out=False),
    Pair("expat-gcc-O2", "expat-clang-lto", held_out=False),
    Pair("stb-gcc-O2", "stb-gcc-O3", held_out=False),
    Pair("stb-gcc-O2", "stb-clang-O2", held_out=False),
)
SAMPLED = {"sqlite-3.30.1", "protobuf-3.11.4", "cmark-clang-O2", "cmark-gcc-lto", "rust-lto"}
SAMPLED |= {"lua-5.4", "lua-gcc-O3", "lua-clang-O2", "sqlite-clang-O2", "lz4-1.9.2-clang-O2"}
LARGE = Pair("clang-15", "clang-16", held_out=False)


class Attempt(NamedTuple):
    overlaps: score.Overlaps
    cost: Cost


class Race(NamedTuple):
    pair: Pair
    ours: Attempt
    with_old_binary: Attempt
    left_stale: int
    inferred: Attempt
    inferred_by_hash: Attempt

    @property
    def their_best(self) -> score.Overlaps:
        return score.Overlaps(*map(max, self.inferred.overlaps, self.inferred_by_hash.overlaps))


def run(context: Context) -> str:
    context.peers["llvm-bolt"] = peer.version()
    races = [_race(pair, context) for pair in (*SMALL, *[LARGE] * context.large)]
    shown = [_scores(race) for race in races if race.pair.held_out or race.pair == LARGE]
    context.headline = table(["pair", "role", "llvm-bolt", "`boltprof repair`", "with `--old-binary`"], shown, labels=2)
    return "\n\n".join([score_table(races), cost_table(races), sample_table(context)])


def repair(old: Case, new: Case, output: Path, repeat: int = 1, *, old_binary: bool = False) -> Cost:
    flags = ("--old-binary", old.binary) if old_binary else ()
    return typical(boltprof("repair", old.yaml, new.binary, "-o", output, *flags), repeat)


def _race(pair: Pair, context: Context) -> Race:
    old, new = context.corpus.cases(pair.old, pair.new)
    context.say(new.name)
    warm(new.binary, old.binary, old.yaml)
    truth, output = score.read_counts(new.yaml), context.scratch / f"{new.name}.yaml"

    def repaired(*, old_binary: bool) -> tuple[Attempt, int]:
        cost = repair(old, new, output, context.repeat, old_binary=old_binary)
        try:
            accepted, stale = score.as_accepted(new.binary, output)
        except OracleError as error:
            raise BenchError(str(error)) from error
        return Attempt(score.compare(truth, accepted), cost), stale

    def inferred(flags: tuple[str, ...]) -> Attempt:
        output.unlink()
        cost = peer.until_verdict(new.binary, old.yaml, context.repeat, *flags, "-w", str(output))
        if not output.read_bytes().endswith(b"\n...\n"):
            raise BenchError("llvm-bolt gave its verdict before it had written the whole profile")
        return Attempt(score.compare(truth, score.read_counts(output)), cost)

    (alone, stale), (with_old, also_stale) = repaired(old_binary=False), repaired(old_binary=True)
    return Race(pair, alone, with_old, max(stale, also_stale), inferred(INFER), inferred(INFER_BY_HASH))


def sample_table(context: Context) -> str:
    rows = [[*pair.labels, *_sample_overlaps(pair, context)] for pair in SMALL if pair.new in SAMPLED]
    header = ["samples", "role", "YAML as it is", "repaired", "fdata as it is", "repaired", "second recording"]
    return table(header, rows, labels=2)


def _sample_overlaps(pair: Pair, context: Context) -> list[str]:
    old, new = context.corpus.cases(pair.old, pair.new)
    fdata, (truth, second) = context.corpus.samples(old)[0], context.corpus.samples(new)
    yaml, binary = context.scratch / "samples.yaml", library.open_binary(new.binary)
    typical(boltprof("convert", fdata, "--to", "yaml", "--binary", old.binary, "-o", yaml), 1)
    alone, with_old = library.repair(yaml, binary), library.repair(fdata, binary, old_binary=old.binary)
    profiles = yaml, alone.profile, fdata, with_old.profile, second
    overlaps = (library.diff(profile, truth, binary=binary).overlap for profile in profiles)
    return [f"{overlap and overlap.all_edges:.2f}" for overlap in overlaps]


def score_table(races: list[Race]) -> str:
    rows = [[*_scores(race), race.left_stale] for race in races]
    header = ["overlaps", "role", "llvm-bolt at its best", "boltprof", "with `--old-binary`", "left stale"]
    return table(header, rows, labels=2)


def cost_table(races: list[Race]) -> str:
    rows = []
    for race in races:
        ours, plain, theirs = race.ours.cost, race.inferred.cost, race.inferred_by_hash.cost
        with_old = race.with_old_binary.cost
        rows.append(
            [
                race.pair.labels[0],
                *(f"{seconds(cost.seconds)}, {mebibytes(cost.peak_bytes)}" for cost in (ours, with_old, theirs)),
                f"{times(theirs.seconds / ours.seconds)}, {times(theirs.peak_bytes / ours.peak_bytes)}",
                f"{seconds(plain.seconds)}, {mebibytes(plain.peak_bytes)}",
                ", ".join(seconds(cost.cpu_seconds) for cost in (ours, with_old, theirs, plain)),
            ]
        )
    header = ["time, peak memory", "boltprof", "with `--old-binary`", "both flags", "ratios", "first flag"]
    return table([*header, "CPU time of each"], rows)


def _scores(race: Race) -> list[str]:
    each = (race.their_best, race.ours.overlaps, race.with_old_binary.overlaps)
    return [*race.pair.labels, *(" / ".join(f"{value:.3f}" for value in overlaps) for overlaps in each)]
