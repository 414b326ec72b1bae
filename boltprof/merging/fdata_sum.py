"""The sum of fdata profiles: one record for each distinct pair of places."""

from array import array
from itertools import pairwise

from boltprof._native._core import FdataScanner, Tally, gather
from boltprof.fdata_io.reader import take_profile
from boltprof.fdata_io.writer import MAX_COUNT
from boltprof.merging.headers import Headers
from boltprof.profile.records import Rows
from boltprof.profile.views import Profile

_SOURCE, _TARGET = 0, 2  # the fields that hold a name's number


class FdataSum:
    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._branches, self._memory = Tally(5, 2, 0, MAX_COUNT), Tally(5, 2, 0, MAX_COUNT)
        self._bolted = False

    def add(self, profile: Profile, weight: int) -> None:
        records, known = profile._records, self._numbers
        assert records is not None
        self._bolted = records.bolted
        text, bounds = records.by_entry.names, pairwise(records.by_entry.name_start)
        numbers = array("I", [known.setdefault(text[start:end].tobytes(), len(known)) for start, end in bounds])
        for tally, rows in ((self._branches, records.branches), (self._memory, records.memory)):
            places = (
                gather(numbers, rows.source),
                rows.source_offset,
                gather(numbers, rows.target),
                rows.target_offset,
            )
            tally.add((*places, rows.kinds, rows.counts, rows.mispredicted), weight)

    def finish(self, headers: Headers, path: str) -> Profile:
        """Records are sorted by name and offset."""
        header, store = headers.merged(), FdataScanner()
        ranks = array("I", [0]) * len(self._numbers)
        for name in sorted(self._numbers):
            ranks[self._numbers.pop(name)] = store.add_name(name)
        for tally in (self._branches, self._memory):
            tally.translate(_SOURCE, ranks)
            tally.translate(_TARGET, ranks)
            store.add_rows(_sorted_rows(tally), "sample" in header.flags)
        saturated = self._branches.saturated() or self._memory.saturated()
        warnings = (f"sums that do not fit in fdata's 63 bits were cut to {MAX_COUNT}",) if saturated else ()
        return take_profile(store, path, header, self._bolted, warnings)


def _sorted_rows(tally: Tally) -> Rows:
    _, (source, source_offset, target, target_offset, kinds, counts, mispredicted) = tally.finish("IQIQBQq")
    return Rows(kinds, source, source_offset, target, target_offset, counts, mispredicted)
