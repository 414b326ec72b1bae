"""Tells where an entry's function is likely to be, when its name now leads nowhere or to other code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from boltprof.binary.code import HashScheme, Obstacle
from boltprof.binary.stems import Namesake, is_local, stem, symbol_of, without_suffixes, without_version
from boltprof.demangling import demangle
from boltprof.matching.stages import Pairing

if TYPE_CHECKING:
    from boltprof.matching.fdata_pairing import FdataPairing


class _Candidates(NamedTuple):
    """The functions of one stem that are still to be had."""

    all: list[Namesake]
    by_hash: dict[int, list[Namesake]]


class Renames:
    """`fits` has an item for each entry, as in `Verdicts`."""

    def __init__(self, pairing: Pairing | FdataPairing, fits: Sequence[bool | None]) -> None:
        self._binary = pairing.binary
        self._code = pairing.code
        self._entry_of = pairing.entry_of
        self._fits = fits
        self._scheme = HashScheme(pairing.profile.header.dfs_order, pairing.profile.header.hash_func)
        self._by_stem: dict[bytes, _Candidates] = {}

    def for_missing(self, name: bytes, function_hash: int) -> str | None:
        """For a name that the binary lacks."""
        candidates = self._candidates(name)
        if same := candidates.by_hash.get(function_hash):
            return self._line(name, same, "same code", "rename the entry, or profile this build")
        free = [found for found in candidates.all if found.function not in self._entry_of]
        if not free:
            return None
        # Hash 0 stands for a function without a CFG, on either side.
        if function_hash and candidates.by_hash:
            return self._line(name, free, "other code", "profile this build")
        return self._line(name, free, "code not compared", "rename the entry, or profile this build")

    def for_missing_records(self, name: bytes) -> str | None:
        """For a name of fdata that the binary lacks: there is no hash to compare."""
        free = [found for found in self._binary._stems.namesakes(name) if found.function not in self._entry_of]
        return (
            self._line(name, free, "code not compared", "rename its records, or profile this build") if free else None
        )

    def for_misfit(self, name: bytes, function_hash: int, function: int) -> str | None:
        """For a name that leads to `function`, which has other code."""
        if stem(name) == name:  # nothing in it is numbered
            return None
        same = [found for found in self._candidates(name).by_hash.get(function_hash, ()) if found.function != function]
        if not same:
            return None
        statics = [found for found in same if _are_statics_of_one_name(name, found.name)]
        if not statics:
            return self._line(name, same, "same code", "rename the entry, or profile this build")
        return (
            f"statics swapped by link order: its code is now {_show(name, statics)}; "
            "link in the old order, or profile this build"
        )

    def _candidates(self, name: bytes) -> _Candidates:
        key = stem(name)
        if key not in self._by_stem:
            found = self._binary._stems.namesakes(name)
            found = [namesake for namesake in found if not self._fitted(namesake.function)]
            self._by_stem[key] = _Candidates(found, self._by_hash(found))
        return self._by_stem[key]

    def _fitted(self, function: int) -> bool:
        return function in self._entry_of and self._fits[self._entry_of[function]] is True

    def _by_hash(self, namesakes: list[Namesake]) -> dict[int, list[Namesake]]:
        functions = [namesake.function for namesake in namesakes]
        examined = dict(zip(functions, self._code.examine(functions, self._scheme), strict=True))
        # Lite mode leaves out the functions that no entry names. Their code takes a second scan of the binary.
        skipped = [function for function, found in examined.items() if found.obstacle == Obstacle.NOT_SELECTED]
        examined.update(zip(skipped, self._binary._code().examine(skipped, self._scheme), strict=True))
        by_hash: dict[int, list[Namesake]] = {}
        for namesake in namesakes:
            if examined[namesake.function].has_cfg:
                by_hash.setdefault(examined[namesake.function].hash, []).append(namesake)
        return by_hash

    def _line(self, name: bytes, likely: list[Namesake], code: str, remedy: str) -> str:
        symbol = symbol_of(name)
        likely = [found for found in likely if symbol_of(found.name) == symbol] or likely
        return f"{self._change(name, likely[0].name)}, {code}: likely {_show(name, likely)}; {remedy}"

    def _change(self, old_name: bytes, new_name: bytes) -> str:
        old, new = symbol_of(old_name), symbol_of(new_name)
        if _are_statics_of_one_name(old_name, new_name):
            if old_name.count(b"/") == 1:
                return "static renumbered"
            return "static's file changed" if self._binary._functions.has_file_symbols else "FILE symbol missing"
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
