"""Tells where an fdata entry's function is likely to be. With no hashes, the evidence is whether its records fit."""

from collections.abc import Sequence

from boltprof.binary.obstacles import Obstacle
from boltprof.binary.placing import Fit, check
from boltprof.binary.stems import Namesake
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.renames import explain_move, explain_rename
from boltprof.names.bolt import stem

_RENAME = "rename its records, or profile this build"
# A fit is tried pair by pair, and a generic Rust function can have thousands of namesakes and as many entries.
_MOST_TRIED = 32


class RecordRenames:
    """`fits` has an item for each entry, as in an outcome."""

    def __init__(self, pairing: RecordPairing, fits: Sequence[bool | None]) -> None:
        self._pairing = pairing
        self._fits = fits

    def for_missing(self, entry: int) -> str | None:
        """For a name that the binary lacks."""
        pairing, name = self._pairing, self._pairing.profile.raw_name(entry)
        candidates = [
            found for found in self._pairing.program.stems.namesakes(name) if not self._fitted(found.function)
        ]
        tried = self._try(entry, candidates)
        if fitting := [found for found, fit in tried.items() if not fit.misfits]:
            return explain_rename(pairing.program, name, fitting, "its records fit", _RENAME)
        free = [found for found in candidates if found.function not in pairing.entry_of]
        if not free:
            return None
        if all(found in tried for found in free):
            return explain_rename(pairing.program, name, free, "other code", "profile this build")
        return explain_rename(pairing.program, name, free, "code not compared", _RENAME)

    def for_misfit(self, entry: int, function: int) -> str | None:
        """For a name that leads to `function`, which the records do not fit."""
        name = self._pairing.profile.raw_name(entry)
        if stem(name) == name:  # nothing in it is numbered
            return None
        others = [found for found in self._pairing.program.stems.namesakes(name) if found.function != function]
        fitting = [found for found, fit in self._try(entry, others).items() if not fit.misfits]
        fitting = [found for found in fitting if self._could_trade(found.function, function)]
        if not fitting:
            return None
        return explain_move(self._pairing.program, name, fitting, "its records fit", "its records fit", _RENAME)

    def _fitted(self, function: int) -> bool:
        entry = self._pairing.entry_of.get(function)
        return entry is not None and self._fits[entry] is True

    def _could_trade(self, other: int, function: int) -> bool:
        """Whether `other` has no entry that fits, or one that fits `function` too, as a few records often do."""
        pairing = self._pairing
        if not self._fitted(other):
            return True
        (fit,) = check(pairing.code, pairing.profile, [(function, ((pairing.entry_of[other], 0),))])
        return not fit.misfits

    def _try(self, entry: int, candidates: list[Namesake]) -> dict[Namesake, Fit]:
        """How the entry's records fit the candidates that have a CFG. Samples would fit anything."""
        pairing = self._pairing
        if pairing.profile.is_sample or not pairing.program.decodable:
            return {}
        fits: dict[Namesake, Fit] = {}
        pending = candidates[:_MOST_TRIED]
        for code in (pairing.code, pairing.program.code()):  # the second has what lite mode leaves out
            claims = [(found.function, ((entry, 0),)) for found in pending]
            fits.update(zip(pending, check(code, pairing.profile, claims), strict=True))
            pending = [found for found in pending if fits[found].obstacle == Obstacle.NOT_SELECTED]
        return {found: fit for found, fit in fits.items() if fit.nblocks}
