"""What the pairs formed so far say about one more: callers, callees and neighbours in the address space."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Mapping
from itertools import islice
from typing import NamedTuple

from boltprof.binary import Program
from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.outlines import Call, Outlines, counterparts

_MOST_CALLERS = 3
_SLACK = 3  # functions by which a neighbour may have moved
_NEAR_POSITION = 0.25


class Called(NamedTuple):
    """Each from 0 to 1, as a share of the entry's paired callers."""

    at_all: float  # whose partners call the function
    in_place: float  # that do so from a site like the old one


class Surroundings:
    """`partners` leads from an entry to its function, and grows while pairs are formed."""

    def __init__(self, profile: BlockStore, program: Program, outlines: Outlines, partners: Mapping[int, int]) -> None:
        self._profile = profile
        self._table = program.table
        self._outlines = outlines
        self._partners = partners
        self._callers: dict[int, list[int]] = {}
        self._anchors: list[tuple[int, int]] = []
        self._known_places: dict[int, list[tuple[int, float]]] = {}
        self._old_calls: dict[int, dict[int, list[Call]]] = {}

    def prepare(self, entries: Container[int]) -> None:
        """Indexes the callers of the entries that are still free, and takes the pairs so far as fixed points."""
        columns = self._profile.columns
        wanted = {fid: entry for entry, fid in enumerate(columns.entry_fid) if entry in entries}
        counts: dict[int, Counter[int]] = {entry: Counter() for entry in wanted.values()}
        for caller, _, row in self._profile.calls_to(wanted):
            counts[wanted[columns.call_fid[row]]][caller] += columns.call_count[row]
        self._callers = {entry: [caller for caller, _ in found.most_common()] for entry, found in counts.items()}
        self._anchors = sorted((columns.entry_fid[e], f) for e, f in self._partners.items())

    def callers(self, entry: int) -> list[int]:
        """The heaviest first."""
        return self._callers.get(entry, [])

    def paired_callers(self, entry: int) -> list[int]:
        return list(islice(filter(self._partners.__contains__, self.callers(entry)), _MOST_CALLERS))

    def called(self, entry: int, callers: list[int]) -> dict[int, Called]:
        """For each function that the partners of these callers call."""
        fid = self._profile.columns.entry_fid[entry]
        at_all: Counter[int] = Counter()
        in_place: dict[int, float] = {}
        for caller in callers:
            calls = self._outlines.calls(self._partners[caller])
            at_all.update(self._outlines.callees(self._partners[caller]))
            best: dict[int, float] = {}
            for old in self._calls_of(caller)[fid][:_MOST_CALLERS]:
                near = [call for call in calls if abs(call.position - old.position) <= _NEAR_POSITION]
                found = counterparts(old, near)
                for function in found:
                    best[function] = max(best.get(function, 0), len(found) ** -0.5)
            for function, share in best.items():
                in_place[function] = in_place.get(function, 0) + share
        total = len(callers)
        return {each: Called(count / total, in_place.get(each, 0) / total) for each, count in at_all.items()}

    def expected_callees(self, entry: int) -> frozenset[int]:
        """The partners of the entries that this one calls."""
        entries = (self._profile.ids.get(fid) for fid in self._calls_of(entry))
        return frozenset(self._partners[each] for each in entries if each is not None and each in self._partners)

    def callees_kept(self, expected: frozenset[int], function: int) -> float:
        """One callee in common proves little, and several prove much."""
        return len(expected & self._outlines.callees(function)) / (len(expected) + 1) if expected else 0.0

    def around(self, entry: int, reach: int) -> set[int]:
        """The functions within `reach` of where the entry should now be."""
        count = len(self._table)
        spans = (range(max(place - reach, 0), min(place + reach + 1, count)) for place, _ in self._places(entry))
        return {function for span in spans for function in span}

    def nearness(self, entry: int, function: int) -> float:
        """1 for a function that lies just where the entry did, falling towards 0 with the distance."""
        return max((slack / (slack + abs(function - place)) for place, slack in self._places(entry)), default=0.0)

    def _places(self, entry: int) -> list[tuple[int, float]]:
        """Where the entry should be, seen from the fixed points before and after it, and how far off that may be."""
        if entry not in self._known_places:
            fid = self._profile.columns.entry_fid[entry]
            at = bisect_left(self._anchors, (fid,))
            self._known_places[entry] = [
                (function + fid - anchor, _SLACK + abs(fid - anchor) / 4)
                for anchor, function in self._anchors[max(at - 1, 0) : at + 1]
            ]
        return self._known_places[entry]

    def _calls_of(self, entry: int) -> dict[int, list[Call]]:
        if entry not in self._old_calls:
            by_callee = self._old_calls[entry] = {}
            for call in self._outlines.old_calls(entry):
                by_callee.setdefault(call.callee, []).append(call)
        return self._old_calls[entry]
