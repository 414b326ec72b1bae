"""The stages that pair entries with functions. They only form pairs; verdicts come afterwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from boltprof.binary import Binary
from boltprof.binary.code import Examination, HashScheme
from boltprof.matching.names import Links, LtoGroup, select_lite
from boltprof.profile import Profile

MatchedBy = Literal["name", "lto-name", "id"]


class Pairing:
    """The pairs formed so far, and what the stages consult. Entries and functions are indices throughout."""

    def __init__(self, profile: Profile, binary: Binary, progress: Callable[[int, int], None] | None) -> None:
        self.profile = profile
        self.binary = binary
        self.table = binary._functions
        self.links = Links(profile, self.table)
        self.code = binary._code(select_lite(self.links, self.table))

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
        scheme = HashScheme(profile.header.dfs_order, profile.header.hash_func)
        return self.code.examine(functions, scheme, profile._columns, entries, progress, sample=profile.is_sample)

    def join(self, entry: int, function: int, matched_by: MatchedBy) -> None:
        self.function_of[entry] = function
        self.matched_by[entry] = matched_by
        self.entry_of[function] = entry


def pair(profile: Profile, binary: Binary, progress: Callable[[int, int], None] | None = None) -> Pairing:
    """Run llvm-bolt's default stages, in its order. Each sees only the entries and functions that are still free."""
    pairing = Pairing(profile, binary, progress)
    for stage in (_by_name_and_hash, _by_lto_name, _by_name_alone):
        stage(pairing)
    return pairing


def _by_name_and_hash(pairing: Pairing) -> None:
    hashes = pairing.profile._columns.entry_hash
    for function, entry in pairing.links.holder_of.items():
        if hashes[entry] == pairing.linked[function].hash:
            pairing.join(entry, function, "name")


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
    # llvm-bolt has hashed only the functions that some name leads to. The others count as hash 0.
    by_hash: dict[int, int] = {}
    for function in functions:
        by_hash.setdefault(pairing.linked[function].hash if function in pairing.linked else 0, function)
    hashes = pairing.profile._columns.entry_hash
    return next(((entry, by_hash[hashes[entry]]) for entry in entries if hashes[entry] in by_hash), None)


def _by_name_alone(pairing: Pairing) -> None:
    for function, entry in pairing.links.holder_of.items():
        if function not in pairing.entry_of and pairing.function_of[entry] is None:
            pairing.join(entry, function, "name")
