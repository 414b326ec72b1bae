"""A loaded profile. Its records live in columns; entries, blocks, edges and calls are views made on demand."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, overload

from boltprof.profile.columns import Columns, entry_sums, rows, value
from boltprof.profile.id_map import IdMap
from boltprof.profile.records import Records


class Header(NamedTuple):
    """What a profile says about itself."""

    binary_name: str
    build_id: str  # as written: hex digits, "<unknown>" or ""
    flags: tuple[str, ...]  # of "lbr", "sample" and "memevent", in that order
    origin: str
    events: str
    dfs_order: bool  # whether block ids and function hashes follow depth-first order rather than the layout
    hash_func: Literal["xxh3", "std-hash"]


class EntryEdge(NamedTuple):
    """A block's successor, as the profile has it."""

    bid: int  # the target block
    taken_count: int
    mispredicted: int


class EntryCall(NamedTuple):
    """A call from a block, as the profile has it. An indirect call has one for each target."""

    offset: int  # from the start of the block
    fid: int  # the callee; 0 when unknown
    entry_point: int  # 0 for the callee's main entry, 1 and up for secondary ones
    call_count: int
    mispredicted: int


class EntryBlock:
    """A block of an entry, as the profile has it."""

    __slots__ = ("_columns", "_row")

    def __init__(self, columns: Columns, row: int) -> None:
        self._columns = columns
        self._row = row

    @property
    def bid(self) -> int:
        """The block's position in its function, in the order that the header names."""
        return self._columns.block_id[self._row]

    @property
    def insns(self) -> int:
        return self._columns.block_insns[self._row]

    @property
    def hash(self) -> int:
        return value(self._columns.block_hash, self._row)

    @property
    def exec_count(self) -> int:
        """As written, which is often 0 for all but entry blocks."""
        return value(self._columns.block_exec, self._row)

    @property
    def events(self) -> int:
        """The samples of a `sample` profile, unscaled."""
        return value(self._columns.block_events, self._row)

    @property
    def edges(self) -> tuple[EntryEdge, ...]:
        columns = self._columns
        return tuple(
            EntryEdge(columns.edge_target[row], columns.edge_count[row], value(columns.edge_mispredicted, row))
            for row in rows(columns.block_first_edge, self._row)
        )

    @property
    def calls(self) -> tuple[EntryCall, ...]:
        columns = self._columns
        return tuple(
            EntryCall(
                columns.call_offset[row],
                columns.call_fid[row],
                value(columns.call_entry, row),
                columns.call_count[row],
                value(columns.call_mispredicted, row),
            )
            for row in rows(columns.block_first_call, self._row)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EntryBlock) and self._columns is other._columns and self._row == other._row

    def __hash__(self) -> int:
        return self._row

    def __repr__(self) -> str:
        return f"<EntryBlock {self.bid}>"


class Entry:
    """One function's record in a profile."""

    __slots__ = ("_index", "_profile")

    def __init__(self, profile: "Profile", index: int) -> None:
        self._profile = profile
        self._index = index

    @property
    def name(self) -> str:
        """As in the file. Bytes that are not UTF-8 become surrogate escapes."""
        return self._profile._raw_name(self._index).decode("utf-8", "surrogateescape")

    @property
    def fid(self) -> int | None:
        """The id by which calls name this entry. None in fdata, as are `hash` and `nblocks`."""
        return self._optional(self._profile._columns.entry_fid)

    @property
    def hash(self) -> int | None:
        return self._optional(self._profile._columns.entry_hash)

    @property
    def exec_count(self) -> int:
        if records := self._profile._records:
            return records.exec_count(self._index)
        return self._profile._columns.entry_exec[self._index]

    @property
    def extern_count(self) -> int:
        """The part of `exec_count` that came from no known function."""
        if records := self._profile._records:
            return records.extern_count(self._index)
        return value(self._profile._columns.entry_extern, self._index)

    @property
    def nblocks(self) -> int | None:
        """The number of blocks in the whole function, of which `blocks` may list only some."""
        return self._optional(self._profile._columns.entry_nblocks)

    @property
    def weight(self) -> int:
        """`exec_count` plus all edge and call counts; in a `sample` profile, the sum of the blocks' events.

        In fdata, the counts of the records that start in the function.
        """
        return self._profile._weights()[self._index]

    @property
    def blocks(self) -> tuple[EntryBlock, ...]:
        columns = self._profile._columns
        return tuple(EntryBlock(columns, row) for row in rows(columns.entry_first_block, self._index))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self._profile is other._profile and self._index == other._index

    def __hash__(self) -> int:
        return self._index

    def __repr__(self) -> str:
        return f"<Entry {self.name!r}>" if self.fid is None else f"<Entry {self.name!r}, fid {self.fid}>"

    def _optional(self, column: memoryview) -> int | None:
        return None if self._profile._records else column[self._index]


class Profile(Sequence[Entry]):
    """A BOLT profile: a read-only sequence of entries in file order. `load_profile` makes one."""

    __slots__ = ("_columns", "_ids", "_known_edge_totals", "_known_weights", "_records", "header", "path", "warnings")

    path: str
    header: Header
    warnings: tuple[str, ...]

    def __init__(
        self,
        path: str,
        header: Header,
        columns: Columns,
        warnings: tuple[str, ...] = (),
        records: Records | None = None,
    ) -> None:
        self.path = path
        self.header = header
        self.warnings = warnings
        self._columns = columns
        self._records = records
        self._ids = IdMap._from_column(columns.entry_fid)
        self._known_weights: list[int] | None = None
        self._known_edge_totals: list[int] | None = None

    @property
    def format(self) -> Literal["yaml", "fdata"]:
        """fdata has no ids, hashes or blocks: its records find their blocks when it is matched to a binary."""
        return "fdata" if self._records else "yaml"

    @property
    def is_sample(self) -> bool:
        """Whether it holds samples per block, rather than counts of branches and calls."""
        return "sample" in self.header.flags

    def by_id(self, fid: int) -> Entry | None:
        """The entry with this id. If several have it, the last one."""
        index = self._ids.get(fid)
        return None if index is None else Entry(self, index)

    def __len__(self) -> int:
        return len(self._records.by_entry.first_leaving) - 1 if self._records else len(self._columns.entry_fid)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | Sequence[Entry]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"no entry {index} in a profile of {len(self)}") from None
        return Entry(self, chosen) if isinstance(chosen, int) else [Entry(self, each) for each in chosen]

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(self, index) for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Profile {self.path!r}, {len(self)} entries>"

    def _raw_name(self, index: int) -> bytes:
        starts = self._columns.entry_name_start
        return self._columns.names[starts[index] : starts[index + 1]].tobytes()

    def _edge_totals(self) -> list[int]:
        if self._known_edge_totals is None:
            columns = self._columns
            self._known_edge_totals = entry_sums(columns, columns.edge_count, columns.block_first_edge)
        return self._known_edge_totals

    def _weights(self) -> list[int]:
        if self._known_weights is None:
            columns = self._columns
            if self._records:
                self._known_weights = self._records.weights()
            elif self.is_sample:
                self._known_weights = entry_sums(columns, columns.block_events)
            else:
                call_totals = entry_sums(columns, columns.call_count, columns.block_first_call)
                parts = zip(columns.entry_exec, self._edge_totals(), call_totals, strict=True)
                self._known_weights = [entered + edges + calls for entered, edges, calls in parts]
        return self._known_weights
