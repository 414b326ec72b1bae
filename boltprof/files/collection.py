"""The files of a folder or an archive, one after another. A single file is a collection of one."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from boltprof.errors import InputError, StreamError
from boltprof.files.compression import SAMPLE_SIZE, compression_of, start_of
from boltprof.files.member import Member
from boltprof.files.pipes import open_input
from boltprof.files.signatures import archive_kind

_HOUSEKEEPING = frozenset((".git", ".hg", ".svn", "__MACOSX"))
_HOUSEKEEPING_PREFIXES = ("._", ".boltprof-")  # what macOS puts beside a file, and our own drafts


def is_collection(path: str) -> bool:
    """Whether it is a folder or an archive. A file that cannot be read is neither, and its reader will say why."""
    return path != "-" and (os.path.isdir(path) or _kind(path) is not None)


def members(path: str) -> Iterator[Member]:
    """Raises InputError if the collection itself is damaged or past a limit, which may show only at its end."""
    if os.path.isdir(path):
        yield from _in_folder(path)
    elif kind := _kind(path):
        from boltprof.files.archives import in_archive

        yield from (each for each in in_archive(path, kind) if not any(map(_is_housekeeping, each.name.split("/"))))
    else:
        yield Member(os.path.basename(path), path, partial(_opened, path))


def _kind(path: str) -> str | None:
    if not os.path.isfile(path):  # a look into a pipe would use up its start
        return None
    try:
        with open(path, "rb") as file:
            sample = file.read(SAMPLE_SIZE)
        kind = archive_kind(start_of(sample))
    except (OSError, StreamError):
        return None
    return None if kind == "zip" and compression_of(sample) else kind  # a zip file is read from its end


def _is_housekeeping(name: str) -> bool:
    return name in _HOUSEKEEPING or name.startswith(_HOUSEKEEPING_PREFIXES)


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    try:
        with open_input(path) as file:
            yield file
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: str, error: OSError) -> InputError:
    return InputError(path, f"cannot be read: {error.strerror or error}", "check the path and its permissions")


def _in_folder(root: str) -> Iterator[Member]:
    """By name, but symbolic links last, so that a file is known by its own name. Each folder is entered once."""
    first_name: dict[tuple[int, int], str] = {}
    pending, links = [""], list[str]()
    while pending or links:
        if is_link := not pending:
            pending.append(links.pop(0))
        name = pending.pop()
        path = os.path.join(root, name) if name else root
        if name and not is_link and os.path.islink(path):
            links.append(name)
            continue
        try:
            status = os.stat(path)
        except OSError:
            yield Member(name, path, partial(_opened, path), link_to="" if is_link else None)
            continue
        first = first_name.setdefault((status.st_dev, status.st_ino), name)
        if stat.S_ISREG(status.st_mode):
            yield Member(name, path, partial(_opened, path), link_to=None if first == name else first)
        elif stat.S_ISDIR(status.st_mode) and first == name and not (is_link and _holds(path, root)):
            pending += (os.path.join(name, each) for each in reversed(_listing(path)))


def _holds(folder: str, inner: str) -> bool:
    """A link to `..` would bring in all that lies beside the folder that was asked for."""
    return os.path.realpath(inner).startswith(os.path.join(os.path.realpath(folder), ""))


def _listing(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not _is_housekeeping(name))
    except OSError as error:
        raise _unreadable(folder, error) from error
