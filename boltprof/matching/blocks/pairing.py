"""Which entry of a YAML profile goes with which function, and what the stages need to know of both."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from boltprof._support.threads import Progress, run_all
from boltprof.binary import HashScheme, Program
from boltprof.binary.examinations import Examinations
from boltprof.matching.links import Links, select_lite
from boltprof.matching.options import Options
from boltprof.matching.summary import MatchedBy
from boltprof.profile import BlockStore

_SHAPES_BATCH = 16384  # bounds the Examinations that are alive at once


class Shapes(NamedTuple):
    """By function. Both are 0 for a function without a CFG."""

    hashes: Sequence[int]
    nblocks: Sequence[int]


class Pairing:
    """The pairs formed so far, and what the stages consult. Entries and functions are indices throughout."""

    def __init__(self, profile: BlockStore, program: Program, options: Options, progress: Progress | None) -> None:
        self.profile = profile
        self.program = program
        self.options = options
        self.table = program.table
        self.scheme = HashScheme(profile.header.dfs_order, profile.header.hash_func)
        self.links = Links(profile, self.table)
        self.code = program.code(None if options.decodes_everything else select_lite(self.links, self.table))

        self.function_of: list[int | None] = [None] * len(profile)
        self.matched_by: list[MatchedBy | None] = [None] * len(profile)
        self.entry_of: dict[int, int] = {}
        """By function, in the order in which the pairs were formed."""
        self._maybe_free: Sequence[int] = range(len(profile))

        run_all([self.code.prepare, lambda: self.links.holder_of])  # one in C, and one in Python
        holders = self.links.holder_of
        entries = list(holders.values())
        self.linked = Examinations(len(profile))
        """By entry: how it compares with the function whose link it holds."""
        self.linked.put(entries, self.survey(list(holders), entries, progress))

    def survey(
        self, functions: Sequence[int], entries: Sequence[int], progress: Progress | None = None
    ) -> Examinations:
        """Check each entry's records against the function at the same position."""
        profile = self.profile
        return self.code.survey(functions, self.scheme, profile.columns, entries, progress, sample=profile.is_sample)

    @cached_property
    def held(self) -> list[int | None]:
        """By entry: the function whose link it holds."""
        holders, functions = self.links.holder_of, self.links.function_of
        if len(holders) == len(functions):
            return functions
        return [f if f is not None and holders[f] == entry else None for entry, f in enumerate(functions)]

    @cached_property
    def shapes(self) -> Shapes:
        """Of all functions, which only the optional stages need."""
        count = len(self.table)
        hashes, nblocks = array("Q", [0]) * count, array("I", [0]) * count
        holders, linked_nblocks = self.links.holder_of, self.linked.nblocks()
        for function, entry in holders.items():
            hashes[function], nblocks[function] = self.linked.hashes[entry], linked_nblocks[entry]
        for start in range(0, count, _SHAPES_BATCH):
            batch = range(start, min(start + _SHAPES_BATCH, count))
            functions = [f for f in batch if self.code.is_selected(f) and f not in holders]
            for function, found in zip(functions, self.code.examine(functions, self.scheme), strict=True):
                hashes[function], nblocks[function] = found.hash, found.nblocks
        return Shapes(hashes, nblocks)

    def free_entries(self) -> Iterator[int]:
        return (entry for entry in self._maybe_free if self.function_of[entry] is None)

    @property
    def entry_keys(self) -> Sequence[int]:
        """By entry: what must equal a function's `key` for the two to agree."""
        columns = self.profile.columns
        return columns.entry_nblocks if self.options.profile_ignore_hash else columns.entry_hash

    def key(self, function: int) -> int:
        """The function's hash as far as llvm-bolt has computed it, or its block count where hashes are ignored."""
        if (holder := self.links.holder_of.get(function)) is not None:
            return self.linked_keys[holder]
        if self.options.profile_ignore_hash:
            return self.shapes.nblocks[function]
        # Without this flag, only the functions that some name leads to are hashed. The others count as hash 0.
        return self.shapes.hashes[function] if self.options.match_profile_with_function_hash else 0

    @cached_property
    def linked_keys(self) -> Sequence[int]:
        """By entry: the `key` of the function whose link it holds."""
        return self.linked.nblocks() if self.options.profile_ignore_hash else self.linked.hashes

    def join(self, entry: int, function: int, matched_by: MatchedBy) -> None:
        self.function_of[entry], self.matched_by[entry], self.entry_of[function] = function, matched_by, entry

    def join_holders(self, but: Iterable[int]) -> None:
        """Forms the first pairs. Most entries go with their links, so all do, and the others are taken out again."""
        held, free = self.held, set(but)
        self.function_of, self.matched_by = held.copy(), ["name"] * len(held)
        self.entry_of = self.links.holder_of.copy()
        if len(self.entry_of) < len(held):
            free.update(entry for entry, function in enumerate(held) if function is None)
        for entry in free:
            if (function := held[entry]) is not None:
                del self.entry_of[function]
            self.function_of[entry] = self.matched_by[entry] = None
        self._maybe_free = sorted(free)
