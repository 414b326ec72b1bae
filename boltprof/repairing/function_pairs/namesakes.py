"""The functions that have an entry's stem: its clones, and the statics of its name."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from heapq import nlargest

from boltprof.binary import Program
from boltprof.names.bolt import as_bytes, file_of, is_local, stem, symbol_of, versioned_stem
from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.contest import Candidate
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.surroundings import Surroundings

# What the name alone is worth.
_SAME_FILE = 2.0
_SAME_GLOBAL = 1.2
_SAME_STEM = 1.0
_OTHER_STATIC = 0.6  # of several with one name
SAME_NUMBER = 0.05  # a clone's or a static's number only breaks ties

_MOST_NAMESAKES = 8
_REACH = 3
_HEAD_EDGES = 4  # for each call: an entry with fewer mostly returned at once


class Family:
    """The functions of one stem, indexed so that an entry need not look at thousands."""

    def __init__(self, program: Program, name: bytes) -> None:
        self._table = program.table
        self.stem = stem(name)
        self.names = dict(program.stems.namesakes(name))
        self.symbols = {function: symbol_of(found) for function, found in self.names.items()}
        self.statics = Counter(self.symbols[function] for function, found in self.names.items() if is_local(found))
        self.taken: set[int] = set()
        """By an entry of this stem. A function that is held under an unrelated name was folded, and is shared."""
        self._files: dict[int, set[bytes]] = {}
        self._groups: dict[Hashable, list[int]] = {}
        self._called: dict[frozenset[int], list[int]] = {}

    def files(self, function: int) -> set[bytes]:
        if function not in self._files:
            self._files[function] = {file_of(as_bytes(name)) for name in self._table.names(function)} - {b""}
        return self._files[function]

    def called_among(self, callees: frozenset[int]) -> list[int]:
        """Empty if there are too many to tell anything."""
        if callees not in self._called:
            few, many = sorted((callees, self.names), key=len)
            found = [function for function in few if function in many]
            self._called[callees] = found if len(found) <= 4 * _MOST_NAMESAKES else []
        return self._called[callees]

    def alike(self, outlines: Outlines, *traits: Hashable) -> list[list[int]]:
        """For each trait, the functions that have it, ascending. A trait is a shape or a file; all have None."""
        if not self._groups:
            outlines.survey(self.names)
            for function in self.names:
                for trait in (None, outlines.shape(function), *self.files(function)):
                    self._groups.setdefault(trait, []).append(function)
        return [self._groups.get(trait, []) for trait in traits]


class Namesakes:
    def __init__(
        self,
        profile: BlockStore,
        program: Program,
        names: Sequence[bytes],
        outlines: Outlines,
        surroundings: Surroundings,
    ) -> None:
        self._profile, self._program, self._names = profile, program, names
        self._outlines, self._surroundings = outlines, surroundings
        self._has_versions = program.elf.defines_versions
        self._families: dict[tuple[bytes, bytes], Family] = {}

    def key(self, entry: int) -> tuple[bytes, bytes]:
        """The stem and the version."""
        name = self._names[entry]
        return (name.partition(b"/")[0], b"") if _is_plain(name) else versioned_stem(name)

    def has_several(self, entry: int) -> bool:
        """Whether the function of the entry's name has namesakes. Most names are plain, and need one look-up."""
        name, find = self._names[entry], self._program.table.native.find
        if _is_plain(name) and not self._has_versions:
            symbol, _, number = name.partition(b"/")
            others = (symbol + b"/1",) if not number else (symbol, symbol + b"/2") if number == b"1" else (name,)
            if symbol not in self._dotted_stems and not any(map(find, others)):
                return False
        return len(self._program.stems.namesakes(name)) > 1

    def is_numbered(self, entry: int) -> bool:
        """Whether it is one of several clones or statics, whose hashes ignore their constants and callees."""
        name = self._names[entry]
        return (b"." in name or b"/" in name) and self.has_several(entry)

    def merged_into(self, entry: int) -> int | None:
        """For a clone, the one namesake that its callers call, if that is another clone's. A part is no clone."""
        name, called = self._names[entry], self._surroundings.called(entry)
        if not called.callees or b".part." in name or symbol_of(name) == stem(name):
            return None
        family = self.family(entry)
        found = {function for callees in called.callees for function in family.called_among(callees)}
        function = found.pop() if len(found) == 1 else None
        return function if function in family.taken and b".part." not in family.symbols[function] else None

    @cached_property
    def _dotted_stems(self) -> set[bytes]:
        table = self._program.table
        names = (as_bytes(name) for function in table.dotted() for name in table.names(function))
        return {stem(name) for name in names if b"." in name}

    def family(self, entry: int) -> Family:
        if (key := self.key(entry)) not in self._families:
            self._families[key] = Family(self._program, self._names[entry])
        return self._families[key]

    def rate(self, entry: int) -> list[Candidate]:
        name, family = self._names[entry], self.family(entry)
        link, symbol, file = self._program.table.find(name), symbol_of(name), file_of(name)
        rated = []
        for function in self.likeliest(entry, link.function if link else None):
            if is_only_the_rest(self._profile, entry, name, family.names[function]):
                continue
            exact, same_symbol = link is not None and link.function == function, family.symbols[function] == symbol
            if file and file in family.files(function):
                worth = _SAME_FILE
            elif same_symbol and family.statics[symbol] > 1:
                worth = _OTHER_STATIC
            else:
                worth = _SAME_GLOBAL if same_symbol and symbol == stem(name) else _SAME_STEM
            how = "name" if exact else "file" if same_symbol else "suffix"
            rated.append(Candidate(worth + SAME_NUMBER * exact, function, how))
        return rated

    def has_rival(self, entry: int, own: int) -> bool:
        """Whether file, callers or constants speak for a namesake of `own`, which the entry fits."""
        family, outlines, called = self.family(entry), self._outlines, self._surroundings.called(entry)
        if own not in family.names:
            return False
        if (file := file_of(self._names[entry])) and file not in family.files(own):
            return True
        others = [function for function in self.likeliest(entry, own) if function != own]
        if own not in called.in_place and any(function in called.in_place for function in others):
            return True
        if not called.share(own) and any(map(called.share, others)):
            return True
        likeness, shape = outlines.likeness(entry, own), outlines.old_shape(entry)
        return likeness < 1 and any(
            outlines.shape(f) == shape and outlines.likeness(entry, f) > likeness for f in others
        )

    def likeliest(self, entry: int, linked: int | None) -> list[int]:
        """A few of the namesakes that are not taken."""
        family, outlines, surroundings = self.family(entry), self._outlines, self._surroundings
        if len(family.names) <= _MOST_NAMESAKES:
            return [function for function in family.names if function not in family.taken]
        shape, called = outlines.old_shape(entry), surroundings.called(entry)
        everyone, twins, in_file = family.alike(outlines, None, shape, file_of(self._names[entry]))
        found = {*called.in_place, *([] if linked is None else [linked])}
        for group in (everyone, twins, in_file):
            found.update(surroundings.around(entry, group, _REACH) or group[:_MOST_NAMESAKES])
        for callees in called.callees:
            found.update(family.called_among(callees))
        near_in_file = surroundings.around(entry, in_file, _REACH)

        def promise(function: int) -> float:
            signs = (function == linked) + (outlines.shape(function) == shape) + 2 * (function in near_in_file)
            calls = called.share(function) + called.in_place.get(function, 0)
            return signs + calls + surroundings.nearness(entry, function)

        free = sorted(function for function in found if function in family.names and function not in family.taken)
        return nlargest(_MOST_NAMESAKES, free, key=promise)


def is_only_the_rest(profile: BlockStore, entry: int, old: bytes, new: bytes) -> bool:
    """GCC inlines a function's head, and leaves the rest as `.part`. Counts that lie in the head go with it."""
    if b".part." not in new or b".part." in old or stem(old) != stem(new):
        return False
    return profile.weights[entry] < _HEAD_EDGES * profile.columns.entry_exec[entry]


def _is_plain(name: bytes) -> bool:
    """Its symbol is its stem, and ends at the first slash."""
    return not (b"." in name or b"@" in name or b"17h" in name or name.startswith(b"_R") or name.count(b"/") > 1)
