"""The functions that the repaired profile names. In lite mode their CFGs depend on that choice."""

from collections.abc import Iterable
from functools import cached_property

from boltprof.binary.code import Code
from boltprof.matching.blocks.pairing import Pairing
from boltprof.matching.links import Links, select_lite
from boltprof.names.bolt import lookup_name
from boltprof.profile.block_builder import EntryHead, ProfileBuilder


class Roster:
    def __init__(self, pairing: Pairing) -> None:
        self._binary, self._table, self._header = pairing.binary, pairing.table, pairing.profile.header
        self._last_code = pairing.code
        self.names: dict[int, bytes] = {}
        """By function."""

    def enter(self, function: int) -> bool:
        """Names a function, unless no name leads to it. A part brings its parents: without them it has no CFG."""
        if function not in self.names:
            name = next(filter(None, (self._usable(function, name) for name in self._table.names(function))), None)
            if name is None:
                return False
            self.names[function] = name
            for parent in self._table.fragment_parents.get(function, ()):
                self.enter(parent)
        return True

    def enter_all(self, functions: Iterable[int]) -> None:
        for function in functions:
            self.enter(function)

    def code(self) -> Code:
        """As llvm-bolt decodes the binary, given a profile with the names entered so far."""
        builder = ProfileBuilder(self._header)
        for name in self.names.values():
            builder.add(EntryHead(name, 0, 0, 0, 0, 0), ())
        selected = select_lite(Links(builder.finish(), self._table), self._table)
        if selected != self._last_code._selected:
            self._last_code = self._binary._code(selected)
        return self._last_code

    @cached_property
    def function_of_fid(self) -> dict[int, int]:
        return {self._table.fid(function): function for function in range(len(self._table))}

    def _usable(self, function: int, text: str) -> bytes | None:
        name = text.encode("utf-8", "surrogateescape")
        link = self._table.find(lookup_name(name))
        return name if link and link.function == function else None
