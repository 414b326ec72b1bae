"""Decides which of the files that a recording names are one build, and hands each build its sums."""

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from boltprof._native._core import RecordingScanner
from boltprof.diagnostics import Diagnostic, located
from boltprof.perf_io.recording import Module, Recording, Samples, Traces

_DELETED = b" (deleted)"
_TRACE, _PLAIN_SAMPLE, _SAMPLE_TOTAL = range(3)  # bp_row_kind


class MappedFile(NamedTuple):
    path: bytes
    build_id: bytes  # if the mapping itself had one
    inode: tuple[int, int]  # with its device
    generation: int  # of the inode, whose number may be used again
    as_linked: bool
    arrival: int  # its rank by the time of its first mapping


class Totals(NamedTuple):
    has_stacks: bool
    samples: int
    kernel: int
    unmapped: int
    strangers: int  # of the unmapped samples, those of a process that the recording says nothing of
    lost: int


class _Build(NamedTuple):
    path: bytes
    build_id: bytes
    as_linked: bool
    inode: tuple[int, ...]  # empty if there is a build id


class Sums:
    """Ends a scan. `listed_ids` are the build ids that perf noted for each path when it stopped."""

    def __init__(self, scanner: RecordingScanner, listed_ids: Mapping[bytes, set[bytes]]) -> None:
        builds = _builds([MappedFile(*each) for each in scanner.files()], listed_ids)
        numbers = {build: number for number, build in enumerate(dict.fromkeys(builds))}
        columns, totals = scanner.finish(array("I", map(numbers.__getitem__, builds)))
        self.totals = Totals(*totals)
        self.modules = tuple(_modules(numbers, columns))

    def recording(self, name: str, events: Iterable[str], diagnostics: Iterable[Diagnostic]) -> Recording:
        has_stacks, samples, kernel, unmapped, _, _ = self.totals
        warnings = (*diagnostics, *self._warnings(name))
        return Recording(
            name, self.modules, tuple(dict.fromkeys(events)), has_stacks, samples, kernel, unmapped, warnings
        )

    def _warnings(self, name: str) -> Iterator[Diagnostic]:
        if self.totals.lost:
            text = f"perf lost {self.totals.lost:,} of its records; record at a lower rate, or with a larger -m"
            yield located("samples-lost", name, text)
        of_path: dict[bytes, list[Module]] = {}
        for module in self.modules:
            of_path.setdefault(module.path, []).append(module)
        for path, modules in of_path.items():
            if path and len(modules) > 1 and not all(module.build_id for module in modules):
                text = (
                    f"{len(modules)} different files ran as {os.fsdecode(path)}, and not all have a build id; "
                    "their samples are kept apart; record with --buildid-mmap to tell which is which"
                )
                yield located("replaced-while-recording", name, text)


def _builds(files: list[MappedFile], listed_ids: Mapping[bytes, set[bytes]]) -> list[_Build]:
    """The build of each file."""
    by_arrival = sorted(files, key=lambda file: file.arrival)
    # What perf learns from /proc has no generation. It was there from the start, so it is the first of its inode.
    first_generation = {(file.path, file.inode): file.generation for file in by_arrival[::-1] if file.generation}

    def path_of(file: MappedFile) -> bytes:
        return file.path.removesuffix(_DELETED)

    def inode_of(file: MappedFile) -> tuple[int, ...]:
        return (*file.inode, file.generation or first_generation.get((file.path, file.inode), 0))

    # perf reads a listed id from the file that has the path in the end, so it says nothing of earlier files.
    newest: dict[bytes, tuple[int, ...]] = {}
    for path, inode in dict.fromkeys((file.path, inode_of(file)) for file in by_arrival):
        newest[path] = inode
    ids = {
        (path.removesuffix(_DELETED), inode): min(listed_ids[path])
        for path, inode in newest.items()
        if len(listed_ids.get(path, ())) == 1
    }
    ids.update(((path_of(file), inode_of(file)), file.build_id) for file in files if file.build_id and any(file.inode))

    def build_of(file: MappedFile) -> _Build:
        build_id = file.build_id or ids.get((path_of(file), inode_of(file)), b"")
        return _Build(path_of(file), build_id, file.as_linked, () if build_id else inode_of(file))

    return list(map(build_of, files))


def _modules(builds: Iterable[_Build], columns: list[memoryview]) -> Iterator[Module]:
    owners, kinds, *fields = columns
    source, count = fields[0], fields[4]
    for number, build in enumerate(builds):
        start, end = bisect_left(owners, number), bisect_left(owners, number + 1)
        if start == end:
            continue
        plain, total = (bisect_left(kinds, kind, start, end) for kind in (_PLAIN_SAMPLE, _SAMPLE_TOTAL))
        traces = Traces(*(_copy(field[start:plain]) for field in fields))
        samples = Samples(_copy(source[plain:total]), _copy(count[plain:total]))
        build_id = build.build_id.hex() or None
        yield Module(build.path, build_id, not build.as_linked, traces, samples, sum(count[total:end]))


def _copy(column: memoryview) -> "array[int]":
    return array("Q", column.tobytes())
