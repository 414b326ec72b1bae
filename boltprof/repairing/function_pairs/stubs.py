"""Finds the PLT stubs whose call sites have changed beyond recognition, by who calls them and by their order."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import islice, pairwise

from boltprof.matching import BlockOutcome
from boltprof.repairing.function_pairs.contest import Candidate, Contest
from boltprof.repairing.function_pairs.outlines import Outlines

# The most that each kind of evidence adds to a score.
_KEPT = 0.8  # the id's callers call the stub
_ALONE = 0.2  # and the callers of other ids do not
_NEAR = 0.4

_LEAD = 0.05
_ORDERLY = 0.7  # the share of known stubs that follow each other as they did, for places to count
_MOST_CALLERS = 16
_MOST_DEPTH = 3
_REACH = 16  # stubs of one caller, on each side of the likeliest place


def stubs_by_callers(
    outcome: BlockOutcome,
    outlines: Outlines,
    partners: Mapping[int, int],
    callers: Mapping[int, Collection[int]],
    known: Mapping[int, int],
    callers_of: Callable[[int], list[int]],
) -> dict[int, int]:
    """`callers` has the calling entries of each unknown id. `known` leads from other ids to their functions."""
    table = outcome.table
    if not callers or not table.plt_count:
        return {}

    def hosts(entry: int, depth: int) -> set[int]:
        """An entry without a function was inlined, so its callers make its calls."""
        if entry in partners:
            return {partners[entry]}
        return {host for caller in callers_of(entry)[:2] if depth for host in hosts(caller, depth - 1)}

    calling = {
        fid: {host for e in islice(found, _MOST_CALLERS) for host in hosts(e, _MOST_DEPTH)}
        for fid, found in callers.items()
    }
    functions, taken = set().union(*calling.values()), set(known.values())
    outlines.read(functions)
    stubs = {each: sorted(filter(table.is_plt, outlines.callees(each) - taken)) for each in functions}
    popularity = Counter(stub for found in stubs.values() for stub in found)
    anchors = sorted((fid, function) for fid, function in known.items() if table.is_plt(function))
    # Linkers order stubs by a hash of their names, or by first use, which another compiler changes.
    in_order = sum(a[1] < b[1] for a, b in pairwise(anchors)) >= _ORDERLY * (len(anchors) - 1)
    found: dict[int, int] = {}

    def rate(fid: int) -> list[Candidate]:
        at = bisect_left(anchors, (fid,))
        around = anchors[max(at - 1, 0) : at + 1]
        if around and min(abs(fid - anchor) for anchor, _ in around) >= table.plt_count:
            return []  # too far from every stub to be one
        places = [(stub + fid - anchor, 1 + abs(fid - anchor) / 4) for anchor, stub in around]
        called: Counter[int] = Counter()
        for function in calling[fid]:
            middle = bisect_left(stubs[function], places[0][0]) if places else 0
            called.update(stubs[function][max(middle - _REACH, 0) : middle + _REACH])
        rated = []
        for stub, count in called.items():
            near = max((slack / (slack + abs(stub - place)) for place, slack in places), default=0.0)
            score = (
                _KEPT * (count / len(calling[fid])) ** 0.5
                + _ALONE * count / popularity[stub]
                + _NEAR * (near if in_order else 0.5)
            )
            rated.append(Candidate(score, stub, "caller"))
        return rated

    def join(fid: int, best: Candidate, _: float) -> tuple[()]:
        found[fid] = best.function
        return ()

    Contest(lambda fids: {fid: rate(fid) for fid in fids}, join, (_LEAD,)).run(sorted(callers))
    return found
