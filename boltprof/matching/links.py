"""What names alone settle, before any code is read: links, LTO groups and lite mode's choice of functions."""

import re
from bisect import bisect_right
from collections import deque
from functools import cached_property
from itertools import chain, compress, count
from typing import Any, NamedTuple

from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import ANY_LTO_MARKER, as_bytes, common_name, lookup_name
from boltprof.profile import Store


class LtoGroup(NamedTuple):
    """The entries, in file order, and the functions, by address, that share one common name."""

    entries: list[int]
    functions: list[int]


class Links:
    """Where each entry's name leads in the binary."""

    def __init__(self, profile: Store, table: FunctionTable) -> None:
        self.function_of, self.own_name = table.link(profile.names, profile.name_starts)
        """By entry: the function that its name leads to, and whether it is one of that function's own names."""
        self.named = [function for function in compress(self.function_of, self.own_name) if function is not None]
        """Functions with an entry under a name of their own, as opposed to a label's or an entry point's."""

        self.lto_groups: dict[bytes, LtoGroup] = {}
        for entry in entries_with(profile, ANY_LTO_MARKER):
            if common := common_name(self._looked_up(profile.raw_name(entry))):
                self.lto_groups.setdefault(common, LtoGroup([], [])).entries.append(entry)
        if self.lto_groups:
            self._add_lto_functions(table)

        names = map(profile.raw_name, range(len(profile)))
        self.needs_file_symbols = not table.has_file_symbols and any(
            name.count(b"/") == 2 and not name.startswith(b"/") for name in names
        )
        """Whether an entry is named `name/FILE/N` although the binary has no FILE symbols."""

    @cached_property
    def holder_of(self) -> dict[int, int]:
        """By function: the first entry that leads to it. Later ones lose their link."""
        first: dict[Any, int] = {}
        deque(map(first.setdefault, self.function_of, count()), maxlen=0)  # a loop that runs in C
        first.pop(None, None)
        return first

    def _looked_up(self, name: bytes) -> bytes:
        return lookup_name(name)

    def _add_lto_functions(self, table: FunctionTable) -> None:
        for function in sorted(table.dotted()):
            for common in {common_name(as_bytes(name)) for name in table.names(function)}:
                if common is not None and common in self.lto_groups:
                    self.lto_groups[common].functions.append(function)
        table.drop_pages()


def entries_with(profile: Store, pattern: re.Pattern[bytes]) -> list[int]:
    """The entries in whose name a match starts. One search of all names is much quicker than one for each."""
    starts = profile.name_starts
    found = pattern.finditer(profile.names)
    return list(dict.fromkeys(bisect_right(starts, match.start()) - 1 for match in found))


def select_lite(links: Links, table: FunctionTable) -> bytes:
    """A byte per function: whether llvm-bolt's lite mode, its default, builds a CFG for it."""
    selected = bytearray(len(table))
    for function in chain(links.named, *(group.functions for group in links.lto_groups.values())):
        selected[function] = True
    # A fragment follows its parents. An orphan, at which llvm-bolt stops, is left to stand for itself.
    for fragment, parents in sorted(table.fragment_parents.items()):
        if parents:
            selected[fragment] = all(selected[parent] for parent in parents)
    return bytes(selected)
