"""Reads the JSON of an earlier `match`, as any release wrote it and as a user may have saved it."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, TypeVar

from boltprof._support import limits
from boltprof.errors import InputError, StreamError
from boltprof.files.compression import compression_of, decompress
from boltprof.files.lines import CHUNK_SIZE
from boltprof.files.paths import STANDARD_INPUT, input_path
from boltprof.files.pipes import open_input
from boltprof.files.signatures import HEAD_SIZE, is_fdata
from boltprof.tracking.snapshots import EntryState, Snapshot, without_binary

_T = TypeVar("_T")

_SCHEMA_VERSION = 1
_SIDES = ("profile", "binary")
_EXACT_IN_A_DOUBLE = 2**53
_GIVE_JSON = "give what `boltprof match --json` printed"
_AGAIN = "copy it again, or write it anew with `boltprof match --json`"
_KINDS = {str: "a string", bool: "true or false", list: "a list", dict: "an object"}
# A key that only this command's JSON has, at the top or in the summary.
_COMMAND_OF_KEY = {"actions": "repair", "merged": "merge", "similarity": "diff", "id_map": "memory", "callers": "show"}
_MISTAKES = (
    ("version https://git-lfs", "this is a Git LFS pointer, not the baseline", "fetch it with 'git lfs pull'"),
    ("PK\x03\x04", "this is an archive, not a baseline", "extract the JSON from it"),
    ("\x7fELF", "this is an ELF file, not a baseline", _GIVE_JSON),
    ("---", "this is a profile, not a baseline", _GIVE_JSON),
    ("boltprof: ", "the baseline starts with boltprof's messages", "save standard output alone, without 2>&1"),
)


class Baseline(NamedTuple):
    path: str
    pairs: list[Snapshot]
    is_single: bool  # whether it is of two files, and not of folders or archives
    tells_trust: bool = True  # the first release had no trusted weight, and its usable weight stands for that


def read_baseline(given: str) -> Baseline:
    is_piped = given == "-"
    path = STANDARD_INPUT if is_piped else input_path(given)
    try:
        with open_input(0 if is_piped else path) as file:
            return _baseline(path, _parsed(_text(file)))
    except StreamError as error:
        raise InputError(path, error.cause, error.advice, error.line) from None
    except OSError as error:
        cause = f"cannot read the baseline: {error.strerror or error}"
        raise InputError(path, cause, "check the path; on a first run, leave --baseline out") from error


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    head = file.read(HEAD_SIZE)
    if not (compression := compression_of(head)):
        yield from chain([head], iter(lambda: file.read(CHUNK_SIZE), b""))
        return
    try:
        yield from decompress(compression, head, file.read)
    except StreamError as error:  # its advice is about profiles
        raise StreamError(error.cause, _AGAIN) from None


def _text(file: BinaryIO) -> str:
    data = bytearray()
    for chunk in _chunks(file):
        had_head = len(data) >= HEAD_SIZE
        data += chunk
        if not had_head and len(data) >= HEAD_SIZE:
            _refuse_other_files(bytes(data[:HEAD_SIZE]))
        if len(data) > limits.MAX_BASELINE_SIZE:
            cause = f"the baseline is larger than the limit of {limits.in_units(limits.MAX_BASELINE_SIZE)}"
            raise StreamError(cause, "check that this is the right file")
    if len(data) < HEAD_SIZE:
        _refuse_other_files(bytes(data))
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise StreamError("the baseline's text is damaged or cut short", _AGAIN) from error


def _refuse_other_files(head: bytes) -> None:
    start = head.decode(json.detect_encoding(head), "replace").lstrip()
    if not start and len(head) < HEAD_SIZE:
        raise StreamError(
            "the baseline is empty", "check the step that writes it; `>` empties a file before it is read"
        )
    for sign, cause, advice in _MISTAKES:
        if start.startswith(sign):
            raise StreamError(cause, advice)
    if start and not start.startswith("{"):
        cause = "this is a profile, not a baseline" if is_fdata(head) else "the baseline is not a JSON object"
        raise StreamError(cause, _GIVE_JSON)


def _parsed(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text, object_hook=_compact)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            raise StreamError("more text follows the baseline's JSON", "save it with >, not >>", error.lineno) from None
        raise StreamError(f"the baseline's JSON is damaged or cut short ({error.msg})", _AGAIN, error.lineno) from None
    except (RecursionError, ValueError):
        raise StreamError("the baseline's JSON is nested too deeply, or has too long a number", _GIVE_JSON) from None
    if not isinstance(document, dict):
        raise StreamError("this JSON is not a report of boltprof", _GIVE_JSON)
    return document


def _compact(found: dict[str, Any]) -> object:
    """Entries are most of a report, and a tuple takes a fraction of an object's memory. A faulty one stays as it is."""
    if "matched_by" in found and "usable" in found:
        try:
            return _entry(found, "")
        except StreamError:
            pass
    return found


def _baseline(path: str, document: dict[str, Any]) -> Baseline:
    if "schema_version" not in document:
        raise StreamError("this JSON is not a report of boltprof: it has no schema_version", _GIVE_JSON)
    first = document["pairs"][0] if isinstance(document.get("pairs"), list) and document["pairs"] else None
    for holder in (document, first):
        summary = holder.get("summary") if isinstance(holder, dict) else None
        for key, command in _COMMAND_OF_KEY.items():
            if key in document or (isinstance(summary, dict) and key in summary):
                raise StreamError(f"this is the JSON of `boltprof {command}`, not of `boltprof match`", _GIVE_JSON)
    if (version := _count(document, "schema_version", "")) != _SCHEMA_VERSION:
        cause = f"the baseline has schema_version {version}, and this release reads {_SCHEMA_VERSION}"
        raise StreamError(cause, "upgrade boltprof, or write the baseline with this release")
    if "pairs" not in document:
        pair = _snapshot(document, "")
        return Baseline(path, [pair], is_single=True, tells_trust="trusted_weight" in document["summary"])
    pairs = enumerate(_field(document, "pairs", list, ""))
    found = [_snapshot(pair, f".pairs[{number}]") for number, pair in pairs]
    for number, each in enumerate(_field(document, "leftovers", list, "")):
        place = f".leftovers[{number}]"
        if _field(each, "kind", str, place) == "profile":
            found.append(without_binary(_field(each, "path", str, place), _count(each, "weight", place)))
    weight, total = _count(document.get("summary"), "weight", ".summary"), sum(each.weight for each in found)
    if weight != total and min(weight, total) < _EXACT_IN_A_DOUBLE:
        raise StreamError("the baseline's .summary does not agree with its .pairs", _AGAIN)
    return Baseline(path, found, is_single=False)


def _snapshot(pair: object, place: str) -> Snapshot:
    profile, binary = (_field(_field(pair, key, dict, place), "path", str, f"{place}.{key}") for key in _SIDES)
    summary = _field(pair, "summary", dict, place)
    count, weight, usable = (_count(summary, key, f"{place}.summary") for key in ("entries", "weight", "usable_weight"))
    trusted = _count(summary, "trusted_weight", f"{place}.summary") if "trusted_weight" in summary else usable
    entries = [
        each if isinstance(each, EntryState) else _entry(each, f"{place}.functions[{number}]")
        for number, each in enumerate(_field(pair, "functions", list, place))
    ]
    sums = sum(each.weight for each in entries), sum(each.weight for each in entries if each.usable)
    # Tools that hold numbers as doubles, such as jq, round the largest.
    adds_up = sums == (weight, usable) or min(weight, sums[0]) >= _EXACT_IN_A_DOUBLE
    if len(entries) != count or not adds_up or not trusted <= usable <= weight:
        raise StreamError(f"the baseline's {place}.summary does not agree with its {place}.functions", _AGAIN)
    return Snapshot(profile, binary, weight, trusted, entries)


def _entry(found: object, place: str) -> EntryState:
    usable, reasons = _field(found, "usable", bool, place), _field(found, "reasons", list, place)
    if reasons and not isinstance(reasons[0], str):
        raise _damaged(f"{place}.reasons[0]", "a string")
    name, verdict = _field(found, "name", str, place), _field(found, "verdict", str, place)
    return EntryState(name, _count(found, "weight", place), usable, verdict, "" if usable else "".join(reasons[:1]))


def _field(holder: object, key: str, kind: type[_T], place: str) -> _T:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise _damaged(f"{place}.{key}", _KINDS[kind])
    return value


def _count(holder: object, key: str, place: str) -> int:
    value = holder.get(key) if isinstance(holder, dict) else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or not 0 <= value < 2**128:
        raise _damaged(f"{place}.{key}", "a count")
    return value


def _damaged(place: str, expected: str) -> StreamError:
    return StreamError(f"the baseline's {place} is missing, or is not {expected}", _AGAIN)
