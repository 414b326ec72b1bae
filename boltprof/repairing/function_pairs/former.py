"""What the binary that a profile was recorded on adds: all names of its ids, and the calls that never ran."""

from collections.abc import Collection, Iterable

from boltprof.binary import Program
from boltprof.matching import BlockOutcome
from boltprof.names.bolt import as_bytes, file_of, is_local
from boltprof.repairing.function_pairs.outlines import Outlines

_LEAST_AGREEMENT = 0.9  # of the entries' ids with their functions'


class Former:
    """An entry that does not fit the old binary learns nothing from it."""

    def __init__(self, old: BlockOutcome, new: Program) -> None:
        self._old, self._table, self._new = old, old.table, new
        self._outlines = Outlines(old.profile, old.program)
        self._heirs: dict[int, int | None] = {}

    def names(self, entry: int) -> list[bytes]:
        """Those that tell a static's file come first."""
        return [name for function in self._functions([entry]) for name in self._names(function)]

    def callees(self, entries: list[int]) -> dict[int, frozenset[int]]:
        """The new functions that bear the names of all that each entry's function could call. Stubs tell too little."""
        self._outlines.read(self._functions(entries))
        return {
            entry: frozenset(
                heir
                for function in self._functions([entry])
                for callee in self._outlines.callees(function)
                if callee != function and not self._table.is_plt(callee) and (heir := self.heir(callee)) is not None
            )
            for entry in entries
        }

    def had(self, name: bytes) -> bool:
        """Whether a function had this name's stem, so that it is no new name for another."""
        return bool(self._old.program.stems.namesakes(name))

    def named_ids(self, fids: Collection[int]) -> dict[int, int]:
        """From ids to the new functions that bear their names."""
        table, own = self._table, self._old.profile.columns.entry_fid
        agreeing = [table.fid(each) == own[entry] for entry, each in enumerate(self._old.target) if each is not None]
        if not fids or not agreeing or sum(agreeing) < _LEAST_AGREEMENT * len(agreeing):
            return {}  # another build, or a release that numbers functions differently
        old = ((fid, each) for each, fid in enumerate(map(table.fid, range(len(table)))) if fid in fids)
        return {fid: heir for fid, function in old if (heir := self.heir(function)) is not None}

    def _functions(self, entries: Iterable[int]) -> list[int]:
        target, fits = self._old.target, self._old.fits
        return [function for entry in entries if (function := target[entry]) is not None and fits[entry] is not False]

    def _names(self, function: int) -> list[bytes]:
        return sorted(map(as_bytes, self._table.names(function)), key=lambda name: not file_of(name))

    def heir(self, function: int) -> int | None:
        if function not in self._heirs:
            found = (self._bearer(name) for name in self._names(function))
            self._heirs[function] = next((heir for heir in found if heir is not None), None)
        return self._heirs[function]

    def _bearer(self, name: bytes) -> int | None:
        """A static's bare number does not last."""
        link = self._new.table.find(name)
        if link and link.own_name and (file_of(name) or not is_local(name)):
            return link.function
        namesakes = self._new.stems.namesakes(name)
        return namesakes[0].function if len(namesakes) == 1 else None
