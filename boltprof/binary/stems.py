"""An index from stems, the names without the parts that change from build to build, to a binary's functions."""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import as_bytes, stem, symbol_of, version_of, versioned_stem, without_suffixes


class Namesake(NamedTuple):
    """A function, and the name through which it has a stem."""

    function: int
    name: bytes


class StemIndex:
    """Finds the functions that share a stem.

    Most symbols are their own stem, and the function table finds those. Only the others are indexed here, on first use.
    The table knows which have a dot. Rust hashes and versions take a pass over all names, made only where they can be.
    """

    def __init__(self, table: FunctionTable, defines_versions: bool) -> None:
        self._table = table
        self._defines_versions = defines_versions
        self._namesakes = cache(self._find)

    def namesakes(self, name: bytes) -> list[Namesake]:
        """The functions with this name's stem, by address, each once: those of its version, if there are any."""
        wanted, version = versioned_stem(name)
        needs_all = self._defines_versions or wanted != without_suffixes(symbol_of(name))
        return self._namesakes(wanted, version, needs_all)

    def _find(self, wanted: bytes, version: bytes, needs_all: bool) -> list[Namesake]:
        found = dict((self._all if needs_all else self._dotted).get(wanted, ()))
        if (link := self._table.find(wanted)) and link.own_name:
            found[link.function] = wanted
        for number in count(1):
            local = b"%s/%d" % (wanted, number)
            numbered = self._table.native.find(local)  # data takes numbers too
            if numbered is None:
                break
            if numbered[0] is not None and numbered[1]:
                found.setdefault(numbered[0], local)
        namesakes = [Namesake(*item) for item in sorted(found.items())]
        return [each for each in namesakes if version_of(each.name).lstrip(b"@") == version] or namesakes

    @cached_property
    def _dotted(self) -> dict[bytes, list[Namesake]]:
        return self._index(self._table.dotted())

    @cached_property
    def _all(self) -> dict[bytes, list[Namesake]]:
        return self._index(range(len(self._table)))

    def _index(self, functions: Iterable[int]) -> dict[bytes, list[Namesake]]:
        index: dict[bytes, list[Namesake]] = {}
        for function in functions:
            # In reverse, so that a function's primary name is the last of its names under a stem.
            for text in reversed(self._table.names(function)):
                if "." in text or "@" in text or "17h" in text or text.startswith("_R"):
                    name = as_bytes(text)
                    if (key := stem(name)) != symbol_of(name):
                        index.setdefault(key, []).append(Namesake(function, name))
        self._table.drop_pages()
        return index
