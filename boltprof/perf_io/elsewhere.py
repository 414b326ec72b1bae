"""Addresses that name no file are taken for the binary's. Those outside its code are a library's after all."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from boltprof.binary.elf import Elf
from boltprof.perf_io.recording import NO_BRANCH, OUTSIDE, Module, Recording


class Elsewhere(NamedTuple):
    in_no_function: int  # plain samples, or branches at both ends
    samples: int  # as far as the recording tells


def elsewhere(recording: Recording, modules: Sequence[Module], elf: Elf) -> Elsewhere:
    code = sorted((address, address + size) for _, size, address in elf.code_ranges)
    starts = [start for start, _ in code]

    def is_outside(address: int) -> bool:
        at = bisect_right(starts, address)
        return not at or address >= code[at - 1][1]

    in_no_function = samples = 0
    for module in (each for each in modules if not each.path and not each.build_id):
        plain = sum(count for address, count in zip(*module.samples, strict=True) if is_outside(address))
        samples += plain
        in_no_function += 0 if recording.has_stacks else plain
        for source, target, count in zip(module.traces.source, module.traces.target, module.traces.count, strict=True):
            if is_outside(target):
                is_foreign = is_outside(source)
                in_no_function += count if is_foreign and source != NO_BRANCH else 0
                # A branch to a file with a prefix was a sample of its source.
                samples += count if recording.is_aggregated and (is_foreign or target != OUTSIDE) else 0
    return Elsewhere(in_no_function, samples)
