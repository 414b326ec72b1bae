"""A file in a folder or an archive."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple


class Member(NamedTuple):
    """A file in a collection. In an archive, it can be opened once, and only until the next is asked for."""

    name: str
    """Below the collection, with slashes. An archive can make it anything, so it is never used as a path."""
    path: str
    """For messages: the collection's path, then the name. In a folder, the file is there."""
    open: Callable[[], AbstractContextManager[BinaryIO]]
    """A fault in opening or reading is an InputError."""
    link_to: str | None = None
    """The name of the member whose content it shares, which may be a link too, or be missing."""
    charge: Callable[[int], None] | None = None
    """In an archive: takes each number of bytes that decompressing the member gives, for the archive's limit."""
