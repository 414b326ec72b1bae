"""Brings the inputs of a merge onto one build."""

from boltprof.binary import Binary, GivenBinary, Program, program_of
from boltprof.diagnostics import located
from boltprof.errors import InputError
from boltprof.formats import store_of
from boltprof.matching import place
from boltprof.profile import Profile, Store
from boltprof.profile.sums.headers import RENUMBERED, origins
from boltprof.repairing.steps import repair

# fdata has no hashes. Records of another build can fit by chance, so nearly all must.
_FITTING_PERCENT = 99


class Target:
    def __init__(self, binary: GivenBinary, old_binary: GivenBinary | None, bolt_version: int) -> None:
        self._binary = program_of(binary)
        self._old_binary = None if old_binary is None else program_of(old_binary)
        self._bolt_version = bolt_version

    def carry(self, profile: Store) -> Store:
        """The repaired profile. It has the input's path, and as warnings those that the repair added."""
        recorded_on = None if profile.describes_code else Binary(self._recorded_on(profile))
        result = repair(Profile(profile), Binary(self._binary), old_binary=recorded_on, bolt_version=self._bolt_version)
        path, carried = profile.path, store_of(result.profile)
        notes = [
            note if note.startswith(path) else located(note.code, path, note.text)
            for note in result.diagnostics
            if note not in profile.diagnostics
        ]
        if dropped := result.summary.actions["dropped"].weight:
            share = f"{dropped:,} of its weight of {result.summary.before.weight:,}"
            notes.append(
                located("weight-dropped", path, f"{share} has no place in {self._binary.path}, and is dropped")
            )
        origin = "; ".join(sorted(origins(carried.header) - {RENUMBERED}))
        return carried.restated(path, carried.header._replace(origin=origin), notes)

    def settle(self, total: Store) -> Store:
        """In lite mode a CFG depends on which other functions have a profile, so a sum can need a repair of its own."""
        summary = place(total, self._binary).summary
        if not summary.verdicts["stale"].entries and RENUMBERED not in origins(total.header):
            return total
        settled = self.carry(total)
        return settled.restated(settled.path, settled.header, (*total.diagnostics, *settled.diagnostics))

    def _recorded_on(self, profile: Store) -> Program:
        here = place(profile, self._binary).summary
        if self._old_binary is not None:
            there = place(profile, self._old_binary).summary
            return self._old_binary if there.usable_weight >= here.usable_weight else self._binary
        if 100 * here.usable_weight < _FITTING_PERCENT * here.weight:
            cause = f"only {100 * here.usable_weight // here.weight}% of this fdata fits {self._binary.path}"
            raise InputError(profile.path, cause, "name the binary that it was recorded on with --old-binary")
        return self._binary
