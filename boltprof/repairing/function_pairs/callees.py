"""Finds the callees that a profile knows only by id: PLT stubs, and functions that had no CFG."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Container, Mapping
from heapq import nsmallest

from boltprof.matching import BlockOutcome
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.function_pairs.outlines import Outlines, Site
from boltprof.repairing.function_pairs.stubs import stubs_by_callers

_MOST_WITNESSES = 8

_Sites = Mapping[int, Mapping[int, list[Site]]]  # by id and by calling entry


def map_callees(
    outcome: BlockOutcome,
    outlines: Outlines,
    partners: Mapping[int, int],
    fitting: Container[int],
    nameless: _Sites,
    former: Former | None,
    callers_of: Callable[[int], list[int]],
) -> dict[int, int]:
    """From old fids to functions. `partners` is by entry, and the `fitting` entries have their function's code."""
    fids = outcome.profile.columns.entry_fid
    callees = {fids[entry]: partners[entry] for entry in sorted(partners)}
    callees |= former.named_ids(nameless.keys()) if former else {}
    unknown = sorted(nameless.keys() - callees.keys())

    def trust(entry: int) -> tuple[bool, int, int]:
        return entry not in fitting, outlines.old_shape(entry)[1], entry

    witnesses = {
        fid: nsmallest(_MOST_WITNESSES, filter(partners.__contains__, nameless[fid]), trust) for fid in unknown
    }
    for entries in witnesses.values():
        if len(entries) > 1 and entries[1] in fitting:
            del entries[2:]  # two that have not changed are sure enough
    outlines.read(partners[entry] for entries in witnesses.values() for entry in entries)
    ballots = []
    for fid, entries in witnesses.items():
        votes: Counter[int] = Counter()
        for entry in entries:
            votes.update(_testimony(outlines, entry, partners[entry], nameless[fid][entry], entry in fitting))
        ballots += [(-count, fid, function) for function, count in votes.items()]
    taken = set(callees.values())
    for _, fid, function in sorted(ballots):
        if fid not in callees and function not in taken and _may_lack_entry(outcome, outlines, fid, function):
            callees[fid] = function
            taken.add(function)
    callees |= _by_order(outcome, callees, [fid for fid in unknown if fid not in callees])
    unknown_sites = {fid: nameless[fid] for fid in unknown if fid not in callees}
    return callees | stubs_by_callers(outcome, outlines, partners, unknown_sites, callees, callers_of)


def _testimony(outlines: Outlines, entry: int, function: int, sites: list[Site], fits: bool) -> dict[int, int]:
    """The functions that are called where the id was, each with the weight of this caller's word."""
    votes = {}
    for site in sites:
        if fits and (callee := outlines.callee_at(site, function)) is not None:
            votes[callee] = _MOST_WITNESSES
        elif len(found := outlines.counterparts(entry, site, function)) == 1:
            votes.setdefault(found.pop(), 1)
    return votes


def _may_lack_entry(outcome: BlockOutcome, outlines: Outlines, fid: int, function: int) -> bool:
    """A function that has a CFG and is called has an entry, unless the profile was trimmed."""
    table = outcome.table
    return table.is_pseudo(function) or table.fid(function) == fid or not outlines.shape(function)[1]


def _by_order(outcome: BlockOutcome, known: Mapping[int, int], fids: list[int]) -> dict[int, int]:
    """An id between two that moved by the same amount moved with them. If none has moved, no other has."""
    if not fids or not known:
        return {}
    table = outcome.table
    anchors = sorted(known)
    shifts = [table.fid(known[fid]) - fid for fid in anchors]
    unmoved = not any(shifts)
    wanted = {}
    for fid in fids:
        at = bisect_left(anchors, fid)
        if unmoved:
            wanted[fid] = fid
        elif 0 < at < len(anchors) and shifts[at - 1] == shifts[at]:
            wanted[fid + shifts[at]] = fid
    if not wanted:
        return {}
    taken = set(known.values())
    return {wanted[new]: each for each in range(len(table)) if (new := table.fid(each)) in wanted and each not in taken}
