"""`match()`, and the public view of its outcome."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from boltprof._support.threads import Progress
from boltprof.binary import Binary, Function, GivenBinary, index_of
from boltprof.diagnostics import Diagnostic
from boltprof.formats import GivenProfile
from boltprof.matching.entries import MatchedFunction, entry_of
from boltprof.matching.options import Options
from boltprof.matching.outcome import Outcome
from boltprof.matching.placing import open_both, place
from boltprof.matching.summary import Summary
from boltprof.profile import Profile

if TYPE_CHECKING:
    from sortedcontainers import SortedDict


class Match:
    """A profile matched to a binary: a MatchedFunction for each entry, in file order. `match()` makes one."""

    profile: Profile
    binary: Binary

    def __init__(self, outcome: Outcome, profile: Profile, binary: Binary) -> None:
        self._outcome, self.profile, self.binary = outcome, profile, binary

    @property
    def summary(self) -> Summary:
        """The usable share, the totals by verdict and llvm-bolt's figures."""
        return self._outcome.summary

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Oddities of the two files that did not prevent the match."""
        return self._outcome.diagnostics

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return self._outcome.diagnostics

    def __len__(self) -> int:
        return len(self.profile)

    def __iter__(self) -> Iterator[MatchedFunction]:
        return (MatchedFunction(self._outcome, entry) for entry in range(len(self)))

    def __repr__(self) -> str:
        return f"<Match of {self.profile.path!r} to {self.binary.path!r}: {len(self)} entries>"

    def by_id(self, fid: int) -> MatchedFunction | None:
        """The entry with this id in the profile; the last, if several have it. fdata has no ids."""
        return self._view(self._outcome.profile.ids.get(fid))

    def by_name(self, name: str) -> MatchedFunction | None:
        """The first entry of this name, or else the one matched to the function that has this name in the binary."""
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, not {type(name).__name__}")
        return self._view(self._outcome.named(name))

    def by_address(self, address: int) -> MatchedFunction | None:
        """The entry matched to the function that contains this address."""
        return self._view(self._outcome.owner(self._outcome.program.function(address)))

    def in_range(self, start: int, end: int) -> list[MatchedFunction]:
        """The matched functions that begin at or after `start` and before `end`, by address."""
        entries = self._entry_by_address
        return [
            MatchedFunction(self._outcome, entries[at]) for at in entries.irange(start, end, inclusive=(True, False))
        ]

    def find(self, key: str | int) -> list[MatchedFunction | Function]:
        """What a BOLT name, a plain or demangled name, or an address may mean, heaviest first.

        A function of the binary that has no entry is given as a Function.
        """
        from boltprof.matching.finding import find

        return find(self._outcome, key)

    def callers(self, callee: MatchedFunction | Function) -> dict[MatchedFunction, int]:
        """The entries that record calls to this one, usable or not, with their counts, the largest first."""
        outcome = self._outcome
        if isinstance(callee, Function):
            function, entry = index_of(callee), None
            is_ours = callee == Function(outcome.program, function)
        elif isinstance(callee, MatchedFunction):
            entry = entry_of(callee)
            is_ours = callee == MatchedFunction(outcome, entry)
        else:
            raise TypeError(f"callee must be a MatchedFunction or a Function, not {type(callee).__name__}")
        if not is_ours:
            raise ValueError(f"{callee!r} is not of this match")
        found = outcome.callers(function if entry is None else outcome.function(entry), entry)
        return {MatchedFunction(outcome, caller): times for caller, times in found.items()}

    def _view(self, entry: int | None) -> MatchedFunction | None:
        return None if entry is None else MatchedFunction(self._outcome, entry)

    @cached_property
    def _entry_by_address(self) -> SortedDict[int, int]:
        from sortedcontainers import SortedDict

        outcome = self._outcome
        owned = (function for function in outcome.entry_of if outcome.owner(function) is not None)
        return SortedDict({outcome.table.address(function): outcome.entry_of[function] for function in owned})


def match(
    profile: GivenProfile,
    binary: GivenBinary,
    *,
    profile_ignore_hash: bool = False,
    match_profile_with_function_hash: bool = False,
    match_with_call_graph: bool = False,
    name_similarity_function_matching_threshold: int = 0,
    progress: Progress | None = None,
) -> Match:
    """Match a profile to a binary, each given loaded or by path. Raises InputError for a file that cannot be used.

    The four options are llvm-bolt's flags of the same names.
    `progress(done, total)` is called now and then while functions are checked.
    """
    options = Options(
        profile_ignore_hash,
        match_profile_with_function_hash,
        match_with_call_graph,
        name_similarity_function_matching_threshold,
    )
    options.check()
    store, program = open_both(profile, binary)
    return Match(
        place(store, program, options, progress),
        profile if isinstance(profile, Profile) else Profile(store),
        binary if isinstance(binary, Binary) else Binary(program),
    )


def outcome_of(result: Match) -> Outcome:
    return result._outcome  # noqa: SLF001
