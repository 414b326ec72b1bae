"""Notices fdata of different builds. It names no build, but its offsets say where blocks and instructions start."""

from bisect import bisect_left, bisect_right
from collections import Counter
from heapq import nlargest
from typing import NamedTuple

from boltprof.diagnostics import Diagnostic, located
from boltprof.profile.record_store import RecordStore
from boltprof.profile.sums.headers import ONTO_ONE_BUILD

_FUNCTIONS_TRIED = 64  # of each input, the heaviest
_MOST_REMEMBERED = 1024
_MOST_RECORDS = 4096  # of one function
_LONGEST_BRANCH = 6  # bytes; a block that ends in `jcc; jmp` is left from two offsets
_LONGEST_INSTRUCTION = 15
_TELLING_COUNT = 20
_TELLING_SAMPLES = 200
_LEAST_SHARE = 0.01  # of an input's weight


class _Offsets(NamedTuple):
    """One function's counts, by the offset where they start and by that where they end."""

    sources: Counter[int]
    targets: Counter[int]


class BuildCheck:
    def __init__(self) -> None:
        self._seen: dict[bytes, tuple[_Offsets, str]] = {}  # by function, with the first input that had it
        self.diagnostics: list[Diagnostic] = []

    def add(self, profile: RecordStore) -> None:
        clashes = _samples_clash if profile.is_sample else _branches_clash
        found: list[tuple[int, str]] = []
        for entry in nlargest(_FUNCTIONS_TRIED, range(len(profile)), key=profile.weights.__getitem__):
            offsets, name = _offsets(profile, entry), profile.raw_name(entry)
            if name in self._seen:
                known, path = self._seen[name]
                if clashes(known, offsets) or clashes(offsets, known):
                    found.append((entry, path))
            elif len(self._seen) < _MOST_REMEMBERED:
                self._seen[name] = offsets, profile.path
        if found and sum(profile.weights[entry] for entry, _ in found) >= _LEAST_SHARE * sum(profile.weights):
            entry, path = found[0]
            text = (
                f"it seems to be of another build than {path}: the offsets in {profile.name(entry)} cannot be of "
                f"the same code, so their sum fits neither; {ONTO_ONE_BUILD}"
            )
            self.diagnostics.append(located("builds-mixed", profile.path, text))


def _offsets(profile: RecordStore, entry: int) -> _Offsets:
    rows, found = profile.branches, _Offsets(Counter(), Counter({0: profile.exec_count(entry)}))
    leaving = profile.leaving(entry)
    for row in leaving if len(leaving) <= _MOST_RECORDS else ():
        if profile.is_sample:
            found.sources[rows.source_offset[row]] += rows.counts[row]
        elif rows.target[row] == entry and rows.target_offset[row]:
            found.sources[rows.source_offset[row]] += rows.counts[row]
            found.targets[rows.target_offset[row]] += rows.counts[row]
    return found


def _branches_clash(first: _Offsets, second: _Offsets) -> bool:
    """Whether the second has branches, or their targets, inside what the first shows to be single blocks."""
    starts, theirs = sorted(first.targets), sorted({*second.sources, *second.targets})
    blocks = split = 0
    for source, count in first.sources.items():
        start = starts[bisect_right(starts, source) - 1]
        # If as much leaves here as came in there, no branch lies between.
        if count >= _TELLING_COUNT and abs(first.targets[start] - count) <= count // 8:
            blocks += 1
            inside = theirs[bisect_right(theirs, start) : bisect_left(theirs, source)]
            split += any(at in second.targets or at < source - _LONGEST_BRANCH for at in inside)
    return 8 * split > blocks


def _samples_clash(first: _Offsets, second: _Offsets) -> bool:
    """Whether most of the second's samples fall between the first's, where those lie close together."""
    ours, hits, misses = sorted(first.sources), 0, 0
    for offset, count in second.sources.items():
        at = bisect_left(ours, offset)
        if offset in first.sources:
            hits += count
        elif 0 < at < len(ours) and ours[at] - ours[at - 1] <= _LONGEST_INSTRUCTION:
            misses += count
    is_dense = first.sources.total() >= max(_TELLING_SAMPLES, _TELLING_COUNT * len(ours) // 2)
    return is_dense and misses >= _TELLING_COUNT and misses > hits
