"""Reads tar and zip archives as streams, within the limits on growth. Nothing is ever extracted under its name."""

import io
import os
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, Any, BinaryIO, Self, cast

from boltprof._support import limits
from boltprof.errors import InputError, StreamError
from boltprof.files.compression import compression_of, decompress
from boltprof.files.lines import CHUNK_SIZE
from boltprof.files.member import Member
from boltprof.files.signatures import HEAD_SIZE

_PACK_AGAIN = "copy or pack the archive again"
_UNPACK = "unpack the archive, and give the folder"
_LONGEST_LINK = 4096
_ENCRYPTED = 1
# The libraries have no one exception for a damaged archive.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, OSError, EOFError),
    *(ValueError, IndexError, OverflowError, NotImplementedError, RecursionError),
)


def in_archive(path: str, kind: str) -> Iterator[Member]:
    """The files and links, in the archive's order."""
    with _explained(path), open(path, "rb") as file:
        budget = _Budget(path, os.fstat(file.fileno()).st_size, kind)
        for member in (_in_zip if kind == "zip" else _in_tar)(path, file, budget):
            yield member
            budget.charge(0)  # the caller may have taken the refusal for one member's


class _Budget:
    """All members share one allowance, or many small bombs, and bombs within bombs, would each pass."""

    def __init__(self, path: str, stored_size: int, kind: str) -> None:
        self._path, self._ratio = path, limits.MAX_RATIOS["gzip" if kind == "zip" else "zstd"]
        self._left = max(self._ratio * stored_size, limits.RATIO_FREE_SIZE)

    def charge(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            cause = f"the archive expands more than {self._ratio:,} times, which is past the limit"
            raise InputError(self._path, cause, f"if it is what you expect, {_UNPACK}")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(path, f"the archive is damaged or cut short ({error})", _PACK_AGAIN) from error


class _Content(io.RawIOBase):
    """A member's bytes, counted, and with our errors."""

    def __init__(self, path: str, stream: IO[bytes], budget: _Budget) -> None:
        self._path, self._stream, self._budget = path, stream, budget

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        with _explained(self._path):
            data = self._stream.read(min(len(buffer), CHUNK_SIZE))
        self._budget.charge(len(data))
        buffer[: len(data)] = data
        return len(data)


def _member(archive: str, name: str, open_stream: Callable[[], IO[bytes] | None], budget: _Budget) -> Member:
    name = _tidy(name)
    path = f"{archive}/{name}"

    def open_content() -> BinaryIO:
        with _explained(path):
            stream = open_stream()
        assert stream is not None
        return io.BufferedReader(_Content(path, stream, budget))

    return Member(name, path, open_content, charge=budget.charge)


def _link(archive: str, name: str, target: str, is_symbolic: bool) -> Member:
    name = _tidy(name)
    path = f"{archive}/{name}"
    target = posixpath.join(posixpath.dirname(name), target) if is_symbolic else target
    return Member(name, path, io.BytesIO, _tidy(target))


def _tidy(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _check_count(path: str, count: int) -> None:
    limits.check(path, count, limits.MAX_MEMBERS, "members", "pack only the profiles or the binaries")


def _in_zip(path: str, file: BinaryIO, budget: _Budget) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        _check_count(path, len(archive.infolist()))
        for info in archive.infolist():
            if info.filename.endswith("/"):
                continue
            member = _member(path, info.filename, partial(archive.open, info), budget)
            if info.flag_bits & _ENCRYPTED:
                raise InputError(member.path, "the member is encrypted", _UNPACK)
            # With the other methods, zipfile expands all of what it has read at once.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(member.path, "the member is compressed, but not with deflate", _UNPACK)
            if stat.S_ISLNK(info.external_attr >> 16):
                with member.open() as stream:
                    member = _link(path, info.filename, os.fsdecode(stream.read(_LONGEST_LINK)), True)
            yield member


class _Tape:
    """A tar file's bytes, decompressed. It only goes forward, and stays failed once it has failed."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        head = file.read(HEAD_SIZE)
        compression = compression_of(head)
        rest = iter(partial(file.read, CHUNK_SIZE), b"")
        self._chunks = decompress(compression, head, file.read) if compression else chain([head], rest)
        self._path, self._held, self._position = path, memoryview(b""), 0
        self._failure: InputError | None = None
        self.headers_left: int | None = None
        """While headers are read, which tarfile holds whole: the bytes that they may still take."""

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a member has a negative size")
        while self._position < position and self._take(position - self._position):
            pass

    def read(self, size: int) -> bytes:
        if self.headers_left is not None:
            self.headers_left -= size
            if size < 0 or self.headers_left < 0:
                cause = f"a member's header is larger than the limit of {limits.in_units(limits.MAX_TAR_HEADER_SIZE)}"
                raise InputError(self._path, cause, _PACK_AGAIN)
        pieces = []
        while size > 0 and (piece := self._take(size)):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _take(self, size: int) -> memoryview:
        if not self._held and not self._failure:
            try:
                self._held = memoryview(next(self._chunks, b""))
            except StreamError as error:
                advice = f"{_PACK_AGAIN}, or {_UNPACK}"
                self._failure = InputError(self._path, error.cause.replace("the profile", "the archive"), advice)
        if self._failure:
            raise self._failure
        piece, self._held = self._held[:size], self._held[size:]
        self._position += len(piece)
        return piece


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the end, and would lose the later members without a word."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the class is not public
                raise
            raise tarfile.ReadError(str(error)) from None


def _in_tar(path: str, file: BinaryIO, budget: _Budget) -> Iterator[Member]:
    tape = _Tape(path, file)
    tape.headers_left = limits.MAX_TAR_HEADER_SIZE
    with tarfile.TarFile(fileobj=cast(BinaryIO, tape), tarinfo=_StrictHeader) as archive:
        for count, info in enumerate(iter(archive.next, None), 1):
            _check_count(path, count)
            tape.headers_left = None
            if info.issym() or info.islnk():
                yield _link(path, info.name, info.linkname, info.issym())
            elif info.isreg():
                yield _member(path, info.name, partial(archive.extractfile, info), budget)
            tape.headers_left = limits.MAX_TAR_HEADER_SIZE
    tape.headers_left = None
    while rest := tape.read(CHUNK_SIZE):  # the checksum of compressed data comes last
        if rest.strip(b"\0"):
            raise tarfile.ReadError("data follows the mark of its end")
