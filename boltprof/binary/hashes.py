"""BOLT's function and block hashes, from the strings that the C core spells."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from boltprof._native._core import std_hash

_MASK = 2**64 - 1
_CITY_MULTIPLIER = 0x9DDFEA08EB382D69
_HASH_FUNCTIONS: dict[str, Callable[[memoryview], int]] = {"xxh3": xxh3_64_intdigest, "std-hash": std_hash}


class HashScheme(NamedTuple):
    """How a profile orders blocks and hashes functions. The default is what llvm-bolt 22 writes."""

    dfs_order: bool = False
    hash_func: str = "xxh3"


def hash_strings(text: memoryview, ends: memoryview, hash_func: str = "xxh3") -> list[int]:
    digest = _HASH_FUNCTIONS[hash_func]
    return [digest(text[start:end]) for start, end in pairwise(chain((0,), ends))]


def block_hash(
    offset: int, strong: int, block: int, loose: Sequence[int], predecessors: Iterable[int], successors: Iterable[int]
) -> int:
    """Blends, from the low bits up: offset, loose and strong hash (16 bits each), and both neighbourhoods (8 each)."""
    before, after = _chain(loose, predecessors) & 0xFF, _chain(loose, successors) & 0xFF
    return offset & 0xFFFF | (loose[block] & 0xFFFF) << 16 | (strong & 0xFFFF) << 32 | before << 48 | after << 56


def _chain(loose: Sequence[int], neighbours: Iterable[int]) -> int:
    """Folds the neighbours' loose hashes with CityHash's step from 128 bits to 64."""
    state = 0
    for neighbour in neighbours:
        first = (state ^ loose[neighbour]) * _CITY_MULTIPLIER & _MASK
        second = (loose[neighbour] ^ first ^ first >> 47) * _CITY_MULTIPLIER & _MASK
        state = (second ^ second >> 47) * _CITY_MULTIPLIER & _MASK
    return state
