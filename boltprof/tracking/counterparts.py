"""Finds each of today's pairs in a baseline, whose files may have lain in other folders or had other versions."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from boltprof.tracking.snapshots import Snapshot

_MOST_FOLDERS = 16
# The `.1.2` of libz.so.1.2, and the `-1.2` of libz-1.2.so. The 2 of libre2 is part of the name.
_VERSION = re.compile(r"(?<=\.so)(?:\.\d+)+$|-\d+(?:\.\d+)+")


def counterparts(earlier: Sequence[Snapshot], now: Sequence[Snapshot]) -> dict[int, int]:
    """By today's position, the earlier one. A key decides only if one pair on each side has it."""
    found: dict[int, int] = {}
    old_left, new_left = set(range(len(earlier))), set(range(len(now)))
    for key in _keys():
        olds, news = _unique(earlier, old_left, key), _unique(now, new_left, key)
        for shared in olds.keys() & news.keys():
            found[news[shared]] = olds[shared]
            old_left.remove(olds[shared])
            new_left.remove(news[shared])
    return found


def _keys() -> Iterator[Callable[[Snapshot], Hashable]]:
    """The surest first."""
    depths = range(_MOST_FOLDERS, 0, -1)
    yield lambda pair: (pair.binary, pair.profile)
    yield from (partial(_ends, depth, depth) for depth in depths)
    yield from (partial(_ends, depth, 0) for depth in depths)
    yield lambda pair: _VERSION.sub("", pair.binary.rpartition("/")[2]) or None
    yield from (partial(_ends, 0, depth) for depth in depths)


def _ends(of_binary: int, of_profile: int, pair: Snapshot) -> Hashable:
    """So many last parts of each path."""
    if of_binary and not pair.binary:
        return None
    return tuple(pair.binary.split("/")[::-1][:of_binary]), tuple(pair.profile.split("/")[::-1][:of_profile])


def _unique(pairs: Sequence[Snapshot], left: set[int], key: Callable[[Snapshot], Hashable]) -> dict[Hashable, int]:
    holders: dict[Hashable, list[int]] = {}
    for at in left:
        holders.setdefault(key(pairs[at]), []).append(at)
    return {each: found[0] for each, found in holders.items() if len(found) == 1 and each is not None}
