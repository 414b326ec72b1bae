"""Reads what the C scanner declined with ruamel.yaml, and hands back at the next entry or top-level key.

The parser, not a guess from indentation, says where the declined part ends, so the result is that of parsing the whole
file. Where no line offers a place to hand back, as in JSON, it goes on to the end, still one entry at a time.
"""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml.events import (
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from boltprof.files.lines import CHUNK_SIZE, LineWindow
from boltprof.yaml_io.document import Document, Stop
from boltprof.yaml_io.events import Events
from boltprof.yaml_io.rewriter import Rewriter
from boltprof.yaml_io.schema import DOCUMENT, FUNCTION

_MAX_INDENT = CHUNK_SIZE  # a column further right is inside brackets, where it means nothing
_DASH = re.compile(rb"( *)- +")


def read_declined(document: Document, window: LineWindow) -> bool:
    """Reads at least one entry or section. True if it reached the end of the document."""
    return _Fallback(document, window).run()


def look_for_damage(document: Document, window: LineWindow, runs: list[tuple[int, int]]) -> None:
    """Raises the error in a long declined entry or section, if it has one, and consumes nothing.

    The parser is slow, so it gets a copy without the `runs` of list items that the scanner found valid.
    """
    trial = Document(document.path)
    trial.sections, trial.entry_indent = set(document.sections), document.entry_indent
    chunks = filter(None, _without_runs(window, runs))
    shortened = LineWindow(lambda _: next(chunks, b""))
    shortened.line = window.line
    read_declined(trial, shortened)


def _without_runs(window: LineWindow, runs: list[tuple[int, int]]) -> Iterator[bytes]:
    """The text from the window's start on. A run leaves its line breaks, so that line numbers hold."""
    skipped = 0
    for start, end in runs:
        buffer, base = window.buffer, window.start
        yield bytes(buffer[base + skipped : base + start])
        if line_count := buffer.count(b"\n", base + start, base + end):
            column = base + end - buffer.rindex(b"\n", base + start, base + end) - 1
            yield b"\n" * line_count + b" " * min(column, _MAX_INDENT)
        skipped = end
    while text := window.peek(skipped, CHUNK_SIZE):
        yield text
        skipped += len(text)


class _Fallback:
    def __init__(self, document: Document, window: LineWindow) -> None:
        self._document = document
        self._window = window
        self._first_line = window.line
        if document.entry_indent is not None:
            context = b"functions:\n" + b" " * document.entry_indent + b"- {}\n"
        else:
            context = b"section: {}\n" if document.sections else b""
        self._events = Events(document, window, context)
        self._rewriter = Rewriter(document, self._events)

    def run(self) -> bool:
        document, events = self._document, self._events
        events.next()  # the stream's start
        start = events.next()  # the document's
        if type(start) is not DocumentStartEvent or type(root := events.next()) is not MappingStartEvent:
            cause = "not a BOLT profile: expected the keys 'header' and 'functions', or fdata records"
            raise document.error(self._first_line, cause, "pass a YAML or fdata profile, as perf2bolt writes it")
        if document.entry_indent is not None:
            events.next()  # the context's key
            entries = events.next()
            self._rewriter.skip(events.next())
            if self._read_entries(entries, can_hand_back=True):
                return False
        elif document.sections:
            events.next()
            self._rewriter.skip(events.next())
        while type(event := events.next()) is not MappingEndEvent:
            at_margin = not root.flow_style and event.start_mark.column == 0
            if (at_margin and self._move_to(event)) or self._read_section(event, at_margin):
                return False
        end = events.next()
        events.consume_before(end)
        if root.flow_style or end.explicit or self._window.peek().startswith(b"---"):
            document.may_be_cut = False
        if not end.explicit and not self._window.peek().startswith(b"---"):
            events.next()  # fails if anything but the end of the file follows
        return True

    def _move_to(self, event: Any) -> bool:
        """Moves the window to the event's line. True if the scanner has not declined that line already."""
        self._events.consume_before(event)
        return self._window.line > self._first_line

    def _read_section(self, key_event: Any, at_margin: bool) -> bool:
        """True if it stopped at an entry that the scanner can go on from."""
        key = self._rewriter.key(key_event, DOCUMENT, self._document.sections)
        value = self._events.next()
        if key == "functions" and type(value) is SequenceStartEvent:
            return self._read_entries(value, at_margin)
        if field := DOCUMENT.fields.get(key):
            text = f"{key}: {self._rewriter.value(value, field)}\n".encode("utf-8", "surrogateescape")
            self._check_stored(value, self._document.scanner.scan_section(text, 0, True)[0])
        else:
            self._rewriter.skip(value)
        return False

    def _read_entries(self, start: Any, can_hand_back: bool) -> bool:
        """True if it stopped at an entry that the scanner can go on from."""
        document, window = self._document, self._window
        while type(event := self._events.next()) is not SequenceEndEvent:
            if self._move_to(event) and can_hand_back and not start.flow_style:
                dash = _DASH.fullmatch(window.peek(), 0, event.start_mark.column)
                if dash:
                    document.entry_indent = len(dash[1])
                    return True
            text = f"- {self._rewriter.record(event, FUNCTION)}\n".encode("utf-8", "surrogateescape")
            self._check_stored(event, document.scanner.scan_entries(text, 0, True, 0)[0])
        document.entry_indent = None
        return False

    def _check_stored(self, event: Any, stop: int) -> None:
        if stop != Stop.DONE:  # the only thing that the scanner declines in rewritten text
            raise self._events.error(event, "the profile has 2**32 records of one kind", "split it")
