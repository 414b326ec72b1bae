"""The parts of a profile as plain values."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Header(NamedTuple):
    """What a profile says about itself."""

    binary_name: str
    build_id: str  # as written: hex digits, "<unknown>" or ""
    flags: tuple[str, ...]  # of "lbr", "sample" and "memevent", in that order
    origin: str
    events: str
    dfs_order: bool  # whether block ids and function hashes follow depth-first order rather than the layout
    hash_func: Literal["xxh3", "std-hash"]


class EntryEdge(NamedTuple):
    """A block's successor, as the profile has it."""

    bid: int  # the target block
    taken_count: int
    mispredicted: int


class EntryCall(NamedTuple):
    """A call from a block, as the profile has it. An indirect call has one for each target."""

    offset: int  # from the start of the block
    fid: int  # the callee; 0 when unknown
    entry_point: int  # 0 for the callee's main entry, 1 and up for secondary ones
    call_count: int
    mispredicted: int


class Record(NamedTuple):
    """A line of fdata. A sample has no target, and a memory record's is the data that was read."""

    kind: Literal["branch", "sample", "memory"]
    source: str
    source_offset: int
    target: str | None
    target_offset: int | None
    count: int  # type: ignore[assignment]
    mispredicted: int


class BlockRow(NamedTuple):
    bid: int
    insns: int
    hash: int
    exec_count: int
    events: int
    edges: Sequence[EntryEdge]
    calls: Sequence[EntryCall]


class EntryHead(NamedTuple):
    name: bytes
    fid: int
    hash: int
    exec_count: int
    extern_count: int
    nblocks: int
