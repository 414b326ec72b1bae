"""Blocks or records as lines for people, whichever store or binary they come from."""

from collections.abc import Sequence
from typing import NamedTuple

from boltprof.binary.source_lines import NO_LINE, SourceLine
from boltprof.profile.block_counts import by_flow


class Edge(NamedTuple):
    target: str  # a node's label
    times: int | None = None  # here and below, None where the profile has no say
    mispredicted: int = 0


class Call(NamedTuple):
    place: str
    at: int  # `place` as a number: an address in the binary, or an offset in the profile
    callee: str | None  # a BOLT name
    times: int | None = None
    mispredicted: int = 0
    callee_id: int = 0  # all that a profile has of a callee with no entry
    source: SourceLine = NO_LINE


class Node(NamedTuple):
    """A block of the binary, or one that the profile recorded. In fdata, an offset at which records start."""

    label: str
    place: str
    at: int | None
    size: int | None  # bytes in the binary, instructions in the profile
    times: int | None
    edges: Sequence[Edge]
    calls: Sequence[Call]
    note: str = ""
    marked: bool = False  # whether the entry stops fitting here
    source: SourceLine = NO_LINE


class Listing(NamedTuple):
    title: str = ""
    columns: tuple[str, ...] = ()  # the headings of a node's label, place and size
    nodes: Sequence[Node] = ()
    misfit: str | None = None  # a sentence on where the entry stops fitting
    marked: int | None = None  # the block of the CFG that it is about


def with_flow(nodes: list[Node]) -> list[Node]:
    """With each block's count as its edges and calls show it."""
    at = {node.label: position for position, node in enumerate(nodes)}
    known = [max([node.times or 0, *(call.times or 0 for call in node.calls)]) for node in nodes]
    edges = ((n, at.get(edge.target, -1), edge.times or 0) for n, node in enumerate(nodes) for edge in node.edges)
    return [node._replace(times=times) for node, times in zip(nodes, by_flow(known, edges), strict=True)]
