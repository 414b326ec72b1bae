"""Moves counts between two views of the same code. Nothing is inferred: an offset means the same in both."""

from bisect import bisect_right
from collections.abc import Sequence

from boltprof.binary.cfg import Cfg
from boltprof.profile import BlockRow, EntryEdge
from boltprof.profile.block_builder import summed


def in_address_order(rows: Sequence[BlockRow], order: Sequence[int]) -> list[BlockRow]:
    """Renumbers blocks, given the block of each `bid`. Rows, edges and calls keep their positions."""
    return [
        row._replace(bid=order[row.bid], edges=[edge._replace(bid=order[edge.bid]) for edge in row.edges])
        for row in rows
    ]


def recut(rows: Sequence[BlockRow], old: Cfg, new: Cfg, *, sample: bool) -> tuple[list[BlockRow], float]:
    """The rows for a CFG that cuts the code into other blocks, and the share of the counts that has a place there."""
    starts = [new.offset(block) for block in range(len(new))]

    def holding(offset: int) -> int:
        return bisect_right(starts, offset) - 1

    def pieces(block: int) -> range:
        return range(holding(old.offset(block)), holding(old.offset(block) + old.size(block) - 1) + 1)

    if sample:
        return summed(part for row in rows for part in _spread(row, new, pieces(row.bid))), 1.0

    inflow = [0] * len(old)
    for row in rows:
        for edge in row.edges:
            inflow[edge.bid] += edge.taken_count
    parts: list[BlockRow] = []
    total = lost = 0
    for row in rows:
        start, blocks = old.offset(row.bid), pieces(row.bid)
        outflow = sum(edge.taken_count for edge in row.edges)
        total += outflow + sum(call.call_count for call in row.calls)
        parts.append(_bare(blocks[0])._replace(exec_count=row.exec_count if starts[blocks[0]] == start else 0))
        for block in blocks[:-1]:
            if new.falls_through(block):
                passing = EntryEdge(block + 1, max(outflow, inflow[row.bid], row.exec_count), 0)
                parts += _bare(block)._replace(edges=[passing]), _bare(block + 1)
        for edge in row.edges:
            target = holding(old.offset(edge.bid))
            if starts[target] != old.offset(edge.bid):  # inside one block, which needs no count to run on
                lost += 0 if edge.bid == row.bid + 1 else edge.taken_count
            elif (source := next((b for b in reversed(blocks) if new.route(b, target)), None)) is None:
                lost += edge.taken_count
            else:
                parts.append(_bare(source)._replace(edges=[edge._replace(bid=target)]))
        for call in row.calls:
            block = holding(offset := start + call.offset)
            if any(site.offset == offset for site in new.sites(block)):
                parts.append(_bare(block)._replace(calls=[call._replace(offset=offset - starts[block])]))
            else:
                lost += call.call_count
    return summed(parts), 1 - lost / total if lost else 1.0


def _bare(block: int) -> BlockRow:
    return BlockRow(block, 0, 0, 0, 0, (), ())


def _spread(row: BlockRow, cfg: Cfg, blocks: range) -> list[BlockRow]:
    """Shares out a block's samples by instructions, and loses none to rounding."""
    parts, events, instructions = [], row.events, sum(map(cfg.instruction_count, blocks))
    for block in blocks:
        share = events * cfg.instruction_count(block) // instructions if instructions else events
        events, instructions = events - share, instructions - cfg.instruction_count(block)
        if share:
            parts.append(_bare(block)._replace(events=share))
    return parts
