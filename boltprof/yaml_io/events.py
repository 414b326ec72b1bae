"""ruamel.yaml's events for the text from a window's start on, parsed only as far as they are asked for."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import AliasEvent, ScalarEvent

from boltprof._support import limits
from boltprof.errors import InputError
from boltprof.files.lines import FILLER, LineWindow
from boltprof.yaml_io.document import Document

_FEED_SIZE = 2048
_PIECE_SIZE = 64 * 1024
_PIECE_END = re.compile(rb",(?<!:,)")
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LONE_CR = re.compile(rb"\r(?!\n)")
_TABS_WITHOUT_CONTENT = re.compile(rb"^ *\t[ \t]*(?=[#\r\n])", re.MULTILINE)  # valid, but the parser refuses them

# Names are bytes, but the parser wants printable UTF-8 and counts some characters as line breaks. So each byte above
# printable ASCII passes through it as one private-use character.
_STAND_IN_BASE = 0x10FE00
_STAND_INS = {byte: _STAND_IN_BASE + byte for byte in range(0x7F, 0x100)}
_ORIGINALS = {stand_in: 0xDC00 + byte if byte > 0x7F else byte for byte, stand_in in _STAND_INS.items()}

# Inside brackets, ruamel.yaml's C parser also refuses a valid `ns::f` or `a?b`, so these marks get stand-ins too. Tags,
# directives and the colon of JSON's `"key":1` must stay.
_MARK_IN_WORD = re.compile(
    r"""!<\S*>|^%.*|((?<!["'\]}])(?<!["'\]}] ):(?![\s,\[\]{}])|(?<=[^\s,\[\]{}])\?)""", re.MULTILINE
)
_ORIGINALS |= {_STAND_IN_BASE + byte: byte for byte in b":?"}


def _for_parser(lines: bytes) -> bytes:
    has_inner_colon = lines.count(b":") != lines.count(b": ") + lines.count(b":\n")
    if lines.isascii() and not has_inner_colon and not any(byte in lines for byte in b"\t?\x7f"):
        return lines  # nearly always, and the patterns are slower than the parser
    text = _TABS_WITHOUT_CONTENT.sub(b"", lines).decode("latin-1").translate(_STAND_INS)
    return _MARK_IN_WORD.sub(lambda found: chr(_STAND_IN_BASE + ord(found[1])) if found[1] else found[0], text).encode()


def _pieces(lines: bytes) -> Iterator[bytes]:
    """Cuts a long line before commas, where that changes nothing for `_for_parser`, which is slow and needs room."""
    start = 0
    while start < len(lines):
        comma = _PIECE_END.search(lines, start + _PIECE_SIZE)
        end = comma.start() if comma else len(lines)
        yield lines[start:end]
        start = end


def scalar_text(event: Any) -> str:
    """A scalar's value, in which bytes that are not UTF-8 are surrogate escapes."""
    text: str = event.value
    if text.isascii():
        return text
    return text.translate(_ORIGINALS).encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


class Events:
    """`context` is made-up text that brings the parser into the state that the lines before the window left."""

    def __init__(self, document: Document, window: LineWindow, context: bytes) -> None:
        self._document = document
        self._window = window
        self._first_line = window.line - context.count(b"\n")
        self._unread = memoryview(context)
        self._fed_size = 0  # counted from the window's start
        self._fed_line = window.line
        self._pieces: Iterator[bytes] = iter(())
        self.content_size = 0  # of all that was fed, but for runs of blank lines and comments
        self._pending_size = 0  # of the content fed since the latest event
        self._is_starved = False  # the parser was told that the file ends, because a value does not
        self._latest: Any = None
        self._events: Iterator[Any] = YAML(typ="safe").parse(self)

    def next(self) -> Any:
        try:
            event = next(self._events)
        except MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        if self._is_starved:
            raise self._endless_value(self.line(event))
        self._latest, self._pending_size = event, 0
        if type(event) is AliasEvent:
            raise self.error(event, "llvm-bolt does not accept aliases", "write the value out in full")
        return event

    def line(self, event: Any) -> int:
        return self._line_at(event.start_mark)

    def error(self, event: Any, cause: str, advice: str) -> InputError:
        return self._document.error(self.line(event), cause, advice)

    def consume_before(self, event: Any) -> None:
        """Moves the window to the event's line."""
        self._fed_size -= self._window.advance_to(self.line(event))

    def read(self, size: int) -> bytes:
        """Called by the parser."""
        if not self._unread:
            text = next(self._pieces, b"")
            if not text:
                self._pieces = _pieces(self._next_lines())
                text = next(self._pieces, b"")
            if len(text) > limits.MAX_VALUE_SIZE + _PIECE_SIZE:
                raise self._endless_value(self._fed_line - 1)
            self._unread = memoryview(_for_parser(text))
        if self._pending_size > limits.MAX_VALUE_SIZE:
            self._is_starved = True  # only the parser knows where the value started, and it tells that at the end
            return b""
        piece, self._unread = bytes(self._unread[:size]), self._unread[size:]
        if not (piece.endswith(b"\n") and FILLER.fullmatch(piece)):
            self._pending_size += len(piece)
            self.content_size += len(piece)
        return piece

    def _next_lines(self) -> bytes:
        window = self._window
        text = window.peek(self._fed_size, _FEED_SIZE, at_most=limits.MAX_PARSED_LINE_SIZE + _FEED_SIZE)
        if text and not text.endswith(b"\n"):
            limit = limits.in_units(limits.MAX_PARSED_LINE_SIZE)
            cause = f"this line is not as BOLT writes it, and is longer than the limit of {limit} for such lines"
            raise self._document.error(self._fed_line + text.count(b"\n"), cause, "write the profile again")
        if _LONE_CR.search(text):  # a line break too; the window must count lines as the parser does
            text = _LONE_CR.sub(b"\n", text)
            start = window.start + self._fed_size
            window.buffer[start : start + len(text)] = text
        if control := _CONTROL.search(text):
            text = text[: text.rfind(b"\n", 0, control.start()) + 1]
            if not text:
                cause = f"the control character {control[0][0]:#04x} cannot be part of a profile"
                raise self._document.error(self._fed_line, cause, "the file is damaged: write or copy it again")
        self._fed_size += len(text)
        self._fed_line += text.count(b"\n")
        return text

    def _line_at(self, mark: Any) -> int:
        return max(min(self._first_line + int(mark.line), self._fed_line - 1), 1)

    def _endless_value(self, line: int) -> InputError:
        cause = f"the value that starts here does not end within the limit of {limits.in_units(limits.MAX_VALUE_SIZE)}"
        return self._document.error(line, cause, "check that its quotes are closed")

    def _syntax_error(self, error: Any) -> InputError:
        if self._is_starved:
            return self._endless_value(self._line_at(error.context_mark or error.problem_mark))
        line = self._line_at(error.problem_mark)
        latest = self._latest
        is_quoted = type(latest) is ScalarEvent and latest.style in ("'", '"')
        if is_quoted and latest.start_mark.line < latest.end_mark.line == error.problem_mark.line:
            cause = f"not valid YAML: the quote that opens here is only closed on line {line}"
            return self.error(latest, cause, "close it on its own line")
        cause = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark and "block" not in error.context:
            cause += f" {error.context}"
            opened = self._line_at(error.context_mark)
            # A quote, a key or a bracket that is left open is only noticed further down.
            is_left_open = "flow" in error.context and line == opened + 1
            if is_left_open or "simple key" in error.context or "quoted" in error.context:
                line = opened
            elif opened != line and "plain" not in error.context:
                cause += f" that starts on line {opened}"
        if self._first_line + error.problem_mark.line >= self._fed_line:
            return self._document.error(line, cause, "the file seems to be cut short: write or copy it again")
        return self._document.error(line, cause, "check the indentation, quotes and brackets there, and use no tabs")
