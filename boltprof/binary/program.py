"""A binary as the other packages use it."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from boltprof.binary.code import Code, UnreadCode
from boltprof.binary.elf import Elf
from boltprof.binary.functions import FunctionTable
from boltprof.names.bolt import as_bytes

if TYPE_CHECKING:
    from boltprof.binary.dwarf import Dwarf
    from boltprof.binary.kernel import KernelPatches
    from boltprof.binary.probes import Probes
    from boltprof.binary.stems import StemIndex


class Program:
    def __init__(self, elf: Elf) -> None:
        self.elf, self.path, self.build_id, self.decodable = elf, elf.path, elf.build_id, elf.decodable
        self.table = FunctionTable(elf)
        self.is_kernel = elf.is_kernel
        self._whole_code = (Code if elf.decodable else UnreadCode)(elf, self.table)
        self._location = os.path.abspath(elf.path)  # the working folder may change

    def __reduce__(self) -> tuple[Any, ...]:
        from boltprof._support.deferred import Deferred
        from boltprof.binary.pickling import opener

        known = {"path": self.path, "build_id": self.build_id}
        return Deferred, (partial(_opened, opener(self.elf, self._location), self._location), known)

    def code(self, selected: bytes | None = None) -> Code:
        """The CFGs when lite mode decodes the `selected` functions, or else all."""
        if selected is None or not self.elf.lite_by_default:
            return self._whole_code
        return Code(self.elf, self.table, selected)

    @cached_property
    def patches(self) -> "KernelPatches":
        from boltprof.binary.kernel import KernelPatches

        return KernelPatches(self.elf, self.table, self._whole_code)

    @cached_property
    def stems(self) -> "StemIndex":
        from boltprof.binary.stems import StemIndex

        return StemIndex(self.table, self.elf.defines_versions)

    @cached_property
    def probes(self) -> "Probes | None":
        from boltprof.binary.probes import read_probes

        return read_probes(self.elf, self.table)

    @cached_property
    def dwarf(self) -> "Dwarf | None":
        from boltprof.binary.dwarf import open_dwarf

        return open_dwarf(self.elf)

    def function(self, key: str | int) -> int | None:
        """The function that has this BOLT name, or whose body holds this address."""
        if isinstance(key, str):
            link = self.table.find(as_bytes(key))
            return link.function if link else None
        return self.table.containing(key) if 0 <= key < 2**64 else None


def _opened(open_again: Callable[[], Elf], location: str) -> Program:
    program = Program(open_again())
    program._location = location  # noqa: SLF001
    return program
