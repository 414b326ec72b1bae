"""Decides among scored candidates. A new pair has only the entries that it concerns looked at again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

ENOUGH = 0.85  # the score that a pair needs


class Candidate(NamedTuple):
    score: float
    function: int
    how: str


class Contest:
    """A pair is formed when its score leads both the entry's next choice and the function's.

    `score` gives the candidates of many entries. `join` is told of a pair and its lead, and gives the entries whose
    scores it has outdated.
    """

    def __init__(
        self,
        score: Callable[[list[int]], Mapping[int, list[Candidate]]],
        join: Callable[[int, Candidate, float], Iterable[int]],
        leads: Sequence[float],
    ) -> None:
        self._score, self._join, self._leads = score, join, leads
        self._choices: dict[int, dict[int, Candidate]] = {}  # by free entry and function, the best first
        self._suitors: dict[int, list[tuple[float, int]]] = {}  # by function, a heap that may hold outdated scores
        self._untried: list[set[int]] = [set() for _ in leads]
        self._unsettled: set[int] = set()  # functions that have lost a suitor

    def run(self, entries: list[int]) -> None:
        """A later lead is tried only when the earlier ones settle nothing more."""
        self._choices = {entry: {} for entry in entries}
        self._rescore(entries)
        while any(self._untried):
            lead, untried = next(both for both in zip(self._leads, self._untried, strict=True) if both[1])
            winners = [(entry, *won) for entry in sorted(untried) if (won := self._winning(entry, lead))]
            untried.clear()
            outdated: set[int] = set()
            for entry, best, margin in winners:
                self._withdraw(entry, best.function)
                outdated.update(self._join(entry, best, margin))
            self._rescore(sorted(entry for entry in outdated if entry in self._choices))

    def _rescore(self, entries: list[int]) -> None:
        for entry, found in self._score(entries).items() if entries else ():
            self._unsettled.update(self._choices[entry])
            found.sort(key=lambda candidate: (-candidate.score, candidate.function))
            self._choices[entry] = {candidate.function: candidate for candidate in found}
            for candidate in found:
                heappush(self._suitors.setdefault(candidate.function, []), (-candidate.score, entry))
            self._retry(entry)
        for function in self._unsettled:
            for _, entry in self._best_suitors(function)[:1]:
                self._retry(entry)
        self._unsettled.clear()

    def _winning(self, entry: int, lead: float) -> tuple[Candidate, float] | None:
        choices = iter(self._choices.get(entry, {}).values())
        best, second = next(choices, None), next(choices, None)
        if best is None or best.score < ENOUGH:
            return None
        (_, first), *rivals = self._best_suitors(best.function)
        margin = best.score - max(second.score if second else 0.0, -rivals[0][0] if rivals else 0.0)
        return (best, margin) if first == entry and margin >= lead else None

    def _best_suitors(self, function: int) -> list[tuple[float, int]]:
        """At most two."""
        heap = self._suitors.get(function, [])
        best: list[tuple[float, int]] = []
        while heap and len(best) < 2:
            score, entry = suitor = heappop(heap)
            current = self._choices.get(entry, {}).get(function)
            if current and current.score == -score and suitor not in best:
                best.append(suitor)
        for suitor in best:
            heappush(heap, suitor)
        return best

    def _withdraw(self, winner: int, function: int) -> None:
        self._unsettled.update(self._choices.pop(winner))
        for _, entry in self._suitors.pop(function):
            if self._choices.get(entry, {}).pop(function, None):
                self._retry(entry)

    def _retry(self, entry: int) -> None:
        for untried in self._untried:
            untried.add(entry)
