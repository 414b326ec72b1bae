"""How far two profiles agree inside a binary's functions."""

from collections.abc import Iterator
from typing import NamedTuple

from boltprof.binary import GivenBinary, program_of
from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError
from boltprof.matching import Outcome, place
from boltprof.matching.accepted import Tally, accepted, accepting
from boltprof.profile import Store


class FunctionOverlap(NamedTuple):
    """A function of the binary whose counts are spread otherwise in A than in B."""

    name: str
    overlap: float
    count_a: int  # on its edges, or its samples
    count_b: int
    loss: float  # what it takes from `within_functions`


class Overlap(NamedTuple):
    """From 0 to 1: the sum of each item's smaller share. A figure is None if B has no such counts."""

    within_functions: float | None  # edges, as shares of their function; functions weigh what they do in B
    all_edges: float | None
    calls: float | None
    functions: tuple[FunctionOverlap, ...]  # the largest loss first


class _Counts:
    """The counts of the items that both profiles have, and the totals of all items."""

    def __init__(self, a: Tally, b: Tally) -> None:
        both = a.keys() & b.keys()
        self.a, self.b = list(map(a.__getitem__, both)), list(map(b.__getitem__, both))
        self.total_a, self.total_b = sum(a.values()), sum(b.values())

    def add(self, other: "_Counts") -> None:
        self.a += other.a
        self.b += other.b
        self.total_a += other.total_a
        self.total_b += other.total_b

    def overlap(self) -> float | None:
        """In whole numbers over a common denominator, so that a scaled profile gives exactly 1."""
        shared = sum(map(min, map(self.total_b.__mul__, self.a), map(self.total_a.__mul__, self.b)))
        return shared / ((self.total_a or 1) * self.total_b) if self.total_b else None


def overlap_on(binary: GivenBinary, a: Store, b: Store) -> tuple[Overlap, list[Diagnostic]]:
    program = program_of(binary)
    if not program.decodable:
        cause = f"the overlap needs its blocks, and code for {program.elf.machine} cannot be decoded"
        raise InputError(program.path, cause, "compare the profiles without --binary")
    if a.is_sample != b.is_sample:
        cause = f"it counts {'samples' if b.is_sample else 'branches'} and {a.path} does not, so they have no overlap"
        raise InputError(b.path, cause, "give two profiles of one kind, or compare them without --binary")
    first, second = place(a, program), place(b, program)
    functions = sorted(accepting(first).keys() | accepting(second).keys())
    edges, calls, differing = _Counts({}, {}), _Counts({}, {}), []
    for function, one, other in zip(functions, accepted(first, functions), accepted(second, functions), strict=True):
        edges.add(own := _Counts(one.inside, other.inside))
        calls.add(_Counts(one.calls, other.calls))
        if (share := own.overlap()) is not None and share < 1:
            differing.append((program.table.primary_name(function), share, own.total_a, own.total_b))
    rows = [FunctionOverlap(*row, loss=(1 - row[1]) * row[3] / edges.total_b) for row in differing]
    rows.sort(key=lambda each: -each.loss)
    lost = sum((1 - each.overlap) * each.count_b for each in rows)
    within = max(1 - lost / edges.total_b, 0.0) if edges.total_b else None
    return Overlap(within, edges.overlap(), calls.overlap(), tuple(rows)), [*_warnings(first), *_warnings(second)]


def _warnings(outcome: Outcome) -> Iterator[Diagnostic]:
    """Each says which of the two profiles it means."""
    path, weight = outcome.profile.path, outcome.summary.weight
    for note in outcome.diagnostics:
        if note not in outcome.profile.diagnostics:
            yield located(note.code, path, note.text) if note.path == path and path not in note else note
    if (unfit := weight - outcome.summary.usable_weight) and 100 * unfit >= weight:
        text = f"{100 * unfit // weight}% of the weight does not fit the binary, so the overlap leaves it out"
        yield located("entries-left-out", path, text)
