"""Tells where an entry's function is likely to be, when its name now leads nowhere or to other code."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from operator import not_

from boltprof.binary import Binary
from boltprof.binary.code import Code, HashScheme, Obstacle
from boltprof.binary.stems import Namesake
from boltprof.matching.blocks.pairing import Pairing
from boltprof.names.bolt import is_local, stem, symbol_of, without_suffixes, without_version
from boltprof.names.demangling import demangle
from boltprof.releases import TRAITS, Dialect

_RENAME = "rename the entry, or profile this build"
_DIALECTS = [Dialect(release, strict) for release in TRAITS for strict in (False, True)]


class Renames:
    """`fits` has an item for each entry, as in `Verdicts`."""

    def __init__(self, pairing: Pairing, fits: Sequence[bool | None]) -> None:
        self._binary = pairing.binary
        self._code = pairing.code
        self._entry_of = pairing.entry_of
        self._fits = fits
        self._scheme = HashScheme(pairing.profile.header.dfs_order, pairing.profile.header.hash_func)
        self._by_stem: dict[bytes, list[Namesake]] = {}
        self._hashed: dict[bytes, dict[int, list[Namesake]]] = {}

    def for_missing(self, name: bytes, function_hash: int) -> str | None:
        """For a name that the binary lacks."""
        by_hash = self._candidates_by_hash(name)
        if same := by_hash.get(function_hash):
            return explain_rename(self._binary, name, same, "same code", _RENAME)
        free = [found for found in self._candidates(name) if found.function not in self._entry_of]
        if not free:
            return None
        # Hash 0 stands for a function without a CFG, on either side.
        if function_hash and by_hash:
            return explain_rename(self._binary, name, free, "other code", "profile this build")
        return explain_rename(self._binary, name, free, "code not compared", _RENAME)

    def for_misfit(self, name: bytes, function_hash: int, function: int) -> str | None:
        """For a name that leads to `function`, which has other code."""
        # Hashing is the costly part, and most names are not numbered or have no other bearer.
        if stem(name) == name or all(found.function == function for found in self._candidates(name)):
            return None
        same = [found for found in self._candidates_by_hash(name).get(function_hash, ()) if found.function != function]
        return explain_move(self._binary, name, same, "same code", "its code is now", _RENAME) if same else None

    def _candidates(self, name: bytes) -> list[Namesake]:
        """The functions of this name's stem that are still to be had."""
        if (key := stem(name)) not in self._by_stem:
            found = self._binary._stems.namesakes(name)
            self._by_stem[key] = [namesake for namesake in found if not self._fitted(namesake.function)]
        return self._by_stem[key]

    def _candidates_by_hash(self, name: bytes) -> dict[int, list[Namesake]]:
        if (key := stem(name)) not in self._hashed:
            self._hashed[key] = self._by_hash(self._candidates(name))
        return self._hashed[key]

    def _fitted(self, function: int) -> bool:
        return function in self._entry_of and self._fits[self._entry_of[function]] is True

    def _by_hash(self, namesakes: list[Namesake]) -> dict[int, list[Namesake]]:
        """Under the hash of every producer, since any of them may have written the profile."""
        by_hash: dict[int, dict[Namesake, None]] = {}
        for code, group in self._by_code(namesakes):
            functions = [namesake.function for namesake in group]
            for dialect in _DIALECTS:
                for namesake, found in zip(group, code.examine(functions, self._scheme, dialect=dialect), strict=True):
                    if found.has_cfg:
                        by_hash.setdefault(found.hash, {})[namesake] = None
        return {digest: sorted(found) for digest, found in by_hash.items()}

    def _by_code(self, namesakes: list[Namesake]) -> list[tuple[Code, list[Namesake]]]:
        """Lite mode leaves out the functions that no entry names. Their code takes a second scan of the binary."""
        examined = self._code.examine([namesake.function for namesake in namesakes], self._scheme)
        selected = [found.obstacle != Obstacle.NOT_SELECTED for found in examined]
        return [
            (self._code, list(compress(namesakes, selected))),
            (self._binary._code(), list(compress(namesakes, map(not_, selected)))),
        ]


def explain_move(binary: Binary, name: bytes, likely: list[Namesake], code: str, evidence: str, remedy: str) -> str:
    """For a name that now belongs to another function."""
    statics = [found for found in likely if _are_statics_of_one_name(name, found.name)]
    if not statics:
        return explain_rename(binary, name, likely, code, remedy)
    remedy = "link in the old order, or profile this build"
    return f"statics swapped by link order: {evidence} {_show(name, statics)}; {remedy}"


def explain_rename(binary: Binary, name: bytes, likely: list[Namesake], code: str, remedy: str) -> str:
    symbol = symbol_of(name)
    likely = [found for found in likely if symbol_of(found.name) == symbol] or likely
    return f"{_change(binary, name, likely[0].name)}, {code}: likely {_show(name, likely)}; {remedy}"


def _change(binary: Binary, old_name: bytes, new_name: bytes) -> str:
    old, new = symbol_of(old_name), symbol_of(new_name)
    if _are_statics_of_one_name(old_name, new_name):
        if old_name.count(b"/") == 1:
            return "static renumbered"
        return "static's file changed" if binary._functions.has_file_symbols else "FILE symbol missing"
    if old == new:
        return "became static" if is_local(new_name) else "became global"
    old, new = without_version(old), without_version(new)
    if old == new:
        return "symbol version changed"
    if without_suffixes(old) != without_suffixes(new):
        return "Rust hash changed"
    if old == without_suffixes(old):
        return "suffix gained"
    return "suffix lost" if new == without_suffixes(new) else "suffix changed"


def _are_statics_of_one_name(first: bytes, second: bytes) -> bool:
    return is_local(first) and is_local(second) and symbol_of(first) == symbol_of(second)


def _show(old: bytes, likely: list[Namesake]) -> str:
    """The first of the names. It stays mangled if demangling would hide what changed."""
    before, after = (name.decode("utf-8", "surrogateescape") for name in (old, likely[0].name))
    shown = after if demangle(after) == demangle(before) else demangle(after)
    return shown if len(likely) == 1 else f"{shown} (or {len(likely) - 1} more)"
