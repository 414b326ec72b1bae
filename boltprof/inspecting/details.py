"""All that is known of one function, in the same form whatever the profile's kind and the verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from boltprof.binary import Function, index_of
from boltprof.binary.cfg import Cfg, SiteKind
from boltprof.binary.source_lines import NO_LINE, SourceLine, first_lines
from boltprof.diagnostics import Diagnostic, about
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
    source: SourceLine = NO_LINE  # where the function's code starts


def details_of(outcome: Outcome, subject: Subject) -> Details:
    details, program = _without_source(outcome, subject), outcome.program
    if details.function is None:
        return details
    [start] = first_lines(program, [(details.function.address, details.function.size)])
    lines = first_lines(program, [(node.at or 0, node.size or 0) for node in details.blocks])
    of_calls = iter(first_lines(program, [(call.at, 1) for node in details.blocks for call in node.calls]))
    blocks = [
        node._replace(source=line, calls=[call._replace(source=next(of_calls)) for call in node.calls])
        for node, line in zip(details.blocks, lines, strict=True)
    ]
    return details._replace(blocks=blocks, source=start)


def source_warnings(details: Details) -> list[Diagnostic]:
    program = details.outcome.program
    faults = program.dwarf.faults if details.function and program.dwarf else []
    text = "source lines are missing where the binary's DWARF cannot be read"
    return [about("dwarf-unreadable", program.path, f"{text}: {fault}") for fault in faults[:1]]


def callers_of(details: Details) -> list[tuple[MatchedFunction, int]]:
    """With their numbers of calls, the largest first."""
    outcome, entry, function = details.outcome, details.entry, details.function
    found = outcome.callers(index_of(function) if function else None, entry_of(entry) if entry else None)
    return [(MatchedFunction(outcome, caller), times) for caller, times in found.items()]


def _without_source(outcome: Outcome, subject: Subject) -> Details:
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
            Call(f"{address:#x}", address, callee.name if callee else None, None if sampled else times, missed)
            for address, callee, _, times, missed in block.calls
        ]
        at = block.address
        nodes.append(Node(labels[at], f"{at:#x}", at, block.size, block.exec_count, edges, calls))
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
                calls.append(Call(f"{cfg.address + site.offset:#x}", cfg.address + site.offset, name))
        edges = [Edge(labels[target]) for target in cfg.successors(block)]
        at = cfg.address + cfg.offset(block)
        nodes.append(Node(labels[block], f"{at:#x}", at, cfg.size(block), None, edges, calls))
    return nodes
