"""An fdata profile's storage: records that are keyed by name and offset until they meet a binary."""

from typing import NamedTuple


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


class Records(NamedTuple):
    """All that an fdata file holds."""

    by_entry: Index
    branches: Rows  # or samples
    memory: Rows
    outside_names: int  # those that are no entry although llvm-bolt files records under them, such as `[unknown]`
    bolted: bool  # `boltedcollection`

    def name(self, number: int) -> bytes:
        starts = self.by_entry.name_start
        return self.by_entry.names[starts[number] : starts[number + 1]].tobytes()

    def weights(self) -> list[int]:
        sums = self.by_entry.sums
        return [high << 64 | low for low, high in zip(sums[::6], sums[1::6], strict=True)]

    def exec_count(self, entry: int) -> int:
        return self._sum(6 * entry + 2)

    def extern_count(self, entry: int) -> int:
        return self._sum(6 * entry + 4)

    def _sum(self, at: int) -> int:
        return self.by_entry.sums[at + 1] << 64 | self.by_entry.sums[at]
