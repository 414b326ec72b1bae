"""Lists an entry's blocks, and compares them with those of a CFG to find where it stops fitting."""

from typing import NamedTuple

from boltprof.binary.cfg import Cfg
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.counts import CountSheet
from boltprof.matching.listing import Call, Edge, Listing, Node, with_flow
from boltprof.profile import BlockRow, BlockStore, Header

# The parts of a block's hash.
_OFFSET, _OPCODES, _OPERANDS = 0xFFFF, 0xFFFF << 16, 0xFFFF << 32


class Difference(NamedTuple):
    bid: int
    text: str
    telling: bool  # False for what also differs between builds whose profiles fit: operands and offsets


def listing(verdicts: Verdicts, entry: int, *, is_comparable: bool) -> Listing:
    """`is_comparable` if the function has a CFG, and the entry's producer saw code as we do."""
    profile, function, blocks = verdicts.profile, verdicts.function(entry), verdicts.profile.blocks(entry)
    found, misfit, marked = [], None, None
    if is_comparable and function is not None:
        cfg = verdicts.code.build(function)
        found = differences(blocks, cfg, profile.header)
        misfit, marked = _describe(profile.header, cfg, first_difference(found))
    nodes = _entry_blocks(profile, blocks, found)
    return Listing("Blocks in the profile", ("Block", "Offset", "Insns"), nodes, misfit, marked)


def differences(blocks: list[BlockRow], cfg: Cfg, header: Header) -> list[Difference]:
    """At most one for each block that the entry lists, by `bid`."""
    sheet, hashes = CountSheet(cfg, header), cfg.block_hashes()
    records = sorted(blocks, key=lambda record: record.bid)
    pairs = [(record.hash, hashes[sheet.order[record.bid]]) for record in records if record.bid < len(sheet.order)]
    # Some releases that hash functions with std::hash do so for blocks too.
    comparable = header.hash_func == "xxh3" or any(not (old ^ new) & _OPCODES for old, new in pairs)
    found = []
    for record in records:
        if record.bid >= len(sheet.order):
            found.append(Difference(record.bid, "no such block now", True))
            continue
        block = sheet.order[record.bid]
        changed = (record.hash ^ hashes[block]) & (-1 if comparable else _OFFSET) if record.hash else 0
        if text := _misfit(sheet, record, block, bool(changed & _OPCODES)):
            found.append(Difference(record.bid, text, True))
        elif changed & _OPERANDS:
            found.append(Difference(record.bid, "other operands, or another order of instructions", False))
        elif changed & _OFFSET:
            found.append(Difference(record.bid, f"moved to +{cfg.offset(block):#x}", False))
    return found


def first_difference(found: list[Difference]) -> Difference | None:
    return min(found, key=lambda difference: not difference.telling, default=None)


def _misfit(sheet: CountSheet, record: BlockRow, block: int, other_opcodes: bool) -> str | None:
    cfg = sheet.cfg
    if record.insns and record.insns != cfg.instruction_count(block):
        return f"{record.insns} instruction{'s' * (record.insns != 1)}, now {cfg.instruction_count(block)}"
    if other_opcodes:
        return "other instructions"
    for call in record.calls:
        if cfg.offset(block) + call.offset not in sheet.sites[block]:
            return f"no call at +{call.offset:#x} now"
    for edge in record.edges:
        if edge.bid >= len(sheet.order) or not cfg.route(block, sheet.order[edge.bid]):
            return f"no edge to block {edge.bid} now"
    return None


def _describe(header: Header, cfg: Cfg, first: Difference | None) -> tuple[str, int | None]:
    """A sentence on the first difference, and the block of the CFG that it is about."""
    if first is None:
        return "Nothing that the entry says of its blocks differs; it lists only those that ran.", None
    order = cfg.order(header.dfs_order)
    block = order[first.bid] if first.bid < len(order) else None
    place = "" if block is None else f" ({cfg.address + cfg.offset(block):#x})"
    opening = "It stops fitting at" if first.telling else "Its blocks keep their shape. The first to differ is"
    return f"{opening} block {first.bid}{place}: {first.text}.", block


def _entry_blocks(profile: BlockStore, blocks: list[BlockRow], found: list[Difference]) -> list[Node]:
    notes, first = {each.bid: each.text for each in found}, first_difference(found)
    nodes = []
    for block in sorted(blocks, key=lambda block: block.bid):
        calls = []
        for call in block.calls:
            callee = profile.ids.get(call.fid)
            name = None if callee is None else profile.name(callee)
            calls.append(Call(f"+{call.offset:#x}", call.offset, name, call.call_count, call.mispredicted, call.fid))
        nodes.append(
            Node(
                label=str(block.bid),
                place=f"+{block.hash & _OFFSET:#x}" if block.hash else "",
                at=block.hash & _OFFSET if block.hash else None,
                size=block.insns,
                times=block.events if profile.is_sample else block.exec_count,
                edges=[Edge(str(edge.bid), edge.taken_count, edge.mispredicted) for edge in block.edges],
                calls=calls,
                note=notes.get(block.bid, ""),
                marked=first is not None and first.bid == block.bid,
            )
        )
    return nodes if profile.is_sample else with_flow(nodes)
