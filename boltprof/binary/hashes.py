"""The ways in which BOLT hashes a function."""

from typing import NamedTuple


class HashScheme(NamedTuple):
    """How a profile orders blocks and hashes functions. The default is what llvm-bolt 22 writes."""

    dfs_order: bool = False
    hash_func: str = "xxh3"
