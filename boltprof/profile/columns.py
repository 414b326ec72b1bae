"""The block store's data: one flat typed column for each field of each kind of record."""

from typing import NamedTuple

SAME_GUID = 2**32 - 1  # in `node_guid_index`: an inline tree node without `g`

# The columns behind the numbers of an EntryHead, a BlockRow, an EntryEdge and an EntryCall.
HEAD_FIELDS = ("entry_fid", "entry_hash", "entry_exec", "entry_extern", "entry_nblocks")
BLOCK_FIELDS = ("block_id", "block_insns", "block_hash", "block_exec", "block_events")
EDGE_FIELDS = ("edge_target", "edge_count", "edge_mispredicted")
CALL_FIELDS = ("call_offset", "call_fid", "call_entry", "call_count", "call_mispredicted")


class Columns(NamedTuple):
    """Rows are in file order. Row i of a parent owns the child rows from `first[i]` up to `first[i + 1]`.

    The comments give the item type: B is a byte, I is 32 bits and Q is 64. A column marked ? is empty when all its
    values are 0, so a field that a profile does not use costs nothing. `value` and `rows` read those too.
    """

    names: memoryview  # B
    entry_name_start: memoryview  # Q, first
    entry_fid: memoryview  # I
    entry_hash: memoryview  # Q
    entry_exec: memoryview  # Q
    entry_extern: memoryview  # Q?
    entry_nblocks: memoryview  # I
    entry_first_block: memoryview  # I

    block_id: memoryview  # I
    block_insns: memoryview  # I
    block_hash: memoryview  # Q?
    block_exec: memoryview  # Q?
    block_events: memoryview  # Q?
    block_first_edge: memoryview  # I
    block_first_call: memoryview  # I

    edge_target: memoryview  # I
    edge_count: memoryview  # Q
    edge_mispredicted: memoryview  # Q?

    call_offset: memoryview  # I
    call_fid: memoryview  # I
    call_entry: memoryview  # I?, `disc`
    call_count: memoryview  # Q
    call_mispredicted: memoryview  # Q?

    # Pseudo probes as release 22 writes them. Values are kept as written, with no delta or default resolved.
    call_probe: memoryview  # I?, `pp`
    call_probe_node: memoryview  # I?, `ppn`
    call_probe_indirect: memoryview  # B?, `ind`
    entry_first_node: memoryview  # I?, `inline_tree`
    node_guid_index: memoryview  # I, `g`; 2**32 - 1 when absent, which repeats the previous node's
    node_parent_delta: memoryview  # I?, `p`
    node_call_site: memoryview  # I?, `cs`
    block_first_probe: memoryview  # I?, `probes`
    probe_keys: memoryview  # B, a bit for each key present, from the lowest: blk, ids, blx, id, call, icall
    probe_first_block: memoryview  # I?
    probe_blocks: memoryview  # Q, `blk`
    probe_first_node: memoryview  # I?
    probe_nodes: memoryview  # I, `ids`
    descriptor_guids: memoryview  # Q, `gs`
    descriptor_hash_indices: memoryview  # I, `gh`
    descriptor_hashes: memoryview  # Q, `hs`

    # What the releases between 19 and 22 add to an item of `probes`.
    probe_block_mask: memoryview  # Q?, `blx`
    probe_node: memoryview  # I?, `id`
    probe_first_call: memoryview  # I?
    probe_calls: memoryview  # Q, `call`
    probe_first_indirect_call: memoryview  # I?
    probe_indirect_calls: memoryview  # Q, `icall`

    # Pseudo probes as release 19 writes them.
    entry_guid: memoryview  # Q?
    entry_descriptor_hash: memoryview  # Q?, `pseudo_probe_desc_hash`
    block_first_flat_probe: memoryview  # I?, `pseudo_probes`
    flat_probe_guid: memoryview  # Q
    flat_probe_id: memoryview  # Q
    flat_probe_type: memoryview  # B

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)


def value(column: memoryview, row: int) -> int:
    return column[row] if column else 0


def rows(first: memoryview, row: int) -> range:
    """The child rows that a parent's row owns."""
    return range(first[row], first[row + 1]) if first else range(0)
