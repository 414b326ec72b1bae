"""Walks a YAML profile's top level, giving each section and each run of entries to the C scanner."""

import re

from boltprof.errors import InputError
from boltprof.files.lines import LineWindow
from boltprof.profile import BlockStore
from boltprof.yaml_io.document import Document, Stop

_PEEK_SIZE = 4096  # a line that needs more to be recognized is left to the fallback
_LINE_END = rb"(?:[ \t]+(?:#[^\r\n]*)?)?\r?\n"
_DOCUMENT_START = re.compile(rb"---" + _LINE_END)
_DOCUMENT_MARKER = re.compile(rb"(?:---|\.\.\.)[ \t\r\n]")
_FUNCTIONS = re.compile(rb"functions:" + _LINE_END)
_KEY = re.compile(rb"([\w-]+):[ \r\n]")
_ITEM = re.compile(rb"( *)-[ \r\n]")


def read_yaml(path: str, window: LineWindow) -> BlockStore:
    """Reads the first document; like llvm-bolt, it never parses a later one."""
    document = Document(path)
    try:
        _read_document(document, window)
    except InputError as error:
        is_on_last_line = error.line == window.line_at(window.end) - 1
        if document.may_be_cut and window.lacks_final_newline and is_on_last_line:
            cause = f"the file ends in the middle of a record ({error.cause})"
            raise document.error(error.line, cause, "it was cut short: write or copy it again") from None
        raise
    last_line = max(window.line - 1, 1)
    if window.line_not_in_utf8:
        message = "this line is not UTF-8; llvm-bolt refuses or misreads such bytes unless they are in double quotes"
        document.warn("not-utf8", message, window.line_not_in_utf8)
    _note_what_follows(document, window)
    return document.finish(last_line)


def _read_document(document: Document, window: LineWindow) -> None:
    started = _open(document, window)
    while line := _next_content(window):
        if started and _DOCUMENT_MARKER.match(line):
            document.may_be_cut = False
            return
        if not _scan(document, window, line):
            from boltprof.yaml_io.fallback import read_declined

            if read_declined(document, window):
                return
        started = True


def _open(document: Document, window: LineWindow) -> bool:
    """Consumes what comes before the first key. True if that included a line of `---`."""
    first_line = window.peek(at_most=_PEEK_SIZE)
    if first_line != b"---\n":
        remedy = "save it with LF line ends" if first_line == b"---\r\n" else "put that line at the top"
        text = f"llvm-bolt will not read this file: its first line must be exactly '---'; {remedy}"
        document.warn("unreadable-by-bolt", text)
    if not _DOCUMENT_START.match(_next_content(window)):
        return False
    document.may_be_cut = True
    window.advance_to(window.line + 1)
    return True


def _note_what_follows(document: Document, window: LineWindow) -> None:
    """Profiles joined by `cat` would lose all but the first without a word."""
    if not _DOCUMENT_MARKER.match(window.peek(at_most=_PEEK_SIZE)):
        return
    window.advance_to(window.line + 1)
    if _next_content(window):
        message = "the text after the first document is ignored, as llvm-bolt ignores it; keep each profile in a file"
        document.warn("second-document", f"{message} of its own, and join them with boltprof merge", window.line)


def _next_content(window: LineWindow) -> bytes:
    """Consumes blank lines and comments, and peeks at the start of the line after them."""
    window.skip_filler()
    return window.peek(at_most=_PEEK_SIZE)


def _scan(document: Document, window: LineWindow, line: bytes) -> bool:
    """Reads on from `line` without ruamel.yaml. False if that is needed for the line where the window then starts."""
    item = _ITEM.match(line)
    if item and len(item[1]) == document.entry_indent:
        return _run_scanner(document, window)
    key = _KEY.match(line)
    if not key:
        return False
    document.entry_indent = None
    line_number = window.line
    if _FUNCTIONS.match(line) and (indent := _indent_of_items(window, len(line))) is not None:
        window.advance_to(line_number + 1)
        document.entry_indent = indent
    elif key[1].decode() in document.sections or not _run_scanner(document, window):
        return False
    document.add_key(document.sections, key[1].decode(), line_number)
    return True


def _indent_of_items(window: LineWindow, skipped: int) -> int | None:
    item = _ITEM.match(window.peek(window.filler_size(skipped), at_most=_PEEK_SIZE))
    return len(item[1]) if item else None


def _run_scanner(document: Document, window: LineWindow) -> bool:
    scanner, indent = document.scanner, document.entry_indent
    while True:
        with memoryview(window.buffer)[window.start : window.end] as text:
            if indent is None:
                stop, consumed, window.line = scanner.scan_section(text, window.line, window.is_last)
            else:
                stop, consumed, window.line = scanner.scan_entries(text, window.line, window.is_last, indent)
        window.start += consumed
        if stop == Stop.DECLINED and (runs := scanner.long_runs()):
            from boltprof.yaml_io.fallback import look_for_damage

            look_for_damage(document, window, runs)
        if stop != Stop.NEEDS_MORE:
            return stop == Stop.DONE
        window.extend()
