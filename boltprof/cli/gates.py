"""The gates of `match` and `repair`, for one pair or for the total of many."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from boltprof.reports.wording import percent

if TYPE_CHECKING:
    from decimal import Decimal

    from boltprof.matching.summary import Summary

REFUSED = "llvm-bolt refuses this binary, so it passes no gate"


def failures(
    summary: Summary, is_refused: bool, fail_under: Decimal | None, min_coverage: Decimal | None
) -> Iterator[str]:
    if is_refused and (fail_under, min_coverage) != (None, None):
        yield REFUSED
        return
    if fail_under is not None and not summary.weight:
        yield f"the profile has no weight, so it fails --fail-under {fail_under:f}"
    elif fail_under is not None and _is_below(summary.trusted_weight, summary.weight, fail_under):
        kind = "usable" if summary.trusted_weight == summary.usable_weight else "usable and of this code"
        yield f"{percent(summary.trusted_weight, summary.weight)} {kind} is below --fail-under {fail_under:f}"
    if min_coverage is not None and _is_below(summary.covered_bytes, summary.code_bytes or 1, min_coverage):
        share = percent(summary.covered_bytes, summary.code_bytes or 1)
        yield f"{share} of the code has a usable profile, which is below --min-coverage {min_coverage:f}"


def repair_failure(expected: float, weight: int, is_refused: bool, fail_under: Decimal | None) -> str | None:
    """Of a repaired profile's expected overlap and weight."""
    if fail_under is None:
        return None
    if is_refused:
        return REFUSED
    if not weight:
        return f"the repaired profile has no weight, so it fails --fail-under {fail_under:f}"
    tenths = round(1000 * expected)
    if tenths < 10 * fail_under:
        return f"the expected overlap of {tenths / 10}% is below --fail-under {fail_under:f}"
    return None


def _is_below(part: int, whole: int, threshold: Decimal) -> bool:
    """In whole numbers, so that nothing is rounded."""
    numerator, denominator = threshold.as_integer_ratio()
    return part * 100 * denominator < numerator * whole
