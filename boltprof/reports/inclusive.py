"""Estimates what calls cost, which a profile without stacks does not record."""

from collections import Counter
from collections.abc import Iterator, Mapping

Calls = Mapping[int, Mapping[int, int]]  # by caller and callee, the number of calls; every callee is a key too


class InclusiveCosts:
    """As in gprof, all calls to a function cost the same, and a cycle of recursion counts as one function.

    A call within a cycle carries only what the callee spends before it calls a member of the cycle.
    """

    def __init__(self, own: Mapping[int, int], entered: Mapping[int, int], calls: Calls) -> None:
        self._cycle_of: dict[int, int] = {}
        self._from_outside: dict[int, tuple[int, int]] = {}  # a cost, and the number of calls that share it
        self._from_inside: dict[int, tuple[int, int]] = {}
        received: Counter[int] = Counter()
        for caller, callees in calls.items():
            received.update({callee: times for callee, times in callees.items() if callee != caller})

        for members in _cycles(calls):
            self._cycle_of.update(dict.fromkeys(members, members[0]))
            total = entries = 0
            for member in members:
                cost = own.get(member, 0)
                # A function can be entered from code that has no profile.
                shared_by = max(received[member], entered.get(member, 0) - calls[member].get(member, 0))
                for callee, times in calls[member].items():
                    if self._cycle_of[callee] != members[0]:
                        cost += self.of_call(member, callee, times)
                    elif callee != member:
                        entries -= times
                self._from_inside[member] = cost, shared_by
                total, entries = total + cost, entries + shared_by
            self._from_outside[members[0]] = total, entries

    def of_call(self, caller: int, callee: int, times: int) -> int:
        if caller == callee:
            return 0
        cycle = self._cycle_of[callee]
        cost, shared_by = self._from_inside[callee] if self._cycle_of[caller] == cycle else self._from_outside[cycle]
        return cost * times // shared_by


def _cycles(calls: Calls) -> Iterator[list[int]]:
    """The strongly connected components, callees first, by Tarjan's method with a stack of its own."""
    finished = len(calls)
    lowest: dict[int, int] = {}
    waiting: list[int] = []
    for root in calls:
        if root in lowest:
            continue
        lowest[root] = 0
        waiting.append(root)
        path = [(root, 0, iter(calls[root]))]
        while path:
            function, position, callees = path[-1]
            for callee in callees:
                if callee not in lowest:
                    lowest[callee] = len(waiting)
                    path.append((callee, len(waiting), iter(calls[callee])))
                    waiting.append(callee)
                    break
                lowest[function] = min(lowest[function], lowest[callee])
            else:
                path.pop()
                if lowest[function] == position:
                    members, waiting[position:] = waiting[position:], []
                    lowest.update(dict.fromkeys(members, finished))
                    yield members
                else:
                    caller = path[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[function])
