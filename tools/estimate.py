"""Fits the costs in boltprof/repairing/estimate.py, or checks the estimate on pairs that took no part in that.

    python -m tools.estimate fit|check [--corpus FOLDER]

Each pair is repaired with and without its old binary, and some from samples. Each profile is also ruined, by making
its hottest functions unrecognisable. `fit` takes the pairs backwards too.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from unittest.mock import patch

import boltprof
from boltprof.formats import store_of
from boltprof.profile import BlockStore
from boltprof.profile.block_builder import BlockBuilder
from boltprof.repairing import steps
from boltprof.repairing.estimate import Signs, expected_error
from tools.bench.repair import LARGE, SAMPLED, SMALL
from tools.corpus.cases import DEFAULT_FOLDER, Case, Corpus

_RUINED_SHARE = 0.5


class Trial(NamedTuple):
    label: str
    signs: Signs
    dropped: float
    estimate: boltprof.Estimate
    truth: float


def attempt(
    label: str, profile: Path | boltprof.Profile, new: Case, fresh: Path, old_binary: Path | None = None
) -> Trial:
    binary = boltprof.open_binary(new.binary)
    with patch.object(steps, "expected_error", wraps=expected_error) as spy:
        result = boltprof.repair(profile, binary, old_binary=old_binary)
    overlap = boltprof.diff(result.profile, fresh, binary=binary).overlap
    assert overlap and overlap.all_edges is not None
    signs, dropped = spy.call_args.args
    trial = Trial(label, signs, dropped, result.estimate, overlap.all_edges)
    print(f"{label:60} {trial.truth:.3f}, estimated", *(f"{each:.3f}" for each in trial.estimate), flush=True)
    return trial


def both_ways(pairs: Iterable[Sequence[Case]]) -> Iterator[Trial]:
    for old, new in pairs:
        yield attempt(f"{old.name} to {new.name}", old.yaml, new, new.yaml)
        yield attempt(f"{old.name} to {new.name}, old binary", old.yaml, new, new.yaml, old.binary)


def of_samples(corpus: Corpus, pairs: Iterable[Sequence[Case]]) -> Iterator[Trial]:
    for old, new in pairs:
        if new.name in SAMPLED:
            recorded, fresh = corpus.samples(old)[0], corpus.samples(new)[0]
            yield attempt(f"{old.name} to {new.name}, samples", recorded, new, fresh, old.binary)


def ruined(path: Path) -> boltprof.Profile:
    """The hottest functions get other names, hashes and blocks, as if they had been written anew."""
    store = store_of(path)
    assert isinstance(store, BlockStore)
    builder, left = BlockBuilder(store.header), _RUINED_SHARE * sum(store.weights)
    for entry in sorted(range(len(store)), key=store.weights.__getitem__, reverse=True):
        head, blocks = store.head(entry), store.blocks(entry)
        if left > 0:
            head = head._replace(name=b"rewritten%d" % entry, hash=entry + 1)
            blocks = [block._replace(hash=block.bid + 1, insns=1) for block in blocks]
        builder.add(head, blocks)
        left -= store.weights[entry]
    return boltprof.Profile(builder.finish())


def fit(trials: Sequence[Trial]) -> Signs:
    """The least mean error, with no cost below 0. There are few costs, so trying steps in each pair of them will do."""

    def miss(costs: Signs) -> float:
        return fmean(abs(1 - expected_error(each.signs, each.dropped, costs) - each.truth) for each in trials)

    def near(costs: Signs, step: float) -> Iterator[Signs]:
        for up in range(-1, len(costs)):
            for down in range(-1, len(costs)):
                yield Signs(*(max(cost + step * ((at == up) - (at == down)), 0) for at, cost in enumerate(costs)))

    best = Signs(0, 0, 0, 0)
    for step in 0.16, 0.04, 0.01:
        while miss(better := min(near(best, step), key=miss)) < miss(best):
            best = better
    return Signs(*(round(cost, 2) for cost in best))


def summary(trials: Sequence[Trial]) -> str:
    inside = sum(each.estimate.low <= each.truth <= each.estimate.high for each in trials)
    errors = [abs(each.estimate.expected - each.truth) for each in trials]
    return f"{inside} of {len(trials)} inside the range; mean error {fmean(errors):.3f}, worst {max(errors):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("fit", "check"))
    parser.add_argument("--corpus", type=Path, default=DEFAULT_FOLDER)
    arguments = parser.parse_args()
    corpus, is_check = Corpus(arguments.corpus), arguments.action == "check"
    pairs = [corpus.cases(pair.old, pair.new) for pair in SMALL if pair.held_out == is_check]
    samples = list(of_samples(corpus, pairs))
    ruins = [attempt(f"{old.name} to {new.name}, ruined", ruined(old.yaml), new, new.yaml) for old, new in pairs]
    if is_check:
        plain = list(both_ways(pairs))
        print(f"as recorded: {summary(plain)}\nruined: {summary(ruins)}\nsamples: {summary(samples)}")
    else:
        trials = list(both_ways([*pairs, *(pair[::-1] for pair in pairs), corpus.cases(LARGE.old, LARGE.new)]))
        trials += samples + ruins
        print(f"with the present costs: {summary(trials)}\nCOSTS = {fit(trials)}")


if __name__ == "__main__":
    main()
