"""The ways in which the programs that write profiles see one and the same code."""

from typing import Literal, NamedTuple

Release = Literal[22, 19, 16]


class Dialect(NamedTuple):
    """A release of BOLT, and whether it ran in strict mode, as perf2bolt does on a binary with relocations."""

    release: Release = 22
    strict: bool = False


CURRENT = Dialect()
"""What llvm-bolt 22 sees, and so what every verdict rests on."""
