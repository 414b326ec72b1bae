"""The sum of YAML profiles: one row for each distinct function, block, edge and call.

Functions are joined by name, and a call follows its callee's name. A callee with no entry has only its id, which means
something only in the numbering of its build. So the build's ids stay for as long as all inputs agree on them. Once two
disagree, functions are numbered in the order of their names, and such a callee becomes unknown.
"""

from array import array
from itertools import accumulate, pairwise
from operator import eq
from typing import NamedTuple

from boltprof._native._core import Tally, first_children, spread
from boltprof.diagnostics import about
from boltprof.errors import InputError
from boltprof.names.bolt import as_text
from boltprof.profile.block_builder import MAX_COUNT
from boltprof.profile.block_store import BlockStore
from boltprof.profile.columns import Columns
from boltprof.profile.sums import Sum
from boltprof.profile.sums.headers import ONTO_ONE_BUILD, Headers
from boltprof.profile.sums.probes import Probes, inline_trees

_PARENT, _CALLEE = 0, 2  # fields of a key


class _Function(NamedTuple):
    name: bytes
    hash: int
    nblocks: int


class BlockSum(Sum):
    def __init__(self, *, keeps_variants: bool = False) -> None:
        super().__init__(keeps_variants=keeps_variants)
        self._rows: dict[tuple[bytes, int, int], int] = {}  # by name, hash and number of blocks
        self._first_seen: dict[bytes, tuple[int, int, str]] = {}  # by name: the hash, the blocks and the input
        self._fids = array("I")  # by row, as first seen
        self._ids_differ = False
        self._callees: dict[tuple[int | None, int], int] = {}  # by row and 0 or, with no entry, by None and id
        self._entries = Tally(1, 2, 4, MAX_COUNT)
        self._blocks = Tally(2, 2, 2, MAX_COUNT)
        self._edges = Tally(3, 2, 0, MAX_COUNT)
        self._calls = Tally(4, 2, 3, MAX_COUNT)
        self._probes = Probes()

    @staticmethod
    def check(profile: BlockStore) -> None:
        list(inline_trees(profile))

    def add(self, profile: BlockStore, weight: int) -> None:
        given = profile.columns
        entries = self._entry_rows(profile)
        shapes = (given.entry_hash, given.entry_nblocks, given.entry_guid, given.entry_descriptor_hash)
        self._entries.add((entries, given.entry_exec, given.entry_extern, *shapes), weight)

        key = (spread(entries, given.entry_first_block), given.block_id)
        blocks = self._blocks.add(
            (*key, given.block_exec, given.block_events, given.block_insns, given.block_hash), weight
        )

        # The edge to the next block sorts last, as llvm-bolt writes the taken edge before the fall-through.
        next_blocks = map((1).__add__, spread(given.block_id, given.block_first_edge))
        falls_through = bytes(map(eq, given.edge_target, next_blocks))
        edge = (spread(blocks, given.block_first_edge), falls_through, given.edge_target)
        self._edges.add((*edge, given.edge_count, given.edge_mispredicted), weight)

        callees = self._callee_numbers(given, entries)
        call = (spread(blocks, given.block_first_call), given.call_offset, callees, given.call_entry)
        probe = (given.call_probe, given.call_probe_node, given.call_probe_indirect)
        self._calls.add((*call, given.call_count, given.call_mispredicted, *probe), weight)
        self._probes.add(profile, entries, blocks, refuses=not self._keeps_variants)

    def finish(self, headers: Headers, path: str) -> BlockStore:
        """Entries are sorted by id, blocks by `bid`, and calls by offset and callee."""
        functions = list(map(_Function._make, self._rows))
        fids, warnings = self._fids, []
        renumbered = self._ids_differ or headers.is_renumbered or len(set(fids) - {0}) != len(fids)
        if renumbered:
            for fid, function in enumerate(sorted(functions), 1):
                fids[self._rows[function]] = fid
            if any(fid for _, fid in self._callees):
                text = (
                    "the inputs number their functions differently, so a callee that has no entry in its own input "
                    "became unknown; --binary can name those of direct calls"
                )
                warnings.append(about("callees-unknown", path, text))
        callee_ids = [fids[row] if row is not None else 0 if renumbered else fid for row, fid in self._callees]
        self._calls.translate(_CALLEE, array("I", callee_ids))

        self._entries.translate(0, fids)
        entry_ranks, (fid_column, executed, extern, hashes, nblocks, guid, checksum) = self._entries.finish("IQqQIqq")
        self._blocks.translate(_PARENT, entry_ranks)
        block_ranks, (entry_of, bids, block_exec, events, insns, block_hashes) = self._blocks.finish("IIqqIq")
        self._edges.translate(_PARENT, block_ranks)
        _, (edge_block, _, targets, taken, edge_missed) = self._edges.finish("IbIQq")
        self._calls.translate(_PARENT, block_ranks)
        _, (call_block, offsets, callees, entry_points, called, call_missed, *probe) = self._calls.finish("IIIiQqiib")
        names = [function.name for _, function in sorted(zip(fids, functions, strict=True))]
        columns = Columns(
            names=memoryview(b"".join(names)),
            entry_name_start=memoryview(array("Q", accumulate(map(len, names), initial=0))).toreadonly(),
            entry_fid=fid_column,
            entry_hash=hashes,
            entry_exec=executed,
            entry_extern=extern,
            entry_nblocks=nblocks,
            entry_first_block=first_children(fid_column, entry_of),
            entry_guid=guid,
            entry_descriptor_hash=checksum,
            block_id=bids,
            block_insns=insns,
            block_hash=block_hashes,
            block_exec=block_exec,
            block_events=events,
            block_first_edge=first_children(bids, edge_block),
            block_first_call=first_children(bids, call_block),
            edge_target=targets,
            edge_count=taken,
            edge_mispredicted=edge_missed,
            call_offset=offsets,
            call_fid=callees,
            call_entry=entry_points,
            call_count=called,
            call_mispredicted=call_missed,
            call_probe=probe[0],
            call_probe_node=probe[1],
            call_probe_indirect=probe[2],
            **self._probes.columns(entry_ranks, block_ranks),
        )
        if any(tally.saturated() for tally in (self._entries, self._blocks, self._edges, self._calls)):
            warnings.append(about("counts-capped", path, f"sums that do not fit in 64 bits were cut to {MAX_COUNT}"))
        return BlockStore(path, headers.merged(renumbered=renumbered), warnings, columns)

    def _entry_rows(self, profile: BlockStore) -> "array[int]":
        given, rows = profile.columns, array("I")
        names = (given.names[start:end].tobytes() for start, end in pairwise(given.entry_name_start))
        functions = zip(names, given.entry_hash, given.entry_nblocks, strict=True)
        for function, fid in zip(functions, given.entry_fid, strict=True):
            row = self._rows.get(function)
            if row is None:
                self._check_code(profile, _Function(*function))
                row = self._rows[function] = len(self._fids)
                self._fids.append(fid)
            elif self._fids[row] != fid:
                self._ids_differ = True
            rows.append(row)
        return rows

    def _check_code(self, profile: BlockStore, function: _Function) -> None:
        name, digest, nblocks = function
        known_digest, known_nblocks, path = self._first_seen.setdefault(name, (digest, nblocks, profile.path))
        if (known_digest, known_nblocks) != (digest, nblocks) and not self._keeps_variants:
            cause = (
                f"the code of {as_text(name)} is of another build: it has hash {digest:#x} "
                f"and nblocks {nblocks} here, but {known_digest:#x} and {known_nblocks} in {path}"
            )
            raise InputError(profile.path, cause, ONTO_ONE_BUILD)

    def _callee_numbers(self, given: Columns, entries: "array[int]") -> "array[int]":
        row_of = dict(zip(given.entry_fid, entries, strict=True))  # the last entry with an id has it
        row_of.pop(0, None)
        known = self._callees
        numbers = {
            fid: known.setdefault((row_of[fid], 0) if fid in row_of else (None, fid), len(known))
            for fid in set(given.call_fid)
        }
        return array("I", map(numbers.__getitem__, given.call_fid))
