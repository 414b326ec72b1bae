"""Gives a profile the pseudo probes of the binary that it fits, as -profile-write-pseudo-probes does."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from boltprof._native._core import yaml_columns
from boltprof.binary.code import Code
from boltprof.binary.program import Program
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import CALL_FIELDS, SAME_GUID, Columns

_OPTIONAL = frozenset(name for name, _, is_optional in yaml_columns() if is_optional)
_OF_EARLIER_RELEASES = Columns._fields[Columns._fields.index("probe_block_mask") :]


def with_probes(profile: BlockStore, functions: Sequence[int], program: Program, code: Code) -> BlockStore:
    """Entry k is of `functions[k]`. The binary's probes, if it has any, replace those that the profile had."""
    if not program.decodable or program.probes is None:
        return profile
    old = profile.columns
    shape = old.entry_first_block, old.block_id, old.block_first_edge, old.block_first_call
    new = code.scanned().attach_probes(
        program.probes.source,
        (array("I", functions), *shape, old.edge_target, old.call_offset),
        profile.is_sample,
        profile.header.dfs_order,
    )
    added = new.pop("added_calls")
    new |= {name: _with_zeros(getattr(old, name), added, name) for name in CALL_FIELDS if name not in new}
    new |= _descriptors(new.pop("node_guids"), new["entry_first_node"], program.probes.checksums())
    new |= {name: _nothing_like(getattr(old, name)) for name in _OF_EARLIER_RELEASES}
    new |= {name: _nothing_like(column) for name, column in new.items() if name in _OPTIONAL and not any(column)}
    return BlockStore(profile.path, profile.header, profile.diagnostics, old._replace(**new))


def _column(item_type: str, items: Iterable[int] | bytes) -> memoryview:
    return memoryview(array(item_type, items)).toreadonly()


def _nothing_like(column: memoryview) -> memoryview:
    return _column(column.format, ())


def _with_zeros(column: memoryview, places: memoryview, name: str) -> memoryview:
    if not places or (not column and name in _OPTIONAL):
        return column
    pieces = (column[start:stop] for start, stop in pairwise((0, *places, len(column))))
    return _column(column.format, bytes(column.itemsize).join(pieces))


def _most_frequent_first(items: Iterable[int]) -> dict[int, int]:
    """Each distinct item's position in llvm-bolt's order."""
    ranked = sorted(((count, item) for item, count in Counter(items).items()), reverse=True)
    return {item: position for position, (_, item) in enumerate(ranked)}


def _descriptors(node_guids: memoryview, first_node: memoryview, checksums: dict[int, int]) -> dict[str, memoryview]:
    guids = _most_frequent_first(node_guids)
    own_checksums = [checksums.get(guid, 0) for guid in guids]
    hashes = _most_frequent_first(own_checksums)
    indices = array("I")
    for start, stop in pairwise(first_node):
        tree = pairwise((0, *map(guids.__getitem__, node_guids[start:stop])))
        indices.fromlist([SAME_GUID if index == previous else index for previous, index in tree])
    return {
        "node_guid_index": memoryview(indices).toreadonly(),
        "descriptor_guids": _column("Q", guids),
        "descriptor_hash_indices": _column("I", map(hashes.__getitem__, own_checksums)),
        "descriptor_hashes": _column("Q", hashes),
    }
