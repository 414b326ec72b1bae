"""The functions of other names that an entry may have become: its relatives, its callers' callees, its neighbours."""

from collections.abc import Container, Sequence

from boltprof.binary import Program
from boltprof.names.bolt import as_bytes, symbol_of
from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.contest import Candidate
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.function_pairs.namesakes import SAME_NUMBER, is_only_the_rest
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.similar_symbols import (
    has_numbered_lambda,
    identifier_overlap,
    may_share_words,
    overlap,
    relatives,
    spell,
)
from boltprof.repairing.function_pairs.surroundings import Surroundings

# What the name alone is worth.
_SAME_QUALIFIED = 0.45
_SAME_BASE = 0.1
_SAME_IDENTIFIERS = 0.3
_SAME_WORDS = 0.3

_SUCCESSOR = 0.4  # for the one new function that an entry's callers call in its place

_REACH = 4
_MOST_CALLEES = 48  # of one caller; of more, those nearest to where the entry was
_LEAST_SUCCESSOR_RATIO = 0.3
_LEAST_SUCCESSOR_BLOCKS = 4
_LEAST_SUCCESSOR_SHARE = 1e-4  # of the weight: a lighter entry has little to win, and may take a hot function
_LEAST_SIZE_RATIO = 0.6  # for a callee that nothing else speaks for


class Strangers:
    """`held` has the functions that have an entry, and grows while pairs are formed."""

    def __init__(
        self,
        profile: BlockStore,
        program: Program,
        names: Sequence[bytes],
        outlines: Outlines,
        surroundings: Surroundings,
        held: Container[int],
        former: Former | None,
    ) -> None:
        self._table, self._names, self._held, self._former = program.table, names, held, former
        self._outlines, self._surroundings = outlines, surroundings
        self._profile, self._least_weight = profile, _LEAST_SUCCESSOR_SHARE * sum(profile.weights)
        self._relatives: dict[int, dict[int, Candidate]] = {}
        self._free_callees: dict[int, list[int]] = {}
        self._is_open = bytearray([True]) * len(self._table)
        for function in self._table.fragment_parents:
            self._is_open[function] = False

    def find_relatives(self, entries: list[int], held: Sequence[int]) -> None:
        """Notes the free C++ functions that have each entry's base name."""
        for function in held:
            self._is_open[function] = False
        names = [self._names[entry] for entry in entries]
        for entry, name, found in zip(entries, names, relatives(self._table, self._is_open, names), strict=True):
            rated = sorted(
                _rate(name, symbol, function)
                for function, symbol in found
                if not is_only_the_rest(self._profile, entry, name, symbol)
            )
            self._relatives[entry] = {candidate.function: candidate for candidate in rated}

    def rate(self, entries: list[int], by_elimination: bool) -> dict[int, list[Candidate]]:
        in_sight = {entry: self._in_sight(entry) for entry in entries}
        self._outlines.survey(function for found in in_sight.values() for function in found)
        return {entry: self._rate_all(entry, found, by_elimination) for entry, found in in_sight.items()}

    def _rate_all(self, entry: int, in_sight: set[int], by_elimination: bool) -> list[Candidate]:
        named = {function: found for function, found in self._relatives[entry].items() if function not in self._held}
        called, own = self._surroundings.called(entry), self._names[entry]
        successors = (
            self._successors(entry, in_sight)
            if by_elimination and self._profile.weights[entry] >= self._least_weight
            else []
        )
        for function in in_sight - named.keys():
            is_called_there = function in called.in_place or function in successors
            if is_called_there or self._outlines.size_ratio(entry, function) >= _LEAST_SIZE_RATIO:
                name = as_bytes(self._table.primary_name(function))
                if self._may_be_new(name) and not is_only_the_rest(self._profile, entry, own, name):
                    worth, _, how = _rate(own, name, function) if may_share_words(own, name) else (0.0, function, "")
                    worth += _SUCCESSOR / len(successors) if function in successors else 0
                    named[function] = Candidate(
                        worth, function, how or ("caller" if called.share(function) else "place")
                    )
        return list(named.values())

    def _successors(self, entry: int, in_sight: set[int]) -> list[int]:
        """What all the entry's callers call that could be it. Nothing if a caller has grown as if by inlining it."""
        outlines, called = self._outlines, self._surroundings.called(entry)
        blocks = outlines.old_shape(entry)[1]
        both = zip(called.entries, called.callers, strict=True)
        growth = max((outlines.block_count(new) - outlines.old_shape(old)[1] for old, new in both), default=blocks)
        if blocks < _LEAST_SUCCESSOR_BLOCKS or 2 * growth >= blocks:
            return []
        return [
            function
            for function in in_sight.intersection(*called.callees)
            if outlines.size_ratio(entry, function) >= _LEAST_SUCCESSOR_RATIO
            and outlines.shape(function)[1] >= _LEAST_SUCCESSOR_BLOCKS
            and self._may_be_new(as_bytes(self._table.primary_name(function)))
        ]

    def _may_be_new(self, name: bytes) -> bool:
        return self._former is None or has_numbered_lambda(name) or not self._former.had(name)

    def _in_sight(self, entry: int) -> set[int]:
        """A function that is only called through pointers has no caller to point to it, but it has neighbours."""
        surroundings, called = self._surroundings, self._surroundings.called(entry)
        found = surroundings.around(entry, range(len(self._table)), _REACH).union(called.in_place)
        for caller, callees in zip(called.callers, called.callees, strict=True):
            if caller not in self._free_callees:
                self._free_callees[caller] = sorted(filter(self.is_free_and_whole, callees))
            free = self._free_callees[caller]
            found.update(free if len(free) <= _MOST_CALLEES else surroundings.around(entry, free, _REACH))
        return set(filter(self.is_free_and_whole, found))

    def is_free_and_whole(self, function: int) -> bool:
        return bool(self._is_open[function]) and function not in self._held and not self._table.is_pseudo(function)


def _rate(old_name: bytes, new_name: bytes, function: int) -> Candidate:
    """What the likeness of two names is worth, with the rule's name if they are related at all."""
    old, new = spell(old_name), spell(new_name)
    if old.base != new.base:
        if "::" in old.base and old.base.split("::")[-2:] == new.base.split("::")[-2:]:  # in another namespace
            return Candidate(
                _SAME_WORDS + _SAME_IDENTIFIERS * identifier_overlap(old_name, new_name) ** 2, function, ""
            )
        return Candidate(_SAME_WORDS * overlap(old.words, new.words), function, "")
    worth = _SAME_QUALIFIED if old.qualified == new.qualified else _SAME_BASE
    worth += _SAME_IDENTIFIERS * identifier_overlap(old_name, new_name) ** 2
    same = symbol_of(old_name) == symbol_of(new_name)
    return Candidate(worth + SAME_NUMBER * same, function, "name" if same else "signature")
