"""Edits of a BlockStore. Columns that an edit does not touch are shared with the input."""

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, compress, count
from operator import sub

from boltprof._native._core import pick, pick_children
from boltprof.diagnostics import about
from boltprof.names.bolt import as_text
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import Columns
from boltprof.profile.edits.scaling import Scaler
from boltprof.profile.history import history_of, with_history
from boltprof.profile.sums.blocks import BlockSum
from boltprof.profile.sums.headers import Headers
from boltprof.profile.tables import COUNTS, ENTRY_PARTS, ENTRY_PROBE_FIELDS, OPTIONAL, Table

_NO_ROW = 2**32 - 1
_REACH = 4  # functions
_FEWEST_BLOCKS = 4  # of a function with a jump table: the jump, and three cases
_IDENTITY = Table(("entry_fid", "entry_hash", "entry_nblocks", *ENTRY_PROBE_FIELDS))
_CONTENT = Table(("entry_exec", "entry_extern"), ENTRY_PARTS)


def callers(store: BlockStore, entries: Collection[int]) -> set[int]:
    return {caller for caller, _, _ in store.calls_to({store.fids[entry] for entry in entries} - {0})}


def after_switches(store: BlockStore, kept: set[int]) -> set[int]:
    """The entries whose jump tables may end those of the kept ones. Lite mode sees them only if they are named.

    llvm-bolt reads a table on into the next, for as long as the items lead into the first one's function. Only those of
    a function close behind can, and ids follow addresses. A switch shows by its edges, if three of its cases ran.
    """
    first_edge, first_block = store.columns.block_first_edge, store.columns.entry_first_block
    switches = compress(count(), map((2).__lt__, map(sub, first_edge[1:], first_edge)))
    owners = {bisect_right(first_block, block) - 1 for block in switches} & kept
    behind = (store.ids.get(store.fids[owner] + step) for owner in owners for step in range(1, _REACH + 1))
    return {entry for entry in behind if entry is not None and store.nblocks[entry] >= _FEWEST_BLOCKS}


def filtered(store: BlockStore, kept: set[int], emptied: set[int]) -> BlockStore:
    """Calls keep their callees' ids, and inline trees their table of descriptors."""
    entries = array("I", sorted(kept | emptied))
    with_content = array("I", (entry if entry in kept else _NO_ROW for entry in entries))
    columns = _named(store.columns, list(map(store.raw_name, entries)))
    picked = dict((*_picked(columns, _IDENTITY, entries), *_picked(columns, _CONTENT, with_content)))
    return _remade(store, columns._replace(**picked))


def scaled(store: BlockStore, scaler: Scaler) -> BlockStore:
    counts = {name: _trimmed(name, scaler.scaled(getattr(store.columns, name))) for name in COUNTS}
    return _remade(store, store.columns._replace(**counts))


def renamed(store: BlockStore, names: Sequence[bytes], namesakes: dict[bytes, list[int]]) -> BlockStore:
    """`namesakes` has the entries that came to share each name, first the one that had it before."""
    columns = _named(store.columns, names)
    fids, moved, warnings = array("I", store.fids), {}, []
    is_joined = False
    for name, entries in namesakes.items():
        hosts: dict[tuple[int, int], int] = {}
        for entry in entries:
            host = hosts.setdefault((store.hashes[entry], store.nblocks[entry]), entry)
            is_joined |= host != entry
            if fids[entry] and store.ids[fids[entry]] == entry:
                moved[fids[entry]] = fids[host]
            fids[entry] = fids[host]
        if len(hosts) > 1:
            text = (
                f"{len(hosts)} entries of different code are now named {as_text(name)}, so they are not added up; "
                "llvm-bolt uses only the first: drop the others with filter(), or give them other names"
            )
            warnings.append(about("name-shared", store.path, text))
    if not is_joined:
        return BlockStore(store.path, store.header, warnings, columns)

    callees = array("I", map(moved.get, columns.call_fid, columns.call_fid))
    apart = _remade(store, columns._replace(entry_fid=memoryview(fids), call_fid=memoryview(callees)))
    headers, total = Headers(), BlockSum(keeps_variants=True)
    headers.add(apart, 1)
    total.add(apart, 1)
    joined = total.finish(headers, store.path)
    header = with_history(joined.header, history_of(store.header))
    return joined.restated(store.path, header, (*warnings, *joined.diagnostics))


def _remade(store: BlockStore, columns: Columns) -> BlockStore:
    return BlockStore(store.path, store.header, (), columns)


def _named(columns: Columns, names: Sequence[bytes]) -> Columns:
    starts = array("Q", accumulate(map(len, names), initial=0))
    return columns._replace(names=memoryview(b"".join(names)), entry_name_start=memoryview(starts).toreadonly())


def _picked(columns: Columns, table: Table, rows: object) -> Iterator[tuple[str, memoryview]]:
    for name in table.values:
        if column := getattr(columns, name):
            yield name, _trimmed(name, pick(column, rows))
    for name, child in table.children:
        if column := getattr(columns, name):
            first, children = pick_children(column, rows)
            yield name, _trimmed(name, first)
            yield from _picked(columns, child, children)


def _trimmed(name: str, column: memoryview) -> memoryview:
    return memoryview(array(column.format)).toreadonly() if name in OPTIONAL and not any(column) else column
