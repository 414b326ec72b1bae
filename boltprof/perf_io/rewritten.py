"""Finds the file that ran, when a recording is of what BOLT made of a binary. BOLT flips the build id's last bit."""

import os
from contextlib import suppress

from boltprof.binary.elf import Elf, open_elf
from boltprof.errors import InputError
from boltprof.perf_io.choosing import Wanted, path_of
from boltprof.perf_io.recording import Module, Recording


def counterpart(binary: Wanted) -> Wanted:
    """What BOLT makes of this binary, or made it from."""
    build_id = binary.build_id
    return binary._replace(build_id=build_id and f"{build_id[:-1]}{int(build_id[-1], 16) ^ 1:x}")


def modules_across_bolt(recording: Recording, binary: Wanted) -> list[Module]:
    return list(filter(counterpart(binary).has_id_of, recording.modules))


def find_rewritten(recording: Recording, module: Module, beside: str) -> Elf | None:
    """The module's file, if BOLT wrote it: where it ran, or under that name beside a binary or the recording."""
    ran = path_of(module)
    folders = map(os.path.dirname, (beside, recording.path))
    found = []
    for path in filter(os.path.isfile, (ran, *(os.path.join(folder, os.path.basename(ran)) for folder in folders))):
        with suppress(InputError):
            elf = open_elf(path)
            if elf.rewritten_by_bolt and Wanted(path, elf.build_id).has_id_of(module):
                found.append(elf)
    return max(found, key=lambda elf: elf.has_symbols, default=None)  # what ran is often a stripped copy


def rewritten_from(recording: Recording, original: Elf) -> Elf | None:
    """What BOLT made of `original`, or None if no such build ran. Raises InputError if it ran and is gone."""
    modules = modules_across_bolt(recording, Wanted(original.path, original.build_id))
    if not modules:
        return None
    ran = path_of(modules[0]) or "a binary"
    if original.rewritten_by_bolt:
        cause = f"it was recorded on {ran}, the binary from which BOLT made {original.path}"
        raise InputError(recording.path, cause, "give that one")
    for module in modules:
        if found := find_rewritten(recording, module, original.path):
            return found
    cause = f"it was recorded on {ran}, which BOLT made of {original.path}, and that build is no longer there"
    advice = (
        "put it beside the original under that name, or give it to convert as --binary, or to repair as --old-binary"
    )
    raise InputError(recording.path, cause, advice)
