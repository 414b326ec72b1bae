"""Finds the binary that a recording was made on, when that is not the one at hand."""

import os
from collections.abc import Iterator
from contextlib import suppress

from boltprof.binary import Binary, GivenBinary, Program, program_of
from boltprof.binary.elf import Elf, open_elf
from boltprof.errors import InputError
from boltprof.matching.records.through_bat import needs_bat, through_bat
from boltprof.perf_io.choosing import Wanted, modules_of, no_samples, path_of
from boltprof.perf_io.recording import Recording
from boltprof.perf_io.rewritten import find_rewritten, modules_across_bolt
from boltprof.profile import Store
from boltprof.profile.history import same_build


def recorded_on(recording: Recording, new: Program, old: GivenBinary | None) -> Program:
    """`old` if it is given, or else `new` or an earlier build of it that is still where it ran."""
    if old is not None:
        return program_of(old)
    wanted = Wanted(new.path, new.build_id)
    if any(map(wanted.has_id_of, recording.modules)) or modules_across_bolt(recording, wanted):
        return new
    if elf := next(still_in_place(recording, wanted), None) or busiest_if_rewritten(recording, new.path):
        return Program(elf)
    if named := wanted.namesakes(recording):
        ran = path_of(named[0])
        why = f"{ran} is no longer the build that ran" if named[0].build_id else f"it has no build id for {ran}"
    elif modules_of(recording, wanted):
        why = "it does not say which that was"
    else:
        error = no_samples(recording, f"a build of {new.path}")
        if not recording.sample_count:
            raise error
        why = error.cause
    cause = f"a recording needs the binary that it was made on, and {why}"
    raise InputError(recording.path, cause, "name that binary with --old-binary, even if it is the same file")


def busiest_if_rewritten(recording: Recording, beside: str) -> Elf | None:
    """BOLT's output seldom has its input's name."""
    busiest = max(recording.modules, key=lambda each: each.sample_count, default=None)
    return find_rewritten(recording, busiest, beside) if busiest else None


def before_bolt(profile: Store, old: Program, new: Program) -> tuple[Store, Binary | None]:
    """A profile and the old binary to repair it with. BOLT's output has only the hashes of the code that it is for."""
    if not needs_bat(profile, old):
        return profile, Binary(old)
    if new.elf.rewritten_by_bolt:
        cause = "BOLT has already rewritten this binary, and takes no profile for its own output"
        raise InputError(new.path, cause, "give the binary that BOLT starts from, and this one as --old-binary")
    if old.build_id and new.build_id and same_build(old.build_id, new.build_id):
        return profile, Binary(new)
    return through_bat(profile, old), None


def still_in_place(recording: Recording, new: Wanted) -> Iterator[Elf]:
    """The files of this name that ran and still have the recorded build id, with the most samples first."""
    for module in sorted(new.namesakes(recording), key=lambda each: -each.sample_count):
        if module.build_id and os.path.isfile(path := path_of(module)):
            with suppress(InputError):
                elf = open_elf(path)
                if Wanted(path, elf.build_id).has_id_of(module):
                    yield elf
