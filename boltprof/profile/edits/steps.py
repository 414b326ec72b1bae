"""What an edit means, whichever store the profile is in."""

import re
import reprlib
from collections.abc import Callable, Mapping
from typing import SupportsFloat

from boltprof.names.bolt import as_bytes, as_text, symbol_of, whole_name
from boltprof.profile.block_builder import MAX_COUNT
from boltprof.profile.block_store import BlockStore
from boltprof.profile.edits import blocks, records
from boltprof.profile.edits.scaling import Scaler
from boltprof.profile.record_store import MAX_RECORD_COUNT, RecordStore
from boltprof.profile.store import Store
from boltprof.profile.sums.blocks import BlockSum
from boltprof.profile.sums.headers import Headers
from boltprof.profile.sums.records import RecordSum

_PART = re.compile(rb"(.*)\.(?:cold|warm)", re.DOTALL)
_NAME = re.compile(rb"[^\0\t\r\n]+")
# These are about how a file was saved, which says nothing of a profile that was made from it.
_OF_THE_FILE = ("unreadable-by-bolt", "fdata-layout", "not-utf8")


def filtered(store: Store, kept: set[int], keep_names: bool) -> Store:
    emptied = (set(range(len(store))) if keep_names else _parents(store, kept)) - kept
    if isinstance(store, BlockStore):
        emptied |= blocks.after_switches(store, kept) - kept
        return _made_from(blocks.filtered(store, kept, emptied), store)
    assert isinstance(store, RecordStore)
    return _made_from(records.filtered(store, kept, emptied), store)


def scaled(store: Store, factor: SupportsFloat) -> Store:
    result: Store
    if isinstance(store, BlockStore):
        result = blocks.scaled(store, scaler := Scaler(factor, MAX_COUNT))
    else:
        assert isinstance(store, RecordStore)
        result = records.scaled(store, scaler := Scaler(factor, MAX_RECORD_COUNT))
    return _made_from(result.restated(result.path, result.header, scaler.diagnostics(store.path)), store)


def renamed(store: Store, names: Mapping[str, str] | Callable[[str], str]) -> Store:
    if not isinstance(names, Mapping) and not callable(names):
        raise TypeError(f"names must be a mapping or a function, not {type(names).__name__}")
    if isinstance(store, RecordStore):
        functions = {*range(len(store)), *store.memory.source}  # one may have memory records alone
        every = enumerate(records.all_names(store))
        new = [_new_name(name, names) if at in functions and name != records.UNKNOWN else name for at, name in every]
        return _made_from(records.renamed(store, new), store)
    assert isinstance(store, BlockStore)
    old = list(map(store.raw_name, range(len(store))))
    new = [_new_name(name, names) for name in old]
    bearers: dict[bytes, list[int]] = {}
    for entry in sorted(range(len(store)), key=lambda entry: old[entry] != new[entry]):
        bearers.setdefault(new[entry], []).append(entry)
    namesakes = {name: entries for name, entries in bearers.items() if len({old[entry] for entry in entries}) > 1}
    return _made_from(blocks.renamed(store, new, namesakes), store)


def added(first: Store, second: Store) -> Store:
    headers, total = Headers(), BlockSum() if isinstance(first, BlockStore) else RecordSum()
    for store in (first, second):
        headers.check_counts(store)
        headers.add(store, 1)
        total.add(store, 1)  # type: ignore[arg-type]  # `headers` has refused another format
    result = total.finish(headers, "<merged>")
    return _made_from(
        result.restated(result.path, result.header, (*headers.diagnostics(), *result.diagnostics)), first, second
    )


def _made_from(result: Store, *inputs: Store) -> Store:
    earlier = (each for store in inputs for each in store.diagnostics if each.code not in _OF_THE_FILE)
    return result.restated(result.path, result.header, dict.fromkeys((*earlier, *result.diagnostics)))


def _parents(store: Store, kept: set[int]) -> set[int]:
    """Of the kept `.cold` and `.warm` parts, which lite mode decodes only if the profile names their parents.

    A parent may be in the profile under an alias, and is then known by its jumps to the part.
    """
    names = {entry: store.raw_name(entry) for entry in kept}
    parts = {entry: found[1] for entry, name in names.items() if (found := _PART.match(name))}
    if not parts:
        return set()
    symbols = set(parts.values())
    named = {entry for entry in range(len(store)) if symbol_of(whole_name(store.raw_name(entry))) in symbols}
    if isinstance(store, BlockStore):
        return named | blocks.callers(store, parts)
    assert isinstance(store, RecordStore)
    return named | records.callers(store, parts)


def _new_name(name: bytes, names: Mapping[str, str] | Callable[[str], str]) -> bytes:
    old = as_text(name)
    new = names.get(old, old) if isinstance(names, Mapping) else names(old)
    if not isinstance(new, str):
        raise TypeError(f"the new name of {reprlib.repr(old)} must be a str, not {type(new).__name__}")
    if new != old and (not _NAME.fullmatch(as_bytes(new)) or as_bytes(new) == records.UNKNOWN):
        raise ValueError(
            f"{reprlib.repr(old)} cannot be named {reprlib.repr(new)}: "
            "a name is neither empty nor '[unknown]', and has no tab, line end or NUL"
        )
    return as_bytes(new)
