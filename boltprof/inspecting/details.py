"""All that is known of one function, in the same form whatever the profile's kind and the verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from boltprof.binary import Cfg, Function, index_of
from boltprof.binary.cfg import SiteKind
from boltprof.matching import MatchedFunction, Outcome, entry_of
from boltprof.matching.finding import Subject
from boltprof.matching.listing import Call, Edge, Listing, Node, with_flow


class Details(NamedTuple):
    outcome: Outcome
    name: str
    entry: MatchedFunction | None
    function: Function | None
    blocks: list[Node]  # of the binary
    recorded: Listing  # of the profile, if its counts did not land on `blocks`


def details_of(outcome: Outcome, subject: Subject) -> Details:
    if isinstance(subject, Function):
        cfg = outcome.program.code().cfg(index_of(subject))
        return Details(outcome, subject.name, None, subject, _bare_blocks(outcome, cfg), Listing())

    function, recorded = subject.function, Listing() if subject.fits else outcome.listing(entry_of(subject))
    if subject.fits or subject.verdict == "valid":
        blocks = _counted_blocks(subject, outcome.profile.is_sample)
    else:
        blocks = _bare_blocks(outcome, outcome.code.cfg(index_of(function)) if function else None)
    if recorded.marked is not None:
        blocks[recorded.marked] = blocks[recorded.marked]._replace(marked=True)
    return Details(outcome, subject.name, subject, function, blocks, recorded)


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


def _counted_blocks(entry: MatchedFunction, sampled: bool) -> list[Node]:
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
    return nodes if sampled or entry.verdict == "valid" else with_flow(nodes)


def _bare_blocks(outcome: Outcome, cfg: Cfg | None) -> list[Node]:
    if cfg is None:
        return []
    bids = {block: bid for bid, block in enumerate(cfg.order(outcome.profile.header.dfs_order))}
    labels = [_label(bids.get(block), cfg.address + cfg.offset(block)) for block in range(len(cfg))]
    nodes = []
    for block, sites in enumerate(cfg.sites_by_block()):
        calls = []
        for site in sites:
            if site.kind != SiteKind.INDIRECT_JUMP:
                callee = None if site.target is None else outcome.program.function(site.target)
                name = None if callee is None else outcome.table.primary_name(callee)
                calls.append(Call(f"{cfg.address + site.offset:#x}", name))
        edges = [Edge(labels[target]) for target in cfg.successors(block)]
        nodes.append(Node(labels[block], f"{cfg.address + cfg.offset(block):#x}", cfg.size(block), None, edges, calls))
    return nodes
