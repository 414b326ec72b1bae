"""A moving window over the lines of a byte stream, so that a large file is never in memory at once."""

import re
from collections.abc import Callable

from boltprof._support import limits
from boltprof._support.patterns import lazy_pattern
from boltprof.errors import StreamError

CHUNK_SIZE = 512 * 1024

FILLER = re.compile(rb"[ \t\r\n]*+(?:#[^\r\n]*+[ \t\r\n]*+)*+")  # blank lines and comments

_LINE_PAST_ASCII = lazy_pattern(rb"(?m)^[^\n\x80-\xff]*+[\x80-\xff].*")
# A quote opens only where a YAML value starts, and not inside single quotes or a comment.
_QUOTED_OR_COMMENT = lazy_pattern(
    rb"""(?:^|[:,\[{]|- )[ \t]*+(?:("(?:[^"\\]++|\\.)*+")|'(?:[^']++|'')*+')|(?<!\S)#.*"""
)


class LineWindow:
    """`buffer[start:end]` holds whole lines that are not consumed yet, the first of which is number `line`.

    `read` is all that it needs of the source, which can therefore be a pipe or a decompressor. A last line without a
    line feed is given one. Faults of the source, and text past a limit, are raised as StreamError with a line.
    """

    __slots__ = (
        "_chunk_size",
        "_filler_run",
        "_is_ascii",
        "_read",
        "buffer",
        "end",
        "is_last",
        "lacks_final_newline",
        "line",
        "line_not_in_utf8",
        "start",
    )

    def __init__(self, read: Callable[[int], bytes], chunk_size: int = CHUNK_SIZE) -> None:
        self._read = read
        self._chunk_size = chunk_size
        self._filler_run = 0  # the size of the latest chunks, if they had no content
        self.buffer = bytearray()
        self.start = 0
        self.end = 0
        self.line = 1
        self.is_last = False  # whether the source has nothing after `end`
        self.lacks_final_newline = False  # known once `is_last` is set
        self.line_not_in_utf8: int | None = None  # the first so far with such bytes outside double quotes
        self._is_ascii = True  # of all that is not checked for UTF-8 yet

    def extend(self) -> bool:
        """Drops the consumed lines and adds more. False if there are no more."""
        del self.buffer[: self.start]
        old_end = self.end = self.end - self.start
        self.start = 0
        # Doubling keeps the work linear when an entry larger than a chunk is scanned again after each extension.
        wanted = min(2 * old_end, limits.MAX_ENTRY_SIZE)
        while not self.is_last and (self.end == old_end or len(self.buffer) < wanted):
            self._check_held_size()
            self._add_chunk()
        return self.end > old_end

    def peek(self, skipped: int = 0, size: int = 1, at_most: int | None = None) -> bytes:
        """Whole lines from `skipped` bytes after `start`: the fewest that make `size` bytes, or all at hand.

        With `at_most`, only so many of their bytes are copied.
        """
        if self.start + skipped == self.end and not self.extend():
            return b""
        start = self.start + skipped
        end = self.buffer.index(b"\n", min(start + size, self.end) - 1) + 1
        return bytes(memoryview(self.buffer)[start:end][:at_most])

    def filler_size(self, skipped: int = 0) -> int:
        """The distance from `start` to the first line with content, looking from `skipped` bytes after it."""
        while self.start + skipped < self.end or self.extend():
            start = self.start + skipped
            filler = FILLER.match(self.buffer, start, self.end)
            assert filler  # it may be empty
            skipped = (self.buffer.rfind(b"\n", start, filler.end()) + 1 or start) - self.start
            if filler.end() < self.end:
                break
        return skipped

    def skip_filler(self) -> None:
        """Consumes blank lines and comments."""
        size = self.filler_size()
        self.line = self.line_at(self.start + size)
        self.start += size

    def advance_to(self, line: int) -> int:
        """Consumes the lines before `line`, which were peeked at, and returns their size."""
        old_start = self.start
        while self.line < line and self.start < self.end:
            # No line is shorter than a byte, so this cannot overshoot. It crosses many short lines in one step.
            end = self.buffer.index(b"\n", min(self.start + line - self.line, self.end) - 1) + 1
            self.line, self.start = self.line_at(end), end
        return self.start - old_start

    def line_at(self, position: int) -> int:
        """The number of the line that holds `buffer[position]`."""
        return self.line + self.buffer.count(b"\n", self.start, position)

    def _add_chunk(self) -> None:
        size, old_end = len(self.buffer), self.end
        try:
            chunk = self._read(self._chunk_size)
        except StreamError as error:
            error.line = self.line_at(size)
            raise
        self.buffer += chunk
        self._is_ascii &= chunk.isascii()
        if not chunk:
            self.is_last = True
            self.lacks_final_newline = size > old_end
            if self.lacks_final_newline:
                self.buffer += b"\n"
        self.end = self.buffer.rfind(b"\n", size) + 1 or old_end
        if not self._is_ascii and self.end > old_end:
            self._check_utf8(old_end)
            self._is_ascii = self.buffer[self.end :].isascii()
        is_filler = FILLER.fullmatch(self.buffer, old_end, self.end)
        self._filler_run = self._filler_run + self.end - old_end if is_filler else 0
        if self._filler_run > limits.MAX_FILLER_SIZE:
            cause = f"blank lines and comments go on past the limit of {limits.in_units(limits.MAX_FILLER_SIZE)}"
            raise StreamError(cause, "remove them", self.line_at(self.end) - 1)

    def _check_utf8(self, start: int) -> None:
        """Looks at the whole lines from `start` on."""
        if self.line_not_in_utf8 or _is_utf8(self.buffer[start : self.end]):
            return
        for line in _LINE_PAST_ASCII.finditer(self.buffer, start, self.end):
            if not _is_utf8(_QUOTED_OR_COMMENT.sub(lambda found: b" " if found[1] else found[0], line[0])):
                self.line_not_in_utf8 = self.line_at(line.start())
                return

    def _check_held_size(self) -> None:
        if len(self.buffer) <= limits.MAX_ENTRY_SIZE:
            return
        is_one_line = self.end < len(self.buffer) // 2
        what, position = ("this line", self.end) if is_one_line else ("the entry or section that starts here", 0)
        cause = f"{what} is longer than the limit of {limits.in_units(limits.MAX_ENTRY_SIZE)}"
        raise StreamError(cause, "the file is damaged or no profile: write or copy it again", self.line_at(position))


def _is_utf8(text: bytes | bytearray) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
