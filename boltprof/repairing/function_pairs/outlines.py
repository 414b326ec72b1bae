"""Entries and functions reduced to what can be compared: block hashes and call sites."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from math import sqrt
from typing import NamedTuple

from boltprof._native._core import find_blocks
from boltprof._support.threads import run_all
from boltprof.binary import HashScheme, Program
from boltprof.profile import BlockStore
from boltprof.profile.columns import value

_LOOSE_CREDIT = 0.7  # for a block with the same mnemonics but other operands
_TELLING_INSNS = 8  # a block of this length or more counts in full: short ones agree by chance
_BATCH = 128
_FIELD_BITS = 24  # of a call's block id and of its offset, as in core/repair/outlines.h
_FIELD = (1 << _FIELD_BITS) - 1
_FUNCTION = 0xFFFFFFFF
_MOST_SITES = 12  # on each side of where an old call should be


class Site(NamedTuple):
    """A call in the profile, as the rows of its block and of itself."""

    block: int
    call: int


class _Outline(NamedTuple):
    contents: memoryview
    places: memoryview
    targets: memoryview


_NO_OUTLINE = _Outline(*[memoryview(array("I"))] * 3)


class Outlines:
    """Functions are decoded on demand, and their graphs are not kept. Asking for many at once is quicker."""

    def __init__(self, profile: BlockStore, program: Program) -> None:
        self._columns = profile.columns
        self._code = program.code()
        self._decodable = program.decodable
        self._scheme = HashScheme(profile.header.dfs_order, profile.header.hash_func)
        self._shapes: dict[int, tuple[int, int]] = {}
        self._outlines: dict[int, _Outline] = {}
        self._callees: dict[int, frozenset[int]] = {}

    def survey(self, functions: Iterable[int]) -> None:
        """Finds the functions' shapes."""
        wanted = sorted({function for function in functions if function not in self._shapes})
        for function, found in zip(wanted, self._code.examine(wanted, self._scheme), strict=True):
            self._shapes[function] = found.hash, found.nblocks

    def read(self, functions: Iterable[int]) -> None:
        """Finds the functions' blocks and calls."""
        wanted = array("I", sorted({function for function in functions if function not in self._outlines}))
        if not wanted or not self._decodable:
            return
        batches = [wanted[at : at + _BATCH] for at in range(0, len(wanted), _BATCH)]
        tasks = [partial(self._code.scanned().outline, batch, self._scheme.dfs_order) for batch in batches]
        for batch, (contents, calls, ends) in zip(batches, run_all(tasks), strict=True):
            first_block = first_call = 0
            for function, last_block, last_call in zip(batch, ends[::2], ends[1::2], strict=True):
                own = calls[2 * first_call : 2 * last_call]
                self._outlines[function] = _Outline(contents[first_block:last_block], own[::2], own[1::2])
                first_block, first_call = last_block, last_call

    def old_shape(self, entry: int) -> tuple[int, int]:
        return self._columns.entry_hash[entry], self._columns.entry_nblocks[entry]

    def shape(self, function: int) -> tuple[int, int]:
        if function not in self._shapes:
            self.survey([function])
        return self._shapes[function]

    def block_count(self, function: int) -> int:
        """Quicker than `shape` for a function that has been read."""
        return len(self._outline(function).contents)

    def old_block_count(self, entry: int) -> int:
        """Of those that ran."""
        first = self._columns.entry_first_block
        return first[entry + 1] - first[entry]

    def old_length(self, entry: int) -> int:
        """The instructions of the blocks that ran."""
        return sum(self._columns.block_insns[self._old_blocks(entry)])

    def old_callees(self, entry: int) -> set[int]:
        """As fids."""
        blocks, first = self._old_blocks(entry), self._columns.block_first_call
        return set(self._columns.call_fid[first[blocks.start] : first[blocks.stop]])

    def size_ratio(self, entry: int, function: int) -> float:
        old, new = self._columns.entry_nblocks[entry] + 1, self.shape(function)[1] + 1
        return min(old, new) / max(old, new)

    def most_likeness(self, entry: int, function: int) -> float:
        """A bound on `likeness` that reads no blocks."""
        return self._blend(entry, function, 1.0)

    def likeness(self, entry: int, function: int) -> float:
        """From 0 to 1: how much of the entry's code is in the function, less for a function of another size."""
        columns, blocks = self._columns, self._old_blocks(entry)
        compared = self._outline(function).contents, columns.block_hash[blocks], columns.block_insns[blocks]
        total, loose, exact = find_blocks(compared, _TELLING_INSNS)
        return self._blend(entry, function, (exact + _LOOSE_CREDIT * (loose - exact)) / total if total else 0.0)

    def callees(self, function: int) -> frozenset[int]:
        """Of direct calls and tail calls."""
        if function not in self._callees:
            self._callees[function] = frozenset(target & _FUNCTION for target in self._outline(function).targets)
        return self._callees[function]

    def callee_at(self, site: Site, function: int) -> int | None:
        """What a function with the entry's very code calls there."""
        _, places, targets = self._outline(function)
        place = self._place(site, self._columns.block_id[site.block])
        at = bisect_left(places, place)
        return targets[at] & _FUNCTION if at < len(places) and places[at] == place else None

    def counterparts(self, entry: int, site: Site, function: int, reach: float = 1.0) -> set[int]:
        """The callees of the sites that look most like an old one: the same block, or else the same mnemonics.

        They lie within `reach` of its position, as a share of the function's blocks.
        """
        columns, (contents, places, targets) = self._columns, self._outline(function)
        bid = columns.block_id[site.block] * len(contents) // max(columns.entry_nblocks[entry], 1)
        place, slack = self._place(site, bid), int(reach * len(contents)) + 1
        at = bisect_left(places, place)
        first = bisect_left(places, self._place(site, max(bid - slack, 0)) & ~_FIELD, max(at - _MOST_SITES, 0), at)
        end = bisect_left(places, self._place(site, bid + slack) | _FIELD, at, min(at + _MOST_SITES, len(places)))
        strong, alike = value(columns.block_hash, site.block) >> 32 & 0xFFFF, range(first, end)
        same = [at for at in alike if targets[at] >> 32 == strong and not (places[at] ^ place) & _FIELD]
        return {targets[at] & _FUNCTION for at in same or alike}

    def _place(self, site: Site, bid: int) -> int:
        loose, offset = value(self._columns.block_hash, site.block) >> 16 & 0xFFFF, self._columns.call_offset[site.call]
        return (loose << _FIELD_BITS | min(bid, _FIELD)) << _FIELD_BITS | min(offset, _FIELD)

    def _outline(self, function: int) -> _Outline:
        if function not in self._outlines:
            self.read([function])
        return self._outlines.get(function, _NO_OUTLINE)

    def _old_blocks(self, entry: int) -> slice:
        first = self._columns.entry_first_block
        return slice(first[entry], first[entry + 1])

    def _blend(self, entry: int, function: int, found: float) -> float:
        if self.old_shape(entry) == self.shape(function):
            return 0.9 + 0.1 * found
        return (0.1 + 0.75 * found) * sqrt(self.size_ratio(entry, function))
