"""A binary's functions under BOLT's names. A function is known by its index: its position by address."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support.patterns import lazy_pattern
from boltprof._support.threads import run_all
from boltprof.binary.elf import Elf, damaged
from boltprof.binary.mapping import watch_of

_NO_FUNCTION = 2**32 - 1
_LINK_BATCH = 2048
_FRAGMENT = lazy_pattern(rb"(.*)\.(?:cold|warm)", re.DOTALL)


class NameLink(NamedTuple):
    """Where a name leads. `own_name` is False for labels and secondary entry points."""

    function: int
    own_name: bool
    address: int


class FunctionTable:
    """The functions that llvm-bolt finds from symbols, PLT stubs, FDEs and veneers.

    Three kinds of binary stop llvm-bolt and are read here all the same. `has_symbols`, `repeated_globals` and
    `orphan_fragments` tell of them.
    """

    def __init__(self, elf: Elf) -> None:
        watch = watch_of(elf.data)
        try:
            self.native = _core.Functions(elf.data, elf.sections, elf.machine_number, elf.fixed_address, watch)
        except _core.Damaged as error:
            raise damaged(elf.path, *error.args) from None
        self.has_symbols = elf.has_symbols
        native = self.native
        self.has_file_symbols = native.file_count() > 0
        self.address, self.size, self.max_size, self.fid = native.address, native.size, native.max_size, native.fid
        self.names, self.primary_name, self.containing = native.names, native.primary_name, native.containing
        self.bytes_held, self.drop_pages = native.bytes_held, native.drop_pages

    def __len__(self) -> int:
        return len(self.native)

    def is_plt(self, function: int) -> bool:
        return bool(self.native.flags(function) & _core.FunctionFlag.PLT)

    def is_pseudo(self, function: int) -> bool:
        """Whether it is a PLT stub or the head of a PLT section, which BOLT never decodes."""
        return bool(self.native.flags(function) & _core.FunctionFlag.PSEUDO)

    @cached_property
    def plt_count(self) -> int:
        return len(self.native.with_flags(_core.FunctionFlag.PLT))

    def find(self, name: bytes) -> NameLink | None:
        """Looks up one of BOLT's names exactly. A profile's `(*N)` must be cut off first."""
        found = self.native.find(name)
        if found is None or found[0] is None:
            return None
        return NameLink(found[0], found[1], found[2])

    def link(self, names: memoryview, starts: memoryview) -> tuple[list[int | None], bytes]:
        """For each name of a profile, as written: its function, and whether it is that function's own name."""
        batches = (starts[at : at + _LINK_BATCH + 1] for at in range(0, len(starts) - 1, _LINK_BATCH))
        links = run_all([partial(self.native.link, names, batch) for batch in batches])
        functions = [None if function == _NO_FUNCTION else function for found, _ in links for function in found]
        return functions, b"".join(own for _, own in links)

    def dotted(self) -> Sequence[int]:
        """The functions with a dot in a symbol's name: the only ones that can be fragments or have LTO suffixes."""
        return self.native.with_flags(_core.FunctionFlag.DOTTED_NAME)

    @cached_property
    def fragment_parents(self) -> dict[int, tuple[int, ...]]:
        """The functions that each `.cold` or `.warm` part was split from. Folded parts have several, orphans none."""
        fragments = {}
        locals_by_stem: dict[bytes, dict[int | None, int | None]] = {}
        for function in self.native.with_flags(_core.FunctionFlag.PART_NAME):
            parents = []
            for stem, is_local, file in self.native.stems(function):
                if split := _FRAGMENT.match(stem):
                    parent = b"PG" + split[1] if split[1].startswith(b".L") else split[1]
                    if parent not in locals_by_stem:
                        locals_by_stem[parent] = self._locals_by_file(parent)
                    parents.append(self._choose_parent(parent, locals_by_stem[parent], is_local, file))
            if any(parent != function for parent in parents):
                fragments[function] = tuple(dict.fromkeys(p for p in parents if p is not None and p != function))
        self.drop_pages()
        return fragments

    @property
    def orphan_fragments(self) -> list[int]:
        """Fragments without a parent. Each is a function like any other."""
        return [fragment for fragment, parents in self.fragment_parents.items() if not parents]

    @property
    def repeated_globals(self) -> list[str]:
        """Names that several global symbols bear. Each leads to the lowest address."""
        return list(dict.fromkeys(self.native.repeated_globals()))

    def _locals_by_file(self, stem: bytes) -> dict[int | None, int | None]:
        """For each FILE symbol that has a local of this name, the function it leads to, if any."""
        functions: dict[int | None, int | None] = {}
        for number in count(1):
            found = self.native.find(b"%s/%d" % (stem, number))
            if found is None:
                break
            functions.setdefault(found[3], found[0])
        return functions

    def _choose_parent(
        self, name: bytes, locals_by_file: dict[int | None, int | None], is_local: bool, file: int | None
    ) -> int | None:
        if is_local and file in locals_by_file:
            return locals_by_file[file]
        if link := self.find(name):
            return link.function
        # A linker that makes a hidden parent local may file it apart from its fragment.
        return next(iter(locals_by_file.values())) if len(locals_by_file) == 1 else None
