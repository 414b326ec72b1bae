"""Writes a file whole or not at all."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from boltprof._native import _core
from boltprof.errors import InputError
from boltprof.files.pipes import Outlet

_MOST_LINKS = 40
_ADVICE: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "make room, or write it elsewhere"),
    errno.EISDIR: "give the path of a file, not of a folder",
    errno.ENOENT: "check the path, and create its folder first",
}

_drafts: set[bytes] = set()


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file when the block ends. Any exception, Ctrl-C too, leaves the old file.

    A symbolic link is followed and stays, and a file that is replaced keeps its permissions. A pipe, a device or an
    open descriptor such as /dev/stdout cannot be replaced, and gets the bytes as they come. A path that cannot be
    written fails before the block starts. That, and any OSError from the block, is raised as an InputError.
    """
    name = os.fsdecode(path)
    try:
        target = _follow(name)
        old = _status(target)
        if isinstance(target, str) and (old is None or stat.S_ISREG(old.st_mode)):
            with _replacing(target, old) as stream:
                yield stream
        else:
            with _streaming(target) as stream:
                yield stream
    except OSError as error:
        advice = _ADVICE.get(error.errno, "check the path and its permissions")
        raise InputError(name, f"cannot write the file: {error.strerror or error}", advice) from error


@contextmanager
def signals_held() -> Iterator[None]:
    """For making a nameless temporary file, during which `tempfile` has a named one for a moment."""
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _streaming(target: str | int) -> Iterator[BinaryIO]:
    with io.BufferedWriter(outlet := Outlet(target)) as stream:
        try:
            yield stream
            stream.flush()
        except KeyboardInterrupt:
            outlet.is_abandoned = True
            raise


def _follow(path: str) -> str | int:
    """Where the links end. Opening a descriptor's name again would lose its position, and the `>>` of a shell."""
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == descriptors and os.path.lexists(path):
            return int(name)
        if not os.path.islink(path):
            return path
        path = os.path.join(folder, os.readlink(path))
    raise _error(errno.ELOOP)


def _status(target: str | int) -> os.stat_result | None:
    try:
        return os.stat(target)
    except FileNotFoundError:
        if isinstance(target, str) and os.path.basename(target):
            return None
        raise


@contextmanager
def _replacing(target: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    if old is not None and not os.access(target, os.W_OK):
        raise _error(errno.EACCES)
    draft = os.path.join(os.path.dirname(target), f".boltprof-{os.urandom(8).hex()}.tmp")
    _drafts.add(os.fsencode(draft))
    _core.remove_on_stop(b"\0".join(_drafts))  # before it exists, so that no moment is left uncovered
    try:
        with open(draft, "xb") as stream:
            if old is not None:
                with suppress(PermissionError):  # some file systems have no modes
                    os.fchmod(stream.fileno(), old.st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())  # a full disk may show only now
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    finally:
        _drafts.discard(os.fsencode(draft))
        _core.remove_on_stop(b"\0".join(_drafts))


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
