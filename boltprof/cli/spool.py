"""Holds each pair's part of a report until the totals are known, outside of memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO, Self

from boltprof.errors import BoltprofError
from boltprof.files.writing import signals_held

_CHUNK_SIZE = 256 * 1024


class Spool:
    """A context for a list of texts, which is read back with commas between them."""

    def __init__(self) -> None:
        self._is_empty = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_empty:
            with suppress(OSError):  # what it could not write is not wanted any more
                self._file.close()

    @cached_property
    def _file(self) -> IO[str]:
        with signals_held():
            return tempfile.TemporaryFile("w+", encoding="utf-8")

    def add(self, pieces: Iterable[str]) -> None:
        with temporary_space():
            self._file.write("" if self._is_empty else ",\n")
            self._is_empty = False
            self._file.writelines(pieces)
            self._file.flush()

    def __iter__(self) -> Iterator[str]:
        if not self._is_empty:
            self._file.seek(0)
            yield from iter(lambda: self._file.read(_CHUNK_SIZE), "")


@contextmanager
def temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write a temporary file: {error.strerror or error}"
        raise BoltprofError(f"{cause}; make room, or set TMPDIR") from error
