"""How closely two symbols are related, and which C++ functions of a binary may be an old one with a new signature."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support.patterns import lazy_pattern
from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import as_bytes, as_text, stem
from boltprof.names.cxx import ABI_TAG, without_any_parameters, without_templates

_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNSTABLE = lazy_pattern(rf"(?<=\$_)[0-9]+|(?<=#)[0-9]+|{ABI_TAG}")  # the numbers of lambdas, and ABI tags

_stem = lru_cache(maxsize=8192)(stem)


class Spelling(NamedTuple):
    """A symbol, from its most exact form to its vaguest."""

    qualified: str  # with template arguments, but no parameters and no lambda's number
    base: str  # without the template arguments too
    words: frozenset[str]  # of the function's own, unqualified name


@lru_cache(maxsize=8192)
def spell(name: bytes) -> Spelling:
    symbol = as_text(_stem(name))
    if not symbol.startswith(("_Z", "_R")) or not symbol.isprintable():
        return Spelling(symbol, symbol, _words(symbol))
    from multi_demangle import DemangleOptions, demangle_symbol

    readable = demangle_symbol(symbol, DemangleOptions.name_only())
    qualified = without_any_parameters(readable)
    if "$_" in qualified or "#" in qualified or "[" in qualified:
        qualified = _UNSTABLE.sub("", qualified)
    base = without_templates(qualified.replace(" <", "<")) if "<" in qualified else qualified
    return Spelling(qualified, base, _words(base.rpartition("::")[2]))


def has_numbered_lambda(name: bytes) -> bool:
    """Clang counts the lambdas of a file or a function, so one more renames all that follow."""
    return b"$_" in name and name.startswith(b"_Z")


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def may_share_words(old: bytes, new: bytes) -> bool:
    """A quick test, which spares demangling most strangers."""
    text = as_text(new).lower()
    return any(word in text or word == "operator" for word in spell(old).words)


def identifier_overlap(first: bytes, second: bytes) -> float:
    """Of all identifiers in two names, those in parameters included."""
    first, second = _stem(first), _stem(second)
    return 1.0 if first == second else _core.identifier_overlap(first, second)


def relatives(table: FunctionTable, wanted: bytearray, names: Sequence[bytes]) -> list[list[tuple[int, bytes]]]:
    """For each name, a few `wanted` functions that share its base name, each with the symbol through which it does."""
    mangled = [name for name in names if name.startswith(b"_Z")]
    queries = tuple((_stem(name), _own_identifier(name)) for name in mangled)
    found = (
        dict(zip(mangled, _core.find_relatives(table.native, bytes(wanted), queries), strict=True)) if mangled else {}
    )
    return [[each for each in found.get(name, ()) if spell(each[1]).base == spell(name).base] for name in names]


def _own_identifier(name: bytes) -> bytes:
    own = spell(name).base.rpartition("::")[2].lstrip("~")
    return b"" if own.startswith("operator") else as_bytes(own)


def _words(identifier: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(identifier)))
