"""Makes a profile from plain rows, or from the entries of other profiles. What was added is held in columns."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

from boltprof.diagnostics import Diagnostic, located
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import CALL_FIELDS, HEAD_FIELDS, SAME_GUID, Columns
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.tables import (
    BLOCKS,
    CALLS,
    COUNTS,
    EDGES,
    ENTRIES,
    ENTRY_PARTS,
    ENTRY_PROBE_FIELDS,
    ITEM_TYPES,
    NODES,
    OPTIONAL,
    Table,
)

MAX_COUNT = 2**64 - 1


def summed(*lists: Iterable[BlockRow]) -> list[BlockRow]:
    """Several profiles of one function as one, in the order of `bid`.

    Edges add up by target and calls by offset, callee and entry point. Edges keep the order in which they first came,
    and so do the calls at one offset. The sums are exact: it is the builder that limits them.
    """
    by_bid: dict[int, list[BlockRow]] = {}
    for row in chain.from_iterable(lists):
        by_bid.setdefault(row.bid, []).append(row)
    return [_one_block(by_bid[bid]) for bid in sorted(by_bid)]


def _one_block(rows: list[BlockRow]) -> BlockRow:
    edges: dict[int, EntryEdge] = {}
    calls: dict[tuple[int, ...], EntryCall] = {}
    exec_count = events = insns = block_hash = 0
    for row in rows:
        exec_count += row.exec_count
        events += row.events
        insns, block_hash = insns or row.insns, block_hash or row.hash  # some producers leave these out
        for edge in row.edges:
            old = edges.get(edge.bid)
            edges[edge.bid] = EntryEdge(edge.bid, old[1] + edge[1], old[2] + edge[2]) if old else edge
        for call in row.calls:
            known = calls.get(key := call[:3])
            calls[key] = EntryCall(*key, known[3] + call[3], known[4] + call[4]) if known else call
    by_offset = sorted(calls.values(), key=lambda call: call.offset)
    return BlockRow(rows[0].bid, insns, block_hash, exec_count, events, tuple(edges.values()), tuple(by_offset))


def warn_of_capped(path: str, count: int) -> list[Diagnostic]:
    text = f"counts that do not fit in 64 bits were cut to {MAX_COUNT}: {count} in all"
    return [located("counts-capped", path, text)] if count else []


class BlockBuilder:
    """Entries keep the order in which they are added. A column is padded only when it gets a value."""

    def __init__(self, header: Header, path: str = "") -> None:
        self._header = header
        self._path = path
        self._reset()

    def __len__(self) -> int:
        return self._count(ENTRIES)

    def add(self, head: EntryHead, rows: Sequence[BlockRow]) -> None:
        entry, block = len(self), self._count(BLOCKS)
        self._add_head(head)
        if not rows:
            return
        *fields, edges, calls = zip(*rows, strict=True)
        self._put_fields(BLOCKS.values, block, fields)
        self._put_bounds("entry_first_block", entry, [block + len(rows)])
        for first, table, lists in (("block_first_edge", EDGES, edges), ("block_first_call", CALLS, calls)):
            start = self._count(table)
            self._put_fields(table.values, start, zip(*chain.from_iterable(lists), strict=True))
            self._put_bounds(first, block, list(accumulate(map(len, lists), initial=start))[1:])

    def add_heads(self, heads: Sequence[EntryHead]) -> None:
        """Adds entries that have no blocks, many times faster than one by one."""
        row, names = len(self), self._columns["names"]
        self._put_fields(HEAD_FIELDS, row, list(zip(*heads, strict=True))[1:])
        starts = list(accumulate((len(head.name) for head in heads), initial=len(names)))
        self._put_bounds("entry_name_start", row, starts[1:])
        names.frombytes(b"".join(head.name for head in heads))

    def add_columns(self, heads: Sequence[EntryHead], columns: Mapping[str, memoryview], capped: int) -> None:
        """Adds entries with blocks, edges and calls. A `first` column says here how many children each row has."""
        entry, block = len(self), self._count(BLOCKS)
        self.add_heads(heads)
        self._saturated += capped
        bounds = ("entry_first_block", entry), ("block_first_edge", block), ("block_first_call", block)
        for (first, row), table in zip(bounds, (BLOCKS, EDGES, CALLS), strict=True):
            start = self._count(table)
            self._put_bounds(first, row, list(accumulate(columns[first], initial=start))[1:])
            for name in table.values:
                if name in columns and (name not in OPTIONAL or any(columns[name])):
                    self._padded(name, start).frombytes(columns[name].cast("B"))

    def copy(self, profile: BlockStore, entry: int, head: EntryHead, callee_ids: Callable[[int], int]) -> None:
        """Adds an entry with all that it holds, under a new head and with new ids for its callees."""
        source = profile.columns
        row, first_call, first_node = len(self), self._count(CALLS), self._count(NODES)
        self._add_head(head)
        self._copy(source, Table(ENTRY_PROBE_FIELDS, ENTRY_PARTS), entry, entry + 1, row)
        fids = self._columns["call_fid"]
        fids[first_call:] = array("I", map(callee_ids, fids[first_call:]))
        if base := self._descriptor_base(source):
            guids = self._columns["node_guid_index"]
            for node in range(first_node, len(guids)):
                if guids[node] != SAME_GUID:
                    guids[node] += base
                elif node == first_node:
                    guids[node] = base

    def add_with_probes(self, head: EntryHead, rows: Sequence[BlockRow], profile: BlockStore, entry: int) -> None:
        """As `add`, with the probes of an entry whose blocks, edges and calls are those of `rows`, one for one."""
        starts = [(table, self._count(table)) for table in (BLOCKS, EDGES, CALLS)]
        self.copy(profile, entry, head, int)
        edges, calls = [edge for row in rows for edge in row.edges], [call for row in rows for call in row.calls]
        by_table: tuple[Sequence[tuple[Any, ...]], ...] = (rows, edges, calls)
        for (table, start), records in zip(starts, by_table, strict=True):
            assert self._count(table) == start + len(records)
            names = CALL_FIELDS if table is CALLS else table.values
            for name in names:
                del self._columns[name][start:]
            self._put_fields(names, start, zip(*records, strict=True))

    def finish(self) -> BlockStore:
        """Hands the columns to a profile, and leaves the builder empty."""
        self._complete(ENTRIES)
        warnings = warn_of_capped(self._path, self._saturated)
        columns = Columns(**{name: memoryview(column).toreadonly() for name, column in self._columns.items()})
        self._reset()
        return BlockStore(self._path, self._header, warnings, columns)

    def _reset(self) -> None:
        self._columns = {name: array(item_type) for name, item_type in ITEM_TYPES.items()}
        self._saturated = 0
        self._descriptor_bases: dict[tuple[bytes, ...], int] = {}
        self._last_descriptors: tuple[memoryview, int] | None = None

    def _count(self, table: Table) -> int:
        return len(self._columns[table.values[0]])

    def _add_head(self, head: EntryHead) -> None:
        row, names = len(self), self._columns["names"]
        self._put_fields(HEAD_FIELDS, row, zip(head[1:]))
        names.frombytes(head.name)
        self._put_bounds("entry_name_start", row, [len(names)])

    def _padded(self, name: str, size: int) -> "array[int]":
        column = self._columns[name]
        if len(column) < size:
            column.frombytes(bytes((size - len(column)) * column.itemsize))
        return column

    def _put_fields(self, names: Sequence[str], row: int, fields: Iterable[Sequence[int]]) -> None:
        for name, numbers in zip(names, fields, strict=False):
            if name in OPTIONAL and not any(numbers):
                continue
            column = self._padded(name, row)
            try:
                column.fromlist(list(numbers))
            except OverflowError:
                if name not in COUNTS:
                    raise
                column.fromlist([min(number, MAX_COUNT) for number in numbers])
                self._saturated += sum(number > MAX_COUNT for number in numbers)

    def _put_bounds(self, name: str, row: int, ends: list[int]) -> None:
        """Says where the children of each row from `row` on end. Rows that were skipped have none."""
        column = self._padded(name, 1)
        if len(column) <= row:
            column.extend(column[-1:] * (row + 1 - len(column)))
        column.fromlist(ends)

    def _copy(self, source: Columns, table: Table, start: int, stop: int, row: int) -> None:
        for name in table.values:
            if column := getattr(source, name):
                self._padded(name, row).frombytes(column[start:stop].cast("B"))
        for name, child in table.children:
            first = getattr(source, name)
            if first and first[start] != first[stop]:
                child_row = self._count(child)
                shift = child_row - first[start]
                self._put_bounds(name, row, [end + shift for end in first[start + 1 : stop + 1]])
                self._copy(source, child, first[start], first[stop], child_row)

    def _descriptor_base(self, source: Columns) -> int:
        """Where the source's probe descriptors start among ours. Each distinct table of them is appended once."""
        if self._last_descriptors and self._last_descriptors[0] is source.descriptor_guids:
            return self._last_descriptors[1]
        names = ("descriptor_guids", "descriptor_hash_indices", "descriptor_hashes")
        key = tuple(getattr(source, name).tobytes() for name in names)
        if key not in self._descriptor_bases:
            guids, indices, hashes = (self._columns[name] for name in names)
            self._descriptor_bases[key] = len(guids)
            guids.extend(source.descriptor_guids)
            indices.extend(min(index + len(hashes), SAME_GUID) for index in source.descriptor_hash_indices)
            hashes.extend(source.descriptor_hashes)
        self._last_descriptors = (source.descriptor_guids, self._descriptor_bases[key])
        return self._descriptor_bases[key]

    def _complete(self, table: Table) -> None:
        count = self._count(table)
        for name in table.values:
            if name in OPTIONAL and not any(self._columns[name]):
                del self._columns[name][:]
            else:
                self._padded(name, count)
        for name, child in table.children:
            if name not in OPTIONAL or self._count(child):
                self._put_bounds(name, count, [])
            self._complete(child)
