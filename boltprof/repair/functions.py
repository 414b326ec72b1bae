"""Pairs an old profile's entries with a new binary's functions."""

from typing import NamedTuple

from boltprof.matching.names import lookup_name
from boltprof.matching.result import Match


class Pair(NamedTuple):
    """The function that an entry's counts belong to, the rule that found it, and how sure that is, from 0 to 1."""

    function: int
    how: str
    confidence: float


class FunctionPairs(NamedTuple):
    of_entry: list[Pair | None]  # several entries go to one function where the linker folded them
    callees: dict[int, int]  # from an old fid to a function, also for some fids that have no entry


def pair_functions(match: Match) -> FunctionPairs:
    """For a YAML profile."""
    profile, binary = match.profile, match.binary
    names = [lookup_name(profile._raw_name(entry)) for entry in range(len(profile))]
    pairs: list[Pair | None] = [None] * len(profile)
    taken: set[int] = set()
    for entry, name in enumerate(names):
        if link := binary._functions.find(name):
            pairs[entry] = Pair(link.function, "folded" if link.function in taken else "name", 1.0)
            taken.add(link.function)
    for entry, name in enumerate(names):
        if pairs[entry] is None:
            free = [found.function for found in binary._stems.namesakes(name) if found.function not in taken]
            if free:
                pairs[entry] = Pair(free[0], "suffix", 0.9 / len(free))
                taken.add(free[0])
    fids = profile._columns.entry_fid
    return FunctionPairs(pairs, {fids[entry]: pair.function for entry, pair in enumerate(pairs) if pair})
