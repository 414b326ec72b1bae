"""The sum of fdata profiles: one record for each distinct pair of places."""

from array import array
from itertools import pairwise

from boltprof._native._core import FdataScanner, Tally, gather
from boltprof.diagnostics import about
from boltprof.profile.record_store import MAX_RECORD_COUNT, Index, RecordStore, Rows
from boltprof.profile.sums import Sum
from boltprof.profile.sums.builds import BuildCheck
from boltprof.profile.sums.headers import Headers

_SOURCE, _TARGET = 0, 2  # the fields that hold a name's number


class RecordSum(Sum):
    def __init__(self, *, keeps_variants: bool = False) -> None:
        self._names = FdataScanner()  # which only numbers them
        self._branches, self._memory = Tally(5, 2, 0, MAX_RECORD_COUNT), Tally(5, 2, 0, MAX_RECORD_COUNT)
        self._bolted = self._has_bare_names = False
        self._builds = BuildCheck()

    def add(self, profile: RecordStore, weight: int) -> None:
        self._bolted = profile.bolted
        self._has_bare_names |= profile.has_bare_names
        numbers = self._names.add_names(profile.by_entry.names, profile.by_entry.name_start)
        records_before = self._branches.row_count()
        for tally, rows in ((self._branches, profile.branches), (self._memory, profile.memory)):
            places = (
                gather(numbers, rows.source),
                rows.source_offset,
                gather(numbers, rows.target),
                rows.target_offset,
            )
            tally.add((*places, rows.kinds, rows.counts, rows.mispredicted), weight)
        # An input that brings no new record cannot be of another build, and most of a fleet's bring none.
        if self._branches.row_count() > records_before:
            self._builds.add(profile)

    def finish(self, headers: Headers, path: str) -> RecordStore:
        """Records are sorted by name and offset."""
        header, store = headers.merged(), FdataScanner()
        known = Index(*self._names.finish()[0])
        text = known.names.tobytes()
        names = [text[start:end] for start, end in pairwise(known.name_start)]
        ranks = array("I", [0]) * len(names)
        for number in sorted(range(len(names)), key=names.__getitem__):
            ranks[number] = store.add_name(names[number])
        del known, text, names
        for tally in (self._branches, self._memory):
            tally.translate(_SOURCE, ranks)
            tally.translate(_TARGET, ranks)
            store.add_rows(_sorted_rows(tally), "sample" in header.flags)
        saturated = self._branches.saturated() or self._memory.saturated()
        warning = about(
            "counts-capped", path, f"sums that do not fit in fdata's 63 bits were cut to {MAX_RECORD_COUNT}"
        )
        total = RecordStore(path, header, [warning] * saturated + self._builds.diagnostics[:1], store, self._bolted)
        total.has_bare_names = self._has_bare_names
        return total


def _sorted_rows(tally: Tally) -> Rows:
    _, (source, source_offset, target, target_offset, kinds, counts, mispredicted) = tally.finish("IQIQBQq")
    return Rows(kinds, source, source_offset, target, target_offset, counts, mispredicted)
