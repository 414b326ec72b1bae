"""BOLT's function and block hashes, from the strings that the C core spells."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from boltprof._native._core import std_hash

_HASH_FUNCTIONS: dict[str, Callable[[memoryview], int]] = {"xxh3": xxh3_64_intdigest, "std-hash": std_hash}


class HashScheme(NamedTuple):
    """How a profile orders blocks and hashes functions. The default is what llvm-bolt 22 writes."""

    dfs_order: bool = False
    hash_func: str = "xxh3"


def hash_strings(text: memoryview, ends: memoryview, hash_func: str = "xxh3") -> list[int]:
    digest = _HASH_FUNCTIONS[hash_func]
    return [digest(text[start:end]) for start, end in pairwise(chain((0,), ends))]
