"""Decompresses gzip, xz and zstd as a stream, within the limits on growth and memory.

The libraries' file classes are not used: `lzma.open` takes no memory limit, and drops a damaged later stream silently.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from boltprof._support import limits
from boltprof.errors import StreamError
from boltprof.files.lines import CHUNK_SIZE

# pzstd starts with a skippable frame.
_MAGIC = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<xz>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)")
_INPUT_SIZE = 32 * 1024
SAMPLE_SIZE = 160 * 1024  # more than a block of zstd, which gives nothing until it is whole
_START_SIZE = 4096
_COPY_AGAIN = "copy or compress the profile again"


def compression_of(head: bytes) -> str | None:
    """The name of the format that a file's first bytes announce."""
    found = _MAGIC.match(head)
    return found.lastgroup if found else None


def start_of(sample: bytes) -> bytes:
    """How the content starts, of a file that may be compressed and whose first SAMPLE_SIZE bytes are given."""
    if not (compression := compression_of(sample)):
        return sample[:_START_SIZE]
    start = b""
    for chunk in _members(compression, sample, bytes, _START_SIZE):
        if len(start := start + chunk) >= _START_SIZE:
            break
    return start


def decompress(
    compression: str,
    head: bytes,
    read: Callable[[int], bytes],
    check_size: Callable[[int], None] = limits.check_profile_size,
) -> Iterator[bytes]:
    """The content of all members, in chunks that are never empty. `head` is what was already read."""
    stored_size, size = len(head), 0

    def read_counted() -> bytes:
        nonlocal stored_size
        data = read(_INPUT_SIZE)
        stored_size += len(data)
        check_size(stored_size)
        return data

    # Text that grows too fast is held back until it is cleared, so that no time goes into parsing a bomb.
    held: list[bytes] = []
    ratio = limits.MAX_RATIOS[compression]
    for chunk in _members(compression, head, read_counted):
        held.append(chunk)
        size += len(chunk)
        if size <= ratio * (stored_size - _INPUT_SIZE):  # the latest input may be barely touched
            yield from held
            held.clear()
        elif size > max(ratio * stored_size, limits.RATIO_FREE_SIZE):
            cause = f"the {compression} data expands more than {ratio:,} times, which is past the limit"
            raise StreamError(cause, "if it really is a profile, decompress it first")
    yield from held


class EndlessZstd:
    """A stream that is handed over in pieces, and whose last frame need not end, as in `perf record -z`."""

    def __init__(self) -> None:
        self._new_decompressor, self._library_error = _library("zstd")
        self._frame = self._new_decompressor()
        self._stored_size = self._size = 0

    def expand(self, piece: bytes) -> Iterator[bytes]:
        self._stored_size += len(piece)
        ratio = limits.MAX_RATIOS["zstd"]
        while piece or not self._frame.needs_input:
            try:
                chunk = self._frame.decompress(piece, CHUNK_SIZE)
            except self._library_error as error:
                raise StreamError(_explain("zstd", str(error)).cause, "copy or record it again") from error
            piece = b""
            if self._frame.eof:
                piece, self._frame = self._frame.unused_data, self._new_decompressor()
            self._size += len(chunk)
            if self._size > max(ratio * self._stored_size, limits.RATIO_FREE_SIZE):
                cause = f"its compressed records expand more than {ratio:,} times, which is past the limit"
                raise StreamError(cause, "if it really is a recording, expand it with 'perf inject -i FILE -o OUTPUT'")
            yield chunk


def _members(compression: str, data: bytes, read: Callable[[], bytes], size: int = CHUNK_SIZE) -> Iterator[bytes]:
    new_decompressor, library_error = _library(compression)
    while data:
        member = new_decompressor()
        while not member.eof:
            try:
                chunk = member.decompress(data, size)
            except library_error as error:
                raise _explain(compression, str(error)) from error
            data = getattr(member, "unconsumed_tail", b"")  # zlib hands back the input that the others keep
            if chunk:
                yield chunk
            elif not member.eof and not (data := data or read()):
                raise StreamError(f"the {compression} data is cut short", _COPY_AGAIN)
        data = member.unused_data.lstrip(b"\0")  # zeros are padding
        while not data and (more := read()):
            data = more.lstrip(b"\0")


def _library(compression: str) -> tuple[Callable[[], Any], type[Exception]]:
    """What makes a decompressor for one member, and the error that it raises."""
    if compression == "gzip":
        import zlib

        return lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), zlib.error
    if compression == "xz":
        import lzma

        memory = limits.MAX_WINDOW_SIZE + limits.MIB  # the decoder's own state counts too
        return lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, memory), lzma.LZMAError
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: limits.MAX_WINDOW_SIZE.bit_length() - 1}
    return lambda: zstd.ZstdDecompressor(options=options), zstd.ZstdError


def _explain(compression: str, complaint: str) -> StreamError:
    if "memory" in complaint.lower():  # neither library has an error code for it
        cause = f"the {compression} data asks for a window past the limit of {limits.in_units(limits.MAX_WINDOW_SIZE)}"
        return StreamError(cause, "decompress it first, or compress it with a smaller window")
    return StreamError(f"the {compression} data is corrupt ({complaint.rpartition(': ')[2]})", _COPY_AGAIN)
