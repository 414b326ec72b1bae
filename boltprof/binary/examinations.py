"""What the survey of a function finds, for one function or for many."""

from array import array
from collections.abc import Sequence
from itertools import compress, repeat
from typing import NamedTuple

from boltprof._native._core import differing_rows, put
from boltprof.binary.obstacles import Obstacle

_OBSTACLE, _NBLOCKS, _MISFITS, _FIELDS = 0, 1, 2, 6  # in a row of `bp_survey`
_OBSTACLES = {int(obstacle): obstacle for obstacle in Obstacle}
_ABSENT = 2**32 - 1


class Misfit(NamedTuple):
    """The first of an entry's records that has no place in the CFG."""

    kind: int  # a MisfitKind
    bid: int
    detail: int  # the call's `off`, or the successor's `bid`
    total: int  # how many records have none


class Examination(NamedTuple):
    """A function's shape, and how an entry's records fit it. With no CFG the hash is 0, and everything fits."""

    obstacle: Obstacle
    nblocks: int
    hash: int
    misfit: Misfit | None

    @property
    def has_cfg(self) -> bool:
        return self.nblocks > 0


class Examinations:
    """An Examination or None at each position. They are held as columns, since few are ever looked at one by one."""

    __slots__ = ("hashes", "rows")

    def __init__(self, count: int, obstacle: int = _ABSENT) -> None:
        self.rows = array("I", [obstacle, *repeat(0, _FIELDS - 1)]) * count
        self.hashes = array("Q", [0]) * count

    def __getitem__(self, position: int) -> Examination | None:
        obstacle, nblocks, total, kind, bid, detail = self.rows[position * _FIELDS : (position + 1) * _FIELDS]
        if obstacle == _ABSENT:
            return None
        misfit = Misfit(kind, bid, detail, total) if total else None
        return Examination(_OBSTACLES[obstacle], nblocks, self.hashes[position], misfit)

    def put(self, positions: Sequence[int], found: "Examinations") -> None:
        self.put_survey(array("I", positions), memoryview(found.rows), memoryview(found.hashes))

    def put_survey(self, positions: Sequence[int], rows: memoryview, hashes: memoryview) -> None:
        """`positions` is a column."""
        put(self.rows, positions, rows)
        put(self.hashes, positions, hashes)

    def copy(self) -> "Examinations":
        twin = Examinations(0)
        twin.rows, twin.hashes = self.rows[:], self.hashes[:]
        return twin

    def nblocks(self) -> Sequence[int]:
        return self.rows[_NBLOCKS::_FIELDS]

    def all_but_plain(self, nblocks: memoryview, hashes: memoryview) -> list[int]:
        """The positions of those that are absent, have an obstacle or a misfit, or differ from the two columns."""
        zeros = array("I", [0]) * len(self.hashes)
        found = {*differing_rows(self.nblocks(), nblocks), *differing_rows(self.hashes, hashes)}
        found.update(*(differing_rows(self.rows[field::_FIELDS], zeros) for field in (_OBSTACLE, _MISFITS)))
        return sorted(found)

    def as_list(self) -> list[Examination]:
        """Only if every position is filled."""
        obstacles, nblocks, totals, kinds, bids, details = (self.rows[field::_FIELDS] for field in range(_FIELDS))
        misfits: list[Misfit | None] = [None] * len(totals)
        for row in compress(range(len(totals)), totals):
            misfits[row] = Misfit(kinds[row], bids[row], details[row], totals[row])
        fields = zip(map(_OBSTACLES.__getitem__, obstacles), nblocks, self.hashes, misfits, strict=True)
        return list(map(tuple.__new__, repeat(Examination), fields))  # a third of the constructor's time
