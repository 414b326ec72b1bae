"""Carries pseudo probes into a sum. They describe code and count nothing, so each function and block keeps one set."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from boltprof._native._core import yaml_columns
from boltprof.errors import InputError
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import SAME_GUID, Columns, rows, value
from boltprof.profile.sums.headers import ONTO_ONE_BUILD

_NUMBERS = ("probe_keys", "probe_block_mask", "probe_node")
_LISTS = tuple((f"probe_first_{item}", f"probe_{item}s") for item in ("block", "node", "call", "indirect_call"))
_FLAT = ("flat_probe_guid", "flat_probe_id", "flat_probe_type")

_Item = TypeVar("_Item")
_Descriptor = tuple[int, int]  # a GUID and its checksum


class _Node(NamedTuple):
    descriptor: _Descriptor  # itself, because each input has a table of its own
    parent_delta: int
    call_site: int


class _Probe(NamedTuple):
    numbers: tuple[int, ...]
    lists: tuple[tuple[int, ...], ...]


class Probes:
    def __init__(self) -> None:
        self._descriptors: set[_Descriptor] = set()
        self._trees: dict[int, tuple[_Node, ...]] = {}  # by row of the entries
        self._probes: dict[int, tuple[_Probe, ...]] = {}  # by row of the blocks
        self._flat_probes: dict[int, tuple[tuple[int, ...], ...]] = {}

    def add(self, profile: BlockStore, entries: Sequence[int], blocks: Sequence[int], *, refuses: bool) -> None:
        given = profile.columns
        self._descriptors.update(_descriptors(profile))
        for row, tree in zip(entries, inline_trees(profile), strict=False):
            if tree and self._trees.setdefault(row, tree) != tree:
                if refuses:
                    name = profile.name(entries.index(row))
                    cause = (
                        f"the inline tree of {name} differs from that of an earlier input, so it is of another build"
                    )
                    raise InputError(profile.path, cause, ONTO_ONE_BUILD)
                self._trees[row] = max(self._trees[row], tree)
        # Inputs agree on a block's probes, unless some have none. Taking the greater leaves no trace of their order.
        for row, span in _spans(blocks, given.block_first_probe):
            self._probes[row] = max(self._probes.get(row, ()), tuple(_probe(given, at) for at in span))
        for row, span in _spans(blocks, given.block_first_flat_probe):
            flat = tuple(tuple(value(getattr(given, name), at) for name in _FLAT) for at in span)
            self._flat_probes[row] = max(self._flat_probes.get(row, ()), flat)

    def columns(self, entry_ranks: memoryview, block_ranks: memoryview) -> dict[str, memoryview]:
        """The columns of trees, descriptors and blocks' probes, given where each row went."""
        descriptors = {descriptor: index for index, descriptor in enumerate(sorted(self._descriptors))}
        checksums = {checksum: index for index, checksum in enumerate(sorted({each for _, each in descriptors}))}
        trees = _in_order(self._trees, entry_ranks)
        lists = _in_order(self._probes, block_ranks)
        flat_lists = _in_order(self._flat_probes, block_ranks)
        probes = [probe for each in lists for probe in each]
        numbers: dict[str, list[int]] = {
            "descriptor_guids": [guid for guid, _ in descriptors],
            "descriptor_hash_indices": [checksums[checksum] for _, checksum in descriptors],
            "descriptor_hashes": list(checksums),
            "entry_first_node": _first(trees),
            "node_guid_index": [descriptors[node.descriptor] for tree in trees for node in tree],
            "node_parent_delta": [node.parent_delta for tree in trees for node in tree],
            "node_call_site": [node.call_site for tree in trees for node in tree],
            "block_first_probe": _first(lists),
            "block_first_flat_probe": _first(flat_lists),
        }
        for field, name in enumerate(_NUMBERS):
            numbers[name] = [probe.numbers[field] for probe in probes]
        for field, (first, name) in enumerate(_LISTS):
            numbers[first] = _first(probe.lists[field] for probe in probes)
            numbers[name] = [item for probe in probes for item in probe.lists[field]]
        for field, name in enumerate(_FLAT):
            numbers[name] = [probe[field] for each in flat_lists for probe in each]
        return {
            name: memoryview(array(item_type, () if is_optional and not any(found) else found)).toreadonly()
            for name, item_type, is_optional in yaml_columns()
            if (found := numbers.get(name)) is not None
        }


def inline_trees(profile: BlockStore) -> Iterator[tuple[_Node, ...]]:
    """Each entry's tree, or nothing if none has one. Raises InputError for an index that leads nowhere."""
    given, descriptors = profile.columns, _descriptors(profile)
    for entry, (start, stop) in enumerate(pairwise(given.entry_first_node)):
        nodes, index = [], 0
        for row in range(start, stop):
            if given.node_guid_index[row] != SAME_GUID:
                index = given.node_guid_index[row]
            if index >= len(descriptors):
                cause = f"the inline tree of {profile.name(entry)} names a function that 'pseudo_probe_desc' lacks"
                raise InputError(profile.path, cause, "merge the profiles that it was made from, or make it again")
            nodes.append(
                _Node(descriptors[index], value(given.node_parent_delta, row), value(given.node_call_site, row))
            )
        yield tuple(nodes)


def _descriptors(profile: BlockStore) -> list[_Descriptor]:
    given = profile.columns
    indices, checksums = given.descriptor_hash_indices, given.descriptor_hashes
    if len(indices) != len(given.descriptor_guids) or any(index >= len(checksums) for index in indices):
        raise InputError(profile.path, "the lists of 'pseudo_probe_desc' do not fit each other", "make it again")
    return [(guid, checksums[index]) for guid, index in zip(given.descriptor_guids, indices, strict=True)]


def _probe(given: Columns, row: int) -> _Probe:
    lists = (tuple(getattr(given, name)[at] for at in rows(getattr(given, first), row)) for first, name in _LISTS)
    return _Probe(tuple(value(getattr(given, name), row) for name in _NUMBERS), tuple(lists))


def _spans(parents: Sequence[int], first: memoryview) -> Iterator[tuple[int, range]]:
    return (
        (parent, range(*span)) for parent, span in zip(parents, pairwise(first), strict=False) if span[0] != span[1]
    )


def _in_order(by_row: dict[int, tuple[_Item, ...]], ranks: memoryview) -> list[tuple[_Item, ...]]:
    ordered: list[tuple[_Item, ...]] = [()] * len(ranks) if by_row else []
    for row, items in by_row.items():
        ordered[ranks[row]] = items
    return ordered


def _first(lists: Iterable[Sequence[object]]) -> list[int]:
    return list(accumulate(map(len, lists), initial=0))
