"""Pairs the `.cold` and `.warm` parts of functions, which go where their parents go."""

import re
from collections.abc import Container, Sequence
from itertools import islice

from boltprof._support.patterns import lazy_pattern
from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import symbol_of
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.surroundings import Surroundings

_PART = lazy_pattern(rb"(.+)\.(?:cold|warm)(?:\.[0-9]+)?", re.DOTALL)
_MOST_PARTS = 16  # of one function, that an entry is compared with


class Parts:
    def __init__(self, table: FunctionTable, names: Sequence[bytes], free: list[int], around: Surroundings) -> None:
        self._parents = table.fragment_parents
        split = {entry: found[1] for entry in free if (found := _PART.fullmatch(symbol_of(names[entry])))}
        self.entries = list(split)
        self.of_parent: dict[int, list[int]] = {}
        """By entry, the free entries that were split from it."""
        self.orphans: list[int] = []
        self._families: dict[int, dict[int, None]] = {}
        if not split:
            return
        bearers: dict[bytes, dict[int, None]] = {symbol: {} for symbol in split.values()}
        for entry, symbol in enumerate(map(symbol_of, names)):
            if symbol in bearers:
                bearers[symbol][entry] = None
        for part, symbol in split.items():
            # Of several statics, the parent is the one that jumps here.
            entries = bearers[symbol]
            parent = next(filter(entries.__contains__, around.callers(part) if len(entries) > 1 else entries), None)
            (self.orphans if parent is None else self.of_parent.setdefault(parent, [])).append(part)
        for part, parents in self._parents.items():
            for parent in parents:
                self._families.setdefault(parent, {})[part] = None

    def choose(
        self, entry: int, parent: int, named: int | None, outlines: Outlines, held: Container[int]
    ) -> int | None:
        """The part of the function `parent` that is most like the entry. One with several parents is shared."""
        family = self._families.get(parent, {})
        tried = [*([named] if named is not None and named in family else []), *islice(family, _MOST_PARTS)]
        free = [part for part in tried if part not in held or len(self._parents[part]) > 1]
        best = max(free, key=lambda part: outlines.likeness(entry, part), default=None)
        for part in tried:
            if (part == best or part in held) and len(self._parents[part]) == 1:
                family.pop(part, None)
        return best
