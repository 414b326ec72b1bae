"""Reads and writes pipes so that Ctrl-C is never missed.

Python acts on a signal between bytecodes, or when it interrupts a system call. One that lands just before the call, or
on another thread, does neither. So no wait here is longer than a moment.
"""

import io
import os
import stat
from typing import Any, BinaryIO

from boltprof._support.threads import MOMENT


def open_input(file: str | int) -> BinaryIO:
    """A path or a descriptor, for reading. Closing the stream leaves a descriptor open."""
    is_path = isinstance(file, str)
    if not stat.S_ISFIFO(mode := os.stat(file).st_mode) and not (stat.S_ISCHR(mode) or stat.S_ISSOCK(mode)):
        return open(file, "rb", closefd=is_path)
    return io.BufferedReader(_Inlet(file, closefd=is_path, opener=_open_without_waiting))


def _open_without_waiting(path: str, flags: int) -> int:
    """For a FIFO's writer."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _wait(descriptor: int, *, to_write: bool) -> None:
    import select

    poller = select.poll()
    poller.register(descriptor, select.POLLOUT if to_write else select.POLLIN)
    while not poller.poll(MOMENT * 1000):
        pass


class _Inlet(io.FileIO):
    readall = io.RawIOBase.readall  # which calls `read`
    read = io.RawIOBase.read  # type: ignore[assignment]  # which calls `readinto`

    def readinto(self, buffer: Any, /) -> int | None:
        _wait(self.fileno(), to_write=False)
        return super().readinto(buffer)


class Outlet(io.FileIO):
    """A reader that has had enough, such as `head`, is no error: the writer runs to its end, and keeps its results."""

    def __init__(self, target: str | int) -> None:
        super().__init__(target, "w", closefd=isinstance(target, str))
        self.is_abandoned = False  # then all bytes are dropped, because flushing them might wait
        if isinstance(target, str):  # a descriptor's mode is shared with other programs
            os.set_blocking(self.fileno(), False)

    def write(self, data: Any, /) -> int:
        try:
            while not self.is_abandoned:
                _wait(self.fileno(), to_write=True)
                if (count := super().write(data)) is not None:
                    return count
        except BrokenPipeError:
            pass
        return memoryview(data).nbytes
