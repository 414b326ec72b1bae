"""The costs of a block store's entries."""

from collections.abc import Sequence
from itertools import accumulate, chain, repeat

from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.costs import UNKNOWN_CALLEE, CostColumns, CostFinder, column
from boltprof.profile.columns import Columns


class BlockCosts(CostFinder):
    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        fids, ids = verdicts.profile.columns.call_fid, verdicts.profile.ids
        targets = ((fid, verdicts.target[ids[fid]]) for fid in set(fids) if fid in ids)
        known = {fid: function for fid, function in targets if function is not None}
        self._callees = column(map(known.get, fids, repeat(UNKNOWN_CALLEE)))  # by call

    def entered(self, function: int, entry: int) -> int:
        return self._verdicts.profile.exec_count(self._verdicts.applied_with(entry)[-1])

    def find(self, functions: Sequence[int], entries: Sequence[int], derivations: bytes) -> CostColumns:
        profile, applied = self._verdicts.profile, list(map(self._verdicts.applied_with, entries))
        columns = entry_columns(profile.columns, functions, applied, self._callees)
        return self._verdicts.code.scanned().entry_costs(derivations, columns, profile.header.dfs_order)


def entry_columns(
    held: Columns, functions: Sequence[int], entries: Sequence[Sequence[int]], callees: memoryview
) -> tuple[memoryview, ...]:
    """The C core's `bp_costs_request`. `entries[k]` are those that go to `functions[k]`."""
    return (
        *(column(functions), column(accumulate(map(len, entries), initial=0)), column(chain(*entries))),
        *(held.entry_first_block, held.block_id, held.block_first_edge, held.block_first_call),
        *(held.edge_target, held.call_offset, callees, held.block_exec),
        *(held.edge_count, held.edge_mispredicted, held.call_count, held.call_mispredicted),
    )
