"""A YAML profile while it is being read: what the scanner's driver and the fallback both add to."""

from typing import Literal, cast

from boltprof._native._core import Stop as Stop
from boltprof._native._core import YamlScanner
from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError
from boltprof.profile import BlockStore, Header
from boltprof.profile.columns import Columns
from boltprof.yaml_io.schema import DOCUMENT, HEADER, Record

MAX_KEY_WARNINGS = 20
_MAX_SHOWN = 60


def shown(text: str) -> str:
    """Text from the file, made short and safe for a message."""
    return repr(text[:_MAX_SHOWN]) + ("..." if len(text) > _MAX_SHOWN else "")


class Document:
    def __init__(self, path: str) -> None:
        self.path = path
        self.scanner = YamlScanner()
        self.sections: set[str] = set()  # the top-level keys so far
        self.entry_indent: int | None = None  # of the dashes, while between two items of `functions`
        self.may_be_cut = False  # nothing has shown that the document is complete
        self._warnings: list[Diagnostic] = []
        self._unknown_keys: dict[tuple[str, str], int] = {}

    def error(self, line: int | None, cause: str, advice: str) -> InputError:
        return InputError(self.path, cause, advice, line)

    def warn(self, code: str, message: str, line: int | None = None) -> None:
        self._warnings.append(located(code, self.path, message, line))

    def add_key(self, keys: set[str], key: str, line: int) -> None:
        if key in keys:
            raise self.error(line, f"the key {shown(key)} is repeated", "keep one of the two")
        keys.add(key)

    def require_keys(self, record: Record, keys: set[str], line: int | None) -> None:
        for field in record.fields.values():
            if field.required and field.key not in keys:
                advice = "add it or, if the file was cut short, write the profile again"
                raise self.error(line, f"{record.name} lacks the required key '{field.key}'", advice)

    def note_unknown_key(self, record_name: str, key: str, line: int) -> None:
        first_line = self._unknown_keys.get((record_name, key), line)
        self._unknown_keys[record_name, key] = min(line, first_line)

    def finish(self, last_line: int) -> BlockStore:
        self.require_keys(DOCUMENT, self.sections, last_line)
        if self.may_be_cut:
            self.warn("maybe-cut-short", "the closing '...' is missing, so the file may have been cut short", last_line)
        self._warn_of_keys()
        columns = dict(self.scanner.take_columns())
        header = _take_header(columns)
        if "brstack" in header.flags:
            others = (flag for flag in header.flags if flag not in ("lbr", "brstack"))
            header = header._replace(flags=("lbr", *others))
            text = "llvm-bolt 22 will not read this file: the flag 'brstack' is of a later release"
            self.warn("unreadable-by-bolt", f"{text}; change it to 'lbr', as boltprof convert --to yaml does")
        return BlockStore(self.path, header, self._warnings, Columns(**columns))

    def _warn_of_keys(self) -> None:
        for record_name, key, line in self.scanner.unknown_keys():
            self.note_unknown_key(record_name, key, line)
        found = sorted((line, key, record_name) for (record_name, key), line in self._unknown_keys.items())
        for line, key, record_name in found[:MAX_KEY_WARNINGS]:
            self.warn("unknown-key", f"the unknown key {shown(key)} in {record_name} is ignored", line)
        if len(found) > MAX_KEY_WARNINGS:
            self.warn("unknown-key", "more unknown keys are ignored")


def _take_header(columns: dict[str, memoryview]) -> Header:
    def text(name: str) -> str:
        return str(columns.pop(name), "utf-8", "surrogateescape")

    flag_bits = columns.pop("header_flags")[0]
    hash_func = HEADER.fields["hash-func"].words[columns.pop("header_hash_func")[0]]
    return Header(
        binary_name=text("header_binary_name"),
        build_id=text("header_build_id"),
        flags=tuple(flag for bit, flag in enumerate(HEADER.fields["profile-flags"].words) if flag_bits >> bit & 1),
        origin=text("header_origin"),
        events=text("header_events"),
        dfs_order=bool(columns.pop("header_dfs_order")[0]),
        hash_func=cast(Literal["xxh3", "std-hash"], hash_func),
    )
