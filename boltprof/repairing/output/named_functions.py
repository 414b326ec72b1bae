"""The functions that the repaired profile names. In lite mode their CFGs depend on that choice."""

from collections.abc import Container
from functools import cached_property

from boltprof.binary import Code
from boltprof.matching import Outcome
from boltprof.matching.links import Links, select_lite
from boltprof.names.bolt import as_bytes, lookup_name
from boltprof.profile import EntryHead
from boltprof.profile.block_builder import BlockBuilder


class NamedFunctions:
    def __init__(self, outcome: Outcome, verbatim: Container[int] = ()) -> None:
        self._verbatim = verbatim
        self._program, self._table, self._header = outcome.program, outcome.table, outcome.profile.header
        self._last_code, self._last_count = outcome.code, -1
        self.names: dict[int, bytes] = {}
        """By function."""

    def enter(self, function: int) -> bool:
        """Names a function, unless no name leads to it. A part brings its parents: without them it has no CFG."""
        if function not in self.names:
            if function not in self._verbatim and self._program.patches.of(function):
                return False  # llvm-bolt would reject whatever entry we made for it
            name = next(filter(None, (self._usable(function, name) for name in self._table.names(function))), None)
            if name is None:
                return False
            self.names[function] = name
            for parent in self._table.fragment_parents.get(function, ()):
                self.enter(parent)
        return True

    def code(self) -> Code:
        """As llvm-bolt decodes the binary, given a profile with the names entered so far."""
        if self._last_count == len(self.names):
            return self._last_code
        builder, self._last_count = BlockBuilder(self._header), len(self.names)
        builder.add_heads([EntryHead(name, 0, 0, 0, 0, 0) for name in self.names.values()])
        selected = select_lite(Links(builder.finish(), self._table), self._table)
        if selected != self._last_code.selected:
            self._last_code = self._program.code(selected)
        return self._last_code

    @cached_property
    def function_of_fid(self) -> dict[int, int]:
        return {self._table.fid(function): function for function in range(len(self._table))}

    def _usable(self, function: int, text: str) -> bytes | None:
        name = as_bytes(text)
        link = self._table.find(lookup_name(name))
        return name if link and link.function == function else None
