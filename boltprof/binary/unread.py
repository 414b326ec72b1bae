"""The code of a binary for which there is no decoder."""

from collections.abc import Sequence
from typing import Any

from boltprof.binary.code import Code, Examination, Obstacle

_NOTHING_KNOWN = Examination(Obstacle.NO_DECODER, nblocks=0, hash=0, misfit=None)


class UnreadCode(Code):
    """No function has a CFG."""

    def cfg(self, function: int, *_: Any, **__: Any) -> None:
        return None

    def obstacle(self, function: int) -> Obstacle:
        return Obstacle.NO_DECODER

    def examine(self, functions: Sequence[int], *_: Any, **__: Any) -> list[Examination]:
        return [_NOTHING_KNOWN] * len(functions)
