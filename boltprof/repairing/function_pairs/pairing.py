"""Pairs an old profile's entries with a new binary's functions, the surest first, until nothing more follows."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from boltprof.matching import BlockOutcome
from boltprof.names.bolt import file_of, is_local, stem, symbol_of, whole_name
from boltprof.repairing.function_pairs.bodies import find_body, is_busy, is_thin
from boltprof.repairing.function_pairs.callees import map_callees
from boltprof.repairing.function_pairs.contest import Candidate, Contest
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.function_pairs.namesakes import Namesakes
from boltprof.repairing.function_pairs.outlines import Outlines, Site
from boltprof.repairing.function_pairs.parts import Parts
from boltprof.repairing.function_pairs.scores import with_evidence
from boltprof.repairing.function_pairs.similar_symbols import has_numbered_lambda
from boltprof.repairing.function_pairs.strangers import Strangers
from boltprof.repairing.function_pairs.surroundings import Surroundings, sites_by_callee

_CLEAR_LEAD = 0.1
_NARROW_LEAD = 0.03
_SURE_SCORE = 1.8
_LEAST_BLOCKS_FOR_HASH = 4
_LEAST_LENGTH_FOR_HASH = 12
_MOST_HASHED = 16384  # functions; in a larger binary, those nearest to where the entries were


class Pair(NamedTuple):
    """The function that an entry's counts belong to, the rule that found it, and how sure that is, from 0 to 1.

    The rules are `name`, `suffix`, `file`, `signature`, `caller`, `place`, `hash`, `parent`, `folded` and `moved`.
    """

    function: int
    how: str
    confidence: float


class FunctionPairs(NamedTuple):
    of_entry: list[Pair | None]  # several entries go to one function where the linker folded them
    callees: dict[int, int]  # from an old fid to a function, also for some fids that have no entry


def pair_functions(outcome: BlockOutcome, old: BlockOutcome | None = None) -> FunctionPairs:
    """`old` is the same profile, placed on the binary that it was recorded on."""
    return _Pairing(outcome, old).run()


class _Pairing:
    def __init__(self, outcome: BlockOutcome, old: BlockOutcome | None) -> None:
        self._outcome, self._table, self._links = outcome, outcome.table, outcome.links
        profile, program = outcome.profile, outcome.program
        self._profile = profile
        self._former = Former(old, program) if old else None
        self._names = [whole_name(profile.raw_name(entry)) for entry in range(len(profile))]
        self._pairs: list[Pair | None] = [None] * len(profile)
        self._partners: dict[int, int] = {}
        self._holders: dict[int, list[int]] = {}
        self._fitting: dict[int, int] = {}  # from an entry to the function of its name, if that has its code
        self._sites: dict[int, dict[int, list[Site]]] = {}
        self._outlines = outlines = Outlines(profile, program)
        self._surroundings = around = Surroundings(profile, outlines, self._partners, self._sites, self._former)
        self._namesakes = Namesakes(profile, program, self._names, outlines, around)
        self._strangers = Strangers(profile, program, self._names, outlines, around, self._holders, self._former)
        self._parts: Parts | None = None

    def run(self) -> FunctionPairs:
        numbered = self._by_name()
        columns, free = self._profile.columns, self._free(range(len(self._names)))
        nameless = set(columns.call_fid) - set(columns.entry_fid) - {0}
        self._sites |= sites_by_callee(self._profile, nameless.union(columns.entry_fid[entry] for entry in free))
        self._confirm(numbered)
        if free := self._free(free):
            self._by_evidence(free)
        fitting = {entry for entry, function in self._fitting.items() if self._partners.get(entry) == function}
        sites = {fid: found for fid, found in self._sites.items() if fid in nameless}
        callees = map_callees(
            self._outcome, self._outlines, self._partners, fitting, sites, self._former, self._surroundings.callers
        )
        self._by_moved_code()
        return FunctionPairs(self._pairs, callees)

    def _by_evidence(self, free: list[int]) -> None:
        self._parts = parts = Parts(self._table, self._names, free, self._surroundings)
        for parent in [entry for entry in parts.of_parent if entry in self._partners]:
            self._by_parent(parent)
        whole = sorted(set(free) - set(parts.entries))
        stable = [entry for entry in whole if not has_numbered_lambda(self._names[entry])]
        self._by_symbol(stable)
        self._by_stem(stable)
        self._by_folding(whole)
        self._by_alias(whole)
        self._strangers.find_relatives(self._free(whole), list(self._holders))
        self._by_context(whole, _CLEAR_LEAD, by_elimination=False)
        self._by_stem(whole)
        self._by_hash(whole)
        self._by_merging(whole)
        self._by_context(whole, _NARROW_LEAD, by_elimination=True)
        # A part that has no parent to follow is a function like any other.
        self._by_stem(parts.orphans + [p for e in self._free(parts.of_parent) for p in parts.of_parent[e]])

    def _by_name(self) -> list[int]:
        """Settles the entries whose name has no rival. Gives those that fit, but whose name is partly a number."""
        outcome, links = self._outcome, self._links
        doubtful = []
        for entry, function in enumerate(links.function_of):
            if function is None:
                continue
            if outcome.target[entry] == function and self._is_unchanged(entry):
                self._fitting[entry] = function
            elif links.own_name[entry]:
                doubtful.append((entry, function))
        changed = (entry for entry in range(len(self._names)) if entry not in self._fitting)
        stems = {entry: self._namesakes.key(entry) for entry in changed} if doubtful else {}
        rivals = Counter(stems.values())
        lasting, contested = {}, []
        for entry, function in doubtful:
            if rivals[stems[entry]] == 1 and self._has_lasting_name(entry, function):
                lasting[entry] = function
            else:
                contested.append((entry, function))
        self._outlines.survey(function for _, function in contested)
        self._fitting |= {entry: function for entry, function in contested if self._fits_otherwise(entry, function)}
        same_build = bool(self._fitting) and self._profile.header.build_id == outcome.program.build_id
        numbered = {} if same_build else {entry: None for entry in self._fitting if self._namesakes.is_numbered(entry)}
        for entry, function in (self._fitting | lasting).items():
            if entry not in numbered:
                self._join(entry, function, "name", 1.0)
        for entry in self._free(range(len(self._names))) if self._former else ():
            self._names[entry] = next(filter(file_of, self._former_names(entry)), self._names[entry])
        return list(numbered)

    def _former_names(self, entry: int) -> list[bytes]:
        symbol = symbol_of(self._names[entry])
        return [name for name in self._former.names(entry) if symbol_of(name) == symbol] if self._former else []

    def _confirm(self, numbered: list[int]) -> None:
        """An entry that fits keeps the function of its number, unless something speaks for a namesake.

        What is called by an entry in doubt is in doubt too.
        """
        surroundings, fitting = self._surroundings, self._fitting
        surroundings.fix_points()
        self._partners |= {entry: fitting[entry] for entry in numbered}  # for a start, as each other's callers
        surroundings.prepare(numbered)
        self._outlines.read(fitting[entry] for entry in numbered)
        pending = [entry for entry in numbered if self._namesakes.has_rival(entry, fitting[entry])]
        confirmed = set(numbered).difference(pending)
        while pending:
            callees = confirmed.intersection(surroundings.callees(pending.pop()))
            confirmed -= callees
            pending += callees
        for entry in numbered:
            del self._partners[entry]
        for entry in sorted(confirmed):
            self._join(entry, fitting[entry], "name", 1.0)
        surroundings.fix_points()

    def _has_lasting_name(self, entry: int, function: int) -> bool:
        name = self._names[entry]
        if has_numbered_lambda(name) or function in self._table.fragment_parents:
            return False
        return not self._namesakes.has_several(entry)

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

    def _by_symbol(self, entries: list[int]) -> None:
        """A function that has only become local or global needs no evidence, if it has no rival."""
        families = {entry: self._namesakes.family(entry) for entry in entries}
        rivals = Counter(families.values())
        for entry, family in families.items():
            for function, symbol in family.symbols.items() if rivals[family] == len(family.names) == 1 else ():
                if symbol == symbol_of(self._names[entry]) and function not in self._holders:
                    self._settle(entry, function, "name" if self._links.function_of[entry] == function else "file", 1.0)
        self._surroundings.fix_points()

    def _by_stem(self, entries: list[int]) -> None:
        """Clear choices go first, since as callers they may decide the close ones."""
        namesakes = self._namesakes
        entries = [entry for entry in self._free(entries) if namesakes.family(entry).names]
        for family in set(map(namesakes.family, entries)):
            holders = ((each, holder) for each in family.names for holder in self._holders.get(each, ()))
            family.taken.update(each for each, holder in holders if stem(self._names[holder]) == family.stem)

        def score(stale: list[int]) -> dict[int, list[Candidate]]:
            self._surroundings.prepare(stale)
            return with_evidence({e: namesakes.rate(e) for e in stale}, self._outlines, self._surroundings)

        def join(entry: int, best: Candidate, lead: float) -> list[int]:
            namesakes.family(entry).taken.add(best.function)
            return self._accept(entry, best, lead)

        Contest(score, join, (_CLEAR_LEAD, 0)).run(entries)

    def _by_context(self, entries: list[int], lead: float, by_elimination: bool) -> None:
        """Each new pair is a caller or a callee that may settle others."""

        def score(stale: list[int]) -> dict[int, list[Candidate]]:
            self._surroundings.prepare(stale)
            return with_evidence(self._strangers.rate(stale, by_elimination), self._outlines, self._surroundings)

        Contest(score, self._accept, (lead,)).run(self._free(entries))

    def _by_folding(self, entries: list[int]) -> None:
        """Namesakes that have become one function: the entry's name leads there, as does that of its holder."""
        function_of = self._links.function_of
        at_home = {function for entry, function in self._partners.items() if function_of[entry] == function}
        for entry in self._free(entries):
            function = function_of[entry]
            if function is not None and function in at_home and self._links.own_name[entry]:
                self._settle(entry, function, "folded", 0.9)

    def _by_merging(self, entries: list[int]) -> None:
        """Clones that have become one function, which their callers call."""
        for entry in self._free(entries):
            if (function := self._namesakes.merged_into(entry)) is not None:
                self._settle(entry, function, "folded", 0.7)

    def _by_moved_code(self) -> None:
        """The counts follow the code. Calls to the entry's id still lead to the wrapper."""
        outcome, outlines = self._outcome, self._outlines
        changed = {e: f for e, f in self._partners.items() if e not in self._fitting and is_busy(self._profile, e)}
        examined = {
            e: found for e, f in changed.items() if outcome.target[e] == f and (found := outcome.examination[e])
        }
        outlines.survey(function for entry, function in changed.items() if entry not in examined)
        for entry, wrapper in changed.items():
            if is_thin(outlines, entry, examined[entry].nblocks if entry in examined else outlines.shape(wrapper)[1]):
                body = find_body(outlines, entry, wrapper, self._strangers.is_free_and_whole)
                self._pairs[entry] = self._pairs[entry] if body is None else Pair(body, "moved", 0.5)

    def _by_alias(self, entries: list[int]) -> None:
        """An entry has one of its function's names. Another may have lasted."""
        if self._former is None:
            return
        for entry in self._free(entries):
            lasting = (name for name in self._former.names(entry) if file_of(name) or not is_local(name))
            others = (name for name in lasting if symbol_of(name) != symbol_of(self._names[entry]))
            if link := next((link for link in map(self._table.find, others) if link and link.own_name), None):
                self._settle(entry, link.function, "name", 0.9)

    def _by_parent(self, entry: int) -> list[int]:
        """Gives the entries that this outdates."""
        parts, parent, outdated = self._parts, self._pairs[entry], []
        assert parts is not None and parent is not None
        for part in self._free(parts.of_parent.get(entry, ())):
            named = self._links.function_of[part]
            if (found := parts.choose(part, parent.function, named, self._outlines, self._holders)) is not None:
                outdated += self._settle(part, found, "name" if found == named else "parent", parent.confidence)
        return outdated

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
        everything, size = range(len(self._table)), self._table.size
        # No instruction of a block that ran is shorter than a byte, and few are as short as that.
        least = {entry: 2 * max(outlines.old_length(entry), shape[1]) for shape, entry in wanted.items()}
        if len(everything) > _MOST_HASHED:
            reach, around = _MOST_HASHED // (2 * len(wanted)), self._surroundings.around
            searched = {each for e in least for each in around(e, everything, reach) if size(each) >= least[e]}
        else:
            smallest = min(least.values())
            searched = {each for each in everything if size(each) >= smallest}
        searched.difference_update(self._holders)
        outlines.survey(searched)
        found: dict[int, list[int]] = {}
        for function in searched:
            if (shape := outlines.shape(function)) in wanted:
                found.setdefault(wanted[shape], []).append(function)
        for entry, (function, *others) in sorted(found.items()):
            if not others and function not in self._holders:
                self._settle(entry, function, "hash", 0.8)

    def _accept(self, entry: int, best: Candidate, lead: float) -> list[int]:
        sure = self._fitting.get(entry) == best.function
        return self._settle(
            entry, best.function, best.how, 1.0 if sure else min(best.score / _SURE_SCORE, 0.5 + lead, 1.0)
        )

    def _settle(self, entry: int, function: int, how: str, confidence: float) -> list[int]:
        """Forms a pair, and those of the entry's parts. Gives the entries whose scores that outdates."""
        self._join(entry, function, how, confidence)
        return self._surroundings.outdated_by(entry) + self._by_parent(entry)

    def _free(self, entries: Iterable[int]) -> list[int]:
        return [entry for entry in entries if entry not in self._partners]

    def _join(self, entry: int, function: int, how: str, confidence: float) -> None:
        self._pairs[entry] = Pair(function, "folded" if function in self._holders else how, confidence)
        self._partners[entry] = function
        self._holders.setdefault(function, []).append(entry)
