"""Sends each entry to the function recorded for its id, and gives the verdicts."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from boltprof.binary.code import Examination, Obstacle
from boltprof.matching.blocks.pairing import MatchedBy, Pairing

if TYPE_CHECKING:
    from boltprof.matching.blocks.producers import Producers
    from boltprof.matching.renames import Renames

Verdict = Literal["valid", "stale", "non-simple", "plt", "unmatched", "unchecked"]
VERDICTS: tuple[Verdict, ...] = ("valid", "stale", "non-simple", "plt", "unmatched", "unchecked")


class Verdicts:
    """The outcome of a pairing, as lists with an item per entry.

    llvm-bolt applies an entry to the function that was paired last under the entry's id. That is the entry's own
    partner unless ids repeat, in which case even an entry that found no partner has a target.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.sharers: dict[int, list[int]] = _repeated_ids(pairing)
        """By repeated id: its entries, in file order."""
        self.target: list[int | None] = self._targets()
        self.examination: list[Examination | None] = self._examinations()

        count = len(self.target)
        self.verdict: list[Verdict] = ["unmatched"] * count
        self.fits: list[bool | None] = [None] * count
        self.usable: list[bool] = [False] * count
        self._fitting_ids: set[int] = set()
        self._judge_entries()
        for fid, entries in self.sharers.items():
            self._judge_sharers(fid, entries)

    def function(self, entry: int) -> int | None:
        """The function that the entry's verdict is about."""
        return None if self.pairing.function_of[entry] is None else self.target[entry]

    def matched_by(self, entry: int) -> MatchedBy | None:
        if self.sharers and self.function(entry) != self.pairing.function_of[entry]:
            return "id"
        return self.pairing.matched_by[entry]

    def applied_with(self, entry: int) -> list[int]:
        """Every entry that goes where this one goes, itself included, in file order."""
        return self.sharers.get(self.pairing.profile._columns.entry_fid[entry], [entry])

    def keeps_counts(self, entry: int) -> bool:
        """Whether the entry's function keeps block and edge counts: some entry that goes there must fit."""
        return bool(self.fits[entry]) or self.pairing.profile._columns.entry_fid[entry] in self._fitting_ids

    def owner(self, function: int) -> int | None:
        """The entry paired with a function, unless a repeated id took its counts elsewhere."""
        entry = self.pairing.entry_of.get(function)
        return entry if entry is not None and self.target[entry] == function else None

    @cached_property
    def renames(self) -> Renames:
        from boltprof.matching.renames import Renames

        return Renames(self.pairing, self.fits)

    @cached_property
    def producers(self) -> Producers:
        from boltprof.matching.blocks.producers import Producers

        return Producers(self)

    def _targets(self) -> list[int | None]:
        targets = list(self.pairing.function_of)
        if self.sharers:
            fids = self.pairing.profile._columns.entry_fid
            paired_last = {fids[entry]: function for function, entry in self.pairing.entry_of.items()}
            for fid, entries in self.sharers.items():
                for entry in entries:
                    targets[entry] = paired_last.get(fid)
        return targets

    def _examinations(self) -> list[Examination | None]:
        holder_of, linked = self.pairing.links.holder_of, self.pairing.linked
        examinations: list[Examination | None] = [None] * len(self.target)
        unexamined: dict[int, int] = {}
        for entry, function in enumerate(self.target):
            if function is None:
                continue
            if holder_of.get(function) == entry:
                examinations[entry] = linked[function]
            else:
                unexamined[entry] = function
        examined = self.pairing.examine(list(unexamined.values()), list(unexamined))
        for entry, examination in zip(unexamined, examined, strict=True):
            examinations[entry] = examination
        return examinations

    def _judge_entries(self) -> None:
        columns, table = self.pairing.profile._columns, self.pairing.table
        any_hash = self.pairing.options.profile_ignore_hash
        rows = zip(self.target, self.examination, columns.entry_hash, columns.entry_nblocks, strict=True)
        for entry, (function, found, function_hash, nblocks) in enumerate(rows):
            if function is None or found is None:
                continue
            if found.has_cfg:
                fits = (any_hash or found.hash == function_hash) and found.nblocks == nblocks and found.misfit is None
                self.fits[entry] = self.usable[entry] = fits
                self.verdict[entry] = "non-simple" if not found.simple else "valid" if fits else "stale"
            elif found.obstacle == Obstacle.NO_DECODER:
                self.usable[entry], self.verdict[entry] = True, "unchecked"
            else:
                self.usable[entry] = True
                self.verdict[entry] = "plt" if table.is_plt(function) else "non-simple"

    def _judge_sharers(self, fid: int, entries: list[int]) -> None:
        # One fitting entry makes the function valid, whatever the others add to it.
        if any(self.fits[entry] for entry in entries):
            self._fitting_ids.add(fid)
        for entry in entries:
            partner = self.pairing.function_of[entry]
            if partner != self.target[entry]:
                self.usable[entry] = False
            if partner is None:
                self.verdict[entry], self.fits[entry] = "unmatched", None
            elif self.verdict[entry] == "stale" and fid in self._fitting_ids:
                self.verdict[entry] = "valid"


def _repeated_ids(pairing: Pairing) -> dict[int, list[int]]:
    profile = pairing.profile
    if len(profile._ids) == len(profile):
        return {}
    by_id: dict[int, list[int]] = {}
    for entry, fid in enumerate(profile._columns.entry_fid):
        by_id.setdefault(fid, []).append(entry)
    return {fid: entries for fid, entries in by_id.items() if len(entries) > 1}
