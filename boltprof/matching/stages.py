"""The stages that pair entries with functions. They only form pairs; verdicts come afterwards."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from boltprof.binary import Binary
from boltprof.binary.code import Examination, HashScheme
from boltprof.matching.names import Links, LtoGroup, select_lite
from boltprof.matching.options import Options
from boltprof.profile import Profile

MatchedBy = Literal["name", "hash", "lto-name", "call-graph", "similar-name", "id"]

_SHAPES_BATCH = 16384  # bounds the Examinations that are alive at once


class Shapes(NamedTuple):
    """By function. Both are 0 for a function without a CFG."""

    hashes: Sequence[int]
    nblocks: Sequence[int]


class Pairing:
    """The pairs formed so far, and what the stages consult. Entries and functions are indices throughout."""

    def __init__(
        self, profile: Profile, binary: Binary, options: Options, progress: Callable[[int, int], None] | None
    ) -> None:
        self.profile = profile
        self.binary = binary
        self.options = options
        self.table = binary._functions
        self.links = Links(profile, self.table)
        self.code = binary._code(None if options.decodes_everything else select_lite(self.links, self.table))

        self.function_of: list[int | None] = [None] * len(profile)
        self.matched_by: list[MatchedBy | None] = [None] * len(profile)
        self.entry_of: dict[int, int] = {}
        """By function, in the order in which the pairs were formed."""

        holders = self.links.holder_of
        examined = self.examine(list(holders), list(holders.values()), progress)
        self.linked: dict[int, Examination] = dict(zip(holders, examined, strict=True))
        """By function: how it compares with the entry that holds its link."""

    def examine(
        self, functions: Sequence[int], entries: Sequence[int], progress: Callable[[int, int], None] | None = None
    ) -> list[Examination]:
        """Check each entry's records against the function at the same position."""
        if not functions:
            return []
        profile = self.profile
        return self.code.examine(functions, self._scheme, profile._columns, entries, progress, sample=profile.is_sample)

    @property
    def _scheme(self) -> HashScheme:
        return HashScheme(self.profile.header.dfs_order, self.profile.header.hash_func)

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
            for function, found in zip(functions, self.code.examine(functions, self._scheme), strict=True):
                hashes[function], nblocks[function] = found.hash, found.nblocks
        return Shapes(hashes, nblocks)

    def free_entries(self) -> Iterator[int]:
        return (entry for entry, function in enumerate(self.function_of) if function is None)

    @property
    def entry_keys(self) -> Sequence[int]:
        """By entry: what must equal a function's `key` for the two to agree."""
        columns = self.profile._columns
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

    def join(self, entry: int, function: int, matched_by: MatchedBy) -> None:
        self.function_of[entry] = function
        self.matched_by[entry] = matched_by
        self.entry_of[function] = entry


def pair(
    profile: Profile, binary: Binary, options: Options, progress: Callable[[int, int], None] | None = None
) -> Pairing:
    """Run llvm-bolt's stages, in its order. Each sees only the entries and functions that are still free."""
    pairing = Pairing(profile, binary, options, progress)
    for stage in _stages(options):
        if len(pairing.entry_of) == len(profile):
            break
        stage(pairing)
    return pairing


def _stages(options: Options) -> Iterator[Callable[[Pairing], None]]:
    yield _by_name_and_key
    if options.match_profile_with_function_hash:
        yield _by_hash
    yield _by_lto_name
    if options.match_with_call_graph:
        from boltprof.matching.call_graph import by_call_graph

        yield by_call_graph
    if options.name_similarity_function_matching_threshold:
        from boltprof.matching.similar_names import by_similar_name

        yield by_similar_name
    yield _by_name_alone


def _by_name_and_key(pairing: Pairing) -> None:
    keys = pairing.entry_keys
    for function, entry in pairing.links.holder_of.items():
        if keys[entry] == pairing.key(function):
            pairing.join(entry, function, "name")


def _by_hash(pairing: Pairing) -> None:
    """A hash has one candidate, the last function that has it. If that is taken, there is no second choice."""
    hashes, entries = pairing.profile._columns.entry_hash, list(pairing.free_entries())
    wanted = {hashes[entry] for entry in entries}
    candidates = {digest: function for function, digest in enumerate(pairing.shapes.hashes) if digest in wanted}
    for entry in entries:
        function = candidates.get(hashes[entry])
        if function is not None and function not in pairing.entry_of:
            pairing.join(entry, function, "hash")


def _by_lto_name(pairing: Pairing) -> None:
    for group in pairing.links.lto_groups.values():
        found = _lto_pair(pairing, group)
        if found is not None:
            entry, function = found
            pairing.join(entry, function, "lto-name")


def _lto_pair(pairing: Pairing, group: LtoGroup) -> tuple[int, int] | None:
    """The one pair that a common name may yield."""
    entries = [entry for entry in group.entries if pairing.function_of[entry] is None]
    functions = [function for function in group.functions if function not in pairing.entry_of]
    if not entries or not functions:
        return None
    if len(group.entries) == len(group.functions) == 1:
        return entries[0], functions[0]
    keys, by_key = pairing.entry_keys, {pairing.key(function): function for function in reversed(functions)}
    return next(((entry, by_key[keys[entry]]) for entry in entries if keys[entry] in by_key), None)


def _by_name_alone(pairing: Pairing) -> None:
    for function, entry in pairing.links.holder_of.items():
        if function not in pairing.entry_of and pairing.function_of[entry] is None:
            pairing.join(entry, function, "name")
