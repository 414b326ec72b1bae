"""How closely two symbols are related, and which C++ functions of a binary may be an old one with a new signature."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from heapq import nlargest
from typing import NamedTuple

from boltprof.binary.functions import FunctionTable
from boltprof.binary.stems import stem

_MOST_RELATIVES = 6

_PREAMBLE = re.compile(r"_ZZ*(?:N[rVKRO]*)?")
_SCOPE = re.compile(r"(?:St|L)?([1-9][0-9]{0,3})")
# Substitutions, literals, constructors and destructors hold digits too, which are not the length of an identifier.
_LENGTH = re.compile(r"S[0-9A-Z]{0,2}_|T[0-9]*_|L[a-z]n?[0-9]+E|[CD][0-5]|[0-9]+_(?![A-Za-z_])|([1-9][0-9]{0,3})")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_OPERATOR = re.compile(r"operator ?(\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)")
_INNERMOST_PARAMETERS = re.compile(r"\([^()]*\)(?: const)?")
_INNERMOST_ARGUMENTS = re.compile(r" ?<[^<>]*>")
_UNSTABLE = re.compile(r"(?<=\$_)[0-9]+|(?<=#)[0-9]+|\[abi:\w+\]")  # the numbers of lambdas, and ABI tags


class Spelling(NamedTuple):
    """A symbol, from its most exact form to its vaguest."""

    qualified: str  # with template arguments, but no parameters and no lambda's number
    base: str  # without the template arguments too
    identifiers: frozenset[str]  # all of them, those in parameters included
    words: frozenset[str]  # of the function's own, unqualified name


def spell(name: bytes) -> Spelling:
    symbol = _symbol(name)
    if not symbol.startswith(("_Z", "_R")) or not symbol.isprintable():
        return Spelling(symbol, symbol, frozenset([symbol]), _words(symbol))
    from multi_demangle import DemangleOptions, demangle_symbol

    readable = demangle_symbol(symbol, DemangleOptions.name_only())
    readable = _OPERATOR.sub(lambda found: "operator_" + found[1].encode().hex(), readable)
    qualified = _UNSTABLE.sub("", _erase(_INNERMOST_PARAMETERS, readable))
    base = _erase(_INNERMOST_ARGUMENTS, qualified)
    return Spelling(qualified, base, _identifiers(symbol), _words(base.rpartition("::")[2]))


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
        symbol = _symbol(name)
        preamble = _PREAMBLE.match(symbol)
        if preamble is None:
            return []
        scope, own = _outer_scope(symbol[preamble.end() :]), spelling.base.rpartition("::")[2].lstrip("~")
        own = "" if own.startswith("operator") else own
        first, end = (bisect_left(self._index, (key,)) for key in (scope, scope + "\U0010ffff"))
        rows = [row for row in self._index[first:end] if own in row[0]]
        if len(rows) > _MOST_RELATIVES:
            rows = nlargest(_MOST_RELATIVES, rows, key=lambda row: overlap(spelling.identifiers, self._parts(row[0])))
        names = [(function, (start + rest).encode("utf-8", "surrogateescape")) for rest, start, function in rows]
        return [(function, found) for function, found in names if spell(found).base == spelling.base]

    def _parts(self, mangled: str) -> frozenset[str]:
        if mangled not in self._identifiers:
            self._identifiers[mangled] = _identifiers(mangled)
        return self._identifiers[mangled]

    @cached_property
    def _index(self) -> list[tuple[str, str, int]]:
        """Sorted by what follows the preamble, so that a method is found whether or not it is `const`."""
        preambles: dict[str, str] = {}
        rows = [
            (name[found.end() :], preambles.setdefault(found[0], found[0]), function)
            for function in self._functions
            for name in self._table.names(function)
            if (found := _PREAMBLE.match(name)) and name.count("/") < 2
        ]
        self._table.drop_pages()
        rows.sort(key=lambda row: row[0])
        return rows


def _symbol(name: bytes) -> str:
    return stem(name).decode("utf-8", "surrogateescape")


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


def _erase(innermost: re.Pattern[str], text: str) -> str:
    erased = 1
    while erased:
        text, erased = innermost.subn("", text)
    return text
