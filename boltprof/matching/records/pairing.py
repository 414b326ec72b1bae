"""Pairs the entries of an fdata profile with functions. With no hashes to go by, names decide, and then the fit."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from boltprof._support.threads import Progress
from boltprof.binary import Program
from boltprof.binary.functions import FunctionTable
from boltprof.binary.obstacles import Obstacle
from boltprof.binary.placing import Claim, Fit, Part, check
from boltprof.matching.links import Links, entries_with, select_lite
from boltprof.names.bolt import as_bytes, common_name
from boltprof.profile import RecordStore

_CANDIDATE_BATCH = 16
_NAME_COUNT = re.compile(rb"\(\*")
_PRIVATE_LABEL = re.compile(rb"\.L")


class RecordLinks(Links):
    """Where fdata's rules for names differ from YAML's."""

    def __init__(self, profile: RecordStore, table: FunctionTable) -> None:
        super().__init__(profile, table)
        own_name = bytearray(self.own_name)
        for entry in entries_with(profile, _PRIVATE_LABEL):
            name = profile.raw_name(entry)
            if name.startswith((b".L", b"PG.L")):
                link = table.find(b"PG" + name) if name.startswith(b".L") else None
                self.function_of[entry], own_name[entry] = (link.function, link.own_name) if link else (None, False)
        for entry in entries_with(profile, _NAME_COUNT):  # nothing is cut off at `(*`
            link = table.find(profile.raw_name(entry))
            self.function_of[entry], own_name[entry] = (link.function, link.own_name) if link else (None, False)
        if profile.has_bare_names:
            for entry, function in enumerate(self.function_of):
                if function is None and (link := table.find(profile.raw_name(entry) + b"/1")):
                    self.function_of[entry], own_name[entry] = link.function, link.own_name
        self.own_name = bytes(own_name)

        self.holder_of = {}
        rivals: dict[int, list[int]] = {}
        for entry, function in enumerate(self.function_of):
            if function is not None and own_name[entry] and self.holder_of.setdefault(function, entry) != entry:
                rivals.setdefault(function, [self.holder_of[function]]).append(entry)
        for function, entries in rivals.items():
            rank = {name: position for position, name in enumerate(fdata_names(table, function))}
            _, self.holder_of[function] = max((rank.get(profile.raw_name(entry), -1), entry) for entry in entries)

        # Memory records have a function decoded too. Samples are never looked up by LTO name.
        with_loads = (table.find(profile.raw_name(number)) for number in set(profile.memory.source))
        self.named = [*self.holder_of, *(link.function for link in with_loads if link and link.own_name)]
        if profile.is_sample:
            self.lto_groups = {}

    def _looked_up(self, name: bytes) -> bytes:
        return name


def fdata_names(table: FunctionTable, function: int) -> list[bytes]:
    """A function's names as fdata spells them: without the `PG` that BOLT puts before `.L`. The last one wins."""
    names = (as_bytes(name) for name in table.names(function))
    return [name[2:] if name.startswith(b"PG.L") else name for name in names]


class RecordPairing:
    """Entries and functions are indices throughout."""

    def __init__(self, profile: RecordStore, program: Program, progress: Progress | None) -> None:
        self.profile = profile
        self.program = program
        self.table = program.table
        self.links = RecordLinks(profile, self.table)
        self.code = program.code(select_lite(self.links, self.table))

        self.entry_of = dict(self.links.holder_of)
        """By function: the entry that it takes."""
        self.function_of: list[int | None] = [None] * len(profile)
        for function, entry in self.entry_of.items():
            self.function_of[entry] = function
        self.secondary: dict[int, list[Part]] = {}
        """By function: the entries of its secondary entry points that it takes too."""
        self.fit_of: dict[int, Fit] = {}
        """By function."""

        self._check(sorted(self.entry_of), progress)
        if not profile.is_sample:
            self._take_secondary_entries()
            self._take_lto_namesakes()

    def claim(self, function: int) -> Claim:
        return function, ((self.entry_of[function], 0), *self.secondary.get(function, ()))

    def _check(self, functions: list[int], progress: Progress | None = None) -> None:
        if self.program.decodable:
            fits = check(self.code, self.profile, list(map(self.claim, functions)), progress)
            self.fit_of.update(zip(functions, fits, strict=True))
        else:
            self.fit_of.update(dict.fromkeys(functions, Fit(Obstacle.NO_DECODER, 0, 0, 0, 0)))

    def _take_secondary_entries(self) -> None:
        """A function whose own records fit also takes those under the names of its other entry points."""
        found: dict[int, dict[int, int]] = {}
        for entry, function in enumerate(self.links.function_of):
            if function is None or self.links.own_name[entry]:
                continue
            fit, link = self.fit_of.get(function), self.table.find(self.profile.raw_name(entry))
            if link and fit and fit.nblocks and not fit.misfits:
                found.setdefault(function, {})[link.address - self.table.address(function)] = entry
        for function, entry_at in found.items():
            cfg = self.code.cfg(function)
            assert cfg is not None
            parts = [(entry_at[offset], offset) for offset in cfg.entry_offsets[1:] if offset in entry_at]
            if parts:
                self.secondary[function] = parts
            for entry, _ in parts:
                self.function_of[entry] = function
        self._check(list(self.secondary))

    def _take_lto_namesakes(self) -> None:
        """A function with an LTO suffix and no entry that fits takes the first free namesake that does."""
        groups = self.links.lto_groups
        for group in groups.values():
            group.entries.sort(key=self.profile.name)
        for function in sorted({function for group in groups.values() for function in group.functions}):
            fit = self.fit_of.get(function)
            if not self.program.decodable or function in self.secondary or (fit and not fit.misfits):
                continue
            if found := self._first_fitting(function):
                if function in self.entry_of:
                    self.function_of[self.entry_of[function]] = None
                self.entry_of[function], self.fit_of[function] = found
                self.function_of[found[0]] = function

    def _first_fitting(self, function: int) -> tuple[int, Fit] | None:
        free = (entry for entry in self._namesakes(function) if self.function_of[entry] is None)
        while batch := list(islice(free, _CANDIDATE_BATCH)):
            fits = check(self.code, self.profile, [(function, ((entry, 0),)) for entry in batch])
            for entry, fit in zip(batch, fits, strict=True):
                if not fit.nblocks:
                    return None
                if not fit.misfits:
                    return entry, fit
        return None

    def _namesakes(self, function: int) -> Iterator[int]:
        names = fdata_names(self.table, function)[::-1]
        # An entry under a name with no suffix is the only candidate.
        for name in names:
            if common_name(name) is None and (entry := self._entry_by_name.get(name)) is not None:
                yield entry
                return
        for common in dict.fromkeys(map(common_name, names)):
            if common is not None and common in self.links.lto_groups:
                yield from self.links.lto_groups[common].entries

    @cached_property
    def _entry_by_name(self) -> dict[bytes, int]:
        return {self.profile.raw_name(entry): entry for entry in range(len(self.profile))}
