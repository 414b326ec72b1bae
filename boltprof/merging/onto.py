"""Brings the inputs of a merge onto one build."""

import os

from boltprof.binary import Binary, open_binary
from boltprof.errors import InputError
from boltprof.matching import match
from boltprof.merging.headers import RENUMBERED, origins
from boltprof.profile.views import Profile
from boltprof.repairing.steps import repair

GivenBinary = Binary | str | os.PathLike[str]

# fdata has no hashes. Records of another build can fit by chance, so nearly all must.
_FITTING_PERCENT = 99


class Target:
    def __init__(self, binary: GivenBinary, old_binary: GivenBinary | None, bolt_version: int) -> None:
        self._binary = _opened(binary)
        self._old_binary = None if old_binary is None else _opened(old_binary)
        self._bolt_version = bolt_version

    def carry(self, profile: Profile) -> Profile:
        """The repaired profile. It has the input's path, and as warnings those that the repair added."""
        recorded_on = self._recorded_on(profile) if profile.format == "fdata" else None
        result = repair(profile, self._binary, old_binary=recorded_on, bolt_version=self._bolt_version)
        notes = [warning for warning in result.warnings if warning not in profile.warnings]
        if dropped := result.summary.actions["dropped"].weight:
            share = f"{dropped:,} of its weight of {result.summary.before.weight:,}"
            notes.append(f"{share} has no place in {self._binary.path}, and is dropped")
        carried = result.profile
        carried.path = profile.path
        carried.warnings = tuple(note if note.startswith(profile.path) else f"{profile.path}: {note}" for note in notes)
        carried.header = carried.header._replace(origin="; ".join(sorted(origins(carried.header) - {RENUMBERED})))
        return carried

    def settle(self, total: Profile) -> Profile:
        """In lite mode a CFG depends on which other functions have a profile, so a sum can need a repair of its own."""
        summary = match(total, self._binary).summary
        if not summary.verdicts["stale"].entries and RENUMBERED not in origins(total.header):
            return total
        settled = self.carry(total)
        settled.warnings = (*total.warnings, *settled.warnings)
        return settled

    def _recorded_on(self, profile: Profile) -> Binary:
        here = match(profile, self._binary).summary
        if self._old_binary is not None:
            there = match(profile, self._old_binary).summary
            return self._old_binary if there.usable_weight >= here.usable_weight else self._binary
        if 100 * here.usable_weight < _FITTING_PERCENT * here.weight:
            cause = f"only {100 * here.usable_weight // here.weight}% of this fdata fits {self._binary.path}"
            raise InputError(profile.path, cause, "name the binary that it was recorded on with --old-binary")
        return self._binary


def _opened(given: GivenBinary) -> Binary:
    return given if isinstance(given, Binary) else open_binary(given)
