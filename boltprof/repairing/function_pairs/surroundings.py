"""What the pairs formed so far say about one more: callers, callees and neighbours in the address space."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.function_pairs.outlines import Outlines, Site

_MOST_CALLERS = 3
_SLACK = 3  # functions by which a neighbour may have moved
_NEAR_POSITION = 0.25
_NEWS = 1.25  # the growth in an entry's paired callers or callees that is worth scoring it again


class Called(NamedTuple):
    """How the partners of an entry's heaviest paired callers call."""

    entries: list[int]  # those callers
    callers: list[int]  # their partners
    callees: list[frozenset[int]]  # of each
    in_place: dict[int, float]  # by function: the share of them that call it from a site like the old one

    def share(self, function: int) -> float:
        """Of the callers, those that call the function at all."""
        return sum([function in callees for callees in self.callees]) / len(self.callees) if self.callees else 0.0


def sites_by_callee(profile: BlockStore, fids: Container[int]) -> dict[int, dict[int, list[Site]]]:
    """The calls to these ids, by id and by calling entry."""
    sites: dict[int, dict[int, list[Site]]] = {}
    call_fid = profile.columns.call_fid
    for caller, block, call in profile.calls_to(fids):
        sites.setdefault(call_fid[call], {}).setdefault(caller, []).append(Site(block, call))
    return sites


class Surroundings:
    """`partners` leads from an entry to its function, and grows while pairs are formed."""

    def __init__(
        self,
        profile: BlockStore,
        outlines: Outlines,
        partners: Mapping[int, int],
        sites: Mapping[int, Mapping[int, list[Site]]],
        former: Former | None,
    ) -> None:
        self._profile, self._fids = profile, profile.columns.entry_fid
        self._outlines, self._partners, self._sites, self._former = outlines, partners, sites, former
        self._callers: dict[int, list[int]] = {}
        self._anchors: list[tuple[int, int]] = []
        self._known_places: dict[int, list[tuple[int, float]]] = {}
        self._called: dict[int, Called] = {}
        self._expected: dict[int, frozenset[int]] = {}
        self._static_callees: dict[int, frozenset[int]] = {}
        self._paired: Counter[tuple[int, bool]] = Counter()  # by entry, and whether callers or callees are counted
        self._heeded: Counter[tuple[int, bool]] = Counter()

    def fix_points(self) -> None:
        """Takes the pairs so far as the points from which places are reckoned."""
        self._anchors = sorted((self._fids[entry], function) for entry, function in self._partners.items())
        for known in (self._known_places, self._called, self._expected):
            known.clear()

    def outdated_by(self, paired: int) -> list[int]:
        """The free entries for which a new pair is news. One with thousands of neighbours is not told of each."""
        callees = ((entry, True) for entry in self.callees(paired))
        outdated = []
        for key in chain(callees, ((entry, False) for entry in self.callers(paired))):
            if key[0] not in self._partners:
                self._paired[key] += 1
                if self._paired[key] >= _NEWS * self._heeded[key]:
                    self._heeded[key] = self._paired[key]
                    (self._called if key[1] else self._expected).pop(key[0], None)
                    outdated.append(key[0])
        return outdated

    def prepare(self, entries: list[int]) -> None:
        """Reads at once what `called` and `expected_callees` will need."""
        callers = (caller for entry in entries if entry not in self._called for caller in self.paired_callers(entry))
        self._outlines.read(self._partners[caller] for caller in callers)
        if self._former:
            self._static_callees |= self._former.callees([e for e in entries if e not in self._static_callees])

    def callers(self, entry: int) -> list[int]:
        """The heaviest first."""
        if entry not in self._callers:
            counts, sites = self._profile.columns.call_count, self._sites.get(self._fids[entry], {})
            self._callers[entry] = sorted(sites, key=lambda caller: -sum(counts[call] for _, call in sites[caller]))
        return self._callers[entry]

    def paired_callers(self, entry: int) -> list[int]:
        return list(islice(filter(self._partners.__contains__, self.callers(entry)), _MOST_CALLERS))

    def called(self, entry: int) -> Called:
        if entry not in self._called:
            callers, in_place = self.paired_callers(entry), Counter[int]()
            functions = [self._partners[caller] for caller in callers]
            for caller, function in zip(callers, functions, strict=True):
                best: dict[int, float] = {}
                for site in self._sites[self._fids[entry]][caller][:_MOST_CALLERS]:
                    found = self._outlines.counterparts(caller, site, function, _NEAR_POSITION)
                    for callee in found:
                        best[callee] = max(best.get(callee, 0), len(found) ** -0.5 / len(callers))
                in_place.update(best)
            self._called[entry] = Called(
                callers, functions, list(map(self._outlines.callees, functions)), dict(in_place)
            )
        return self._called[entry]

    def expected_callees(self, entry: int) -> frozenset[int]:
        """The partners of the entries that this one calls."""
        if entry not in self._expected:
            hot = frozenset(self._partners[each] for each in self.callees(entry) if each in self._partners)
            self._expected[entry] = hot.union(self._static_callees.get(entry, ()))
        return self._expected[entry]

    def callees_kept(self, expected: frozenset[int], function: int) -> float:
        """One callee in common proves little, and several prove much."""
        return len(expected & self._outlines.callees(function)) / (len(expected) + 1) if expected else 0.0

    def around(self, entry: int, functions: Sequence[int], reach: int) -> set[int]:
        """Of ascending functions, the `reach` on each side of where the entry should be."""
        places = (bisect_left(functions, place) for place, _ in self._places(entry))
        return {function for at in places for function in functions[max(at - reach, 0) : at + reach + 1]}

    def nearness(self, entry: int, function: int) -> float:
        """1 for a function that lies just where the entry did, falling towards 0 with the distance."""
        return max([slack / (slack + abs(function - place)) for place, slack in self._places(entry)], default=0.0)

    def _places(self, entry: int) -> list[tuple[int, float]]:
        """Where the entry should be, seen from the fixed points before and after it, and how far off that may be."""
        if entry not in self._known_places:
            fid = self._fids[entry]
            at = bisect_left(self._anchors, (fid,))
            self._known_places[entry] = [
                (function + fid - anchor, _SLACK + abs(fid - anchor) / 4)
                for anchor, function in self._anchors[max(at - 1, 0) : at + 1]
            ]
        return self._known_places[entry]

    def callees(self, entry: int) -> Iterable[int]:
        return (each for each in map(self._profile.ids.get, self._outlines.old_callees(entry)) if each is not None)
