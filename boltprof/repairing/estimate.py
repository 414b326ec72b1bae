"""Estimates how far a repaired profile overlaps a fresh one, from what the repair itself can see.

`python -m tools.estimate` fits the costs, and checks them on other programs.
"""

import math
from typing import NamedTuple

from boltprof.profile import BlockStore
from boltprof.profile.history import WHOLE, History
from boltprof.repairing.output.assembly import Assembled
from boltprof.repairing.output.engine import NONE, Job
from boltprof.repairing.result import Estimate


class Signs(NamedTuple):
    """Of a poor repair. Each is a share of the counts, and 0 for a profile that fits."""

    disputed: float  # old counts with no place and new ones with no backing, times their share of their function
    blind: float  # those counts in full, if there were no source lines or probes
    rescaled: float  # by which whole functions were scaled as inlining and calls changed, in the same case
    sampled: float  # samples in changed code, where the same work takes another time


COSTS = Signs(disputed=0.86, blind=0.19, rescaled=0.48, sampled=0.38)
_SPREAD = 0.75  # half of the range, over the root of the expected error: it is at its widest from an error of 1%
_WIDEST = 150  # thousandths


class _Counts(NamedTuple):
    old: float
    new: float
    backed: float


def read_signs(old: BlockStore, assembled: Assembled, *, has_positions: bool) -> Signs:
    new = assembled.profile
    whole: float = sum(new.weights if new.is_sample else new.columns.edge_count)
    unsure = disputed = inferred = rescaled = 0.0
    for job in assembled.jobs:
        weight = 0 if job.entry == NONE else old.weights[job.entry]
        counts = _counts(job, weight, sample=old.is_sample)
        most = max(counts.old, counts.new)
        unsure += job.scale * (most - counts.backed)
        # A few disputed counts are mostly a block that was split or merged. Many are a function that was misread.
        disputed += job.scale * (most - counts.backed) ** 2 / (most or 1)
        whole += job.scale * (most - counts.new)
        inferred += 0 if job.is_carried else job.scale * most
        rescaled += weight * min(abs(1 - job.scale), 1)
    whole = max(whole, 1)
    return Signs(
        disputed=disputed / whole,
        blind=0 if has_positions else unsure / whole,
        rescaled=0 if has_positions else rescaled / (sum(old.weights) or 1),
        sampled=inferred / whole if old.is_sample else 0,
    )


def _counts(job: Job, weight: int, *, sample: bool) -> _Counts:
    """Only inferred branches have a flow. Of the rest, the share that found its blocks is known."""
    if job.is_carried or sample:
        return _Counts(weight, weight * job.paired, weight * job.paired)
    return _Counts(job.work, job.flow, job.backed)


def expected_error(signs: Signs, dropped: float, costs: Signs = COSTS) -> float:
    """1 less the overlap. `dropped` is the share of the old weight that found no function."""
    error = sum(cost * sign for cost, sign in zip(costs, signs, strict=True))
    return 1 - (1 - dropped) * max(1 - error, 0)


def estimate(history: History, *, has_counts: bool) -> Estimate:
    """The history includes this repair, so that a second one cannot hide what the first lost."""
    if not has_counts:
        return Estimate(0.0, 0.0, 0.0)
    expected = (WHOLE - history.unfit) * (WHOLE - history.error) // WHOLE
    width = min(round(2 * _SPREAD * math.sqrt(WHOLE * (WHOLE - expected))), _WIDEST)
    low = min(max(expected - width // 2, 0), WHOLE - width)
    return Estimate(low / WHOLE, expected / WHOLE, (low + width) / WHOLE)
