"""Shares a recording out among the binaries that ran."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from os.path import basename

from boltprof.binary import Program
from boltprof.binary.elf import Elf, open_elf
from boltprof.errors import InputError
from boltprof.files.paths import same_file
from boltprof.many.binaries import FoundBinary
from boltprof.many.profiles import FoundProfile, FoundRecording, Recorded
from boltprof.perf_io.choosing import RECORD_IDS, Wanted, modules_of, no_samples, path_of, why_absent
from boltprof.perf_io.profiles import has_counts, profile_of
from boltprof.perf_io.recording import Module, Recording
from boltprof.perf_io.rewritten import counterpart, find_rewritten, modules_across_bolt
from boltprof.repairing.recorded import busiest_if_rewritten, still_in_place


def profiles_of(found: FoundRecording, binaries: Sequence[FoundBinary]) -> Iterator[FoundProfile | InputError]:
    """A profile for each binary with samples, one at a time, and an error for each that should have one and has not."""
    recording = found.recording
    claims: dict[tuple[int, ...], list[FoundBinary]] = defaultdict(list)
    absent = []
    for binary in (*binaries, *_rewritten_elsewhere(recording, binaries)):
        modules = modules_of(recording, _wanted(binary))
        if any(map(has_counts, modules)):
            claims[tuple(map(id, modules))].append(binary)
        elif not modules:
            absent.append(binary)
    taken = {module for modules in claims for module in modules}
    errors = [
        why_absent(recording, wanted)
        for wanted in map(_wanted, absent)
        if (named := list(filter(has_counts, wanted.namesakes(recording)))) and taken.isdisjoint(map(id, named))
    ]
    yield from errors if errors or claims else [no_samples(recording, "any of the binaries")]
    for rivals in claims.values():
        try:
            modules = modules_of(recording, _wanted(rivals[0]))
            binary = _one_of(rivals, recording, modules[0])
            program = Program(binary.open())
            store = profile_of(recording, program, binary.names)
            if store.bolted and (originals := [each for each in absent if _is_across_bolt(each, binary)]):
                binary = _one_of(originals, recording, modules[0])
                program = Program(binary.open())
        except InputError as error:
            yield error
        else:
            name = "/".join(filter(None, (found.name, binary.names[0])))
            yield FoundProfile(name, store, Recorded(binary, program, has_id=bool(modules[0].build_id)))


def profile_for(recording: Recording, new: str, old: Sequence[FoundBinary]) -> FoundProfile:
    """On the one of the old binaries that has the new one's name, and ran."""
    name = basename(new)
    found = FoundRecording("", recording)
    named = [each for each in old if name in map(basename, each.names)]
    results = list(profiles_of(found, named)) if named else []
    if len(results) != 1:
        cause = f"{'several' if results else 'none'} of the old binaries ran under the name {name}"
        raise InputError(recording.path, cause, "give --old-binary one file")
    if isinstance(results[0], InputError):
        raise results[0]
    return results[0]


def builds_that_ran(recording: Recording, new: Sequence[FoundBinary]) -> list[FoundBinary]:
    """For each new binary, the build that ran and is still in its place, or else itself; and BOLT's output."""
    found = {}
    for binary in new:
        wanted = _wanted(binary)
        elf = None if any(map(wanted.has_id_of, recording.modules)) else next(still_in_place(recording, wanted), None)
        old = _in_place_of(binary, elf) if elf else binary
        found[old.path] = old
    builds = list(found.values())
    if elf := next(filter(None, (busiest_if_rewritten(recording, each.path) for each in new)), None):
        rewritten = _in_place_of(new[0], elf)._replace(names=(basename(elf.path),))
        if not any(each.build_id == elf.build_id or _is_across_bolt(each, rewritten) for each in builds):
            builds.append(rewritten)
    return builds


def _in_place_of(binary: FoundBinary, elf: Elf) -> FoundBinary:
    return binary._replace(path=elf.path, build_id=elf.build_id, open=partial(open_elf, elf.path))


def _rewritten_elsewhere(recording: Recording, binaries: Sequence[FoundBinary]) -> Iterator[FoundBinary]:
    """What BOLT made of any of the binaries, if that ran and is not among them."""
    for binary in binaries:
        modules = modules_across_bolt(recording, _wanted(binary))
        if modules and not any(_is_across_bolt(each, binary) for each in binaries):
            for elf in filter(None, (find_rewritten(recording, each, binary.path) for each in modules)):
                yield _in_place_of(binary, elf)


def _is_across_bolt(first: FoundBinary, second: FoundBinary) -> bool:
    return bool(first.build_id) and counterpart(_wanted(first)).build_id == second.build_id


def _wanted(binary: FoundBinary) -> Wanted:
    return Wanted(binary.path, binary.build_id, binary.names)


def _one_of(rivals: list[FoundBinary], recording: Recording, module: Module) -> FoundBinary:
    """Files of one build id differ only in what was stripped. Without an id, only the path tells them apart."""
    if module.build_id or len(rivals) == 1:
        return max(rivals, key=lambda each: each.open().has_symbols)
    for each in rivals:
        if same_file(each.path, path_of(module)):
            return each
    cause = f"no build id tells whether {rivals[0].path} or {rivals[1].path} ran"
    raise InputError(recording.path, cause, f"give that one binary, or {RECORD_IDS}")
