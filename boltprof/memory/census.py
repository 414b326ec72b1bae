"""Sizes live objects by following their references, so that it need not know how any of them is laid out."""

import gc
import mmap
import sys
from collections import Counter
from enum import Enum
from types import BuiltinFunctionType, FunctionType, ModuleType

from boltprof._native import _core

# These belong to the interpreter or to an import, whoever refers to them.
_SHARED_TYPES = (type, ModuleType, FunctionType, BuiltinFunctionType, Enum, bool, type(None))
_SHARED_INTEGERS = range(-5, 257)

# The C structures that report their own parts, and where those are listed.
_NATIVE_PARTS = {_core.Functions: "binary", _core.Code: "code"}


class Census:
    """Bytes by (part, name). An object that several rows can reach counts for the first."""

    def __init__(self) -> None:
        self.rows: Counter[tuple[str, str]] = Counter()
        self.mapped_bytes = 0
        self._seen: set[int] = set()

    def add(self, part: str, name: str, root: object) -> None:
        """Count all that `root` keeps alive. The caller keeps it alive in turn, because objects are known by id."""
        pending, size = [root], 0
        while pending:
            item = pending.pop()
            if id(item) in self._seen or _is_shared(item):
                continue
            self._seen.add(id(item))
            size += sys.getsizeof(item)
            # The collector skips the keys of a dict when all are strings. From a memoryview it leads to the owner.
            pending += gc.get_referents(item)
            if isinstance(item, dict):
                pending += item
            elif isinstance(item, mmap.mmap):
                self.mapped_bytes += len(item)
            elif isinstance(item, _core.Functions | _core.Code):
                for structure, held in item.bytes_held().items():
                    self.rows[_NATIVE_PARTS[type(item)], structure] += held
        self.rows[part, name] += size


def _is_shared(item: object) -> bool:
    return item in _SHARED_INTEGERS if type(item) is int else isinstance(item, _SHARED_TYPES)
