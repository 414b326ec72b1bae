"""Checks fdata's records against CFGs, and places them on blocks, edges and call sites."""

from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from boltprof._native import _core
from boltprof._native._core import Fault as Fault
from boltprof._native._core import Spot as Spot
from boltprof._support.threads import Progress, run_all, stretch
from boltprof.binary.code import Code
from boltprof.binary.obstacles import Obstacle
from boltprof.profile import RecordStore

_BATCH = 256
_FIT_FIELDS = 6
_PLACEMENT_FIELDS = 4
_OBSTACLES = {int(obstacle): obstacle for obstacle in Obstacle}

Part = tuple[int, int]
"""An entry, and the offset in the function that its name stands for: 0, or a secondary entry point's."""

Claim = tuple[int, Sequence[Part]]
"""A function, and the parts whose records are to be placed in it."""


class Fit(NamedTuple):
    """How records fit a function. With no CFG, they all do."""

    obstacle: Obstacle
    nblocks: int
    misfits: int
    fault: int  # of the first misfit, or of the first sample that lies where no instruction starts
    row: int


def check(code: Code, records: RecordStore, claims: Sequence[Claim], progress: Progress | None = None) -> list[Fit]:
    """Builds each function's CFG, checks the records, and keeps no graph."""
    if not claims:
        return []
    native = code.scanned(stretch(progress, 0, 500))

    def check_batch(start: int) -> list[Fit]:
        rows, _ = _run(native, records, claims[start : start + _BATCH], keep_placements=False)
        obstacles, *fields = (rows[field::_FIT_FIELDS].tolist() for field in range(len(Fit._fields)))
        return list(map(Fit, map(_OBSTACLES.__getitem__, obstacles), *fields))

    tasks = [partial(check_batch, start) for start in range(0, len(claims), _BATCH)]
    return list(chain.from_iterable(run_all(tasks, stretch(progress, 500, 1000))))


def place_all(code: Code, records: RecordStore, claims: Sequence[Claim]) -> Iterator[Iterator[tuple[int, ...]]]:
    """Each claim's placements: a Spot, a record's row, a block, and an edge's position or a call's offset.

    A record may have several, or none. Every run drops the binary's pages, so a run takes many claims.
    """
    for start in range(0, len(claims), _BATCH):
        rows, found = _run(code.scanned(), records, claims[start : start + _BATCH], keep_placements=True)
        for low, high in pairwise(accumulate(rows[_FIT_FIELDS - 1 :: _FIT_FIELDS], initial=0)):
            numbers = iter(found[_PLACEMENT_FIELDS * low : _PLACEMENT_FIELDS * high].tolist())
            yield zip(*[numbers] * _PLACEMENT_FIELDS, strict=True)


def _run(
    native: _core.Code, records: RecordStore, claims: Sequence[Claim], *, keep_placements: bool
) -> tuple[memoryview, memoryview]:
    columns = claim_columns(records, claims)
    return native.place_records(columns, not records.branches.target, records.bolted, keep_placements)


def claim_columns(records: RecordStore, claims: Sequence[Claim]) -> tuple[memoryview, ...]:
    """The C core's `bp_placing_request`."""
    index, rows = records.by_entry, records.branches
    return (
        memoryview(array("I", [function for function, _ in claims])),
        memoryview(array("I", accumulate([len(parts) for _, parts in claims], initial=0))),
        memoryview(array("I", [number for _, parts in claims for part in parts for number in part])),
        *(index.leaving, index.first_leaving, index.arriving, index.first_arriving),
        *(rows.target, rows.kinds, rows.source_offset, rows.target_offset),
    )
