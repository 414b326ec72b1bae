"""The counts that llvm-bolt takes from a profile, by their places in the binary, and so alike for either format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from boltprof.binary.cfg import DIRECT_SITES
from boltprof.binary.placing import Spot, place_all
from boltprof.matching.blocks.outcome import BlockOutcome
from boltprof.matching.outcome import Outcome
from boltprof.matching.records.outcome import RecordOutcome

Tally = dict[int, int]


class Accepted(NamedTuple):
    """A key packs offsets in the function, as lite mode may number its blocks otherwise for another profile."""

    inside: Tally  # edges by their two blocks, or samples by their block
    calls: Tally  # by site and callee


def accepting(outcome: Outcome) -> dict[int, int]:
    """The functions that have a CFG and keep their counts, each with one of its entries."""
    pairs = enumerate(outcome.target)
    return {function: entry for entry, function in pairs if function is not None and _is_kept(outcome, entry)}


def _is_kept(outcome: Outcome, entry: int) -> bool:
    return outcome.keeps_counts(entry) if isinstance(outcome, BlockOutcome) else bool(outcome.fits[entry])


def accepted(outcome: Outcome, functions: Sequence[int]) -> Iterator[Accepted]:
    """One for each function, made when it is asked for."""
    entry_of = accepting(outcome)
    kept = [function for function in functions if function in entry_of]
    if isinstance(outcome, BlockOutcome):
        found = _of_blocks(outcome, kept, entry_of)
    else:
        assert isinstance(outcome, RecordOutcome)
        found = _of_records(outcome, kept)
    return (next(found) if function in entry_of else Accepted({}, {}) for function in functions)


def _of_blocks(outcome: BlockOutcome, functions: Sequence[int], entry_of: dict[int, int]) -> Iterator[Accepted]:
    profile, columns = outcome.profile, outcome.profile.columns
    groups = [outcome.applied_with(entry_of[function]) for function in functions]
    targets = [function for function, group in zip(functions, groups, strict=True) for _ in group]
    entries, is_sample = list(chain.from_iterable(groups)), profile.is_sample
    places = outcome.code.places(targets, columns, entries, dfs_order=profile.header.dfs_order, sample=is_sample)
    counts = columns.block_events if is_sample else columns.edge_count
    for group in groups:
        inside: Tally = {}
        calls: Tally = {}
        for own, calling in islice(places, len(group)):
            for place, row in zip(own[::2], own[1::2], strict=True) if counts else ():
                if is_sample:
                    inside[place] = counts[row]
                elif count := counts[row]:
                    inside[place] = inside.get(place, 0) + count
            for place, row in zip(calling[::2], calling[1::2], strict=True):
                if not place & 1:
                    calls.setdefault(place, columns.call_count[row])  # a direct call keeps its first record
                    continue
                entry = profile.ids.get(fid) if (fid := columns.call_fid[row]) else None
                key = _call_key(place >> 32, None if entry is None else outcome.target[entry])
                calls[key] = calls.get(key, 0) + columns.call_count[row]
        yield Accepted(inside, calls)


def _call_key(offset: int, callee: int | None) -> int:
    """A direct call needs no callee, and an indirect one's may be unknown."""
    return offset << 32 | (0 if callee is None else callee + 1)


def _of_records(outcome: RecordOutcome, functions: Sequence[int]) -> Iterator[Accepted]:
    records, branches = outcome.profile, outcome.profile.branches
    is_sample, counts, on_edge, on_call = records.is_sample, branches.counts, int(Spot.EDGE), int(Spot.CALL)

    @cache
    def named(number: int) -> int | None:
        link = outcome.table.find(records.raw_name(number))
        return link.function if link else None

    placed = place_all(outcome.code, records, list(map(outcome.pairing.claim, functions)))
    for function, placements in zip(functions, placed, strict=True):
        cfg = outcome.code.build(function)
        offsets, sites = cfg.offsets(), cfg.sites_by_offset()
        first_edge, targets = cfg.first_successors.tolist(), cfg.all_successors.tolist()
        inside: Tally = defaultdict(int)
        calls: Tally = defaultdict(int)
        for spot, row, block, detail in placements:
            if is_sample:
                inside[offsets[block]] += counts[row]
            elif spot == on_edge:
                inside[offsets[block] << 32 | offsets[targets[first_edge[block] + detail]]] += counts[row]
            elif spot == on_call:
                is_named = sites[detail].kind not in DIRECT_SITES and branches.kinds[row] >> 4
                calls[_call_key(detail, named(branches.target[row]) if is_named else None)] += counts[row]
        yield Accepted(inside, calls)
