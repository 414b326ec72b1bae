"""A moving window over the lines of a byte stream, so that a large file is never in memory at once."""

from collections.abc import Callable

CHUNK_SIZE = 512 * 1024


class LineWindow:
    """`buffer[start:end]` holds whole lines that are not consumed yet, the first of which is number `line`.

    `read` is all that it needs of the source, which can therefore be a pipe or a decompressor. A last line without a
    line feed is given one.
    """

    __slots__ = ("_chunk_size", "_read", "buffer", "end", "is_last", "line", "start")

    def __init__(self, read: Callable[[int], bytes], head: bytes = b"", chunk_size: int = CHUNK_SIZE) -> None:
        """`head` is what was already read from the source."""
        self._read = read
        self._chunk_size = chunk_size
        self.buffer = bytearray(head)
        self.start = 0
        self.end = head.rfind(b"\n") + 1
        self.line = 1
        self.is_last = False  # whether the source has nothing after `end`

    def extend(self) -> bool:
        """Drops the consumed lines and adds more. False if there are no more."""
        del self.buffer[: self.start]
        old_end = self.end = self.end - self.start
        self.start = 0
        while self.end == old_end and not self.is_last:
            # Doubling keeps the work linear when an entry larger than a chunk is scanned again after each extension.
            size = len(self.buffer)
            self.buffer += self._read(max(self._chunk_size, size))
            if len(self.buffer) == size:
                self.is_last = True
                if size > self.end:
                    self.buffer += b"\n"
            self.end = self.buffer.rfind(b"\n", size) + 1 or self.end
        return self.end > old_end

    def peek(self, skipped: int = 0, size: int = 1) -> bytes:
        """Whole lines from `skipped` bytes after `start`: the fewest that make `size` bytes, or all at hand."""
        if self.start + skipped == self.end and not self.extend():
            return b""
        start = self.start + skipped
        return bytes(self.buffer[start : self.buffer.index(b"\n", min(start + size, self.end) - 1) + 1])

    def advance_to(self, line: int) -> int:
        """Consumes the lines before `line`, which were peeked at, and returns their size."""
        old_start = self.start
        while self.line < line and self.start < self.end:
            self.start = self.buffer.index(b"\n", self.start) + 1
            self.line += 1
        return self.start - old_start
