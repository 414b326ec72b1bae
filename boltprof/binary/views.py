"""The public views of a binary and its functions."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from boltprof.binary.elf import open_elf
from boltprof.binary.hashes import HashScheme
from boltprof.binary.program import Program
from boltprof.binary.source_lines import first_lines


class Binary:
    """An executable or shared library, with its functions under BOLT's names. `open_binary` makes one."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @property
    def path(self) -> str:
        return self._program.path

    @property
    def build_id(self) -> str | None:
        return self._program.build_id

    @property
    def machine(self) -> str:
        return self._program.elf.machine

    def __repr__(self) -> str:
        return f"<Binary {self.path!r}: {len(self._program.table)} functions>"

    def __len__(self) -> int:
        return len(self._program.table)

    def __iter__(self) -> "Iterator[Function]":
        """All functions by address, PLT stubs included. This reads no code."""
        return (Function(self._program, index) for index in range(len(self)))

    def function(self, key: str | int) -> "Function | None":
        """The function that has this BOLT name, or whose body holds this address."""
        index = self._program.function(key)
        return None if index is None else Function(self._program, index)


class Block(NamedTuple):
    """A basic block of the binary. `successors` are addresses, the taken ones first."""

    address: int
    size: int
    insns: int
    hash: int
    successors: tuple[int, ...]
    source_file: str | None = None  # of its first instruction that has a line in DWARF
    source_line: int | None = None


class Function:
    """A function of the binary. The first use of `simple`, `hash` or `blocks` scans all of the binary's code."""

    __slots__ = ("_index", "_program")

    def __init__(self, program: Program, index: int) -> None:
        self._program, self._index = program, index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and (self._program, self._index) == (other._program, other._index)

    def __hash__(self) -> int:
        return hash((self._program, self._index))

    def __repr__(self) -> str:
        return f"<Function {self.name!r} at {self.address:#x}>"

    @property
    def name(self) -> str:
        """The name that BOLT writes into a profile."""
        return self._program.table.primary_name(self._index)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._program.table.names(self._index))

    @property
    def fid(self) -> int:
        return self._program.table.fid(self._index)

    @property
    def address(self) -> int:
        return self._program.table.address(self._index)

    @property
    def size(self) -> int:
        return self._program.table.size(self._index)

    @property
    def simple(self) -> bool:
        """Whether BOLT can optimise it."""
        return not self._program.code().obstacle(self._index)

    @property
    def hash(self) -> int:
        """The hash that llvm-bolt 22 writes for it; 0 if it has no CFG."""
        return self._program.code().hash(self._index, HashScheme())

    @property
    def blocks(self) -> tuple[Block, ...]:
        """By address; empty if it has no CFG."""
        cfg = self._program.code().cfg(self._index)
        if cfg is None:
            return ()
        addresses = [cfg.address + cfg.offset(block) for block in range(len(cfg))]
        lines = first_lines(self._program, [(address, cfg.size(block)) for block, address in enumerate(addresses)])
        return tuple(
            Block(
                addresses[block],
                cfg.size(block),
                cfg.instruction_count(block),
                digest,
                tuple(addresses[successor] for successor in cfg.successors(block)),
                *lines[block],
            )
            for block, digest in enumerate(cfg.block_hashes())
        )


def open_binary(path: str | os.PathLike[str]) -> Binary:
    """Reads an ELF file's functions. The file stays mapped while the result lives, and its code is read on demand."""
    return Binary(program_of(path))


GivenBinary = Binary | str | os.PathLike[str]


def program_of(given: GivenBinary) -> Program:
    """What is behind a binary, or in the file at a path."""
    return given._program if isinstance(given, Binary) else Program(open_elf(given))  # noqa: SLF001


def index_of(function: Function) -> int:
    return function._index  # noqa: SLF001
