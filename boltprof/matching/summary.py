"""The totals of a match: ours, by weight, and those that llvm-bolt prints."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from boltprof.matching.blocks.verdicts import VERDICTS, Verdict, Verdicts

if TYPE_CHECKING:
    from boltprof.matching.records.outcome import FdataVerdicts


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


def known_build_id(text: str | None) -> str | None:
    """A build id in lower case, or None for the ways in which a file says that it has none."""
    return text.lower() if text and text != "<unknown>" else None


def summarize(verdicts: Verdicts | FdataVerdicts, binary_build_id: str | None) -> Summary:
    profile = verdicts.pairing.profile
    entries = Counter(verdicts.verdict)
    weights, usable_weights = dict.fromkeys(VERDICTS, 0), dict.fromkeys(VERDICTS, 0)
    for verdict, usable, entry_weight in zip(verdicts.verdict, verdicts.usable, profile._weights(), strict=True):
        weights[verdict] += entry_weight
        if usable:
            usable_weights[verdict] += entry_weight
    weight, usable_weight = sum(weights.values()), sum(usable_weights.values())
    recorded, actual = known_build_id(profile.header.build_id), known_build_id(binary_build_id)
    return Summary(
        usable_percent=usable_percent(usable_weight, weight),
        entries=len(profile),
        usable_entries=sum(verdicts.usable),
        weight=weight,
        usable_weight=usable_weight,
        build_ids_agree=recorded == actual if recorded and actual else None,
        verdicts={
            verdict: VerdictTally(entries[verdict], weights[verdict], usable_weights[verdict]) for verdict in VERDICTS
        },
        llvm_bolt=_bolt_figures(verdicts) if isinstance(verdicts, Verdicts) else verdicts.bolt_figures(),
    )


def usable_percent(part: int, whole: int) -> float | None:
    if not whole:
        return None
    # With 64-bit counts, a share just short of the whole would round to 100.0 in a float.
    return 100.0 if part == whole else min(100 * part / whole, math.nextafter(100, 0))


def _bolt_figures(verdicts: Verdicts) -> BoltFigures:
    pairing = verdicts.pairing
    # Of several entries that go to one function, the last sets its sample count.
    edge_totals = dict(zip(verdicts.target, pairing.profile._edge_totals(), strict=True))
    functions, samples = dict.fromkeys(VERDICTS, 0), dict.fromkeys(VERDICTS, 0)
    for function, entry in pairing.entry_of.items():
        if verdicts.target[entry] == function:
            verdict = verdicts.verdict[entry]
            functions[verdict] += 1
            samples[verdict] += edge_totals[function]
    return BoltFigures(
        functions=len(pairing.table) - pairing.table.plt_count,
        profiled=functions["valid"] + functions["stale"],
        stale=functions["stale"],
        non_simple=functions["non-simple"],
        ignored=verdicts.target.count(None),
        samples=samples["valid"] + samples["stale"],
        stale_samples=samples["stale"],
    )
