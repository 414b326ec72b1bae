"""Finds the binary that a recording was made on, when that is not the one at hand."""

import os
from collections.abc import Iterator
from contextlib import suppress

from boltprof.binary import GivenBinary, Program, program_of
from boltprof.binary.elf import Elf, open_elf
from boltprof.errors import InputError
from boltprof.perf_io.choosing import Wanted, modules_of, no_samples, path_of
from boltprof.perf_io.recording import Recording


def recorded_on(recording: Recording, new: Program, old: GivenBinary | None) -> Program:
    """`old` if it is given, or else `new` or an earlier build of it that is still where it ran."""
    if old is not None:
        return program_of(old)
    wanted = Wanted(new.path, new.build_id)
    if any(map(wanted.has_id_of, recording.modules)):
        return new
    if elf := next(still_in_place(recording, wanted), None):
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


def still_in_place(recording: Recording, new: Wanted) -> Iterator[Elf]:
    """The files of this name that ran and still have the recorded build id, with the most samples first."""
    for module in sorted(new.namesakes(recording), key=lambda each: -each.sample_count):
        if module.build_id and os.path.isfile(path := path_of(module)):
            with suppress(InputError):
                elf = open_elf(path)
                if Wanted(path, elf.build_id).has_id_of(module):
                    yield elf
