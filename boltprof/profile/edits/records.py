"""Edits of a RecordStore. Each makes new rows, and has them indexed as if they had been read."""

from array import array
from collections.abc import Collection, Iterable, Sequence

from boltprof._native._core import FdataScanner, Tally, pick, pick_records
from boltprof.diagnostics import about
from boltprof.profile.edits.scaling import Scaler
from boltprof.profile.record_store import MAX_RECORD_COUNT, RecordStore, Rows

UNKNOWN = b"[unknown]"
_SYMBOL = 1


class _Draft:
    """Name 0 is the unknown place, which is what a row that `pick` lacks comes to."""

    def __init__(self, store: RecordStore, names: Sequence[bytes] = ()) -> None:
        self._store, self._scanner = store, FdataScanner()
        self._scanner.add_name(UNKNOWN)
        self.numbers = array("I", map(self._scanner.add_name, names or all_names(store)))

    def renumbered(self, rows: Rows) -> Rows:
        return rows._replace(source=pick(self.numbers, rows.source), target=pick(self.numbers, rows.target))

    def finish(self, parts: Iterable[Rows]) -> RecordStore:
        old = self._store
        for rows in parts:
            self._scanner.add_rows(rows, old.is_sample)
        store = RecordStore(old.path, old.header, (), self._scanner, old.bolted)
        store.has_bare_names = old.has_bare_names
        return store


def all_names(store: RecordStore) -> list[bytes]:
    """The entries' first, and then those of data and of other places."""
    return list(map(store.raw_name, range(len(store.by_entry.name_start) - 1)))


def callers(store: RecordStore, entries: Collection[int]) -> set[int]:
    first, arriving = store.by_entry.first_arriving, store.by_entry.arriving
    rows = (row for entry in entries for row in arriving[first[entry] : first[entry + 1]])
    # A record that arrives past the start may be a return from any callee.
    sources = {store.branches.source[row] for row in rows if not store.branches.target_offset[row]}
    return {source for source in sources if source < len(store)}


def filtered(store: RecordStore, kept: set[int], emptied: set[int]) -> RecordStore:
    """A record between a kept function and another stays, with that end unknown: it holds a count of the kept one."""
    draft, is_dropped = _Draft(store), bytes(entry not in kept for entry in range(len(store)))

    def rest(rows: Rows, functions: memoryview) -> Rows:
        kinds, whole, sources, targets = pick_records(rows.kinds, rows.source, functions, is_dropped)
        places = (sources, sources, targets, targets, whole, whole)
        return Rows(
            kinds, *(column and pick(column, at) for column, at in zip(draft.renumbered(rows)[1:], places, strict=True))
        )

    nothing = memoryview(array("I"))
    mentions = _mentions(array("I", (draft.numbers[entry] for entry in sorted(emptied))), store.is_sample)
    return draft.finish((rest(store.branches, store.branches.target), mentions, rest(store.memory, nothing)))


def scaled(store: RecordStore, scaler: Scaler) -> RecordStore:
    draft = _Draft(store)
    return draft.finish(
        draft.renumbered(rows)._replace(
            counts=scaler.scaled(rows.counts), mispredicted=scaler.scaled(rows.mispredicted)
        )
        for rows in (store.branches, store.memory)
    )


def renamed(store: RecordStore, names: Sequence[bytes]) -> RecordStore:
    """Records that come to be between the same places are added up, as llvm-bolt ignores a direct call's second."""
    draft = _Draft(store, names)
    parts = [draft.renumbered(store.branches), draft.renumbered(store.memory)]
    if len(set(draft.numbers)) == len(names):
        return draft.finish(parts)
    sums, is_capped = [], False
    for rows in parts:
        tally = Tally(5, 2, 0, MAX_RECORD_COUNT)
        tally.add((*rows[1:5], rows.kinds, rows.counts, rows.mispredicted), 1)
        _, (source, source_offset, target, target_offset, kinds, counts, mispredicted) = tally.finish("IQIQBQq")
        sums.append(Rows(kinds, source, source_offset, target, target_offset, counts, mispredicted))
        is_capped |= tally.saturated()
    text = f"sums that do not fit in fdata's 63 bits were cut to {MAX_RECORD_COUNT}"
    total = draft.finish(sums)
    return total.restated(total.path, total.header, [about("counts-capped", total.path, text)] * is_capped)


def _mentions(names: "array[int]", is_sample: bool) -> Rows:
    """A record of count 0 for each name: a sample at its start, or a call to it from nowhere."""
    named, unknown = memoryview(names), memoryview(array("I", [0]) * len(names))
    zeros = memoryview(array("Q", [0]) * len(names))
    kind, source, target = (_SYMBOL, named, unknown) if is_sample else (16 * _SYMBOL, unknown, named)
    return Rows(memoryview(bytes([kind]) * len(names)), source, zeros, target, zeros, zeros, zeros)
