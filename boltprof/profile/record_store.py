"""A profile of records, as fdata holds it: they are keyed by name and offset until they meet a binary."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from boltprof._native._core import FdataScanner
from boltprof.diagnostics import Diagnostic
from boltprof.profile.history import NOTE_PREFIX
from boltprof.profile.rows import Header
from boltprof.profile.store import Store

MAX_RECORD_COUNT = 2**63 - 1  # llvm-bolt reads fdata's counts as signed


class Rows(NamedTuple):
    """Records in file order. The comments give the item type, as for `Columns`."""

    kinds: memoryview  # B, the source's kind as written, plus 16 times the target's
    source: memoryview  # I, a name's number
    source_offset: memoryview  # Q
    target: memoryview  # I; empty for samples
    target_offset: memoryview  # Q; empty for samples
    counts: memoryview  # Q
    mispredicted: memoryview  # Q?


class Index(NamedTuple):
    """The names, and the rows of branches or samples by entry. The entries are the first of the names."""

    names: memoryview  # B, without escapes
    name_start: memoryview  # Q, first
    leaving: memoryview  # I, the rows that start in each entry
    first_leaving: memoryview  # I
    arriving: memoryview  # I, the rows that enter each entry from elsewhere, or at its start
    first_arriving: memoryview  # I
    sums: memoryview  # Q, per entry: weight, exec and extern, each as a low and a high half


class RecordStore(Store):
    format, describes_code = "fdata", False
    has_bare_names = False  # as in a list of symbols, where a static function lacks its `/1`

    def __init__(
        self, path: str, header: Header, diagnostics: Iterable[Diagnostic], scanner: FdataScanner, bolted: bool
    ) -> None:
        """Takes the scanner's records. Rows number their names as entries, and go on past the last entry."""
        index, branches, memory, self.outside_names = scanner.finish()
        """Those that are no entry although llvm-bolt files records under them, such as `[unknown]`."""
        self.by_entry, self.branches, self.memory, self.bolted = Index(*index), Rows(*branches), Rows(*memory), bolted
        self.name_starts = self.by_entry.name_start[: len(self.by_entry.first_leaving)]
        self.names = self.by_entry.names[: self.name_starts[-1]]
        others = map(self.name, range(len(self), len(self.by_entry.name_start) - 1))
        origin = "; ".join(name for name in others if name.startswith(NOTE_PREFIX))
        super().__init__(path, header._replace(origin=origin), diagnostics)

    def raw_name(self, entry: int) -> bytes:
        starts = self.by_entry.name_start
        return self.by_entry.names[starts[entry] : starts[entry + 1]].tobytes()

    @cached_property
    def weights(self) -> list[int]:
        sums = self.by_entry.sums
        return [high << 64 | low for low, high in zip(sums[::6], sums[1::6], strict=True)]

    def exec_count(self, entry: int) -> int:
        return self._sum(6 * entry + 2)

    def extern_count(self, entry: int) -> int:
        return self._sum(6 * entry + 4)

    def leaving(self, entry: int) -> memoryview:
        """The rows of `branches` that start in the entry."""
        return self.by_entry.leaving[self.by_entry.first_leaving[entry] : self.by_entry.first_leaving[entry + 1]]

    def branch_offsets(self, entry: int) -> frozenset[int]:
        return frozenset(() if self.is_sample else map(self.branches.source_offset.__getitem__, self.leaving(entry)))

    def parts(self) -> Iterator[tuple[str, object]]:
        yield from (("names", self.by_entry.names), ("entries", self.by_entry))
        yield "samples" if self.is_sample else "branches", self.branches
        if self.memory.counts:
            yield "memory records", self.memory

    def _sum(self, at: int) -> int:
        return self.by_entry.sums[at + 1] << 64 | self.by_entry.sums[at]
