"""Brings the inputs of a merge onto one build."""

from typing import TYPE_CHECKING

from boltprof.binary import Binary, GivenBinary, Program, program_of
from boltprof.diagnostics import located
from boltprof.errors import InputError
from boltprof.formats import store_of, store_on
from boltprof.matching import place
from boltprof.profile import Profile, Store
from boltprof.profile.history import history_of, origins, with_history
from boltprof.profile.sums.headers import RENUMBERED
from boltprof.repairing.steps import repair

if TYPE_CHECKING:
    from boltprof.perf_io.recording import Recording

# fdata has no hashes. Records of another build can fit by chance, so nearly all must.
_FITTING_PERCENT = 99


class Target:
    def __init__(self, binary: GivenBinary, old_binary: GivenBinary | None, bolt_version: int) -> None:
        self._binary = program_of(binary)
        self._old_binary = None if old_binary is None else program_of(old_binary)
        self._bolt_version = bolt_version

    def counted(self, recording: "Recording") -> tuple[Store, Program]:
        """A recording as a profile, and the build that it was made on. Without an id, the old one is assumed."""
        from boltprof.perf_io.choosing import Wanted, modules_of
        from boltprof.repairing.recorded import recorded_on

        modules = modules_of(recording, Wanted(self._binary.path, self._binary.build_id))
        if modules and (modules[0].build_id or not self._old_binary):
            ran = self._binary
        else:
            ran = self._old_binary or recorded_on(recording, self._binary, None)
        return store_on(recording, ran), ran

    def carry(self, profile: Store, ran: Program | None = None) -> Store:
        """The repaired profile. It has the input's path, and as warnings those that the repair added."""
        old, is_unsure = (ran, False) if ran or profile.describes_code else self._recorded_on(profile)
        recorded_on = Binary(old) if old else None
        result = repair(Profile(profile), Binary(self._binary), old_binary=recorded_on, bolt_version=self._bolt_version)
        path, carried = profile.path, store_of(result.profile)
        notes = [
            note if note.startswith(path) else located(note.code, path, note.text)
            for note in result.diagnostics
            if note not in profile.diagnostics and note not in history_of(profile.header).diagnostics(path)
        ]
        if old and is_unsure and result.summary.actions["inferred"].weight:
            text = f"it fits both builds, and is taken to be of {old.path}; if it is not, merge it without --old-binary"
            notes.append(located("build-assumed", path, text))
        if dropped := result.summary.actions["dropped"].weight:
            share = f"{dropped:,} of its weight of {result.summary.before.weight:,}"
            notes.append(
                located("weight-dropped", path, f"{share} has no place in {self._binary.path}, and is dropped")
            )
        origin = "; ".join(sorted(origins(carried.header) - {RENUMBERED}))
        header = with_history(carried.header._replace(origin=origin), history_of(carried.header))
        return carried.restated(path, header, notes)

    def settle(self, total: Store) -> Store:
        """In lite mode a CFG depends on which other functions have a profile, so a sum can need a repair of its own."""
        summary = place(total, self._binary).summary
        if not summary.verdicts["stale"].entries and RENUMBERED not in origins(total.header):
            return total
        settled = self.carry(total)
        return settled.restated(settled.path, settled.header, (*total.diagnostics, *settled.diagnostics))

    def _recorded_on(self, profile: Store) -> tuple[Program, bool]:
        """The binary that the records fit better, and whether the other is as likely."""
        here = place(profile, self._binary)
        if self._old_binary is not None:
            lead = place(profile, self._old_binary).sound_weight - here.sound_weight
            return self._old_binary if lead >= 0 else self._binary, not lead
        usable, weight = here.summary.usable_weight, here.summary.weight
        if 100 * usable < _FITTING_PERCENT * weight:
            cause = f"only {100 * usable // weight}% of this fdata fits {self._binary.path}"
            raise InputError(profile.path, cause, "name the binary that it was recorded on with --old-binary")
        return self._binary, False
