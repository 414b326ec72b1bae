"""Pairs an old profile's entries with a new binary's functions, the surest first, until nothing more follows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from boltprof.matching import BlockOutcome
from boltprof.names.bolt import symbol_of, versioned_stem, whole_name
from boltprof.repairing.function_pairs.callees import map_callees
from boltprof.repairing.function_pairs.candidates import ENOUGH, Candidate, Candidates
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.similar_symbols import has_numbered_lambda
from boltprof.repairing.function_pairs.surroundings import Surroundings

_PART = re.compile(rb"(.+)\.(?:cold|warm)(?:\.[0-9]+)?", re.DOTALL)
_CLEAR_LEAD = 0.1
_NARROW_LEAD = 0.03
_SURE_SCORE = 1.8
_LEAST_BLOCKS_FOR_HASH = 4
_LEAST_LENGTH_FOR_HASH = 12
_MOST_HASHED = 16384  # functions; in a larger binary, those nearest to where the entries were


class Pair(NamedTuple):
    """The function that an entry's counts belong to, the rule that found it, and how sure that is, from 0 to 1.

    The rules are `name`, `suffix`, `file`, `signature`, `caller`, `place`, `hash`, `parent` and `folded`.
    """

    function: int
    how: str
    confidence: float


class FunctionPairs(NamedTuple):
    of_entry: list[Pair | None]  # several entries go to one function where the linker folded them
    callees: dict[int, int]  # from an old fid to a function, also for some fids that have no entry


def pair_functions(outcome: BlockOutcome, old: BlockOutcome | None = None) -> FunctionPairs:
    """`old` is the same profile, placed on the binary that it was recorded on."""
    return _Pairing(outcome).run()


class _Pairing:
    def __init__(self, outcome: BlockOutcome) -> None:
        self._outcome = outcome
        profile, program = outcome.profile, outcome.program
        self._table = program.table
        self._links = self._outcome.links
        self._names = [whole_name(profile.raw_name(entry)) for entry in range(len(profile))]
        self._pairs: list[Pair | None] = [None] * len(profile)
        self._partners: dict[int, int] = {}
        self._holders: dict[int, list[int]] = {}
        self._fitting: set[int] = set()
        self._outlines = Outlines(profile, program)
        self._surroundings = Surroundings(profile, program, self._outlines, self._partners)
        self._candidates = Candidates(program, self._names, self._outlines, self._surroundings, self._holders)

    def run(self) -> FunctionPairs:
        self._by_name()
        if free := self._free(range(len(self._names))):
            self._surroundings.prepare(set(free))
            self._by_evidence(free)
        return FunctionPairs(self._pairs, map_callees(self._outcome, self._outlines, self._partners, self._fitting))

    def _by_evidence(self, free: list[int]) -> None:
        parts = [entry for entry in free if _PART.fullmatch(symbol_of(self._names[entry]))]
        whole = sorted(set(free) - set(parts))
        self._by_stem([entry for entry in whole if not has_numbered_lambda(self._names[entry])])
        self._by_folding(whole)
        self._candidates.find_relatives(self._free(whole))
        self._by_context(whole, parts, _CLEAR_LEAD)
        self._by_stem(whole)
        self._by_hash(whole)
        self._by_context(whole, parts, _NARROW_LEAD)
        # A part that has no parent to follow is a function like any other.
        self._by_stem([entry for entry in self._free(parts) if self._parent(entry) is None])

    def _by_context(self, whole: list[int], parts: list[int], lead: float) -> None:
        """Each new pair is a caller or a callee that may settle others."""
        while True:
            self._by_parent(parts)
            self._candidates.refresh(self._free(whole))
            if not self._accept(whole, self._candidates.strangers, lead):
                return

    def _by_name(self) -> None:
        """Settles the entries that fit, and those whose name has no rival."""
        outcome, links = self._outcome, self._links
        doubtful = []
        for entry, function in enumerate(links.function_of):
            if function is None:
                continue
            if outcome.target[entry] == function and self._is_unchanged(entry):
                self._fitting.add(entry)
                self._join(entry, function, "name", 1.0)
            elif links.own_name[entry]:
                doubtful.append((entry, function))
        if not doubtful:
            return
        stems = {entry: versioned_stem(self._names[entry]) for entry in self._free(range(len(self._names)))}
        rivals = Counter(stems.values())
        contested = []
        for entry, function in doubtful:
            if rivals[stems[entry]] == 1 and self._has_lasting_name(entry, function):
                self._join(entry, function, "name", 1.0)
            else:
                contested.append((entry, function))
        self._outlines.survey(function for _, function in contested)
        for entry, function in contested:
            if self._fits_otherwise(entry, function):
                self._fitting.add(entry)
                self._join(entry, function, "name", 1.0)

    def _has_lasting_name(self, entry: int, function: int) -> bool:
        name = self._names[entry]
        if has_numbered_lambda(name) or function in self._table.fragment_parents:
            return False
        return len(self._outcome.program.stems.namesakes(name)) < 2

    def _is_unchanged(self, entry: int) -> bool:
        """With no CFG on either side, there is nothing that could speak against the name."""
        found = self._outcome.examination[entry]
        return found is not None and (found.hash, found.nblocks) == self._outlines.old_shape(entry)

    def _fits_otherwise(self, entry: int, function: int) -> bool:
        """With all functions decoded, or as another release sees them."""
        if self._outlines.shape(function) == self._outlines.old_shape(entry):
            return True
        origin = self._outcome.producers.origin(entry)
        return origin is not None and origin.function == function

    def _by_stem(self, entries: list[int]) -> None:
        """Clear choices go first, since as callers they may decide the close ones."""
        while self._accept(entries, self._candidates.namesakes) or self._accept(entries, self._candidates.namesakes, 0):
            pass

    def _by_folding(self, entries: list[int]) -> None:
        """Namesakes that have become one function: the entry's name leads there, as does that of its holder."""
        function_of = self._links.function_of
        for entry in self._free(entries):
            function = function_of[entry]
            if function is None or not self._links.own_name[entry]:
                continue
            if any(function_of[holder] == function for holder in self._holders.get(function, ())):
                self._join(entry, function, "folded", 0.9)

    def _by_parent(self, parts: list[int]) -> None:
        for entry in self._free(parts):
            if (parent := self._parent(entry)) is None:
                continue
            family = self._parts_by_parent.get(parent.function, ())
            free = [part for part in family if part not in self._holders or len(self._table.fragment_parents[part]) > 1]
            if free:
                named = self._links.function_of[entry]
                part = max(free, key=lambda part: (self._outlines.likeness(entry, part), part == named))
                self._join(entry, part, "name" if part == named else "parent", parent.confidence)

    def _parent(self, part: int) -> Pair | None:
        """The pair of the entry that this one was split from. Of several statics, it is the one that jumps here."""
        split = _PART.fullmatch(symbol_of(self._names[part]))
        assert split is not None
        entries = self._entries_by_symbol.get(split[1], [])
        if len(entries) > 1:
            entries = [caller for caller in self._surroundings.callers(part) if caller in entries]
        return self._pairs[entries[0]] if entries else None

    @cached_property
    def _entries_by_symbol(self) -> dict[bytes, list[int]]:
        entries: dict[bytes, list[int]] = {}
        for entry, name in enumerate(self._names):
            entries.setdefault(symbol_of(name), []).append(entry)
        return entries

    @cached_property
    def _parts_by_parent(self) -> dict[int, list[int]]:
        parts: dict[int, list[int]] = {}
        for part, parents in self._table.fragment_parents.items():
            for parent in parents:
                parts.setdefault(parent, []).append(part)
        return parts

    def _by_hash(self, entries: list[int]) -> None:
        """Pairs code that is long enough to be telling, and that occurs once in the profile and once in the search."""
        outlines = self._outlines
        occurrences = Counter(map(outlines.old_shape, range(len(self._names))))
        wanted = {
            shape: entry
            for entry in self._free(entries)
            if occurrences[shape := outlines.old_shape(entry)] == 1
            and shape[1] >= _LEAST_BLOCKS_FOR_HASH
            and outlines.old_length(entry) >= _LEAST_LENGTH_FOR_HASH
        }
        if not wanted:
            return
        searched: Iterable[int] = range(len(self._table))
        if len(self._table) > _MOST_HASHED:
            reach = _MOST_HASHED // (2 * len(wanted))
            searched = {each for entry in wanted.values() for each in self._surroundings.around(entry, reach)}
        outlines.survey(searched)
        found: dict[int, list[int]] = {}
        for function in searched:
            if (shape := outlines.shape(function)) in wanted:
                found.setdefault(wanted[shape], []).append(function)
        for entry, (function, *others) in sorted(found.items()):
            if not others and function not in self._holders:
                self._join(entry, function, "hash", 0.8)

    def _accept(self, entries: list[int], rank: Callable[[int], list[Candidate]], lead: float = _CLEAR_LEAD) -> bool:
        """Forms the pairs whose score leads, by `lead`, both the entry's next choice and the function's."""
        ranked = {entry: found for entry in self._free(entries) if (found := rank(entry))}
        suitors: dict[int, list[tuple[float, int]]] = {}
        for entry, found in ranked.items():
            for candidate in found:
                suitors.setdefault(candidate.function, []).append((-candidate.score, entry))
        before = len(self._partners)
        for entry, (best, *others) in ranked.items():
            first, *rest = sorted(suitors[best.function])[:2]
            runner_up = max([0.0, *(other.score for other in others[:1]), *(-score for score, _ in rest)])
            if best.score >= ENOUGH and first[1] == entry and best.score - runner_up >= lead:
                confidence = min(best.score / _SURE_SCORE, 0.5 + best.score - runner_up, 1.0)
                self._join(entry, best.function, best.how, confidence)
        return len(self._partners) > before

    def _free(self, entries: Iterable[int]) -> list[int]:
        return [entry for entry in entries if entry not in self._partners]

    def _join(self, entry: int, function: int, how: str, confidence: float) -> None:
        self._pairs[entry] = Pair(function, "folded" if function in self._holders else how, confidence)
        self._partners[entry] = function
        self._holders.setdefault(function, []).append(entry)
