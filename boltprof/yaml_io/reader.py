"""Walks a YAML profile's top level, giving each section and each run of entries to the C scanner."""

import re

from boltprof.lines import LineWindow
from boltprof.profile import Profile
from boltprof.yaml_io.document import Document, Stop

_BOM = b"\xef\xbb\xbf"
_LINE_END = rb"(?:[ \t]+(?:#[^\r\n]*)?)?\r?\n"
_NO_CONTENT = re.compile(rb"[ \t]*(?:#[^\r\n]*)?\r?\n")
_DOCUMENT_START = re.compile(rb"---" + _LINE_END)
_DOCUMENT_MARKER = re.compile(rb"(?:---|\.\.\.)[ \t\r\n]")
_FUNCTIONS = re.compile(rb"functions:" + _LINE_END)
_KEY = re.compile(rb"([\w-]+):[ \r\n]")
_ITEM = re.compile(rb"( *)-[ \r\n]")


def read_yaml(path: str, window: LineWindow) -> Profile:
    """Reads the first document; like llvm-bolt, it never looks at a later one."""
    document = Document(path)
    started = _open(document, window)
    while line := _next_content(window):
        if started and _DOCUMENT_MARKER.match(line):
            document.may_be_cut = False
            break
        if not _scan(document, window, line):
            from boltprof.yaml_io.fallback import read_declined

            if read_declined(document, window):
                break
        started = True
    return document.finish(max(window.line - 1, 1))


def _open(document: Document, window: LineWindow) -> bool:
    """Consumes what comes before the first key. True if that included a line of `---`."""
    first_line = window.peek()
    if first_line == b"---\n":
        document.may_be_cut = True
    else:
        document.warn("llvm-bolt will not read this file: its first line must be exactly '---', with no BOM or CR")
    if first_line.startswith(_BOM):
        window.start += len(_BOM)
    if not _DOCUMENT_START.match(_next_content(window)):
        return False
    window.advance_to(window.line + 1)
    return True


def _next_content(window: LineWindow) -> bytes:
    """Consumes blank lines and comments, and peeks at the line after them."""
    while _NO_CONTENT.match(line := window.peek()):
        window.advance_to(window.line + 1)
    return line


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
    while _NO_CONTENT.match(line := window.peek(skipped)):
        skipped += len(line)
    item = _ITEM.match(line)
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
        if stop != Stop.NEEDS_MORE:
            return stop == Stop.DONE
        window.extend()
