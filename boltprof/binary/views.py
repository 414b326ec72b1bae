"""The public views of a binary and its functions."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from boltprof.binary.code import Code
from boltprof.binary.elf import Elf, open_elf
from boltprof.binary.functions import FunctionTable
from boltprof.binary.hashes import HashScheme
from boltprof.binary.unread import UnreadCode

if TYPE_CHECKING:
    from boltprof.binary.stems import StemIndex


class Binary:
    """An executable or shared library, with its functions under BOLT's names. `open_binary` makes one."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._functions = FunctionTable(elf)
        self._whole_code = (Code if elf.decodable else UnreadCode)(elf, self._functions)

    @property
    def path(self) -> str:
        return self._elf.path

    @property
    def build_id(self) -> str | None:
        return self._elf.build_id

    @property
    def machine(self) -> str:
        return self._elf.machine

    def __repr__(self) -> str:
        return f"<Binary {self.path!r}: {len(self._functions)} functions>"

    def function(self, key: str | int) -> "Function | None":
        """The function that has this BOLT name, or whose body holds this address."""
        if isinstance(key, str):
            link = self._functions.find(key.encode(errors="surrogateescape"))
            index = None if link is None else link.function
        else:
            index = self._functions.containing(key) if 0 <= key < 2**64 else None
        return None if index is None else self._function(index)

    def _function(self, index: int) -> "Function":
        return Function(self, index)

    def _code(self, selected: bytes | None = None) -> Code:
        """The CFGs when lite mode decodes the `selected` functions, or else all."""
        if selected is None or not self._elf.lite_by_default:
            return self._whole_code
        return Code(self._elf, self._functions, selected)

    @cached_property
    def _stems(self) -> "StemIndex":
        from boltprof.binary.stems import StemIndex

        return StemIndex(self._functions, self._elf.defines_versions)


class Block(NamedTuple):
    """A basic block of the binary. `successors` are addresses, the taken ones first."""

    address: int
    size: int
    insns: int
    hash: int
    successors: tuple[int, ...]


class Function:
    """A function of the binary. The first use of `simple`, `hash` or `blocks` scans all of the binary's code."""

    __slots__ = ("_binary", "_index")

    def __init__(self, binary: Binary, index: int) -> None:
        self._binary = binary
        self._index = index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and (self._binary, self._index) == (other._binary, other._index)

    def __hash__(self) -> int:
        return hash((self._binary, self._index))

    def __repr__(self) -> str:
        return f"<Function {self.name!r} at {self.address:#x}>"

    @property
    def name(self) -> str:
        """The name that BOLT writes into a profile."""
        return self._binary._functions.primary_name(self._index)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._binary._functions.names(self._index))

    @property
    def fid(self) -> int:
        return self._binary._functions.fid(self._index)

    @property
    def address(self) -> int:
        return self._binary._functions.address(self._index)

    @property
    def size(self) -> int:
        return self._binary._functions.size(self._index)

    @property
    def simple(self) -> bool:
        """Whether BOLT can optimise it."""
        return not self._binary._code().obstacle(self._index)

    @property
    def hash(self) -> int:
        """The hash that llvm-bolt 22 writes for it; 0 if it has no CFG."""
        return self._binary._code().hash(self._index, HashScheme())

    @property
    def blocks(self) -> tuple[Block, ...]:
        """By address; empty if it has no CFG."""
        cfg = self._binary._code().cfg(self._index)
        if cfg is None:
            return ()
        addresses = [cfg.address + cfg.offset(block) for block in range(len(cfg))]
        return tuple(
            Block(
                addresses[block],
                cfg.size(block),
                cfg.instruction_count(block),
                digest,
                tuple(addresses[successor] for successor in cfg.successors(block)),
            )
            for block, digest in enumerate(cfg.block_hashes())
        )


def open_binary(path: str | os.PathLike[str]) -> Binary:
    """Reads an ELF file's functions. The file stays mapped while the result lives, and its code is read on demand."""
    return Binary(open_elf(path))
