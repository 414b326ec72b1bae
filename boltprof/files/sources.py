"""Turns a profile as it was saved, perhaps compressed or in UTF-16, into a stream of the bytes that BOLT wrote."""

import codecs
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import UnsupportedOperation
from itertools import chain
from typing import BinaryIO

from boltprof._support import limits
from boltprof.errors import StreamError
from boltprof.files.compression import compression_of, decompress
from boltprof.files.lines import CHUNK_SIZE
from boltprof.files.signatures import HEAD_SIZE, PERF_MAGICS, RecordingKind, not_a_profile, recording_kind


class Source:
    """Reads forward only, so the file can be a pipe. Faults are raised as StreamError."""

    def __init__(
        self, file: BinaryIO, charge: Callable[[int], None] | None = None, *, takes_recordings: bool = False
    ) -> None:
        """`charge` is told the size of each chunk that is decompressed."""
        self.recording_kind: RecordingKind | None = None  # stays None unless it `takes_recordings`
        head = file.read(HEAD_SIZE)
        self.compression = compression_of(head)
        if self.compression:
            self._content = self._counted(decompress(self.compression, head, file.read, self._check_size), charge)
        else:
            self._content = self._counted(chain([head], iter(lambda: file.read(CHUNK_SIZE), b"")))
        head, self._chunks = _with_head(self._content)
        self.encoding, self.ends_lines_with_cr = "utf-8", False
        if takes_recordings and head.startswith(PERF_MAGICS):
            self.recording_kind = "perf.data"
            return
        if not takes_recordings or not recording_kind(head):
            self._check_stored_size(file)
        self.encoding = _encoding_of(head)
        _refuse_other_files(head, is_text=self.encoding == "utf-8")
        if self.encoding != "utf-8":
            head, self._chunks = _with_head(_as_utf8(self._chunks, self.encoding))
            _refuse_other_files(head, is_text=True)
        self.ends_lines_with_cr = b"\n" not in head and b"\r" in head[:-1]
        if self.ends_lines_with_cr:
            self._chunks = (chunk.replace(b"\r", b"\n") for chunk in self._chunks)
            head = head.replace(b"\r", b"\n")
        if takes_recordings:
            self.recording_kind = recording_kind(head)

    def _check_stored_size(self, file: BinaryIO) -> None:
        with suppress(UnsupportedOperation):  # a stream that is no file shows its size as it is read
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode):
                self._check_size(status.st_size)

    def _check_size(self, size: int) -> None:
        if not self.recording_kind:  # which is added up as it is read, and so may have any size
            limits.check_profile_size(size)

    def _counted(self, chunks: Iterator[bytes], charge: Callable[[int], None] | None = None) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            self._check_size(size)
            if charge:
                charge(len(chunk))
            yield chunk

    def read(self, _size: int) -> bytes:
        """The next chunk, of whatever size it has. Empty at the end."""
        return next(self._chunks, b"")

    def verify(self) -> None:
        """Reads the rest of a compressed file, whose checksum comes last."""
        if self.compression:
            for _ in self._content:
                pass

    def obstacles(self) -> Iterator[str]:
        """What keeps llvm-bolt from reading the file, and the remedy."""
        if self.compression:
            yield f"it is compressed with {self.compression}; decompress it first"
        if self.encoding == "utf-8-sig":
            yield "it starts with a byte order mark (BOM); save it without one"
        elif self.encoding != "utf-8":
            yield f"it is {_family(self.encoding)} text; save it as UTF-8, without a BOM"
        if self.ends_lines_with_cr:
            yield "its lines end with CR alone; save it with LF line ends"


def _encoding_of(head: bytes) -> str:
    """By the rule of `json.loads`. Statistical detectors start slowly, and take a stray byte for a code page."""
    if head[:4].isascii() and b"\0" not in head[:4]:
        return "utf-8"  # which spares most runs the import
    from json import detect_encoding

    return detect_encoding(head)


def _with_head(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The stream's first bytes, and the whole stream still."""
    head = b""
    while len(head) < HEAD_SIZE and (chunk := next(chunks, b"")):
        head += chunk
    return head[:HEAD_SIZE], chain([head], chunks)


def _refuse_other_files(head: bytes, is_text: bool) -> None:
    if found := not_a_profile(head, is_text):
        raise StreamError(*found)


def _as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"  # behind a BOM, names are still any bytes
    try:
        for text in codecs.iterdecode(chunks, encoding, errors):
            yield text.encode("utf-8", errors)
    except UnicodeError as error:
        cause = f"the file starts as {_family(encoding)} text, but is damaged or cut short"
        raise StreamError(cause, "write or copy it again") from error


def _family(encoding: str) -> str:
    return encoding.removesuffix("-le").removesuffix("-be").upper()
