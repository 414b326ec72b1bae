"""The totals of a match: ours, by weight, and those that llvm-bolt prints."""

import math
from typing import Literal, NamedTuple

Verdict = Literal["valid", "stale", "non-simple", "plt", "unmatched", "unchecked"]
VERDICTS: tuple[Verdict, ...] = ("valid", "stale", "non-simple", "plt", "unmatched", "unchecked")
MatchedBy = Literal["name", "hash", "lto-name", "call-graph", "similar-name", "id"]


class VerdictTally(NamedTuple):
    """The entries that share a verdict."""

    entries: int
    weight: int
    usable_weight: int


class BoltFigures(NamedTuple):
    """The figures of llvm-bolt's own summary."""

    functions: int
    """All functions in the binary, except PLT stubs."""
    profiled: int
    """Valid and stale functions: those with a "non-empty execution profile"."""
    stale: int
    non_simple: int
    """Functions with a profile that "could not be optimized"."""
    ignored: int
    """Entries whose id leads to no function; in fdata, names that no function takes, `[unknown]` included."""
    samples: int
    """The edge counts of the profiled functions; in fdata, the counts of all branches that start in them."""
    stale_samples: int


class Summary(NamedTuple):
    """The totals of a match."""

    usable_percent: float | None
    """100 only when all the weight is usable; None for a profile with no weight."""
    entries: int
    usable_entries: int
    weight: int
    usable_weight: int
    build_ids_agree: bool | None
    """None when either file has no build id."""
    verdicts: dict[Verdict, VerdictTally]
    llvm_bolt: BoltFigures
    trusted_weight: int
    """What a gate goes by: the usable weight, less what is not of this binary. 0 if llvm-bolt refuses the binary."""
    coverage_percent: float | None
    """The share of the binary's code in functions that have a usable profile; None if it has no code."""
    covered_bytes: int
    code_bytes: int


def usable_percent(part: int, whole: int) -> float | None:
    if not whole:
        return None
    # With 64-bit counts, a share just short of the whole would round to 100.0 in a float.
    return 100.0 if part == whole else min(100 * part / whole, math.nextafter(100, 0))
