"""One function's control-flow graph, as a profile describes it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from boltprof._native import _core
from boltprof._native._core import BlockFlag
from boltprof.binary.obstacles import Obstacle
from boltprof.releases import CURRENT, Dialect

_BLOCK_FIELDS = 5  # of the C core's `bp_block`
_ENTRY, _LANDING_PAD, _FALLS_THROUGH = BlockFlag.ENTRY.value, BlockFlag.LANDING_PAD.value, BlockFlag.FALLS_THROUGH.value

SiteKind = _core.Flow
"""At a site, one of the calls or tail calls, or an indirect jump."""

DIRECT_SITES = frozenset({SiteKind.CALL, SiteKind.TAIL_CALL, SiteKind.CONDITIONAL_TAIL_CALL})
_SITE_KINDS = {int(kind): kind for kind in SiteKind}


class Site(NamedTuple):
    """An instruction that a profile may have call records for."""

    offset: int  # in the function
    kind: SiteKind
    target: int | None


class Cfg:
    """Blocks are numbered by address, and there are none if an obstacle leaves the function without a CFG."""

    def __init__(self, code: _core.Code, function: int, address: int, dialect: Dialect = CURRENT) -> None:
        self._code = code
        self._function = function
        self._dialect = dialect
        self.address = address
        obstacle, blocks, self.all_successors, self._pads, self._sites, self._depth_first = code.graph(
            function, dialect
        )
        self.obstacle = Obstacle(obstacle)
        self._blocks = blocks
        self._offsets, self.first_instructions, self.first_successors, self._first_pad, self._flags = (
            blocks[field::_BLOCK_FIELDS] for field in range(_BLOCK_FIELDS)
        )

    def __len__(self) -> int:
        return max(len(self._offsets) - 1, 0)

    def offset(self, block: int) -> int:
        return self._offsets[block]

    def offsets(self) -> list[int]:
        """Where each block starts, and where the last one ends."""
        return self._offsets.tolist()

    def exit_offsets(self) -> list[int]:
        """Two for each block: those of the instructions that its first edge and its other edges leave by.

        A block that no record can leave has the offset of its end instead.
        """
        return self._code.exits(self._function, self._dialect).tolist()

    def size(self, block: int) -> int:
        return self._offsets[block + 1] - self._offsets[block]

    def instruction_count(self, block: int) -> int:
        return self.first_instructions[block + 1] - self.first_instructions[block]

    def successors(self, block: int) -> Sequence[int]:
        """The taken ones first. A conditional jump to the next instruction gives the same block twice."""
        return self.all_successors[self.first_successors[block] : self.first_successors[block + 1]].tolist()

    def landing_pads(self, block: int) -> Sequence[int]:
        return self._pads[self._first_pad[block] : self._first_pad[block + 1]].tolist()

    def is_entry(self, block: int) -> bool:
        return bool(self._flags[block] & _ENTRY)

    def is_landing_pad(self, block: int) -> bool:
        return bool(self._flags[block] & _LANDING_PAD)

    def falls_through(self, block: int) -> bool:
        return bool(self._flags[block] & _FALLS_THROUGH)

    @cached_property
    def entry_offsets(self) -> Sequence[int]:
        """Indexed by a call record's `disc`."""
        return [self.offset(block) for block in range(len(self)) if self.is_entry(block)]

    def sites(self, block: int) -> list[Site]:
        sites, offsets = self._sites, self._sites[::3]
        first, end = bisect_left(offsets, self._offsets[block]), bisect_left(offsets, self._offsets[block + 1])
        return [
            Site(sites[at], _SITE_KINDS[sites[at + 1]], sites[at + 2] if sites[at + 1] in DIRECT_SITES else None)
            for at in range(3 * first, 3 * end, 3)
        ]

    def sites_by_block(self) -> list[list[Site]]:
        by_block, starts = [list[Site]() for _ in range(len(self))], self.offsets()
        for offset, site in self.sites_by_offset().items():
            by_block[bisect_right(starts, offset) - 1].append(site)
        return by_block

    def route(self, source: int, target: int) -> list[tuple[int, int]]:
        """The edges, as (block, position among its successors), that a profile's edge stands for."""
        targets = self.all_successors[self.first_successors[source] : self.first_successors[source + 1]]
        # Only a jump table has more than two, and they are sorted.
        position = bisect_left(targets, target) if len(targets) > 2 else int(target not in targets[:1])
        if position < len(targets) and targets[position] == target:
            return [(source, position)]
        # It may skip a fall-through block that leads only to the target.
        if len(targets) == 2 and self.successors(targets[1]) == [target]:
            return [(source, int(targets[0] != targets[1])), (targets[1], 0)]
        return []

    def sites_by_offset(self) -> dict[int, Site]:
        numbers, make = iter(self._sites.tolist()), tuple.__new__
        return {
            offset: make(Site, (offset, _SITE_KINDS[kind], target if kind in DIRECT_SITES else None))
            for offset, kind, target in zip(numbers, numbers, numbers, strict=True)
        }

    def order(self, dfs: bool) -> Sequence[int]:
        """From a profile's `bid` to the block. Depth-first order leaves out unreachable blocks."""
        return self._depth_first if dfs else range(len(self))

    def has_shape_of(self, other: "Cfg") -> bool:
        """Whether the two have the same blocks, edges and call sites."""
        same_edges = self.first_successors == other.first_successors and self.all_successors == other.all_successors
        return same_edges and self._offsets == other._offsets and self._sites == other._sites  # noqa: SLF001

    def block_hashes(self) -> list[int]:
        return self._code.block_hashes(self._function, self._dialect).tolist()
