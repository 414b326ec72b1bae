"""Which entry of a YAML profile goes with which function, and what the stages need to know of both."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from boltprof._support.threads import Progress
from boltprof.binary import HashScheme, Program
from boltprof.binary.code import Examination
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

        holders = self.links.holder_of
        examined = self.examine(list(holders), list(holders.values()), progress)
        self.linked: dict[int, Examination] = dict(zip(holders, examined, strict=True))
        """By function: how it compares with the entry that holds its link."""

    def examine(
        self, functions: Sequence[int], entries: Sequence[int], progress: Progress | None = None
    ) -> list[Examination]:
        """Check each entry's records against the function at the same position."""
        profile = self.profile
        return self.code.examine(functions, self.scheme, profile.columns, entries, progress, sample=profile.is_sample)

    @cached_property
    def shapes(self) -> Shapes:
        """Of all functions, which only the optional stages need."""
        count = len(self.table)
        hashes, nblocks = array("Q", [0]) * count, array("I", [0]) * count
        for function, found in self.linked.items():
            hashes[function], nblocks[function] = found.hash, found.nblocks
        for start in range(0, count, _SHAPES_BATCH):
            batch = range(start, min(start + _SHAPES_BATCH, count))
            functions = [f for f in batch if self.code.is_selected(f) and f not in self.linked]
            for function, found in zip(functions, self.code.examine(functions, self.scheme), strict=True):
                hashes[function], nblocks[function] = found.hash, found.nblocks
        return Shapes(hashes, nblocks)

    def free_entries(self) -> Iterator[int]:
        return (entry for entry, function in enumerate(self.function_of) if function is None)

    @property
    def entry_keys(self) -> Sequence[int]:
        """By entry: what must equal a function's `key` for the two to agree."""
        columns = self.profile.columns
        return columns.entry_nblocks if self.options.profile_ignore_hash else columns.entry_hash

    def key(self, function: int) -> int:
        """The function's hash as far as llvm-bolt has computed it, or its block count where hashes are ignored."""
        found = self.linked.get(function)
        if self.options.profile_ignore_hash:
            return found.nblocks if found else self.shapes.nblocks[function]
        if found:
            return found.hash
        # Without this flag, only the functions that some name leads to are hashed. The others count as hash 0.
        return self.shapes.hashes[function] if self.options.match_profile_with_function_hash else 0

    def linked_keys(self) -> Iterator[int]:
        """The `key` of each function in `linked`."""
        return map(attrgetter("nblocks" if self.options.profile_ignore_hash else "hash"), self.linked.values())

    def join(self, entry: int, function: int, matched_by: MatchedBy) -> None:
        self.join_all([(function, entry)], matched_by)

    def join_all(self, pairs: Iterable[tuple[int, int]], matched_by: MatchedBy) -> None:
        """Each pair is a function and its entry."""
        function_of, stage_of, entry_of = self.function_of, self.matched_by, self.entry_of
        for function, entry in pairs:
            function_of[entry], stage_of[entry], entry_of[function] = function, matched_by, entry
