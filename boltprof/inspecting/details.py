"""All that is known of one function, in the same form whatever the profile's kind and the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from boltprof.binary import Function
from boltprof.binary.cfg import Cfg, SiteKind
from boltprof.matching.blocks.differences import OFFSET, Difference, differences, first_difference
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.finding import Subject
from boltprof.matching.records.outcome import FdataVerdicts
from boltprof.matching.views import Match, MatchedFunction
from boltprof.profile.columns import rows, value
from boltprof.profile.views import Entry


class Edge(NamedTuple):
    target: str  # a node's label
    times: int | None = None  # here and below, None where the profile has no say
    mispredicted: int = 0


class Call(NamedTuple):
    place: str
    callee: str | None  # a BOLT name
    times: int | None = None
    mispredicted: int = 0


class Node(NamedTuple):
    """A block of the binary, or one that the profile recorded. In fdata, an offset at which records start."""

    label: str
    place: str
    size: int | None  # bytes in the binary, instructions in the profile
    times: int | None
    edges: Sequence[Edge]
    calls: Sequence[Call]
    note: str = ""
    marked: bool = False  # whether the entry stops fitting here


class Portrait(NamedTuple):
    match: Match
    name: str
    entry: MatchedFunction | None
    function: Function | None
    blocks: list[Node]  # of the binary
    recorded: list[Node]  # of the profile, if its counts did not land on `blocks`
    misfit: str | None  # where the entry stops fitting


def portray(match: Match, subject: Subject) -> Portrait:
    if isinstance(subject, Function):
        cfg = match.binary._code().cfg(subject._index)
        return Portrait(match, subject.name, None, subject, _bare_blocks(match, cfg), [], None)

    verdicts, function = match._verdicts, subject.function
    cfg = None if function is None else verdicts.pairing.code.cfg(function._index)
    misfit, marked = None, None
    if subject.fits:
        recorded = []
    elif isinstance(verdicts, Verdicts):
        entry, found = match.profile[subject._entry], []
        if cfg is not None and not verdicts.producers.explain(subject._entry):
            found = differences(entry, cfg, match.profile.header)
            misfit, marked = _describe(match, cfg, first_difference(found))
        recorded = _entry_blocks(match, entry, found)
    else:
        offset = _misfit_offset(verdicts, subject)
        recorded = _fdata_records(verdicts, subject._entry, offset)
        if cfg is not None and offset is not None:
            inside = offset < cfg.offset(len(cfg))
            marked = max(block for block in range(len(cfg)) if cfg.offset(block) <= offset) if inside else None
            misfit = f"It stops fitting at +{offset:#x}, " + (
                "beyond the function's end." if marked is None else f"which is {cfg.address + offset:#x} now."
            )
    counted = subject.fits or subject.verdict == "valid"
    blocks = _counted_blocks(subject) if counted else _bare_blocks(match, cfg)
    if marked is not None:
        blocks[marked] = blocks[marked]._replace(marked=True)
    return Portrait(match, subject.name, subject, function, blocks, recorded, misfit)


def hottest(nodes: Sequence[Node], most: int) -> list[Node]:
    """All nodes if they are few. Or else the marked one and the hottest, or the nearest if there are no counts."""
    if len(nodes) <= most:
        return list(nodes)
    centre = next((at for at, node in enumerate(nodes) if node.marked), 0)
    any_ran = any(node.times for node in nodes)
    worthy = [at for at, node in enumerate(nodes) if node.times or node.marked or not any_ran]
    worthy.sort(key=lambda at: (not nodes[at].marked, -(nodes[at].times or 0), abs(at - centre)))
    return [nodes[at] for at in sorted(worthy[:most])]


def _label(bid: int | None, address: int) -> str:
    return f"{address:#x}" if bid is None else str(bid)


def _counted_blocks(entry: MatchedFunction) -> list[Node]:
    sampled = entry._match.profile.is_sample
    labels = {block.address: _label(block.bid, block.address) for block in entry.blocks}
    nodes = []
    for block in entry.blocks:
        edges = [Edge(labels[to], None if sampled else taken, missed) for to, taken, missed in block.edges]
        calls = [
            Call(f"{address:#x}", callee.name if callee else None, None if sampled else times, missed)
            for address, callee, _, times, missed in block.calls
        ]
        nodes.append(Node(labels[block.address], f"{block.address:#x}", block.size, block.exec_count, edges, calls))
    # llvm-bolt derives no block counts for a function that it will not optimize.
    return nodes if sampled or entry.verdict == "valid" else _with_flow(nodes)


def _with_flow(nodes: list[Node]) -> list[Node]:
    """A block ran at least as often as its edges enter or leave it, and as any one of its calls was made."""
    entered: Counter[str] = Counter()
    for edge in (edge for node in nodes for edge in node.edges):
        entered[edge.target] += edge.times or 0

    def times(node: Node) -> int:
        left = sum(edge.times or 0 for edge in node.edges)
        return max(node.times or 0, entered[node.label], left, *(call.times or 0 for call in node.calls))

    return [node._replace(times=times(node)) for node in nodes]


def _bare_blocks(match: Match, cfg: Cfg | None) -> list[Node]:
    if cfg is None:
        return []
    bids = {block: bid for bid, block in enumerate(cfg.order(match.profile.header.dfs_order))}
    labels = [_label(bids.get(block), cfg.address + cfg.offset(block)) for block in range(len(cfg))]
    nodes = []
    for block, sites in enumerate(cfg.sites_by_block()):
        calls = []
        for site in sites:
            if site.kind != SiteKind.INDIRECT_JUMP:
                callee = None if site.target is None else match.binary.function(site.target)
                calls.append(Call(f"{cfg.address + site.offset:#x}", callee.name if callee else None))
        edges = [Edge(labels[target]) for target in cfg.successors(block)]
        nodes.append(Node(labels[block], f"{cfg.address + cfg.offset(block):#x}", cfg.size(block), None, edges, calls))
    return nodes


def _describe(match: Match, cfg: Cfg, first: Difference | None) -> tuple[str, int | None]:
    """A sentence on the first difference, and the block of the CFG that it is about."""
    if first is None:
        return "Nothing that the entry says of its blocks differs; it lists only those that ran.", None
    order = cfg.order(match.profile.header.dfs_order)
    block = order[first.bid] if first.bid < len(order) else None
    place = "" if block is None else f" ({cfg.address + cfg.offset(block):#x})"
    opening = "It stops fitting at" if first.telling else "Its blocks keep their shape. The first to differ is"
    return f"{opening} block {first.bid}{place}: {first.text}.", block


def _entry_blocks(match: Match, entry: Entry, found: list[Difference]) -> list[Node]:
    profile, notes, first = match.profile, {each.bid: each.text for each in found}, first_difference(found)
    nodes = []
    for block in sorted(entry.blocks, key=lambda block: block.bid):
        calls = []
        for call in block.calls:
            callee = profile.by_id(call.fid)
            name = callee.name if callee else f"(id {call.fid}, no entry)" if call.fid else None
            calls.append(Call(f"+{call.offset:#x}", name, call.call_count, call.mispredicted))
        nodes.append(
            Node(
                label=str(block.bid),
                place=f"+{block.hash & OFFSET:#x}" if block.hash else "",
                size=block.insns,
                times=block.events if profile.is_sample else block.exec_count,
                edges=[Edge(str(edge.bid), edge.taken_count, edge.mispredicted) for edge in block.edges],
                calls=calls,
                note=notes.get(block.bid, ""),
                marked=first is not None and first.bid == block.bid,
            )
        )
    return nodes if profile.is_sample else _with_flow(nodes)


def _misfit_offset(verdicts: FdataVerdicts, entry: MatchedFunction) -> int | None:
    """The end, in this function, of the first record that does not fit."""
    function, branches = verdicts.function(entry._entry), verdicts.pairing.records.branches
    if function is None or entry.fits is not False:
        return None
    row = verdicts.pairing.fit_of[function].row
    leaves = branches.source[row] == entry._entry or not branches.target
    return branches.source_offset[row] if leaves else branches.target_offset[row]


def _fdata_records(verdicts: FdataVerdicts, entry: int, misfit: int | None) -> list[Node]:
    records = verdicts.pairing.records
    index, branches = records.by_entry, records.branches
    by_offset: dict[int, list[int]] = {}
    for position in rows(index.first_leaving, entry):
        by_offset.setdefault(branches.source_offset[index.leaving[position]], []).append(index.leaving[position])
    nodes = []
    for offset, starting in sorted(by_offset.items()):
        edges, calls = [], []
        for row in starting if branches.target else ():
            counts = branches.counts[row], value(branches.mispredicted, row)
            place = f"+{branches.target_offset[row]:#x}"
            if branches.target[row] == entry:
                edges.append(Edge(place, *counts))
                continue
            name = records.name(branches.target[row]).decode("utf-8", "surrogateescape")
            if branches.target_offset[row]:  # most likely a return
                edges.append(Edge(name + place, *counts))
            else:
                calls.append(Call(f"+{offset:#x}", name, *counts))
        total = sum(branches.counts[row] for row in starting)
        nodes.append(Node(f"+{offset:#x}", "", None, total, edges, calls, marked=offset == misfit))
    return nodes
