"""How closely two symbols are related, and which C++ functions of a binary may be an old one with a new signature."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, lru_cache
from heapq import nlargest
from typing import NamedTuple

from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import as_bytes, as_text, stem
from boltprof.names.cxx import ABI_TAG, without_any_parameters, without_templates

_MOST_RELATIVES = 6
_MOST_INSTANCES = 16  # of a template, on each side of the old name in sorted order

_PREAMBLE = re.compile(r"_ZZ*(?:N[rVKRO]*)?")
_SCOPE = re.compile(r"(?:St|L)?([1-9][0-9]{0,3})")
# Substitutions, literals, constructors and destructors hold digits too, which are not the length of an identifier.
_LENGTH = re.compile(r"S[0-9A-Z]{0,2}_|T[0-9]*_|L[a-z]n?[0-9]+E|[CD][0-5]|[0-9]+_(?![A-Za-z_])|([1-9][0-9]{0,3})")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNSTABLE = re.compile(rf"(?<=\$_)[0-9]+|(?<=#)[0-9]+|{ABI_TAG}")  # the numbers of lambdas, and ABI tags


class Spelling(NamedTuple):
    """A symbol, from its most exact form to its vaguest."""

    qualified: str  # with template arguments, but no parameters and no lambda's number
    base: str  # without the template arguments too
    identifiers: frozenset[str]  # all of them, those in parameters included
    words: frozenset[str]  # of the function's own, unqualified name


@lru_cache(maxsize=4096)
def spell(name: bytes) -> Spelling:
    symbol = as_text(stem(name))
    if not symbol.startswith(("_Z", "_R")) or not symbol.isprintable():
        return Spelling(symbol, symbol, frozenset([symbol]), _words(symbol))
    from multi_demangle import DemangleOptions, demangle_symbol

    readable = demangle_symbol(symbol, DemangleOptions.name_only())
    qualified = _UNSTABLE.sub("", without_any_parameters(readable))
    base = without_templates(qualified.replace(" <", "<"))
    return Spelling(qualified, base, _identifiers(symbol), _words(base.rpartition("::")[2]))


def has_numbered_lambda(name: bytes) -> bool:
    """Clang counts the lambdas of a file or a function, so one more renames all that follow."""
    return b"$_" in name and name.startswith(b"_Z")


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


class Relatives:
    """Demangling a large binary takes too long, so the mangled names narrow the search to a few."""

    def __init__(self, table: FunctionTable, functions: Iterable[int]) -> None:
        self._table = table
        self._functions = functions
        self._identifiers: dict[str, frozenset[str]] = {}

    def of(self, name: bytes, spelling: Spelling) -> list[tuple[int, bytes]]:
        """The functions that share the base name, with the name through which they do."""
        symbol = as_text(stem(name))
        preamble = _PREAMBLE.match(symbol)
        if preamble is None:
            return []
        rest, own = symbol[preamble.end() :], spelling.base.rpartition("::")[2].lstrip("~")
        scope, own = _outer_scope(rest), "" if own.startswith("operator") else own
        first, end = (bisect_left(self._index, key) for key in (scope, scope + "\U0010ffff"))
        rows = [row for row in self._index[first:end] if own in row]
        at = bisect_left(rows, rest)
        rows = rows[max(at - _MOST_INSTANCES, 0) : at + _MOST_INSTANCES]
        if len(rows) > _MOST_RELATIVES:
            rows = nlargest(_MOST_RELATIVES, rows, key=lambda row: overlap(spelling.identifiers, self._parts(row)))
        fields = (row.split("\0") for row in rows)
        names = [(int(function), as_bytes(start + end)) for end, start, function in fields]
        return [(function, found) for function, found in names if spell(found).base == spelling.base]

    def _parts(self, row: str) -> frozenset[str]:
        if row not in self._identifiers:
            self._identifiers[row] = _identifiers(row.partition("\0")[0])
        return self._identifiers[row]

    @cached_property
    def _index(self) -> list[str]:
        """Rows of name, preamble and function. The preamble is set aside so that a method may gain or lose `const`."""
        rows = sorted(
            f"{name[found.end() :]}\0{found[0]}\0{function}"
            for function in self._functions
            for name in self._table.names(function)
            if name.count("/") < 2 and (found := _PREAMBLE.match(name))
        )
        self._table.drop_pages()
        return rows


def _outer_scope(mangled: str) -> str:
    """The leading identifiers, up to the first template arguments, or else with the code of an operator or the like."""
    end = 0
    while found := _SCOPE.match(mangled, end):
        end = found.end() + int(found[1])
    is_member = mangled[end : end + 1] in ("C", "D", "I") or end == 0
    return mangled[: end + is_member]


def _identifiers(mangled: str) -> frozenset[str]:
    """In lower case, so that a library's `Optional` is the standard's `optional`."""
    parts, end = set(), 0
    while found := _LENGTH.search(mangled, end):
        end = found.end() + int(found[1] or 0)
        if found[1]:
            parts.add(_UNSTABLE.sub("", mangled[found.end() : end]).lower())
    return frozenset(parts)


def _words(identifier: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(identifier))
