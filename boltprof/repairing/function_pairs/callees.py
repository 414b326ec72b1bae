"""Finds the callees that a profile knows only by id: PLT stubs, and functions that had no CFG."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping

from boltprof.matching import BlockOutcome
from boltprof.repairing.function_pairs.outlines import Outlines, counterparts

_MOST_WITNESSES = 8


def map_callees(
    outcome: BlockOutcome, outlines: Outlines, partners: Mapping[int, int], fitting: set[int]
) -> dict[int, int]:
    """From old fids to functions. `partners` is by entry, and the `fitting` entries have their function's code."""
    profile = outcome.profile
    fids = profile.columns.entry_fid
    callees = {fids[entry]: partners[entry] for entry in sorted(partners)}
    nameless = set(profile.columns.call_fid) - set(fids) - {0}
    callers: dict[int, set[int]] = {}
    for caller, _, row in profile.calls_to(nameless):
        if caller in partners:
            callers.setdefault(profile.columns.call_fid[row], set()).add(caller)

    taken = set(callees.values())
    ballots = []
    for fid, entries in callers.items():
        witnesses = sorted(entries, key=lambda entry: (entry not in fitting, outlines.old_shape(entry)[1], entry))
        votes: Counter[int] = Counter()
        for entry in witnesses[:_MOST_WITNESSES]:
            votes.update(_testimony(outlines, entry, partners[entry], fid, entry in fitting))
        ballots += [(-count, fid, function) for function, count in votes.items()]
    for _, fid, function in sorted(ballots):
        if fid not in callees and function not in taken and _may_lack_entry(outcome, outlines, fid, function):
            callees[fid] = function
            taken.add(function)
    callees |= _by_order(outcome, callees, sorted(nameless - callees.keys()))
    callers_now = {fid: [partners[entry] for entry in sorted(entries)] for fid, entries in sorted(callers.items())}
    return callees | _by_elimination(outcome, outlines, callees, callers_now)


def _testimony(outlines: Outlines, entry: int, function: int, fid: int, fits: bool) -> dict[int, int]:
    """The functions that are now called where the fid was, each with the weight of this caller's word."""
    calls, votes = outlines.calls(function), {}
    for old in outlines.old_calls(entry):
        if old.callee != fid:
            continue
        if fits and (same := [call for call in calls if (call.position, call.offset) == (old.position, old.offset)]):
            votes[same[0].callee] = _MOST_WITNESSES
        elif len(found := counterparts(old, calls)) == 1:
            votes.setdefault(found.pop(), 1)
    return votes


def _may_lack_entry(outcome: BlockOutcome, outlines: Outlines, fid: int, function: int) -> bool:
    """A function that has a CFG and is called has an entry, unless the profile was trimmed."""
    table = outcome.table
    return table.is_pseudo(function) or not outlines.shape(function)[1] or table.fid(function) == fid


def _by_elimination(
    outcome: BlockOutcome, outlines: Outlines, known: Mapping[int, int], callers: Mapping[int, list[int]]
) -> dict[int, int]:
    """The one free stub that an id's callers call, and that lies between the stubs of the ids around it."""
    table = outcome.table
    stubs = sorted((fid, function) for fid, function in known.items() if table.is_plt(function))
    taken, found = set(known.values()), {}
    for fid, functions in callers.items():
        if fid in known or not stubs:
            continue
        at = bisect_left(stubs, (fid,))
        low, high = stubs[at - 1][1] if at else -1, stubs[at][1] if at < len(stubs) else len(table)
        # An id that is far from every stub is no stub.
        nearest = min(abs(fid - stub) for stub, _ in stubs[max(at - 1, 0) : at + 1])
        called = {callee for function in functions[:_MOST_WITNESSES] for callee in outlines.callees(function)}
        free = [callee for callee in called - taken if table.is_plt(callee) and low < callee < high]
        if len(free) == 1 and nearest < table.plt_count:
            found[fid] = free[0]
            taken.add(free[0])
    return found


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
    taken = set(known.values())
    return {wanted[new]: each for each in range(len(table)) if (new := table.fid(each)) in wanted and each not in taken}
