"""One function's counts on its blocks, edges and call sites."""

from collections.abc import Callable
from typing import NamedTuple

from boltprof._native import _core
from boltprof.binary import Function, Program
from boltprof.binary.cfg import DIRECT_SITES, Cfg, Site, SiteKind
from boltprof.profile import BlockRow, EntryCall, Header
from boltprof.profile.block_counts import as_bolt_derives

_SAMPLE_SCALE = 1000


class MatchedEdge(NamedTuple):
    """An edge of the function's CFG."""

    target: int  # the address of the block that it leads to
    taken_count: int
    mispredicted: int


class MatchedCall(NamedTuple):
    """A call instruction. An indirect one gives a MatchedCall for each of its records."""

    address: int
    callee: Function | None  # None when neither the profile nor the instruction names one
    entry_point: int  # 0 for the callee's main entry, 1 and up for secondary ones
    call_count: int
    mispredicted: int


class MatchedBlock(NamedTuple):
    """A block of the function, with the counts that landed on it."""

    bid: int | None  # its number in the profile; depth-first order gives an unreachable block none
    address: int
    size: int
    exec_count: int
    edges: tuple[MatchedEdge, ...]
    calls: tuple[MatchedCall, ...]
    source_file: str | None = None  # of its first instruction that has a line in DWARF
    source_line: int | None = None


class Counts(NamedTuple):
    exec_count: int | None
    blocks: tuple[MatchedBlock, ...]


def sample_unit(header: Header) -> "_core.SampleUnit":
    if "cycles" in header.events or "instructions" in header.events:
        return _core.SampleUnit.INSTRUCTION
    return _core.SampleUnit.BRANCH if "branches" in header.events else _core.SampleUnit.BLOCK


class CountSheet:
    """A CFG's counts while records are added. A record that does not fit is passed over."""

    def __init__(self, cfg: Cfg, header: Header) -> None:
        self.cfg = cfg
        self.header = header
        self.order = cfg.order(header.dfs_order)
        self.successors = [list(cfg.successors(block)) for block in range(len(cfg))]
        self.sites = [{site.offset: site for site in cfg.sites(block)} for block in range(len(cfg))]
        self.exec_count = 0
        self.clear()

    def clear(self) -> None:
        """Forget all but the function's own count."""
        self.block_counts = [0] * len(self.cfg)
        self.taken = [[0] * len(targets) for targets in self.successors]
        self.mispredicted = [[0] * len(targets) for targets in self.successors]
        self.calls: dict[int, list[EntryCall]] = {}  # by the site's offset

    def add(self, exec_count: int, blocks: list[BlockRow]) -> None:
        records = [(self.order[record.bid], record) for record in blocks if record.bid < len(self.order)]
        if "sample" in self.header.flags:
            self.set_samples([(block, record.events) for block, record in records])
        else:
            self.exec_count = exec_count
            for block, record in records:
                self.block_counts[block] = record.exec_count
                self._add_calls(block, record)
                self._add_edges(block, record)

    def set_samples(self, samples_by_block: list[tuple[int, int]]) -> None:
        self.exec_count = 0
        for block, samples in samples_by_block:
            self.block_counts[block] = samples * _SAMPLE_SCALE // self._sample_divisor(block)
            if self.cfg.is_entry(block):
                self.exec_count += self.block_counts[block]

    def _sample_divisor(self, block: int) -> int:
        """Samples gather in proportion to a block's length, or to its branches; this takes that out."""
        unit = sample_unit(self.header)
        if unit == _core.SampleUnit.INSTRUCTION:
            return self.cfg.instruction_count(block) or 1
        if unit == _core.SampleUnit.BRANCH:
            return 1 + sum(site.kind != SiteKind.INDIRECT_JUMP for site in self.sites[block].values())
        return 1

    def _add_calls(self, block: int, record: BlockRow) -> None:
        for call in record.calls:
            site = self.sites[block].get(self.cfg.offset(block) + call.offset)
            # A direct call keeps its first record; those of an indirect call pile up.
            if site is not None and not (site.kind in DIRECT_SITES and site.offset in self.calls):
                self.calls.setdefault(site.offset, []).append(call)

    def _add_edges(self, block: int, record: BlockRow) -> None:
        for edge in record.edges:
            if edge.bid < len(self.order):
                for source, position in self.cfg.route(block, self.order[edge.bid]):
                    self.taken[source][position] += edge.taken_count
                    self.mispredicted[source][position] += edge.mispredicted

    def derive_block_counts(self) -> None:
        cfg = self.cfg
        entered = [count * (cfg.is_entry(at) or cfg.is_landing_pad(at)) for at, count in enumerate(self.block_counts)]
        edges = [
            (source, target, taken)
            for source, targets in enumerate(self.successors)
            for target, taken in zip(targets, self.taken[source], strict=True)
        ]
        direct = ([at for at, site in sites.items() if site.kind in DIRECT_SITES] for sites in self.sites)
        called = [
            max((self.calls[at][0].call_count for at in sites if at in self.calls), default=0) for sites in direct
        ]
        self.block_counts = as_bolt_derives(entered, edges, called)


def matched_blocks(
    sheet: CountSheet, program: Program, callee_of: Callable[[Site, EntryCall | None], tuple[int | None, int]]
) -> tuple[MatchedBlock, ...]:
    """`callee_of` gives the function and the entry point that a site's record means."""

    def call(site: Site, record: EntryCall | None) -> MatchedCall:
        callee, entry_point = callee_of(site, record)
        function = None if callee is None else Function(program, callee)
        counts = (entry_point, record.call_count, record.mispredicted) if record else (0, 0, 0)
        return MatchedCall(cfg.address + site.offset, function, *counts)

    cfg = sheet.cfg
    bids = {block: bid for bid, block in enumerate(sheet.order)}
    blocks = []
    for block in range(len(cfg)):
        edges = zip(sheet.successors[block], sheet.taken[block], sheet.mispredicted[block], strict=True)
        calls: list[MatchedCall] = []
        for site in sheet.sites[block].values():
            if site.offset in sheet.calls:
                calls += (call(site, record) for record in sheet.calls[site.offset])
            elif site.kind != SiteKind.INDIRECT_JUMP:
                calls.append(call(site, None))
        blocks.append(
            MatchedBlock(
                bid=bids.get(block),
                address=cfg.address + cfg.offset(block),
                size=cfg.size(block),
                exec_count=sheet.block_counts[block],
                edges=tuple(MatchedEdge(cfg.address + cfg.offset(to), taken, missed) for to, taken, missed in edges),
                calls=tuple(calls),
            )
        )
    return tuple(blocks)
