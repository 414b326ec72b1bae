"""What became of a profile on a binary. It is the same type, whichever store the profile is in."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count
from operator import not_
from typing import TYPE_CHECKING, Any

from boltprof.binary import Code, Program
from boltprof.binary.obstacles import DESCRIPTIONS, Obstacle
from boltprof.diagnostics import Diagnostic
from boltprof.matching.file_checks import find_doubts, find_refusals
from boltprof.matching.links import Links
from boltprof.matching.summary import VERDICTS, BoltFigures, MatchedBy, Summary, Verdict, VerdictTally, usable_percent
from boltprof.names.bolt import as_bytes, whole_name
from boltprof.profile import Store
from boltprof.profile.history import WHOLE, History, history_of, known_build_id, same_build, thousandths

if TYPE_CHECKING:
    from boltprof.matching.costs import CostFinder
    from boltprof.matching.counts import Counts
    from boltprof.matching.listing import Listing
    from boltprof.matching.long_calls import LongCalls


class Outcome(metaclass=ABCMeta):  # with ABC as a base, a Deferred could not turn into one
    """Entries and functions are indices throughout, and the lists have an item for each entry."""

    again: Callable[[], Outcome]
    """Makes an equal outcome. `place` sets it."""

    def __init__(
        self,
        profile: Store,
        program: Program,
        links: Links,
        code: Code,
        entry_of: dict[int, int],
        target: list[int | None],
    ) -> None:
        self.profile, self.program, self.table, self.links, self.code = profile, program, program.table, links, code
        self.entry_of = entry_of
        """By function: the entry that was paired with it."""
        self.target = target
        """The function that gets the entry's counts."""
        self.verdict: list[Verdict] = ["unmatched"] * len(profile)
        self.fits: list[bool | None] = [None] * len(profile)
        self.usable = [False] * len(profile)
        self.astray: list[int] = []
        """Usable entries that cannot have been recorded on their function's code."""
        self.notes: list[Diagnostic] = []
        """On the options that it was made with."""
        self._doubtful: Sequence[int] = range(len(profile))
        """In order. All other entries are valid and usable, and totals do not visit them one by one."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Verdicts and totals travel. The rest needs the binary's code, so it is matched again if it is asked for."""
        from boltprof._support.deferred import Deferred

        known = ("profile", "program", "verdict", "fits", "usable", "summary", "diagnostics")
        return Deferred, (self.again, {name: getattr(self, name) for name in known})

    def _judge(self, entry: int, function: int, obstacle: Obstacle, fits: bool | None) -> None:
        """`fits` is None for a function without a CFG, for which llvm-bolt accepts any profile."""
        self.fits[entry], self.usable[entry] = fits, fits is not False
        if fits is not None:
            self.verdict[entry] = "non-simple" if obstacle else "valid" if fits else "stale"
        elif obstacle == Obstacle.NO_DECODER:
            self.verdict[entry] = "unchecked"
        else:
            self.verdict[entry] = "plt" if self.table.is_plt(function) else "non-simple"

    def function(self, entry: int) -> int | None:
        """The function that the entry's verdict is about."""
        return None if self.verdict[entry] == "unmatched" else self.target[entry]

    def owner(self, function: int | None) -> int | None:
        """The entry paired with a function, unless a repeated id took its counts elsewhere."""
        entry = None if function is None else self.entry_of.get(function)
        return entry if entry is not None and self.target[entry] == function else None

    def named(self, name: str) -> int | None:
        """The first entry of this name, or else the one matched to the function that has this name in the binary."""
        entry = self._entry_by_name.get(wanted := whole_name(as_bytes(name)))
        return self.owner(link.function) if entry is None and (link := self.table.find(wanted)) else entry

    @cached_property
    def _entry_by_name(self) -> dict[bytes, int]:
        return {whole_name(self.profile.raw_name(entry)): entry for entry in reversed(range(len(self.profile)))}

    def heaviest_first(self, entries: Iterable[int]) -> list[int]:
        return sorted(entries, key=self.profile.weights.__getitem__, reverse=True)

    def callers(self, function: int | None, entry: int | None) -> dict[int, int]:
        """The entries that record calls to a function or an entry, with their counts, the largest first."""
        entries = {each for each, target in enumerate(self.target) if each == entry or function == target is not None}
        totals: Counter[int] = Counter()
        for caller, times in () if self.profile.is_sample else sorted(self._calls_to(entries, function)):
            totals[caller] += times
        return {caller: times for caller, times in totals.most_common() if times}

    @cached_property
    def history(self) -> History:
        return history_of(self.profile.header)

    @property
    def unfit(self) -> int:
        """The thousandths of what was recorded that are not in the profile, because they did not fit the code."""
        samples = self.profile.samples
        return max(self.history.unfit, thousandths(samples.unfit, samples.checked) if samples else 0)

    @cached_property
    def refusals(self) -> list[Diagnostic]:
        """Why llvm-bolt would stop at this binary."""
        return find_refusals(self.program, self.links.needs_file_symbols)

    @cached_property
    def unusable(self) -> list[int]:
        return [entry for entry in self._doubtful if not self.usable[entry]]

    @cached_property
    def sound_weight(self) -> int:
        """The weight that fits, and that may have been recorded on this code."""
        weights = self.profile.weights
        return sum(weights) - sum(weights[entry] for entry in (*self.unusable, *self.astray))

    def _covered_bytes(self) -> int:
        covers = list(self.profile.weights)
        if not all(covers):
            for entry in compress(count(), map(not_, self.profile.weights)):
                covers[entry] = self.profile.exec_count(entry)
        for entry in self._doubtful:
            if not self.usable[entry] or self.target[entry] is None or self.verdict[entry] == "plt":
                covers[entry] = 0
        functions: list[Any] = list(compress(self.target, covers))
        return self.table.native.size_of(array("I", functions))

    @cached_property
    def _not_valid(self) -> list[int]:
        return [entry for entry in self._doubtful if self.verdict[entry] != "valid"]

    def _entry_counts(self) -> Counter[Verdict]:
        counts = Counter(map(self.verdict.__getitem__, self._not_valid))
        counts["valid"] = len(self.profile) - len(self._not_valid)
        return counts

    def _totals(self, values: Sequence[int]) -> dict[Verdict, int]:
        """The sum of the entries' values for each verdict."""
        totals = dict.fromkeys(VERDICTS, 0)
        for entry in self._not_valid:
            totals[self.verdict[entry]] += values[entry]
        totals["valid"] = sum(values) - sum(totals.values())
        return totals

    @cached_property
    def summary(self) -> Summary:
        entries, weights = self._entry_counts(), self._totals(self.profile.weights)
        usable = dict(weights)
        for entry in self.unusable:
            usable[self.verdict[entry]] -= self.profile.weights[entry]
        recorded, actual = known_build_id(self.profile.header.build_id), known_build_id(self.program.build_id)
        code_size = self.table.native.code_size()
        covered = min(self._covered_bytes(), code_size)
        profiled, samples, ignored = self._bolt_counts()
        return Summary(
            usable_percent=usable_percent(sum(usable.values()), sum(weights.values())),
            entries=len(self.profile),
            usable_entries=len(self.profile) - len(self.unusable),
            weight=sum(weights.values()),
            usable_weight=sum(usable.values()),
            build_ids_agree=same_build(recorded, actual) if recorded and actual else None,
            trusted_weight=0 if self.refusals else -(-self.sound_weight * (WHOLE - self.unfit) // WHOLE),
            coverage_percent=usable_percent(covered, code_size),
            covered_bytes=covered,
            code_bytes=code_size,
            verdicts={each: VerdictTally(entries[each], weights[each], usable[each]) for each in VERDICTS},
            llvm_bolt=BoltFigures(
                functions=len(self.table) - self.table.plt_count,
                profiled=profiled["valid"] + profiled["stale"],
                stale=profiled["stale"],
                non_simple=profiled["non-simple"],
                ignored=ignored,
                samples=samples["valid"] + samples["stale"],
                stale_samples=samples["stale"],
            ),
        )

    @cached_property
    def file_diagnostics(self) -> tuple[Diagnostic, ...]:
        """Oddities of the two files as a whole."""
        found = find_doubts(self.profile, self.program, self.summary.build_ids_agree)
        return (*self.profile.diagnostics, *self.refusals, *found, *self.history.diagnostics(self.profile.path))

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        early_calls = self.long_calls.diagnostics(self.fits) if False in self.fits else ()
        return (*self.file_diagnostics, *self.entry_diagnostics(), *early_calls, *self.notes)

    def entry_diagnostics(self) -> Iterable[Diagnostic]:
        return ()

    @cached_property
    def long_calls(self) -> LongCalls:
        """Of all entries: one that fits may still have such calls, whose counts llvm-bolt then drops."""
        from boltprof.matching.long_calls import LongCalls

        functions = ((entry, function) for entry, function in enumerate(self.target) if function is not None)
        return LongCalls(self.profile, self.program, self.code, functions)

    def _remarks(self, entry: int, obstacle: Obstacle) -> list[str]:
        """The reasons that do not depend on the profile's format."""
        cause = self.long_calls.reason(entry) if self.fits[entry] is False else None
        remark = {
            "plt": "a PLT stub, which llvm-bolt leaves as it is",
            "unchecked": "matched by name: nothing else was checked",
            "non-simple": f"not optimized: {DESCRIPTIONS[obstacle]}",
        }.get(self.verdict[entry])
        return [each for each in (cause, remark) if each]

    def _why_no_symbol(self, name: bytes) -> str:
        if not self.program.decodable and name.endswith(b"@PLT"):
            return "PLT stubs are not read for this architecture"
        return "no such symbol" if self.table.has_symbols else "no such symbol: the binary is stripped"

    def has_addresses(self, entry: int) -> bool:
        """Whether the entry's counts can be told by instruction."""
        return bool(self.usable[entry] and self.fits[entry])

    @abstractmethod
    def matched_by(self, entry: int) -> MatchedBy | None: ...

    @abstractmethod
    def reasons(self, entry: int) -> tuple[str, ...]:
        """The most telling first. A valid entry normally has none."""

    @abstractmethod
    def counts(self, entry: int) -> Counts:
        """Those of the entry's function, from all that goes there."""

    @abstractmethod
    def cost_finder(self) -> CostFinder: ...

    @abstractmethod
    def samples(self, function: int, entries: Sequence[int]) -> Iterator[tuple[int, int]]:
        """The offsets and counts of a function's samples. `entries` are those that go there and have addresses."""

    @abstractmethod
    def listing(self, entry: int) -> Listing:
        """What the profile says of an entry that does not fit, and where it stops fitting."""

    @abstractmethod
    def _calls_to(self, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
        """The calling entry and the count of each record."""

    @abstractmethod
    def _bolt_counts(self) -> tuple[Counter[Verdict], Counter[Verdict], int]:
        """What llvm-bolt counts: profiled functions and their samples, and ignored entries."""
