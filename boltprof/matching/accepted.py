"""The counts that llvm-bolt takes from a profile, by their places in the binary, and so alike for either format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from boltprof.binary.cfg import DIRECT_SITES, Cfg
from boltprof.binary.placing import Spot, place_all
from boltprof.matching.blocks.outcome import BlockOutcome
from boltprof.matching.outcome import Outcome
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.profile.columns import Columns, rows, value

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
        found: Iterator[Accepted] = (_of_blocks(outcome, each, outcome.applied_with(entry_of[each])) for each in kept)
    else:
        assert isinstance(outcome, RecordOutcome)
        found = _of_records(outcome, kept)
    return (next(found) if function in entry_of else Accepted({}, {}) for function in functions)


def _of_blocks(outcome: BlockOutcome, function: int, entries: Sequence[int]) -> Accepted:
    """Reads the columns, as rows take twice the time."""
    profile, cfg, found = outcome.profile, outcome.code.build(function), Accepted(defaultdict(int), defaultdict(int))
    columns, order, offsets = profile.columns, cfg.order(profile.header.dfs_order), cfg.offsets()
    for entry in entries:
        span = rows(columns.entry_first_block, entry)
        bids = columns.block_id[span.start : span.stop]
        blocks = [(row, order[bid]) for row, bid in zip(span, bids, strict=True) if bid < len(order)]
        if profile.is_sample:
            found.inside.update((offsets[block], value(columns.block_events, row)) for row, block in blocks)
        else:
            _add_edges(found.inside, columns, cfg, order, blocks)
            _add_calls(found.calls, outcome, cfg, blocks)
    return found


def _add_edges(inside: Tally, columns: Columns, cfg: Cfg, order: Sequence[int], blocks: list[tuple[int, int]]) -> None:
    offsets, first_successor, successors = cfg.offsets(), cfg.first_successors.tolist(), cfg.all_successors.tolist()
    first, bids, counts, known = columns.block_first_edge, columns.edge_target, columns.edge_count, len(order)
    for row, block in blocks:
        plain = successors[first_successor[block] : first_successor[block + 1]][:2]
        for edge in range(first[row], first[row + 1]):
            if not (taken := counts[edge]) or (bid := bids[edge]) >= known:
                continue
            if (target := order[bid]) in plain:
                inside[offsets[block] << 32 | offsets[target]] += taken
                continue
            for source, position in cfg.route(block, target):
                inside[offsets[source] << 32 | offsets[successors[first_successor[source] + position]]] += taken


def _add_calls(calls: Tally, outcome: BlockOutcome, cfg: Cfg, blocks: list[tuple[int, int]]) -> None:
    columns, ids = outcome.profile.columns, outcome.profile.ids
    first = columns.block_first_call
    calling = [(row, cfg.offset(block)) for row, block in blocks if first[row] < first[row + 1]]
    sites = cfg.sites_by_offset() if calling else {}
    for row, start in calling:
        for call in range(first[row], first[row + 1]):
            site = sites.get(start + columns.call_offset[call])
            if site and site.kind in DIRECT_SITES:
                calls.setdefault(_call_key(site.offset, None), columns.call_count[call])  # it keeps its first record
            elif site:
                entry = ids.get(fid) if (fid := columns.call_fid[call]) else None
                callee = None if entry is None else outcome.target[entry]
                calls[_call_key(site.offset, callee)] += columns.call_count[call]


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
