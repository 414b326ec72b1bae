"""Checks YAML nodes against the schema as llvm-bolt does, and rewrites them in a form that the C scanner takes.

The scanner thus stays the only code that fills columns, and this the only code that explains a refusal.
"""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml.events import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from boltprof._native._core import Kind
from boltprof._support.limits import MAX_DEPTH, MAX_UNKNOWN_SIZE, in_units
from boltprof.errors import InputError
from boltprof.yaml_io.document import Document, shown
from boltprof.yaml_io.events import Events, scalar_text
from boltprof.yaml_io.schema import RECORDS, Field, Record

_NUMBER = re.compile(r"0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0o?([0-7]+)|(0|[1-9][0-9]*)")
_BASES = (16, 2, 8, 10)
_MAX_DIGITS = 64
_BOOLEANS = {
    spell(word): value
    for value, words in (("true", ("y", "yes", "true", "on")), ("false", ("n", "no", "false", "off")))
    for word in words
    for spell in (str.lower, str.capitalize, str.upper)
}
_NULLS = ("null", "Null", "NULL", "~")
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), *b'"\\')}


def _is_absent(event: Any) -> bool:
    return type(event) is ScalarEvent and not event.value and not event.style


class Rewriter:
    """A method is given a node's first event, and consumes the others."""

    def __init__(self, document: Document, events: Events) -> None:
        self._document = document
        self._events = events

    def keys(self, record: Record | None, seen: set[str]) -> Iterator[tuple[str, Any]]:
        """Each key of the mapping that has just started, with its event. The caller consumes the value."""
        while type(event := self._events.next()) is not MappingEndEvent:
            yield self.key(event, record, seen), event

    def key(self, event: Any, record: Record | None, seen: set[str]) -> str:
        if type(event) is not ScalarEvent or _is_absent(event):
            raise self._events.error(event, "a key must be a word", "write it as 'key: value'")
        key, line = scalar_text(event), self._events.line(event)
        self._document.add_key(seen, key, line)
        if record and key not in record.fields:
            self._document.note_unknown_key(record.name, key, line)
        return key

    def items(self, event: Any, field: Field) -> Iterator[Any]:
        """The first event of each item of a list. The caller consumes the item."""
        if type(event) is SequenceStartEvent:
            while type(item := self._events.next()) is not SequenceEndEvent:
                yield item
            return
        is_null = _is_absent(event) or (type(event) is ScalarEvent and event.value in _NULLS)
        if not is_null or field.kind == Kind.WORDS:
            raise self._events.error(event, f"'{field.key}' must be a list", f"write it as '{field.key}: [ ... ]'")

    def record(self, start: Any, record: Record) -> str:
        seen: set[str] = set()
        pairs = []
        if type(start) is MappingStartEvent:
            for key, _ in self.keys(record, seen):
                if field := record.fields.get(key):
                    pairs.append(f"{key}: {self.value(self._events.next(), field)}")
                else:
                    self.skip(self._events.next())
        elif not _is_absent(start):
            advice = f"give it keys such as '{next(iter(record.fields))}'"
            raise self._events.error(start, f"{record.name} must be a mapping", advice)
        try:
            self._document.require_keys(record, seen, self._events.line(start))
        except InputError:
            self._events.next()  # if a badly indented line ended the mapping early, that is the better complaint
            raise
        return f"{{{', '.join(pairs)}}}"

    def value(self, event: Any, field: Field) -> str:
        match field.kind:
            case Kind.NUMBER | Kind.VERSION:
                return self._number(event, field)
            case Kind.RECORDS:
                items = [self.record(item, RECORDS[field.child]) for item in self.items(event, field)]
            case Kind.NUMBERS:
                items = [self._number(item, field) for item in self.items(event, field)]
            case Kind.WORDS:
                items = []
                for item in self.items(event, field):
                    if (word := self._word(item, field)) in items:
                        raise self._events.error(item, f"'{field.key}' has '{word}' twice", "keep one of the two")
                    items.append(word)
            case Kind.RECORD:
                return self.record(event, RECORDS[field.child])
            case Kind.TEXT | Kind.EVENT:
                return self._text(event, field)
            case Kind.WORD:
                return self._word(event, field)
            case Kind.BOOLEAN:
                return self._boolean(event, field)
        return f"[{', '.join(items)}]"

    def skip(self, event: Any) -> None:
        """Consumes an unknown key's value, in which llvm-bolt still refuses aliases and repeated keys.

        A damaged `functions:` line makes all the entries such a value, so its size has a limit.
        """
        most = self._events.content_size + MAX_UNKNOWN_SIZE
        for _ in self._nodes(event, 0):
            if self._events.content_size > most:
                cause = f"the value of an unknown key is longer than the limit of {in_units(MAX_UNKNOWN_SIZE)}"
                raise self._events.error(event, cause, "check the spelling of the key before it")

    def _nodes(self, event: Any, depth: int) -> Iterator[Any]:
        if depth > MAX_DEPTH:
            raise self._events.error(event, f"a value is nested more than {MAX_DEPTH} levels deep", "remove it")
        yield event
        if type(event) is MappingStartEvent:
            for _ in self.keys(None, set()):
                yield from self._nodes(self._events.next(), depth + 1)
        elif type(event) is SequenceStartEvent:
            while type(item := self._events.next()) is not SequenceEndEvent:
                yield from self._nodes(item, depth + 1)

    def _scalar(self, event: Any, field: Field, wanted: str) -> str:
        if type(event) is not ScalarEvent:
            raise self._events.error(event, f"'{field.key}' holds a list or a mapping", f"give it {wanted}")
        if _is_absent(event):
            raise self._events.error(event, f"'{field.key}' has no value", f"give it {wanted}")
        return scalar_text(event)

    def _number(self, event: Any, field: Field) -> str:
        text = self._scalar(event, field, "a number")
        number = _NUMBER.fullmatch(text)
        if not number or not number.lastindex:
            advice = "write it unsigned, in decimal or with 0x; a leading 0 means octal"
            raise self._events.error(event, f"'{field.key}' is {shown(text)}, which is not a number", advice)
        digits, bits = number[number.lastindex].lstrip("0") or "0", 8 * field.width
        if len(digits) > _MAX_DIGITS or (value := int(digits, _BASES[number.lastindex - 1])) >> bits:
            cause = f"'{field.key}' is {shown(text)}, which is out of range"
            raise self._events.error(event, cause, f"it has {bits} bits, so keep it at or below {2**bits - 1}")
        if field.kind == Kind.VERSION and value != 1:
            raise self._events.error(event, f"profile version {value} is not supported", "BOLT reads only version 1")
        return str(value)

    def _text(self, event: Any, field: Field) -> str:
        text = self._scalar(event, field, "a string, or '' for an empty one")
        if field.kind == Kind.EVENT and "," in text:
            cause = f"'{field.key}' names several events, {shown(text)}, which llvm-bolt does not support"
            raise self._events.error(event, cause, "merge only profiles of one event")
        return f'"{text.translate(_ESCAPES)}"'

    def _word(self, event: Any, field: Field) -> str:
        choices = f"one of {', '.join(field.words)}"
        word = self._scalar(event, field, choices)
        if word not in field.words:
            raise self._events.error(event, f"'{field.key}' has the unknown value {shown(word)}", f"use {choices}")
        return word

    def _boolean(self, event: Any, field: Field) -> str:
        text = self._scalar(event, field, "true or false")
        if text not in _BOOLEANS:
            cause = f"'{field.key}' is {shown(text)}, which is not a boolean"
            raise self._events.error(event, cause, "use true or false")
        return _BOOLEANS[text]
