"""Reads a caller's file object, of which only `read` is asked."""

import io
from typing import IO, Any

from boltprof.errors import StreamError


def name_of(file: object) -> str:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "<stream>"


class Borrowed(io.RawIOBase):
    """Gives bytes for text too, in any amount that is asked for. Closing it leaves the file open."""

    def __init__(self, file: IO[bytes] | IO[str] | io.IOBase) -> None:
        self._file: Any = file
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        data = self._rest or self._read(len(buffer))
        data, self._rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
            if data is None:
                raise BlockingIOError("it is non-blocking, and has no data yet")
            return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data
        except UnicodeError as error:
            raise StreamError(f"cannot read the profile as text: {error}", "open it in binary mode") from error
        except MemoryError:
            raise
        except Exception as error:  # each decompressor and each archive has errors of its own
            advice = "check that the file is whole, and open for reading"
            raise StreamError(f"cannot read the profile: {error}", advice) from error
