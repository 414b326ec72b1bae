"""Reads an fdata profile: its header lines here, and its records with the C scanner."""

from boltprof._native._core import FdataScanner, Oddity
from boltprof._support.patterns import lazy_pattern
from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError
from boltprof.files.lines import CHUNK_SIZE, LineWindow
from boltprof.profile import Header, RecordStore

_SAMPLE = lazy_pattern(rb"\s*[0-2]\s+\S+\s+[0-9a-fA-F]+\s+\d+\s*")
_BRANCH = lazy_pattern(rb"\s*(?:[0-2]\s+\S+\s+[0-9a-fA-F]+\s+){2}\d+\s+\d+\s*")
_SEPARATE = "keep samples and branches in separate files, each with its own header"
_RESTORE = "the line is damaged, cut short or run into another: remove it, or make the profile again"

# What llvm-bolt cannot read, whether it is fatal, and the remedy.
_ODDITIES = {
    Oddity.CRLF: ("a CRLF line end", True, "save it with LF line ends"),
    Oddity.TAB: ("a tab", True, "separate fields with spaces"),
    Oddity.BLANK_LINE: ("a blank line", False, "remove it"),
    Oddity.COMMENT: ("a comment", False, "remove it"),
    Oddity.INDENT: ("an indented line", False, "remove the indent"),
    Oddity.AFTER_MEMORY: ("a branch or sample after memory records", False, "put the memory records last"),
}


def read_fdata(path: str, window: LineWindow) -> RecordStore:
    return _Reader(path, window).read()


class _Reader:
    def __init__(self, path: str, window: LineWindow) -> None:
        self.path = path
        self.window = window
        self.scanner = FdataScanner()
        self.headers: dict[bytes, list[bytes]] = {}  # with the words that follow each
        self.warnings: dict[str, Diagnostic] = {}  # the first of each kind

    def read(self) -> RecordStore:
        window, scanner = self.window, self.scanner
        while window.start < window.end or window.extend():
            with memoryview(window.buffer)[window.start : window.end] as text:
                consumed, window.line, damage = scanner.scan(text, window.line, b"no_lbr" in self.headers)
            window.start += consumed
            if damage:
                raise self._damaged(damage)
            if window.start < window.end:
                self._read_header()
        return self._finish()

    def _damaged(self, damage: str) -> InputError:
        line, samples = self.window.peek(), b"no_lbr" in self.headers
        if samples and _BRANCH.fullmatch(line):
            return self._error("a branch record in a 'no_lbr' profile, which holds samples", _SEPARATE)
        if not samples and not self.scanner.record_count() and _SAMPLE.fullmatch(line):
            return self._error("a sample record, but no 'no_lbr' header", "make 'no_lbr' the first line")
        if self.window.lacks_final_newline and self.window.start + len(line) == self.window.end:
            return self._error(f"the file ends in the middle of a record: its {damage}", "copy or make the file again")
        return self._error(f"the record's {damage}", _RESTORE)

    def _error(self, cause: str, advice: str) -> InputError:
        return InputError(self.path, cause, advice, self.window.line)

    def _read_header(self) -> None:
        line = self.window.line
        word, *events = self.window.peek().split() or [b""]
        if word == b"symbols" and not events and not self.headers and not self.scanner.record_count():
            self._warn_of_release(word, "boltprof convert --to yaml --binary BINARY writes a profile that it reads")
            self._read_symbols()
            return
        if word == b"no_brstack":
            self._warn_of_release(word, "change it to 'no_lbr', as boltprof convert --to fdata does")
            word = b"no_lbr"
        if word != b"no_lbr" and (word != b"boltedcollection" or events):
            raise self._error("this line is neither a record nor a header of fdata", _RESTORE)
        if word in self.headers or self.scanner.record_count():
            if self.headers.get(word) != events:
                cause = f"this '{word.decode()}' header does not hold for the lines before it"
                raise self._error(cause, "keep profiles of different kinds in separate files")
            self._warn("a repeated header", line, False, "remove it")
        elif word == b"no_lbr" and self.headers:
            self._warn("'no_lbr' after 'boltedcollection'", line, True, "swap the two lines")
        self.headers[word] = events
        self.window.advance_to(line + 1)

    def _read_symbols(self) -> None:
        """Each line after the header is a name, which becomes one sample at that function's start."""
        window, seen = self.window, {b""}
        self.headers = {b"no_lbr": [], b"symbols": []}
        window.advance_to(window.line + 1)
        while lines := window.peek(size=CHUNK_SIZE):
            for number, name in enumerate(map(bytes.strip, lines.split(b"\n")), window.line):
                if name not in seen and not name.startswith(b"#"):
                    seen.add(name)
                    escaped = name.replace(b"\\", b"\\\\").replace(b" ", b"\\ ")
                    if b"\t" in name or self.scanner.scan(b"1 %b 0 1\n" % escaped, number, True)[2]:
                        raise InputError(self.path, "this line is no symbol's name", "list one name a line", number)
            window.advance_to(window.line + lines.count(b"\n"))

    def _warn_of_release(self, word: bytes, advice: str) -> None:
        text = f"llvm-bolt 22 will not read this file: the header '{word.decode()}' is of a later release; {advice}"
        self.warnings.setdefault(text, located("unreadable-by-bolt", self.path, text, self.window.line))

    def _warn(self, what: str, line: int, fatal: bool, advice: str) -> None:
        outcome = "refuse this file" if fatal else "ignore the rest of this file, or refuse it,"
        text = f"llvm-bolt will {outcome} because of {what}; {advice}"
        self.warnings.setdefault(what, located("fdata-layout", self.path, text, line))

    def _finish(self) -> RecordStore:
        for oddity, line in zip(Oddity, self.scanner.oddities(), strict=True):
            if line:
                what, fatal, advice = _ODDITIES[oddity]
                self._warn(what, line, fatal, advice)
        if self.window.lacks_final_newline:
            advice = "add one, unless the file was cut short there"
            self._warn("a missing final newline", self.window.line - 1, True, advice)
        warnings = list(self.warnings.values())
        if not self.scanner.record_count():
            warnings.append(
                located("no-records", self.path, "llvm-bolt will refuse this file because it has no records")
            )
        events = self.headers.get(b"no_lbr")
        header = Header(
            binary_name="",
            build_id="",
            flags=("lbr",) if events is None else ("sample",),
            origin="",
            events=b",".join(events or ()).decode("utf-8", "surrogateescape"),
            dfs_order=False,
            hash_func="xxh3",
        )
        store = RecordStore(self.path, header, warnings, self.scanner, b"boltedcollection" in self.headers)
        store.has_bare_names = b"symbols" in self.headers
        return store
