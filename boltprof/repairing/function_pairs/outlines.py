"""Entries and functions reduced to what can be compared: block hashes and call sites."""

from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

from boltprof.binary import HashScheme, Program
from boltprof.profile import BlockStore
from boltprof.profile.columns import rows, value
from boltprof.releases import CURRENT

_LOOSE = 0xFFFF
_LOOSE_CREDIT = 0.7  # for a block with the same mnemonics but other operands
_TELLING_INSNS = 8  # a block of this length or more counts in full: short ones agree by chance


class Call(NamedTuple):
    """`callee` is a fid in an entry, and a function in a binary."""

    callee: int
    content: int  # the block's strong hash above its loose one
    offset: int  # in the block
    position: float  # of the block in the function, from 0 to 1


class Outlines:
    """Functions are decoded on demand, and their graphs are not kept."""

    def __init__(self, profile: BlockStore, program: Program) -> None:
        self._columns = profile.columns
        self._table = program.table
        self._code = program.code()
        self._decodable = program.decodable
        self._scheme = HashScheme(profile.header.dfs_order, profile.header.hash_func)
        self._shapes: dict[int, tuple[int, int]] = {}
        self._likeness: dict[tuple[int, int], float] = {}
        self._contents: dict[int, list[int]] = {}
        self._callees: dict[int, frozenset[int]] = {}
        self._calls: dict[int, list[Call]] = {}

    def survey(self, functions: Iterable[int]) -> None:
        """Finds the shapes of many functions at once, which is quicker."""
        wanted = sorted({function for function in functions if function not in self._shapes})
        for function, found in zip(wanted, self._code.examine(wanted, self._scheme), strict=True):
            self._shapes[function] = found.hash, found.nblocks

    def old_shape(self, entry: int) -> tuple[int, int]:
        return self._columns.entry_hash[entry], self._columns.entry_nblocks[entry]

    def shape(self, function: int) -> tuple[int, int]:
        if function not in self._shapes:
            self.survey([function])
        return self._shapes[function]

    def old_length(self, entry: int) -> int:
        """The instructions of the blocks that ran."""
        blocks = rows(self._columns.entry_first_block, entry)
        return sum(self._columns.block_insns[blocks.start : blocks.stop])

    def size_ratio(self, entry: int, function: int) -> float:
        old, new = self._columns.entry_nblocks[entry] + 1, self.shape(function)[1] + 1
        return min(old, new) / max(old, new)

    def most_likeness(self, entry: int, function: int) -> float:
        """A bound on `likeness` that reads no blocks."""
        return self._blend(entry, function, 1.0)

    def likeness(self, entry: int, function: int) -> float:
        """From 0 to 1: how much of the entry's code is in the function, less for a function of another size."""
        if (entry, function) not in self._likeness:
            self._likeness[entry, function] = self._blend(entry, function, self._share_found(entry, function))
        return self._likeness[entry, function]

    def old_calls(self, entry: int) -> list[Call]:
        columns, nblocks = self._columns, max(self._columns.entry_nblocks[entry], 1)
        return [
            Call(
                columns.call_fid[call],
                self._old_content(row),
                columns.call_offset[call],
                columns.block_id[row] / nblocks,
            )
            for row in rows(columns.entry_first_block, entry)
            for call in rows(columns.block_first_call, row)
        ]

    def calls(self, function: int) -> list[Call]:
        """The direct calls and tail calls."""
        if function not in self._calls:
            self._calls[function] = self._read_calls(function) if self._decodable else []
        return self._calls[function]

    def callees(self, function: int) -> frozenset[int]:
        if function not in self._callees:
            self._callees[function] = frozenset(call.callee for call in self.calls(function))
        return self._callees[function]

    def _blend(self, entry: int, function: int, found: float) -> float:
        if self.old_shape(entry) == self.shape(function):
            return 0.9 + 0.1 * found
        return (0.1 + 0.75 * found) * sqrt(self.size_ratio(entry, function))

    def _read_calls(self, function: int) -> list[Call]:
        cfg = self._code.build(function)
        contents, order = self._block_contents(function), cfg.order(self._scheme.dfs_order)
        sites = cfg.sites_by_block()
        return [
            Call(callee, contents[block], site.offset - cfg.offset(block), bid / len(order))
            for bid, block in enumerate(order)
            for site in sites[block]
            if site.target is not None and (callee := self._table.containing(site.target)) is not None
        ]

    def _old_content(self, row: int) -> int:
        return value(self._columns.block_hash, row) >> 16 & 0xFFFFFFFF

    def _block_contents(self, function: int) -> list[int]:
        if function not in self._contents:
            hashes = self._code.scanned().block_hashes(function, CURRENT).tolist() if self._decodable else []
            self._contents[function] = [digest >> 16 & 0xFFFFFFFF for digest in hashes]
        return self._contents[function]

    def _share_found(self, entry: int, function: int) -> float:
        exact = set(self._block_contents(function))
        loose = {content & _LOOSE for content in exact}
        found, total = 0.0, 0
        for row in rows(self._columns.entry_first_block, entry):
            content, weight = self._old_content(row), min(self._columns.block_insns[row], _TELLING_INSNS)
            found += weight * (1 if content in exact else _LOOSE_CREDIT if content & _LOOSE in loose else 0)
            total += weight
        return found / total if total else 0.0


def counterparts(old: Call, calls: list[Call]) -> set[int]:
    """The callees of the sites that look most like an old one: the same block, or else the same mnemonics."""
    alike = [call for call in calls if not (call.content ^ old.content) & _LOOSE]
    same = [call for call in alike if call.content == old.content and call.offset == old.offset]
    return {call.callee for call in same or alike}
