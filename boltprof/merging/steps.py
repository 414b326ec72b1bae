"""`merge()`: reads one input at a time, has it checked and perhaps repaired, and adds it to the sum."""

import os
from collections.abc import Iterable, Sized
from typing import NamedTuple, cast

from boltprof._support.threads import Progress
from boltprof.binary import GivenBinary
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import BoltprofError, InputError
from boltprof.formats import GivenProfile, store_of, sum_type
from boltprof.merging.inputs import expand
from boltprof.profile import Profile
from boltprof.profile.history import history_of
from boltprof.profile.sums import Sum
from boltprof.profile.sums.headers import Headers
from boltprof.releases import CURRENT, check_bolt_version

_PATH = "<merged>"
_MOST_WARNINGS = 100  # of the inputs', so that memory does not follow their number


class Merge(NamedTuple):
    """A sum of profiles. `merge()` makes one."""

    profile: Profile
    merged: int  # how many inputs are in it
    skipped: tuple[InputError, ...]  # one for each damaged input
    warnings: tuple[str, ...]

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return cast("tuple[Diagnostic, ...]", self.warnings)


def merge(
    inputs: Iterable[GivenProfile | tuple[GivenProfile, int]],
    *,
    binary: GivenBinary | None = None,
    old_binary: GivenBinary | None = None,
    bolt_version: int = CURRENT.release,
    skip_damaged: bool = False,
    progress: Progress | None = None,
) -> Merge:
    """Add up profiles, each given loaded, by path or as a folder, and perhaps paired with a whole weight.

    Raises InputError for inputs that do not belong together, and for a damaged one unless `skip_damaged`. With `binary`
    each is first repaired onto it, as by `repair`. `progress(done, total)` is called after each input; `total` is 0
    if `inputs` is a generator.
    """
    if isinstance(inputs, Profile | str | bytes | os.PathLike):
        raise TypeError("inputs must be a list or another iterable of profiles or paths, not one of them")
    bolt_version = check_bolt_version(bolt_version)
    target = None
    if binary is not None:
        from boltprof.merging.onto import Target

        target = Target(binary, old_binary, bolt_version)
    elif old_binary is not None:
        raise ValueError("old_binary needs binary, the build to merge onto")

    headers, warnings, skipped = Headers(), _Warnings(), list[InputError]()
    total: Sum | None = None
    listed = list(expand(inputs)) if progress and isinstance(inputs, Sized) else []
    merged = 0
    for given, weight in listed or expand(inputs):
        try:
            profile = store_of(given)
            sum_type(profile).check(profile)  # so that all damage shows before any of the profile is added
        except InputError as error:
            if not skip_damaged:
                raise
            # A copy, because the traceback holds on to all that was read.
            skipped.append(InputError(error.path, error.cause, error.advice, error.line))
        else:
            warnings.add(profile.diagnostics)
            warnings.add(history_of(profile.header).diagnostics(profile.path))
            headers.check_counts(profile)
            if target:
                profile = target.carry(profile)
                warnings.add(profile.diagnostics)
            headers.add(profile, weight)
            total = total or sum_type(profile)(keeps_variants=target is not None)
            total.add(profile, weight)
            merged += 1
            del profile  # before the next one is read
        if progress:
            progress(merged + len(skipped), len(listed))

    if total is None and skipped:
        first = skipped[0]
        raise InputError(first.path, f"every input is damaged, this one first: {first.cause}", first.advice, first.line)
    if total is None:
        raise BoltprofError("there is no profile to merge; name profiles, or a folder of them")
    profile = total.finish(headers, _PATH)
    if target:
        profile = target.settle(profile)
    return Merge(
        Profile(profile), merged, tuple(skipped), (*warnings.all(), *headers.diagnostics(), *profile.diagnostics)
    )


class _Warnings:
    def __init__(self) -> None:
        self._kept: list[Diagnostic] = []
        self._others = 0

    def add(self, warnings: Iterable[Diagnostic]) -> None:
        for warning in warnings:
            if warning.code == "unreadable-by-bolt" or warning in self._kept:  # llvm-bolt will read the sum
                continue
            if len(self._kept) < _MOST_WARNINGS:
                self._kept.append(warning)
            else:
                self._others += 1

    def all(self) -> list[Diagnostic]:
        more = about("more-warnings", _PATH, f"and {self._others:,} more about the inputs")
        return [*self._kept, more] if self._others else self._kept
