"""A profile's pseudo probes, as a source of positions for the C core."""

from boltprof._native import _core
from boltprof.profile.block_store import BlockStore

_COLUMNS = (  # in the order of `bp_probe_column`
    *("entry_first_block", "entry_first_node", "node_guid_index", "node_parent_delta", "node_call_site"),
    *("descriptor_guids", "block_first_call", "call_probe", "call_probe_node", "block_first_probe", "probe_keys"),
    *("probe_first_block", "probe_blocks", "probe_first_node", "probe_nodes", "probe_block_mask", "probe_node"),
)


def probe_source(store: BlockStore) -> object | None:
    """The capsule, whose places are entries. Release 19's probes have no inline trees, and give none."""
    columns = store.columns
    if not (columns.node_guid_index and columns.descriptor_guids):
        return None
    return _core.profile_probes(*(getattr(columns, name) for name in _COLUMNS))
