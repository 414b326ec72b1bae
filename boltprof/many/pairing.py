"""Finds a profile's binary: by build id, then by file name, then by the functions that they share."""

import posixpath
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from heapq import nlargest
from typing import Literal, NamedTuple
from zlib import crc32

from boltprof.binary import Program
from boltprof.many.binaries import FoundBinary
from boltprof.many.profiles import PROFILE_SUFFIX, FoundProfile
from boltprof.matching import place
from boltprof.matching.file_checks import another_program, is_telling
from boltprof.names.bolt import as_bytes, stem, whole_name
from boltprof.profile import Store
from boltprof.profile.history import known_build_id, same_build

PairedBy = Literal["build-id", "name", "functions"]

_MOST_NAMES_TRIED = 400
_LEAST_SHARE = 0.5
_DECORATION = re.compile(r"\Alib|(?:\.(?:cpython|pypy|abi3)[^.]*)?\.so(?:\.[0-9]+)*(?:\.(?:gz|xz|zst))?\Z")


class Partner(NamedTuple):
    binary: FoundBinary
    program: Program
    paired_by: PairedBy


class Pairer:
    """A profile's partner depends on the binaries alone, so profiles can be paired as they stream by."""

    def __init__(self, binaries: Sequence[FoundBinary]) -> None:
        self._binaries = binaries
        self._stems: dict[FoundBinary, array[int]] = {}
        self._alone_in: dict[str, FoundBinary | None] = {}
        for binary in binaries:
            for folder in {posixpath.dirname(name) for name in binary.names}:
                self._alone_in[folder] = None if folder in self._alone_in else binary
        self._named: dict[str, set[int]] = defaultdict(set)  # all that `_likeness` can find a sign in
        for at, binary in enumerate(binaries):
            for name in binary.names:
                folder, file = posixpath.split(name)
                of_folder = [posixpath.basename(folder)] * self._is_alone(name)
                for key in (file, _bare(file), name.replace("/", "_"), *of_folder):
                    self._named[key].add(at)

    def partner(self, profile: FoundProfile) -> Partner | str:
        """The binary, or why there is none. Raises InputError if one that it opens is damaged."""
        store, doubt = profile.store, None
        if recorded := known_build_id(store.header.build_id):
            built = [each for each in self._binaries if each.build_id and same_build(recorded, each.build_id)]
            if built:
                best = _best(built, lambda each: (each.is_input_for_bolt, self._likeness(profile, each)))[0]
                return Partner(best, Program(best.open()), "build-id")

        likeness = {each: found for each in self._namesakes(profile) if (found := self._likeness(profile, each))[0]}
        if likeness:
            # Which file has the very name matters less than that llvm-bolt can use it.
            named = _best(list(likeness), lambda each: (likeness[each][0] > 2, each.is_input_for_bolt, likeness[each]))
            named = self._narrow(store, named)
            if len(named) == 1:
                program = Program(named[0].open())
                if not (program.table.has_symbols and another_program(store, program, None)):
                    return Partner(named[0], program, "name")
                doubt = f"{named[0].path} has its name, but lacks most of its functions"

        stems = _stems_of(store)
        shares = {each: self._share(stems, each) for each in self._binaries}
        sharing = [each for each, share in shares.items() if share >= _LEAST_SHARE]
        if not sharing:
            return doubt or "no binary has its build id, its name or half of its functions"
        first, *others = self._narrow(store, _best(sharing, lambda each: (each.is_input_for_bolt,)))
        if others:
            return f"it fits {first.path} and {others[0].path} equally well; name it after one of them"
        return Partner(first, Program(first.open()), "functions")

    def _namesakes(self, profile: FoundProfile) -> list[FoundBinary]:
        folder, own, recorded = _names_of(profile)
        keys = own, _bare(own), posixpath.basename(folder), recorded
        return [self._binaries[at] for at in sorted({at for key in keys for at in self._named.get(key, ())})]

    def _likeness(self, profile: FoundProfile, binary: FoundBinary) -> tuple[int, int]:
        """How well the names agree, from 0 to 5, and then how many folders' names the two have in common."""
        folder, own, recorded = _names_of(profile)
        best = 0, 0
        for name in binary.names:
            its_folder, its_file = posixpath.split(name)
            # `repair` writes the profile of a/b as a_b.
            signs = (
                own in (its_file, name.replace("/", "_")),
                _bare(own) == _bare(its_file) or (own == posixpath.basename(its_folder) and self._is_alone(name)),
                its_file == posixpath.basename(folder)
                or (bool(folder) and folder == its_folder and self._is_alone(name)),
                its_file == recorded,
                bool(folder) and posixpath.basename(folder) == posixpath.basename(its_folder) and self._is_alone(name),
            )
            rank = len(signs) - signs.index(True) if any(signs) else 0
            ours, theirs = set(folder.split("/")), set(its_folder.split("/"))
            best = max(best, (rank, len((ours & theirs) - {""}) + (folder == its_folder)))
        return best

    def _is_alone(self, name: str) -> bool:
        return self._alone_in[posixpath.dirname(name)] is not None

    def _narrow(self, profile: Store, binaries: list[FoundBinary]) -> list[FoundBinary]:
        """To those that have most of its functions, and then to those whose code it fits best."""
        if len(binaries) > 1:
            stems = _stems_of(profile)
            binaries = _best(binaries, lambda each: (self._share(stems, each),))
        if len(binaries) > 1:
            binaries = _best(binaries, lambda each: (place(profile, Program(each.open())).sound_weight,))
        return binaries

    def _share(self, stems: set[int], binary: FoundBinary) -> float:
        """Each binary is opened once for all profiles, and four bytes a function are kept of it."""
        if binary not in self._stems:
            table = Program(binary.open()).table
            names = (name for function in range(len(table)) for name in table.names(function))
            self._stems[binary] = array("I", sorted({_key(as_bytes(name)) for name in names}))
        known = self._stems[binary]
        found = sum((at := bisect_left(known, key)) < len(known) and known[at] == key for key in stems)
        return found / len(stems) if stems else 0.0


def _best(binaries: list[FoundBinary], merit: Callable[[FoundBinary], tuple[object, ...]]) -> list[FoundBinary]:
    merits = list(map(merit, binaries))
    most = max(merits)
    return [binary for binary, found in zip(binaries, merits, strict=True) if found == most]


def _names_of(profile: FoundProfile) -> tuple[str, str, str]:
    """Its folder, its file's name without the suffix, and that of the binary in its header."""
    folder, file = posixpath.split(profile.name)
    return folder, PROFILE_SUFFIX.sub("", file), posixpath.basename(profile.store.header.binary_name)


def _bare(name: str) -> str:
    """`foo` of `libfoo.so.1` and of `foo.cpython-311-x86_64-linux-gnu.so`."""
    return _DECORATION.sub("", name)


def _key(name: bytes) -> int:
    return crc32(stem(name))


def _stems_of(profile: Store) -> set[int]:
    """Of the heaviest entries. Those that every program has count only if there are no others."""
    heaviest = nlargest(_MOST_NAMES_TRIED, range(len(profile)), key=profile.weights.__getitem__)
    names = [whole_name(profile.raw_name(entry)) for entry in heaviest]
    return set(map(_key, list(filter(is_telling, names)) or names))
