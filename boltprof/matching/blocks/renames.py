"""Finds a renamed function by its stem and its hash."""

from collections.abc import Sequence

from boltprof.binary.stems import Namesake
from boltprof.matching.blocks.pairing import Pairing
from boltprof.matching.renames import explain_move, explain_rename
from boltprof.names.bolt import stem, versioned_stem
from boltprof.releases import TRAITS, Dialect

_RENAME = "rename the entry, or profile this build"
_DIALECTS = [Dialect(release, strict) for release in TRAITS for strict in (False, True)]


class Renames:
    """`fits` has an item for each entry, as in `Verdicts`."""

    def __init__(self, pairing: Pairing, fits: Sequence[bool | None]) -> None:
        self._program = pairing.program
        self._code = pairing.code
        self._entry_of = pairing.entry_of
        self._fits = fits
        self._scheme = pairing.scheme
        self._by_stem: dict[tuple[bytes, bytes], list[Namesake]] = {}
        self._hashed: dict[tuple[bytes, bytes], dict[int, list[Namesake]]] = {}

    def for_missing(self, name: bytes, function_hash: int) -> str | None:
        """For a name that the binary lacks."""
        by_hash = self._candidates_by_hash(name)
        if same := by_hash.get(function_hash):
            return explain_rename(self._program, name, same, "same code", _RENAME)
        free = [found for found in self._candidates(name) if found.function not in self._entry_of]
        if not free:
            return None
        # Hash 0 stands for a function without a CFG, on either side.
        if function_hash and by_hash:
            return explain_rename(self._program, name, free, "other code", "profile this build")
        return explain_rename(self._program, name, free, "code not compared", _RENAME)

    def for_misfit(self, name: bytes, function_hash: int, function: int) -> str | None:
        """For a name that leads to `function`, which has other code."""
        # Hashing is the costly part, and most names are not numbered or have no other bearer.
        if stem(name) == name or all(found.function == function for found in self._candidates(name)):
            return None
        same = [found for found in self._candidates_by_hash(name).get(function_hash, ()) if found.function != function]
        return explain_move(self._program, name, same, "same code", "its code is now", _RENAME) if same else None

    def _candidates(self, name: bytes) -> list[Namesake]:
        """The functions of this name's stem that are still to be had."""
        if (key := versioned_stem(name)) not in self._by_stem:
            found = self._program.stems.namesakes(name)
            self._by_stem[key] = [namesake for namesake in found if not self._fitted(namesake.function)]
        return self._by_stem[key]

    def _candidates_by_hash(self, name: bytes) -> dict[int, list[Namesake]]:
        if (key := versioned_stem(name)) not in self._hashed:
            self._hashed[key] = self._by_hash(self._candidates(name))
        return self._hashed[key]

    def _fitted(self, function: int) -> bool:
        return function in self._entry_of and self._fits[self._entry_of[function]] is True

    def _by_hash(self, namesakes: list[Namesake]) -> dict[int, list[Namesake]]:
        """Under the hash of every producer, since any of them may have written the profile."""
        by_hash: dict[int, set[Namesake]] = {}
        # Lite mode leaves out the functions that no entry names. Their code takes a second scan of the binary.
        for code, is_selected in ((self._code, True), (self._program.code(), False)):
            group = [each for each in namesakes if self._code.is_selected(each.function) == is_selected]
            for dialect in _DIALECTS:
                examined = code.examine([each.function for each in group], self._scheme, dialect=dialect)
                for namesake, found in zip(group, examined, strict=True):
                    if found.has_cfg:
                        by_hash.setdefault(found.hash, set()).add(namesake)
        return {digest: sorted(found) for digest, found in by_hash.items()}
