"""A match as costs per instruction, with the jumps and calls between them."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from boltprof._native import _core
from boltprof._native._core import Flow
from boltprof.binary import index_of
from boltprof.binary.elf import Elf
from boltprof.matching import Outcome
from boltprof.matching.counts import MatchedBlock
from boltprof.profile.block_counts import by_flow

_NOP, _PREFIX, _CONDITIONAL_JUMP = Flow.NOP.value, Flow.PREFIX.value, Flow.CONDITIONAL_JUMP.value
_ENDS_A_BLOCK = (Flow.JUMP, Flow.INDIRECT_JUMP, Flow.RETURN, Flow.TRAP)
_SHF_EXECINSTR = 0x4


class Jump(NamedTuple):
    source: int
    target: int
    taken: int
    executed: int | None  # None unless it is conditional


class Call(NamedTuple):
    source: int
    callee: int | None  # a function of the binary
    times: int


class FunctionCosts(NamedTuple):
    entered: int
    addresses: array[int]
    costs: list[int]  # at each of the addresses: executions, or samples
    mispredicted: dict[int, int]  # by address
    jumps: list[Jump]
    calls: list[Call]


def function_costs(outcome: Outcome, function: int, entries: Sequence[int]) -> FunctionCosts:
    """`entries` are those that go to the function and have costs."""
    if outcome.profile.is_sample:
        samples: dict[int, int] = {}
        for offset, count in outcome.samples(function, entries):
            if count:
                address = (outcome.table.address(function) + offset) % 2**64  # no CFG may have checked the offset
                samples[address] = samples.get(address, 0) + count
        return FunctionCosts(0, array("Q", samples), list(samples.values()), {}, [], [])

    entered, blocks = outcome.counts(entries[0])
    result = FunctionCosts(entered or 0, array("Q"), [], {}, [], [])
    is_derived = outcome.verdict[entries[0]] == "valid"
    counts = [block.exec_count for block in blocks] if is_derived else _block_counts(blocks)
    code = _Decoder(outcome.program.elf, blocks[0].address)
    for block, count in zip(blocks, counts, strict=True):
        for call in block.calls:
            if call.call_count:
                result.calls.append(Call(call.address, index_of(call.callee) if call.callee else None, call.call_count))
            if call.mispredicted:
                result.mispredicted[call.address] = result.mispredicted.get(call.address, 0) + call.mispredicted
        if count:
            _add_block(result, block, count, code.instructions(block))
    return result


def _block_counts(blocks: Sequence[MatchedBlock]) -> list[int]:
    """llvm-bolt derives none for a function that it will not optimise, but the edges still tell."""
    at = {block.address: position for position, block in enumerate(blocks)}
    edges = ((source, at[to], taken) for source, block in enumerate(blocks) for to, taken, _ in block.edges)
    return by_flow([block.exec_count for block in blocks], edges)


def _add_block(result: FunctionCosts, block: MatchedBlock, count: int, instructions: list[tuple[int, int]]) -> None:
    last, flow = block.address, _NOP
    for address, kind in instructions:
        if kind != _PREFIX:
            result.addresses.append(address)
            result.costs.append(count)
        if kind != _NOP:
            last, flow = address, kind
        if kind in _ENDS_A_BLOCK:  # the rest is padding
            break
        if kind == _CONDITIONAL_JUMP and len(block.edges) == 2:
            # Only the falls reach what follows: padding, or the jump that BOLT takes as this block's second.
            taken, fallen = block.edges
            if taken.taken_count:
                result.jumps.append(
                    Jump(address, taken.target, taken.taken_count, taken.taken_count + fallen.taken_count)
                )
            if missed := taken.mispredicted + fallen.mispredicted:
                result.mispredicted[address] = missed
            block, count = block._replace(edges=(fallen._replace(mispredicted=0),)), fallen.taken_count
            if not count:
                break
    for edge in block.edges:
        if edge.taken_count and flow in (Flow.JUMP, Flow.INDIRECT_JUMP):
            result.jumps.append(Jump(last, edge.target, edge.taken_count, None))
        if edge.mispredicted:
            result.mispredicted[last] = result.mispredicted.get(last, 0) + edge.mispredicted


class _Decoder:
    """Lists the instructions of blocks in the section that holds an address."""

    def __init__(self, elf: Elf, address: int) -> None:
        self._data = elf.data
        self._decode = partial(_core.decode, elf.machine_number)
        holders = [each for each in elf.sections if each.in_file and 0 <= address - each.address < each.size]
        section = max(holders, key=lambda each: each.flags & _SHF_EXECINSTR)
        self._to_offset = section.offset - section.address

    def instructions(self, block: MatchedBlock) -> list[tuple[int, int]]:
        """The address and the flow of each."""
        start, offset = block.address, block.address + self._to_offset
        return [(start + each[0], each[3]) for each in self._decode(self._data[offset : offset + block.size])]
