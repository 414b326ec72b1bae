"""The functions that a free entry may have become, each with a score."""

from collections.abc import Mapping
from typing import NamedTuple

from boltprof.binary import Binary
from boltprof.binary.stems import is_local, stem, symbol_of
from boltprof.repair.kinship import Relatives, Spelling, overlap, spell
from boltprof.repair.outlines import Outlines
from boltprof.repair.surroundings import Called, Surroundings

# A pair needs a score of 1. These are the most that each kind of evidence adds to it.
ENOUGH = 1.0
_CODE = 0.7
_CALLED = 0.2
_CALLED_IN_PLACE = 0.35
_CALLEES = 0.35
_NEAR = 0.15

# What the name alone is worth.
_SAME_FILE = 2.0
_SAME_GLOBAL = 1.2
_SAME_STEM = 1.0
_OTHER_STATIC = 0.7  # of several with one name
_SAME_NUMBER = 0.05  # a clone's or a static's number only breaks ties
_SAME_QUALIFIED = 0.45
_SAME_BASE = 0.1
_SAME_IDENTIFIERS = 0.3
_SAME_WORDS = 0.3

_LEAST_SIZE_RATIO = 0.5  # for a callee that nothing else speaks for
_TELLING_LENGTH = 24  # instructions; shorter code agrees by chance
_NOT_CALLED = Called(0.0, 0.0)


class Candidate(NamedTuple):
    score: float
    function: int
    how: str


class Candidates:
    """`holders` leads from a function to the entries that have it, and grows while pairs are formed."""

    def __init__(
        self,
        binary: Binary,
        names: list[bytes],
        outlines: Outlines,
        surroundings: Surroundings,
        holders: Mapping[int, list[int]],
    ) -> None:
        self._binary = binary
        self._table = table = binary._functions
        self._names = names
        self._outlines = outlines
        self._surroundings = surroundings
        self._holders = holders
        self._relatives = Relatives(table, (each for each in range(len(table)) if each not in holders))
        self._named: dict[int, dict[int, tuple[float, str]]] = {}
        self._spellings: dict[bytes, Spelling] = {}
        self._called: dict[int, tuple[list[int], dict[int, Called]]] = {}

    def namesakes(self, entry: int) -> list[Candidate]:
        """The functions with the entry's stem. One that is held under an unrelated name was folded, and is shared."""
        if entry not in self._named:
            self._named[entry] = self._rate_namesakes(entry)
        key = stem(self._names[entry])
        return self._scored(
            entry,
            {
                function: named
                for function, named in self._named[entry].items()
                if all(stem(self._names[holder]) != key for holder in self._holders.get(function, ()))
            },
        )

    def relatives(self, entry: int) -> dict[int, tuple[float, str]]:
        """The C++ functions with the entry's base name, and what their names are worth."""
        name = self._names[entry]
        rated: dict[int, tuple[float, str]] = {}
        for function, found in self._relatives.of(name, self._spell(name)):
            rated[function] = max(self._rate(name, found), rated.get(function, (0.0, "")))
        return rated

    def strangers(self, entry: int, relatives: Mapping[int, tuple[float, str]]) -> list[Candidate]:
        """The free ones among the relatives, and among the callees of the entry's callers."""
        named = {function: worth for function, worth in relatives.items() if function not in self._holders}
        for function, called in self._callees_of_callers(entry).items():
            if function in named or not self._is_free_and_whole(function):
                continue
            if called.in_place or self._outlines.size_ratio(entry, function) >= _LEAST_SIZE_RATIO:
                name = self._table.primary_name(function).encode("utf-8", "surrogateescape")
                named[function] = self._rate(self._names[entry], name)
        return self._scored(entry, named, least=ENOUGH - _CODE - _CALLEES)

    def survey_callees(self, entries: list[int]) -> None:
        found = {function for entry in entries for function in self._callees_of_callers(entry)}
        self._outlines.survey(function for function in found if function not in self._holders)

    def _is_free_and_whole(self, function: int) -> bool:
        table = self._table
        return not (function in self._holders or function in table.fragment_parents or table.is_pseudo(function))

    def _scored(self, entry: int, named: Mapping[int, tuple[float, str]], least: float = 0.0) -> list[Candidate]:
        """The best first."""
        if not named:
            return []
        surroundings, outlines = self._surroundings, self._outlines
        callers, expected = self._callees_of_callers(entry), surroundings.expected_callees(entry)
        code = _CODE * (0.5 + 0.5 * min(outlines.old_length(entry) / _TELLING_LENGTH, 1))
        found = []
        for function, (score, how) in named.items():
            called = callers.get(function, _NOT_CALLED)
            score += _CALLED * called.at_all + _CALLED_IN_PLACE * called.in_place
            score += _NEAR * surroundings.is_near(entry, function)
            if score >= least:
                score += code * outlines.likeness(entry, function)
                if score + _CALLEES >= ENOUGH:
                    score += _CALLEES * surroundings.callees_kept(expected, function)
                    found.append(Candidate(score, function, how))
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.function))

    def _callees_of_callers(self, entry: int) -> dict[int, Called]:
        callers = self._surroundings.paired_callers(entry)
        if entry not in self._called or self._called[entry][0] != callers:
            self._called[entry] = callers, self._surroundings.called(entry, callers)
        return self._called[entry][1]

    def _rate_namesakes(self, entry: int) -> dict[int, tuple[float, str]]:
        name = self._names[entry]
        namesakes = self._binary._stems.namesakes(name)
        link = self._table.find(name)
        statics = sum(is_local(found.name) and symbol_of(found.name) == symbol_of(name) for found in namesakes)
        rated = {}
        for function, found in namesakes:
            exact = link is not None and link.function == function
            same_symbol = symbol_of(found) == symbol_of(name)
            how = "name" if exact else "file" if same_symbol else "suffix"
            if self._is_in_file_of(name, function):
                worth = _SAME_FILE
            elif same_symbol and statics > 1:
                worth = _OTHER_STATIC
            else:
                worth = _SAME_GLOBAL if same_symbol and symbol_of(name) == stem(name) else _SAME_STEM
            rated[function] = worth + _SAME_NUMBER * exact, how
        return rated

    def _is_in_file_of(self, name: bytes, function: int) -> bool:
        """Only a name of the form `symbol/FILE/N` tells its file."""
        file = name.partition(b"/")[2].rpartition(b"/")[0].decode("utf-8", "surrogateescape")
        return bool(file) and any(f"/{file}/" in each for each in self._table.names(function))

    def _rate(self, old_name: bytes, new_name: bytes) -> tuple[float, str]:
        old, new = self._spell(old_name), self._spell(new_name)
        if old.base != new.base:
            return _SAME_WORDS * overlap(old.words, new.words), "caller"
        worth = _SAME_QUALIFIED if old.qualified == new.qualified else _SAME_BASE
        return worth + _SAME_IDENTIFIERS * overlap(old.identifiers, new.identifiers) ** 2, "signature"

    def _spell(self, name: bytes) -> Spelling:
        if name not in self._spellings:
            self._spellings[name] = spell(name)
        return self._spellings[name]
