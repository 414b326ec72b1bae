"""How the block store's columns group into tables, and which table's rows own which."""

from typing import NamedTuple

from boltprof._native._core import yaml_columns
from boltprof.profile.columns import BLOCK_FIELDS, CALL_FIELDS, EDGE_FIELDS, HEAD_FIELDS, Columns

ITEM_TYPES = {name: item_type for name, item_type, _ in yaml_columns() if name in Columns._fields}
OPTIONAL = frozenset(name for name, _, is_optional in yaml_columns() if is_optional)


class Table(NamedTuple):
    """The columns of one kind of record. The first of `values` is never empty while there are rows."""

    values: tuple[str, ...]
    children: tuple[tuple[str, "Table"], ...] = ()  # each with the column that says where a row's children start


NAMES = Table(("names",))
EDGES = Table(EDGE_FIELDS)
CALLS = Table((*CALL_FIELDS, "call_probe", "call_probe_node", "call_probe_indirect"))
PROBES = Table(
    ("probe_keys", "probe_block_mask", "probe_node"),
    tuple((f"probe_first_{item}", Table((f"probe_{item}s",))) for item in ("block", "node", "call", "indirect_call")),
)
BLOCKS = Table(
    BLOCK_FIELDS,
    (
        ("block_first_edge", EDGES),
        ("block_first_call", CALLS),
        ("block_first_probe", PROBES),
        ("block_first_flat_probe", Table(("flat_probe_guid", "flat_probe_id", "flat_probe_type"))),
    ),
)
NODES = Table(("node_guid_index", "node_parent_delta", "node_call_site"))
ENTRY_PROBE_FIELDS = ("entry_guid", "entry_descriptor_hash")
ENTRY_PARTS = (("entry_first_block", BLOCKS), ("entry_first_node", NODES))
ENTRIES = Table((*HEAD_FIELDS, *ENTRY_PROBE_FIELDS), (("entry_name_start", NAMES), *ENTRY_PARTS))
COUNTS = frozenset(
    ("entry_exec", "entry_extern", "block_exec", "block_events", *EDGES.values[1:], "call_count", "call_mispredicted")
)
