"""Which of a recording's modules a binary is: by build id first and name second, and never two builds at once."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from boltprof._support.plurals import and_more
from boltprof.binary.elf import open_elf
from boltprof.errors import InputError
from boltprof.files.paths import same_file
from boltprof.perf_io.recording import Module, Recording
from boltprof.profile.history import same_build
from boltprof.profile.samples import SampledFile

_ID_DIGITS = 40  # perf has room for no more, and its older releases fill that room with zeros
_SHOWN_DIGITS = 16
_SHOWN_FILES = 3
RECORD_IDS = "link with -Wl,--build-id, and record with --buildid-mmap"


class Wanted(NamedTuple):
    """A binary, as far as a recording can know it."""

    path: str
    build_id: str | None
    other_names: Collection[str] = ()

    def has_id_of(self, module: Module) -> bool:
        return bool(self.build_id and module.build_id and _as_recorded(self.build_id) == _as_recorded(module.build_id))

    def namesakes(self, recording: Recording) -> list[Module]:
        """perf names the file that a link leads to."""
        names = set(map(os.path.basename, (self.path, os.path.realpath(self.path), *self.other_names)))
        return [each for each in recording.modules if os.path.basename(path_of(each)) in names]


def _as_recorded(build_id: str) -> str:
    return build_id.lower().ljust(_ID_DIGITS, "0")[:_ID_DIGITS]


def is_among(path: str, files: Iterable[SampledFile]) -> bool:
    """Whether the file is a binary with the build id of one of these."""
    try:
        build_id = open_elf(path).build_id
    except InputError:
        return False
    return bool(build_id and _as_recorded(build_id) in {_as_recorded(each.build_id) for each in files if each.build_id})


def path_of(module: Module) -> str:
    return os.fsdecode(module.path).removesuffix(" (deleted)")


def modules_of(recording: Recording, binary: Wanted) -> list[Module]:
    """There are several if one build ran from several paths. Addresses that name no file are any binary's."""
    nameless = [each for each in recording.modules if not each.path and not each.build_id]
    if built := [each for each in recording.modules if binary.has_id_of(each)]:
        return built + [each for each in nameless if not each.in_file_offsets and not built[0].in_file_offsets]
    named = [each for each in binary.namesakes(recording) if not each.build_id]
    if len(named) > 1:
        named = [each for each in named if same_file(path_of(each), binary.path)]
        return named if len(named) == 1 else []
    return named or nameless


def why_absent(recording: Recording, binary: Wanted) -> InputError:
    """For a binary that has no modules."""
    ours = f"build {binary.build_id[:_SHOWN_DIGITS]}" if binary.build_id else "a build without an id"
    for each in recording.modules:
        if binary.build_id and each.build_id and same_build(binary.build_id, each.build_id):
            cause = (
                f"it was recorded on {path_of(each) or 'a binary'}, which differs from {binary.path} by a run of BOLT"
            )
            return InputError(recording.path, cause, "convert it with --binary and the very file that ran")
    named = binary.namesakes(recording)
    if len(unknown := [each for each in named if not each.build_id]) > 1:
        cause = f"no build id tells which of {_listed(unknown[:_SHOWN_FILES])} is {binary.path}"
        return InputError(recording.path, cause, f"give the binary at the path where it ran, or {RECORD_IDS}")
    if named:
        theirs = f"build {(named[0].build_id or '')[:_SHOWN_DIGITS]}{and_more(len(named))}"
        cause = f"it was recorded on another build of {path_of(named[0])}: {theirs}, while {binary.path} is {ours}"
        advice = "give the binary that ran, record this one, or use boltprof repair --old-binary to carry it over"
        return InputError(recording.path, cause, advice)
    return no_samples(recording, f"{binary.path}, by its build id or its name")


def no_samples(recording: Recording, where: str) -> InputError:
    if not recording.sample_count:
        advice = "record a longer run, or more often (-F), with an event that this machine counts"
        return InputError(recording.path, "the recording has no samples", advice)
    busiest = sorted((each for each in recording.modules if each.sample_count), key=lambda each: -each.sample_count)
    places = [_listed(busiest[:_SHOWN_FILES])] * bool(busiest) + ["other files"] * (len(busiest) > _SHOWN_FILES)
    places += ["the kernel"] * bool(recording.kernel_count) + ["no known file"] * bool(recording.unmapped_count)
    cause = f"no sample is in {where}: they are in {', '.join(places)}"
    has_ids = all(each.build_id for each in busiest[:1])
    advice = (
        "give the binary that ran" if has_ids else "it lacks build ids, so give the binary under the name that it had"
    )
    return InputError(recording.path, cause, f"{advice}, or record a run of this one")


def _listed(modules: Sequence[Module]) -> str:
    names = (path_of(each) or (f"build {each.build_id}" if each.build_id else "an unnamed file") for each in modules)
    return ", ".join(names)
