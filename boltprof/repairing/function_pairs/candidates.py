"""The functions that a free entry may have become, each with a score."""

from collections.abc import Iterable, Mapping
from heapq import nlargest
from typing import NamedTuple

from boltprof.binary import Program
from boltprof.binary.stems import Namesake
from boltprof.names.bolt import as_bytes, as_text, file_of, is_local, stem, symbol_of
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.similar_symbols import Relatives, overlap, spell
from boltprof.repairing.function_pairs.surroundings import Called, Surroundings

ENOUGH = 0.85  # the score that a pair needs

# The most that each kind of evidence adds to a score.
_CODE = 0.7
_CALLED = 0.2
_CALLED_IN_PLACE = 0.35
_CALLEES = 0.35
_NEAR = 0.15

# What the name alone is worth.
_SAME_FILE = 2.0
_SAME_GLOBAL = 1.2
_SAME_STEM = 1.0
_OTHER_STATIC = 0.6  # of several with one name
_SAME_NUMBER = 0.05  # a clone's or a static's number only breaks ties
_SAME_QUALIFIED = 0.45
_SAME_BASE = 0.1
_SAME_IDENTIFIERS = 0.3
_SAME_WORDS = 0.3

_MOST_NAMESAKES = 16
_REACH = 4
_LEAST_SIZE_RATIO = 0.6  # for a callee that nothing else speaks for
_TELLING_LENGTH = 24  # instructions; shorter code agrees by chance
_NOT_CALLED = Called(0.0, 0.0)


_Context = tuple[list[int], frozenset[int]]  # an entry's paired callers and callees, on which its scores rest


class Candidate(NamedTuple):
    score: float
    function: int
    how: str


class Candidates:
    """`holders` leads from a function to the entries that have it, and grows while pairs are formed."""

    def __init__(
        self,
        program: Program,
        names: list[bytes],
        outlines: Outlines,
        surroundings: Surroundings,
        holders: Mapping[int, list[int]],
    ) -> None:
        self._program = program
        self._table = program.table
        self._names = names
        self._outlines = outlines
        self._surroundings = surroundings
        self._holders = holders
        self._relatives: dict[int, dict[int, tuple[float, str]]] = {}
        self._named: dict[int, dict[int, tuple[float, str]]] = {}
        self._strangers: dict[int, tuple[_Context, list[Candidate]]] = {}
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

    def find_relatives(self, entries: list[int]) -> None:
        """Notes the free C++ functions that have each entry's base name."""
        relatives = Relatives(self._table, filter(self._is_free_and_whole, range(len(self._table))))
        for entry in entries:
            name, rated = self._names[entry], self._relatives.setdefault(entry, {})
            for function, found in relatives.of(name, spell(name)):
                rated[function] = max(_rate(name, found), rated.get(function, (0.0, "")))

    def refresh(self, entries: list[int]) -> None:
        """Scores the strangers of those entries whose callers or callees have been paired since the last time."""
        stale = {}
        for entry in entries:
            context = self._surroundings.paired_callers(entry), self._surroundings.expected_callees(entry)
            if entry not in self._strangers or self._strangers[entry][0] != context:
                stale[entry] = context
        wanted = (function for entry in stale for function in (*self._relatives[entry], *self._in_sight(entry)))
        self._outlines.survey(function for function in wanted if function not in self._holders)
        for entry, context in stale.items():
            self._strangers[entry] = context, self._scored(entry, self._rate_strangers(entry))

    def strangers(self, entry: int) -> list[Candidate]:
        """The free ones among the entry's relatives, its callers' callees and the functions that lie where it did."""
        return [found for found in self._strangers[entry][1] if found.function not in self._holders]

    def _rate_strangers(self, entry: int) -> dict[int, tuple[float, str]]:
        named = {each: worth for each, worth in self._relatives[entry].items() if each not in self._holders}
        callees = self._callees_of_callers(entry)
        for function in self._in_sight(entry):
            if function in named or not self._is_free_and_whole(function):
                continue
            in_place = callees.get(function, _NOT_CALLED).in_place
            if in_place or self._outlines.size_ratio(entry, function) >= _LEAST_SIZE_RATIO:
                name = as_bytes(self._table.primary_name(function))
                worth, how = _rate(self._names[entry], name)
                named[function] = worth, how or ("caller" if function in callees else "place")
        return named

    def _in_sight(self, entry: int) -> Iterable[int]:
        """A function that is only called through pointers has no caller to point to it, but it has neighbours."""
        return self._callees_of_callers(entry).keys() | self._surroundings.around(entry, _REACH)

    def _is_free_and_whole(self, function: int) -> bool:
        table = self._table
        return not (function in self._holders or function in table.fragment_parents or table.is_pseudo(function))

    def _scored(self, entry: int, named: Mapping[int, tuple[float, str]]) -> list[Candidate]:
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
            score += _NEAR * surroundings.nearness(entry, function)
            # Reading a function's blocks and calls is costly, so it waits until they could tip the scale.
            needed = ENOUGH - score - _CALLEES * len(expected) / (len(expected) + 1)
            if code * outlines.most_likeness(entry, function) < needed:
                continue
            if (for_code := code * outlines.likeness(entry, function)) >= needed:
                score += for_code + _CALLEES * surroundings.callees_kept(expected, function)
                found.append(Candidate(score, function, how))
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.function))

    def _callees_of_callers(self, entry: int) -> dict[int, Called]:
        callers = self._surroundings.paired_callers(entry)
        if entry not in self._called or self._called[entry][0] != callers:
            self._called[entry] = callers, self._surroundings.called(entry, callers)
        return self._called[entry][1]

    def _rate_namesakes(self, entry: int) -> dict[int, tuple[float, str]]:
        name = self._names[entry]
        link = self._table.find(name)
        namesakes = self._likeliest_namesakes(entry, link.function if link else None)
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

    def _likeliest_namesakes(self, entry: int, linked: int | None) -> list[Namesake]:
        """A name may have thousands of statics, too many to compare each with each."""
        namesakes = self._program.stems.namesakes(self._names[entry])
        if len(namesakes) <= _MOST_NAMESAKES:
            return namesakes
        outlines, callees = self._outlines, self._callees_of_callers(entry)
        outlines.survey(found.function for found in namesakes)
        shape = outlines.old_shape(entry)

        def promise(found: Namesake) -> float:
            signs = (found.function == linked) + (found.function in callees) + (outlines.shape(found.function) == shape)
            return signs + self._surroundings.nearness(entry, found.function)

        return nlargest(_MOST_NAMESAKES, namesakes, key=promise)

    def _is_in_file_of(self, name: bytes, function: int) -> bool:
        """Only a name of the form `symbol/FILE/N` tells its file."""
        file = as_text(file_of(name))
        return bool(file) and any(f"/{file}/" in each for each in self._table.names(function))


def _rate(old_name: bytes, new_name: bytes) -> tuple[float, str]:
    """What the likeness of two names is worth, and the rule's name if they are related at all."""
    old, new = spell(old_name), spell(new_name)
    if old.base != new.base:
        return _SAME_WORDS * overlap(old.words, new.words), ""
    worth = _SAME_QUALIFIED if old.qualified == new.qualified else _SAME_BASE
    worth += _SAME_IDENTIFIERS * overlap(old.identifiers, new.identifiers) ** 2
    return (worth + _SAME_NUMBER, "name") if symbol_of(old_name) == symbol_of(new_name) else (worth, "signature")
