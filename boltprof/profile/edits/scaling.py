"""Multiplies columns of counts by a fraction, exactly."""

import math
from array import array
from collections import Counter
from fractions import Fraction
from numbers import Rational
from typing import SupportsFloat

from boltprof.diagnostics import Diagnostic, about


class Scaler:
    def __init__(self, factor: SupportsFloat, limit: int) -> None:
        self._numerator, self._denominator = _exact(factor).as_integer_ratio()
        self._limit, self._capped = limit, 0

    def scaled(self, counts: memoryview) -> memoryview:
        """Most counts repeat, so each distinct one is worked out once."""
        results = {}
        for count, times in Counter(counts).items():
            result = (2 * count * self._numerator + self._denominator) // (2 * self._denominator)
            # To llvm-bolt, code that ran once is far from code that never ran, which it splits off.
            results[count] = min(max(result, 1), self._limit) if count and self._numerator else 0
            self._capped += times * (result > self._limit)
        return memoryview(array("Q", map(results.__getitem__, counts))).toreadonly()

    def diagnostics(self, path: str) -> list[Diagnostic]:
        text = f"scaled counts that do not fit in {self._limit.bit_length()} bits were cut to {self._limit}"
        return [about("counts-capped", path, f"{text}: {self._capped:,} in all")] if self._capped else []


def _exact(factor: SupportsFloat) -> Fraction:
    if not isinstance(factor, SupportsFloat):
        raise TypeError(f"factor must be a number, not {type(factor).__name__}")
    if isinstance(factor, Rational):
        exact = Fraction(int(factor.numerator), int(factor.denominator))
    elif math.isfinite(factor):
        exact = Fraction(repr(float(factor)))  # as it was typed: the float 0.15 is a little less than 15/100
    else:
        raise ValueError(f"factor must be finite, not {factor}")
    if exact < 0:
        raise ValueError("factor must not be negative")
    return exact
