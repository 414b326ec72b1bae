"""Compares a YAML entry's blocks with those of the same numbers in a CFG, to find where it stops fitting."""

from __future__ import annotations

from typing import NamedTuple

from boltprof.binary.cfg import Cfg
from boltprof.matching.counts import CountSheet
from boltprof.profile.views import Entry, EntryBlock, Header

# The parts of a block's hash.
OFFSET, _OPCODES, _OPERANDS = 0xFFFF, 0xFFFF << 16, 0xFFFF << 32


class Difference(NamedTuple):
    bid: int
    text: str
    telling: bool  # False for what also differs between builds whose profiles fit: operands and offsets


def differences(entry: Entry, cfg: Cfg, header: Header) -> list[Difference]:
    """At most one for each block that the entry lists, by `bid`."""
    sheet, hashes = CountSheet(cfg, header), cfg.block_hashes()
    records = sorted(entry.blocks, key=lambda record: record.bid)
    pairs = [(record.hash, hashes[sheet.order[record.bid]]) for record in records if record.bid < len(sheet.order)]
    # Some releases that hash functions with std::hash do so for blocks too.
    comparable = header.hash_func == "xxh3" or any(not (old ^ new) & _OPCODES for old, new in pairs)
    found = []
    for record in records:
        if record.bid >= len(sheet.order):
            found.append(Difference(record.bid, "no such block now", True))
            continue
        block = sheet.order[record.bid]
        changed = (record.hash ^ hashes[block]) & (-1 if comparable else OFFSET) if record.hash else 0
        if text := _misfit(sheet, record, block, bool(changed & _OPCODES)):
            found.append(Difference(record.bid, text, True))
        elif changed & _OPERANDS:
            found.append(Difference(record.bid, "other operands, or another order of instructions", False))
        elif changed & OFFSET:
            found.append(Difference(record.bid, f"moved to +{cfg.offset(block):#x}", False))
    return found


def first_difference(found: list[Difference]) -> Difference | None:
    return min(found, key=lambda difference: not difference.telling, default=None)


def _misfit(sheet: CountSheet, record: EntryBlock, block: int, other_opcodes: bool) -> str | None:
    cfg = sheet.cfg
    if record.insns and record.insns != cfg.instruction_count(block):
        return f"{record.insns} instruction{'s' * (record.insns != 1)}, now {cfg.instruction_count(block)}"
    if other_opcodes:
        return "other instructions"
    for call in record.calls:
        if cfg.offset(block) + call.offset not in sheet.sites[block]:
            return f"no call at +{call.offset:#x} now"
    for edge in record.edges:
        if edge.bid >= len(sheet.order) or not sheet._route(block, sheet.order[edge.bid]):
            return f"no edge to block {edge.bid} now"
    return None
