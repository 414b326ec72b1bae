"""A profile of blocks and hashes, as YAML holds it."""

from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import compress, count, pairwise, repeat
from operator import add
from typing import Any

from boltprof._native._core import pick, sum_ranges
from boltprof.diagnostics import Diagnostic
from boltprof.profile.columns import BLOCK_FIELDS, CALL_FIELDS, EDGE_FIELDS, HEAD_FIELDS, Columns, value
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.store import Store

_ROW_OF_RECORD = {"names": "names", "entry": "entries", "block": "blocks", "edge": "edges", "call": "calls"}
_PROBE_WORDS = {"probe", "node", "descriptor", "guid"}


class BlockStore(Store):
    format, describes_code = "yaml", True

    def __init__(self, path: str, header: Header, diagnostics: Iterable[Diagnostic], columns: Columns) -> None:
        self.columns = columns
        self.names, self.name_starts = columns.names, columns.entry_name_start
        self.fids, self.hashes, self.nblocks = columns.entry_fid, columns.entry_hash, columns.entry_nblocks
        super().__init__(path, header, diagnostics)

    @cached_property
    def weights(self) -> Sequence[int]:
        columns = self.columns
        if self.is_sample:
            return self._sums(columns.block_events)
        calls = self._sums(columns.call_count, columns.block_first_call)
        return list(map(add, map(add, columns.entry_exec, self.edge_totals), calls))

    @property
    def inner_weights(self) -> Sequence[int]:
        return self.weights if self.is_sample else list(map(int.__sub__, self.weights, self.columns.entry_exec))

    @cached_property
    def edge_totals(self) -> Sequence[int]:
        return self._sums(self.columns.edge_count, self.columns.block_first_edge)

    def exec_count(self, entry: int) -> int:
        return self.columns.entry_exec[entry]

    def extern_count(self, entry: int) -> int:
        return value(self.columns.entry_extern, entry)

    def head(self, entry: int) -> EntryHead:
        return EntryHead(self.raw_name(entry), *(value(getattr(self.columns, name), entry) for name in HEAD_FIELDS))

    def blocks(self, entry: int) -> list[BlockRow]:
        return block_rows(self.columns, entry)

    def has_probes(self, entry: int) -> bool:
        columns = self.columns
        start, stop = columns.entry_first_block[entry : entry + 2]
        spans = (
            (columns.entry_first_node, entry, entry + 1),
            (columns.block_first_probe, start, stop),
            (columns.block_first_flat_probe, start, stop),
        )
        return (
            any(first and first[low] != first[high] for first, low, high in spans)
            or any(columns.entry_guid[entry : entry + 1])
            or any(columns.call_probe[columns.block_first_call[start] : columns.block_first_call[stop]])
        )

    def calls_to(self, fids: Container[int]) -> Iterator[tuple[int, int, int]]:
        """The rows of the entry, the block and the call, for each call to one of the ids."""
        columns = self.columns
        for call in compress(count(), map(fids.__contains__, columns.call_fid)):
            block = bisect_right(columns.block_first_call, call) - 1
            yield bisect_right(columns.entry_first_block, block) - 1, block, call

    def parts(self) -> Iterator[tuple[str, object]]:
        for field, column in self.columns._asdict().items():
            if column:
                words = field.split("_")
                yield "pseudo probes" if _PROBE_WORDS.intersection(words) else _ROW_OF_RECORD[words[0]], column

    def _sums(self, counts: memoryview, block_first: memoryview | None = None) -> Sequence[int]:
        """Each entry's exact sum of a column of its blocks or, given their `block_first`, of its edges or calls."""
        bounds = self.columns.entry_first_block
        if not counts:
            return [0] * len(self)
        if block_first is not None:
            bounds = pick(block_first, bounds)
        halves = sum_ranges(counts, bounds)
        lows, highs = halves[::2], halves[1::2]
        if highs.tobytes() == bytes(highs.nbytes):  # much quicker than `any`
            return lows
        return [high << 64 | low for low, high in zip(lows, highs, strict=True)]


def block_rows(columns: Columns, entry: int) -> list[BlockRow]:
    start, stop = columns.entry_first_block[entry : entry + 2]

    def fields(names: Sequence[str], start: int, stop: int) -> Iterator[Iterable[int]]:
        return (getattr(columns, name)[start:stop] or repeat(0, stop - start) for name in names)

    def lists(kind: type[tuple[int, ...]], names: Sequence[str], first: memoryview) -> list[tuple[Any, ...]]:
        bounds = first[start : stop + 1]
        base = bounds[0]
        items = tuple(map(partial(tuple.__new__, kind), zip(*fields(names, base, bounds[-1]), strict=True)))
        return [items[low - base : high - base] for low, high in pairwise(bounds)]

    edges = lists(EntryEdge, EDGE_FIELDS, columns.block_first_edge)
    calls = lists(EntryCall, CALL_FIELDS, columns.block_first_call)
    return list(map(BlockRow._make, zip(*fields(BLOCK_FIELDS, start, stop), edges, calls, strict=True)))
