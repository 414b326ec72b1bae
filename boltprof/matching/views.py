"""Match and its per-entry view."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from boltprof.matching import file_checks
from boltprof.matching.blocks.reasons import reasons
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.summary import Summary, summarize
from boltprof.names.bolt import lookup_name

if TYPE_CHECKING:
    from sortedcontainers import SortedDict

    from boltprof.binary import Binary, Function
    from boltprof.matching.blocks.verdicts import Verdict
    from boltprof.matching.counts import Counts, MatchedBlock
    from boltprof.matching.records.outcome import FdataVerdicts
    from boltprof.profile.views import Profile


class Match:
    """A profile matched to a binary: a MatchedFunction for each entry, in file order. `match()` makes one."""

    profile: Profile
    binary: Binary

    def __init__(
        self, profile: Profile, binary: Binary, verdicts: Verdicts | FdataVerdicts, notes: tuple[str, ...] = ()
    ) -> None:
        self.profile = profile
        self.binary = binary
        self._verdicts = verdicts
        self._notes = notes
        self._weights = profile._weights()

    @cached_property
    def summary(self) -> Summary:
        """The usable share, the totals by verdict and llvm-bolt's figures."""
        return summarize(self._verdicts, self.binary.build_id)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Oddities of the two files that did not prevent the match."""
        needs_file_symbols = self._verdicts.pairing.links.needs_file_symbols
        found = file_checks.warnings(self.profile, self.binary, self.summary.build_ids_agree, needs_file_symbols)
        if isinstance(self._verdicts, Verdicts) and False in self._verdicts.fits:
            found += self._verdicts.producers.warnings()
        return (*self.profile.warnings, *found, *self._notes)

    def __len__(self) -> int:
        return len(self._weights)

    def __iter__(self) -> Iterator[MatchedFunction]:
        return (MatchedFunction(self, entry) for entry in range(len(self)))

    def __repr__(self) -> str:
        return f"<Match of {self.profile.path!r} to {self.binary.path!r}: {len(self)} entries>"

    def by_id(self, fid: int) -> MatchedFunction | None:
        """The entry with this id in the profile; the last, if several have it. fdata has no ids."""
        return self._view(self.profile._ids.get(fid))

    def by_name(self, name: str) -> MatchedFunction | None:
        """The first entry of this name, or else the one matched to the function that has this name in the binary."""
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, not {type(name).__name__}")
        wanted = lookup_name(name.encode("utf-8", "surrogateescape"))
        entry = self._entry_by_name.get(wanted)
        if entry is None and (link := self.binary._functions.find(wanted)) is not None:
            entry = self._verdicts.owner(link.function)
        return self._view(entry)

    def by_address(self, address: int) -> MatchedFunction | None:
        """The entry matched to the function that contains this address."""
        function = self.binary._functions.containing(address) if 0 <= address < 2**64 else None
        return None if function is None else self._view(self._verdicts.owner(function))

    def in_range(self, start: int, end: int) -> list[MatchedFunction]:
        """The matched functions that begin at or after `start` and before `end`, by address."""
        entries = self._entry_by_address
        return [MatchedFunction(self, entries[at]) for at in entries.irange(start, end, inclusive=(True, False))]

    def find(self, key: str | int) -> list[MatchedFunction | Function]:
        """What a BOLT name, a plain or demangled name, or an address may mean, heaviest first.

        A function of the binary that has no entry is given as a Function.
        """
        from boltprof.matching.finding import find

        return find(self, key)

    def callers(self, callee: MatchedFunction | Function) -> dict[MatchedFunction, int]:
        """The entries that record calls to this one, usable or not, with their counts, the largest first."""
        from boltprof.matching.blocks.callers import callers

        return callers(self, callee)

    def _problems(self) -> list[int]:
        """The entries that are not usable, heaviest first."""
        entries = [entry for entry, usable in enumerate(self._verdicts.usable) if not usable]
        return sorted(entries, key=self._weights.__getitem__, reverse=True)

    def _reasons(self, entry: int) -> tuple[str, ...]:
        verdicts = self._verdicts
        return reasons(verdicts, entry) if isinstance(verdicts, Verdicts) else verdicts.reasons(entry)

    def _counts(self, entry: int) -> Counts:
        if isinstance(self._verdicts, Verdicts):
            from boltprof.matching.counts import attach

            return attach(self._verdicts, self.binary, entry)
        from boltprof.matching.records.counts import attach_records

        return attach_records(self._verdicts, entry)

    def _view(self, entry: int | None) -> MatchedFunction | None:
        return None if entry is None else MatchedFunction(self, entry)

    @cached_property
    def _entry_by_name(self) -> dict[bytes, int]:
        return {lookup_name(self.profile._raw_name(entry)): entry for entry in reversed(range(len(self)))}

    @cached_property
    def _entry_by_address(self) -> SortedDict[int, int]:
        from sortedcontainers import SortedDict

        verdicts, address = self._verdicts, self.binary._functions.address
        pairs = verdicts.pairing.entry_of.items()
        return SortedDict({address(function): entry for function, entry in pairs if verdicts.target[entry] == function})


class MatchedFunction:
    """One entry of the profile, and what became of it."""

    __slots__ = ("_counts", "_entry", "_match")

    def __init__(self, match: Match, entry: int) -> None:
        self._match = match
        self._entry = entry
        self._counts: Counts | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MatchedFunction) and self._match is other._match and self._entry == other._entry

    def __hash__(self) -> int:
        return hash((self._match, self._entry))

    def __repr__(self) -> str:
        return f"<MatchedFunction {self.name!r}: {self.verdict}>"

    @property
    def name(self) -> str:
        """The entry's name, as in the profile."""
        return self._match.profile._raw_name(self._entry).decode("utf-8", "surrogateescape")

    @property
    def fid(self) -> int | None:
        """The entry's id in the profile; None in fdata."""
        return self._match.profile[self._entry].fid

    @property
    def verdict(self) -> Verdict:
        """`valid`, `stale`, `non-simple`, `plt` or `unmatched`; `unchecked` if the code cannot be decoded."""
        return self._match._verdicts.verdict[self._entry]

    @property
    def address(self) -> int | None:
        """Where the function begins; None when unmatched."""
        function = self._match._verdicts.function(self._entry)
        return None if function is None else self._match.binary._functions.address(function)

    @property
    def fits(self) -> bool | None:
        """Whether the entry agrees with the function's code; None when there is no CFG to compare it with."""
        return self._match._verdicts.fits[self._entry]

    @property
    def usable(self) -> bool:
        """Whether the entry's weight counts towards the usable share."""
        return self._match._verdicts.usable[self._entry]

    @property
    def matched_by(self) -> str | None:
        """What led to the function: a stage, such as `name` or `lto-name`, or a repeated `id`; None when unmatched."""
        return self._match._verdicts.matched_by(self._entry)

    @property
    def weight(self) -> int:
        """The entry's `exec` plus its edge and call counts; in a `sample` profile, its `events`.

        In fdata, the counts of the records that start in the function.
        """
        return self._match._weights[self._entry]

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the entry is not plainly valid, the most telling first."""
        return self._match._reasons(self._entry)

    @property
    def function(self) -> Function | None:
        """The function in the binary; None when unmatched."""
        function = self._match._verdicts.function(self._entry)
        return None if function is None else self._match.binary._function(function)

    @property
    def exec_count(self) -> int | None:
        """The execution count that llvm-bolt gives the function; None when unmatched."""
        return self._attached().exec_count

    @property
    def blocks(self) -> tuple[MatchedBlock, ...]:
        """The function's blocks with their counts, by address. Empty when unmatched or without a CFG."""
        return self._attached().blocks

    def _attached(self) -> Counts:
        if self._counts is None:
            self._counts = self._match._counts(self._entry)
        return self._counts
