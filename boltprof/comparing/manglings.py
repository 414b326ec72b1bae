"""Pairs Rust's legacy names with its v0 names. Legacy names do not tell a generic's instances apart, but code does."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from boltprof.names.rust import RustPath


class Instance(NamedTuple):
    name: bytes
    path: RustPath
    code: frozenset[int]  # equal for equal code; empty if the profile tells nothing of it


def pair_instances(legacy: list[Instance], v0: list[Instance]) -> Iterator[tuple[bytes, bytes]]:
    """Instances with the same path and the same code pair in the order given. Others must have no rival."""
    generic = [each for each in legacy if each.path.has_generic_owner]
    plain = [each for each in legacy if each.path.item.startswith("::")]
    stages: tuple[tuple[list[Instance], Callable[[Instance], Hashable]], ...] = (
        (legacy, lambda each: (each.path, each.code)),
        (generic, lambda each: (each.path.item, each.code)),
        (plain, lambda each: (each.path.declaration, each.code)),
        (legacy, lambda each: each.path),
        (generic, lambda each: each.path.item),
        (plain, lambda each: each.path.declaration),
    )
    taken: set[bytes] = set()
    for candidates, key in stages:
        groups: dict[Hashable, tuple[list[Instance], list[Instance]]] = {}
        for side, instances in enumerate((candidates, v0)):
            for each in instances:
                if each.name not in taken:
                    groups.setdefault(key(each), ([], []))[side].append(each)
        for olds, news in groups.values():
            for old, new in zip(olds, news, strict=False):
                if len(olds) == len(news) == 1 or (old.code and old.code == new.code):
                    taken |= {old.name, new.name}
                    yield old.name, new.name
