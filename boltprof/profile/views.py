"""The public views of a profile. Entries and blocks are made on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, overload

from boltprof.diagnostics import Diagnostic
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, Header, Record
from boltprof.profile.store import Store

if TYPE_CHECKING:
    from boltprof.profile.samples import SampleAccount


class EntryBlock:
    """A block of an entry, as the profile has it."""

    __slots__ = ("_place", *BlockRow._fields)

    bid: int  # its position in its function, in the order that the header names
    insns: int
    hash: int
    exec_count: int  # as written, which is often 0 for all but entry blocks
    events: int  # the samples of a `sample` profile, unscaled
    edges: tuple[EntryEdge, ...]
    calls: tuple[EntryCall, ...]

    def __init__(self, entry: "Entry", position: int, row: BlockRow) -> None:
        self._place = entry, position
        self.bid, self.insns, self.hash, self.exec_count, self.events, edges, calls = row
        self.edges, self.calls = tuple(edges), tuple(calls)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EntryBlock) and self._place == other._place

    def __hash__(self) -> int:
        return hash(self._place)

    def __repr__(self) -> str:
        return f"<EntryBlock {self.bid}>"


class Entry:
    """One function's record in a profile."""

    __slots__ = ("_index", "_store")

    def __init__(self, store: Store, index: int) -> None:
        self._store, self._index = store, index

    @property
    def name(self) -> str:
        """As in the file. Bytes that are not UTF-8 become surrogate escapes."""
        return self._store.name(self._index)

    @property
    def demangled(self) -> str:
        """The C++ or Rust spelling of `name`, with a local's `/N`. Any other name stays as it is."""
        from boltprof.names.demangling import demangle

        return demangle(self.name)

    @property
    def fid(self) -> int | None:
        """The id by which calls name this entry. None in fdata, as are `hash` and `nblocks`."""
        return self._store.fids[self._index] if self._store.fids else None

    @property
    def hash(self) -> int | None:
        return self._store.hashes[self._index] if self._store.hashes else None

    @property
    def exec_count(self) -> int:
        return self._store.exec_count(self._index)

    @property
    def extern_count(self) -> int:
        """The part of `exec_count` that came from no known function."""
        return self._store.extern_count(self._index)

    @property
    def nblocks(self) -> int | None:
        """The number of blocks in the whole function, of which `blocks` may list only some."""
        return self._store.nblocks[self._index] if self._store.nblocks else None

    @property
    def weight(self) -> int:
        """`exec_count` plus all edge and call counts; in a `sample` profile, the sum of the blocks' events.

        In fdata, the counts of the records that start in the function.
        """
        return self._store.weights[self._index]

    @property
    def blocks(self) -> tuple[EntryBlock, ...]:
        return tuple(EntryBlock(self, *each) for each in enumerate(self._store.blocks(self._index)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self._store is other._store and self._index == other._index

    def __hash__(self) -> int:
        return self._index

    def __repr__(self) -> str:
        return f"<Entry {self.name!r}>" if self.fid is None else f"<Entry {self.name!r}, fid {self.fid}>"


class Profile(Sequence[Entry]):
    """A BOLT profile: a read-only sequence of entries in file order. `load_profile` makes one; edits make others."""

    __slots__ = ("_store", "diagnostics", "header", "path", "warnings")

    path: str
    header: Header
    warnings: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]

    def __init__(self, store: Store) -> None:
        self._store, self.path, self.header = store, store.path, store.header
        self.warnings = self.diagnostics = store.diagnostics

    @property
    def format(self) -> Literal["yaml", "fdata"]:
        """fdata has no ids, hashes or blocks: its records find their blocks when it is matched to a binary."""
        return self._store.format

    @property
    def is_sample(self) -> bool:
        """Whether it holds samples per block, rather than counts of branches and calls."""
        return "sample" in self.header.flags

    @property
    def samples(self) -> "SampleAccount | None":
        """What became of the samples, if it was made from a recording or is a merge of recordings."""
        return self._store.samples

    def by_id(self, fid: int) -> Entry | None:
        """The entry with this id. If several have it, the last one."""
        index = self._store.ids.get(fid)
        return None if index is None else Entry(self._store, index)

    def filter(self, keep: Callable[[Entry], object], *, keep_names: bool = False) -> "Profile":
        """A profile of the entries for which `keep` is true, with all their counts.

        A few others stay as empty entries, where llvm-bolt's lite mode needs their names to decode the kept ones as
        before. Not every such need shows in a profile: with `keep_names`, all of them stay.
        """
        from boltprof.profile.edits.steps import filtered

        if not callable(keep):
            raise TypeError(f"keep must be a function of an entry, not {type(keep).__name__}")
        kept = {index for index, entry in enumerate(self) if keep(entry)}
        return Profile(filtered(store_behind(self), kept, keep_names))

    def scale(self, factor: SupportsFloat) -> "Profile":
        """A profile with each count multiplied and rounded, halves up. Only a factor of 0 turns a count into 0."""
        from boltprof.profile.edits.steps import scaled

        return Profile(scaled(store_behind(self), factor))

    def rename(self, names: Mapping[str, str] | Callable[[str], str]) -> "Profile":
        """A profile with new names, given by old name. Entries that come to share a name are added up."""
        from boltprof.profile.edits.steps import renamed

        return Profile(renamed(store_behind(self), names))

    def __add__(self, other: "Profile") -> "Profile":
        """The sum of the counts, as `merge` gives it."""
        from boltprof.profile.edits.steps import added

        if not isinstance(other, Profile):
            return NotImplemented
        return Profile(added(store_behind(self), store_behind(other)))

    def __radd__(self, other: Literal[0]) -> "Profile":
        """For `sum`, which starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def records(self) -> Iterator[Record]:
        """fdata's branches or samples in file order, and then its memory records. Raises ValueError for YAML."""
        from boltprof.profile.exports import records

        return records(self._store)

    def columns(self, table: Literal["entries", "blocks", "edges", "calls", "records"]) -> dict[str, Sequence[Any]]:
        """A copy of one table by column, for `pandas.DataFrame` or `numpy.asarray`. Numbers are in typed arrays."""
        from boltprof.profile.exports import columns

        return columns(self._store, table)

    def __len__(self) -> int:
        return len(self._store)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | Sequence[Entry]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"no entry {index} in a profile of {len(self)}") from None
        return Entry(self._store, chosen) if isinstance(chosen, int) else [Entry(self._store, at) for at in chosen]

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(self._store, index) for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Profile {self.path!r}, {len(self)} entries>"


def store_behind(profile: Profile) -> Store:
    store = profile._store  # noqa: SLF001
    is_intact = (profile.path, profile.header) == (store.path, store.header)  # a program may have assigned to them
    return store if is_intact else store.restated(profile.path, profile.header, store.diagnostics)
