"""A profile's numbers for other programs: as whole columns, and fdata's as records."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, Literal

from boltprof._native._core import pick, spread
from boltprof.profile.block_builder import MAX_COUNT
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import BLOCK_FIELDS, CALL_FIELDS, EDGE_FIELDS
from boltprof.profile.record_store import RecordStore, Rows
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, Record
from boltprof.profile.store import Store

_TABLES = {"yaml": ("entries", "blocks", "edges", "calls"), "fdata": ("entries", "records")}
_CONVERT = "`convert` gives the other format"


class Column(array):  # type: ignore[type-arg]
    """pandas makes a list of any sequence that lacks `__array__`, even of a buffer."""

    __slots__ = ()

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        numpy = __import__("numpy")  # whoever asks for an array has it
        return (numpy.array if copy else numpy.asarray)(memoryview(self), dtype)


def columns(store: Store, table: str) -> dict[str, Sequence[Any]]:
    if table not in _TABLES[store.format]:
        tables = ", ".join(map(repr, _TABLES[store.format]))
        raise ValueError(f"the tables of this {store.format} profile are {tables}, not {table!r}")
    if table == "entries":
        return _entries(store)
    if isinstance(store, RecordStore):
        return _records(store)
    assert isinstance(store, BlockStore)
    given = store.columns
    found = {"entry": spread(array("I", range(len(store))), given.entry_first_block)}
    fields: Iterator[tuple[str, str]] = zip(BlockRow._fields, BLOCK_FIELDS, strict=False)
    if table != "blocks":
        first = given.block_first_edge if table == "edges" else given.block_first_call
        found = {"entry": spread(found["entry"], first), "source": spread(given.block_id, first)}
        fields = zip(
            *((EntryEdge._fields, EDGE_FIELDS) if table == "edges" else (EntryCall._fields, CALL_FIELDS)), strict=True
        )
    found |= {name: getattr(given, field) for name, field in fields}
    return {name: _copied(column, len(found["entry"])) for name, column in found.items()}


def records(store: Store) -> Iterator[Record]:
    if not isinstance(store, RecordStore):
        raise ValueError(f"only fdata has records: walk this profile's entries and their blocks, or {_CONVERT}")
    names = list(map(store.name, range(len(store.by_entry.name_start) - 1)))

    def of(kind: Literal["branch", "sample", "memory"], rows: Rows) -> Iterator[Record]:
        targets = map(names.__getitem__, rows.target) if rows.target else repeat(None)
        ends = map(names.__getitem__, rows.source), rows.source_offset, targets, rows.target_offset or repeat(None)
        return map(Record, repeat(kind), *ends, rows.counts, rows.mispredicted or repeat(0))

    return chain(of("sample" if store.is_sample else "branch", store.branches), of("memory", store.memory))


def _entries(store: Store) -> dict[str, Sequence[Any]]:
    entries = range(len(store))
    found: dict[str, Sequence[Any]] = {"name": list(map(store.name, entries))}
    if store.describes_code:
        shapes = {"fid": store.fids, "hash": store.hashes, "nblocks": store.nblocks}
        found |= {name: _copied(column, len(store)) for name, column in shapes.items()}
    sums = {
        "exec_count": map(store.exec_count, entries),
        "extern_count": map(store.extern_count, entries),
        "weight": iter(store.weights),
    }
    return found | {name: Column("Q", map(min, counts, repeat(MAX_COUNT))) for name, counts in sums.items()}


def _records(store: RecordStore) -> dict[str, Sequence[Any]]:
    rows, others = store.branches, len(store.by_entry.name_start) - 1 - len(store)
    entry_of = array("i", chain(range(len(store)), repeat(-1, others)))
    found = {"source": pick(entry_of, rows.source).cast("B").cast("i"), "source_offset": rows.source_offset}
    if not store.is_sample:
        found |= {"target": pick(entry_of, rows.target).cast("B").cast("i"), "target_offset": rows.target_offset}
        found |= {"mispredicted": rows.mispredicted}
    return {name: _copied(column, len(rows.kinds)) for name, column in (found | {"count": rows.counts}).items()}


def _copied(column: memoryview, length: int) -> Column:
    """A column that the store leaves out becomes zeros."""
    copy = Column(column.format)
    copy.frombytes(column.cast("B") if column else bytes(length * column.itemsize))
    return copy
