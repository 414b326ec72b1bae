"""The edges and calls of YAML entries, at the offsets by which fdata names them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support.threads import in_order
from boltprof.matching.blocks.costs import entry_columns
from boltprof.matching.blocks.producers import Origin
from boltprof.profile import BlockStore

_BATCH = 256

Item = tuple[int, int, Origin]  # an entry, its function, and the view of that which the entry fits


class Transfers(NamedTuple):
    """One entry's share of `bp_transfers`, in core/counts/to_records.h."""

    edges: memoryview
    calls: memoryview
    entrances: memoryview


@contextmanager
def transfers_of(profile: BlockStore, items: Sequence[Item]) -> Iterator[Iterator[Transfers]]:
    """One for each item. Other threads find them ahead of their use."""
    tasks: list[Callable[[], list[Transfers]]] = []
    for (code, dialect, _), alike in groupby(items, lambda item: (item[2].code, item[2].dialect, item[2].dfs_order)):
        native, run = code.scanned(dialect=dialect), list(alike)
        tasks += (partial(_find, native, profile, run[at : at + _BATCH]) for at in range(0, len(run), _BATCH))
    with in_order(tasks) as batches:
        yield chain.from_iterable(batches)


def _find(native: _core.Code, profile: BlockStore, items: Sequence[Item]) -> list[Transfers]:
    functions, entries, origin = [item[1] for item in items], [item[:1] for item in items], items[0][2]
    columns = entry_columns(profile.columns, functions, entries, profile.columns.call_fid)
    *found, ends = native.entry_transfers(columns, origin.dfs_order, origin.dialect)
    shares = ([column[low:high] for low, high in pairwise([0, *ends[at::3]])] for at, column in enumerate(found))
    return list(map(Transfers, *shares))
