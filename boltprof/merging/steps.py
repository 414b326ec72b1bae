"""`merge()`: reads each input, has it checked and perhaps repaired, and adds it to the sum."""

import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import starmap
from typing import NamedTuple, cast

from boltprof._support.threads import Progress, in_order
from boltprof.binary import GivenBinary
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import BoltprofError, InputError
from boltprof.formats import Content, GivenProfile, content_of, store_on, sum_type
from boltprof.merging.inputs import expand
from boltprof.profile import Profile, Store
from boltprof.profile.history import history_of
from boltprof.profile.samples import SampleAccount, added
from boltprof.profile.sums import Sum
from boltprof.profile.sums.headers import Headers
from boltprof.releases import CURRENT, check_bolt_version

_PATH = "<merged>"
_LARGE_FILE = 4 << 20
_MOST_READ_AHEAD = 2  # each is in memory, and adding up could not keep pace with more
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
    listed = list(expand(inputs)) if isinstance(inputs, Sized) else []
    merged = 0
    samples: SampleAccount | None = None
    with _reading(listed or expand(inputs)) as read:
        for profile, weight in read:
            ran = None
            if not isinstance(profile, Store | InputError):
                profile, ran = target.counted(profile) if target else (store_on(profile, None), None)
            if isinstance(profile, InputError):
                if not skip_damaged:
                    raise profile
                # A copy, because the traceback holds on to all that was read.
                skipped.append(InputError(profile.path, profile.cause, profile.advice, profile.line))
            else:
                warnings.add(profile.diagnostics)
                warnings.add(history_of(profile.header).diagnostics(profile.path))
                headers.check_counts(profile)
                samples = added(samples, profile.samples) if profile.samples else samples
                if target:
                    profile = target.carry(profile, ran)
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
    store = total.finish(headers, _PATH)
    if target:
        store = target.settle(store)
    store.samples = samples
    return Merge(Profile(store), merged, tuple(skipped), (*warnings.all(), *headers.diagnostics(), *store.diagnostics))


def _reading(
    inputs: Iterable[tuple[Profile | str, int]],
) -> AbstractContextManager[Iterator[tuple["Content | InputError", int]]]:
    """Large files are read ahead by other threads. Small ones would only wait for each other's turn in Python."""
    if isinstance(inputs, list) and all(_is_large_file(given) for given, _ in inputs):
        return in_order([partial(_read, *each) for each in inputs], _MOST_READ_AHEAD)
    return nullcontext(starmap(_read, inputs))


def _is_large_file(given: Profile | str) -> bool:
    try:
        return isinstance(given, str) and given != "-" and os.path.getsize(given) >= _LARGE_FILE
    except (OSError, ValueError):  # reading it will say why
        return False


def _read(given: Profile | str, weight: int) -> tuple["Content | InputError", int]:
    try:
        profile = content_of(given)
        if isinstance(profile, Store):
            sum_type(profile).check(profile)  # so that all damage shows before any of the profile is added
    except InputError as error:
        return error, weight
    return profile, weight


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
