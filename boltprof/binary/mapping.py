"""Maps a binary that a build may overwrite at any moment."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from boltprof._native import _core
from boltprof.errors import InputError

_CHANGED = "the file changed while it was being read"
_WAIT = "let the build or the copy finish, and try again"


class MappedFile(mmap.mmap):
    """Slices and searches raise InputError once the file has changed. Other readers need `unchanged` around them."""

    watch: _core.Watch

    def __new__(cls, path: str, descriptor: int, offset: int = 0, size: int = 0) -> Self:
        watch = _core.Watch(descriptor, partial(InputError, path, _CHANGED, _WAIT))
        try:
            self = super().__new__(cls, descriptor, size, access=mmap.ACCESS_READ, offset=offset)  # type: ignore[call-arg, unused-ignore]
        except ValueError:  # it has just been emptied
            raise InputError(path, _CHANGED, _WAIT) from None
        self.watch = watch
        watch.cover(self)
        return self

    def __init__(self, path: str, descriptor: int, offset: int = 0, size: int = 0) -> None:
        """`__new__` does it all."""

    def __getitem__(self, key: Any) -> Any:
        self.watch.check()
        found = super().__getitem__(key)
        self.watch.check()
        return found

    def find(self, *arguments: Any) -> int:  # type: ignore[override, unused-ignore]
        self.watch.check()
        found = super().find(*arguments)
        self.watch.check()
        return found


def watch_of(data: mmap.mmap | bytes) -> _core.Watch | None:
    return data.watch if isinstance(data, MappedFile) else None


@contextmanager
def unchanged(data: mmap.mmap | bytes) -> Iterator[None]:
    """A change of the file replaces the block's result, and any error that it caused there."""
    try:
        yield
    finally:
        if watch := watch_of(data):
            watch.check()
