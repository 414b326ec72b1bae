"""A match as costs per instruction, with the jumps and calls between them. core/counts/costs.h has the layout."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from boltprof._native._core import Derivation, Line
from boltprof.matching import Outcome
from boltprof.matching.costs import column

_BATCH = 256
_HALF = 2**64


class FunctionCosts(NamedTuple):
    function: int
    own: int  # executed instructions, or samples
    mispredicted: int
    calls: dict[int, int]  # how often, by callee


class Batch(NamedTuple):
    """The lines of some functions, and their sums."""

    kinds: memoryview
    addresses: memoryview
    numbers: memoryview
    totals: memoryview
    calls: memoryview

    def sums(self) -> Iterator[FunctionCosts]:
        numbers, totals = iter(self.calls), iter(self.totals)
        calls = zip(numbers, numbers, numbers, strict=True)
        for function, call_count, own, own_high, missed, missed_high in zip(*[totals] * 6, strict=True):
            times: dict[int, int] = {}
            for callee, low, high in islice(calls, call_count):
                times[callee] = times.get(callee, 0) + (high << 64 | low)
            yield FunctionCosts(function, own_high << 64 | own, missed_high << 64 | missed, times)


class Costs:
    """Lines take more memory than the profile, so they are made a batch at a time, and anew for each use."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._entries_of: dict[int, list[int]] = {}
        for entry, function in enumerate(outcome.target):
            if function is not None and outcome.has_addresses(entry):
                self._entries_of.setdefault(function, []).append(entry)
        functions = sorted(self._entries_of)
        self.batches = [functions[at : at + _BATCH] for at in range(0, len(functions), _BATCH)]
        self._finder = None if outcome.profile.is_sample else outcome.cost_finder()

    def entered(self, function: int) -> int:
        return self._finder.entered(function, self._entries_of[function][0]) if self._finder else 0

    def of(self, functions: Sequence[int]) -> Batch:
        """Several threads may call this."""
        if not self._finder:
            return self._of_samples(functions)
        outcome, entries = self._outcome, [self._entries_of[function][0] for function in functions]
        # llvm-bolt derives no counts for a function that it will not optimise, but the edges still tell.
        if_valid = Derivation.AS_BOLT if "lbr" in outcome.profile.header.flags else Derivation.NOT
        derivations = bytes(if_valid if outcome.verdict[entry] == "valid" else Derivation.BY_FLOW for entry in entries)
        return Batch(*self._finder.find(functions, entries, derivations))

    def _of_samples(self, functions: Sequence[int]) -> Batch:
        kinds, addresses, numbers, totals = bytearray(), array("Q"), array("Q"), array("Q")
        for function in functions:
            start, samples = self._outcome.table.address(function), dict[int, int]()
            for offset, count in self._outcome.samples(function, self._entries_of[function]):
                if count:
                    address = (start + offset) % _HALF  # no CFG may have checked the offset
                    samples[address] = samples.get(address, 0) + count
            if samples:
                kinds.extend([Line.START, *[Line.COST] * len(samples), Line.END])
                for address, count in (start, function), *sorted(samples.items()), (start, 0):
                    addresses.append(address)
                    numbers.extend((count % _HALF, count // _HALF, 0, 0))
                total = sum(samples.values())
                totals.extend((function, 0, total % _HALF, total // _HALF, 0, 0))
        return Batch(memoryview(kinds), memoryview(addresses), memoryview(numbers), memoryview(totals), column(()))
