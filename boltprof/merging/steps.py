"""`merge()`: reads one input at a time, has it checked and perhaps repaired, and adds it to the sum."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sized
from typing import TYPE_CHECKING, NamedTuple

from boltprof.errors import BoltprofError, InputError
from boltprof.formats import load_profile
from boltprof.merging.fdata_sum import FdataSum
from boltprof.merging.headers import Headers
from boltprof.merging.inputs import Given, expand
from boltprof.merging.probes import inline_trees
from boltprof.merging.yaml_sum import YamlSum
from boltprof.profile.views import Profile
from boltprof.releases import CURRENT, check_bolt_version

if TYPE_CHECKING:
    from boltprof.merging.onto import GivenBinary

_PATH = "<merged>"
_MOST_WARNINGS = 100  # of the inputs', so that memory does not follow their number
_ONLY_FOR_BOLT = ": llvm-bolt will not read this file"  # it will read the sum


class Merge(NamedTuple):
    """A sum of profiles. `merge()` makes one."""

    profile: Profile
    merged: int  # how many inputs are in it
    skipped: tuple[InputError, ...]  # one for each damaged input
    warnings: tuple[str, ...]


def merge(
    inputs: Iterable[Given | tuple[Given, int]],
    *,
    binary: GivenBinary | None = None,
    old_binary: GivenBinary | None = None,
    bolt_version: int = CURRENT.release,
    skip_damaged: bool = False,
    progress: Callable[[int, int], None] | None = None,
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
    total: YamlSum | FdataSum | None = None
    listed = list(expand(inputs)) if progress and isinstance(inputs, Sized) else []
    merged = 0
    for given, weight in listed or expand(inputs):
        try:
            profile = _load(given)
        except InputError as error:
            if not skip_damaged:
                raise
            # A copy, because the traceback holds on to all that was read.
            skipped.append(InputError(error.path, error.cause, error.advice, error.line))
        else:
            warnings.add(profile.warnings)
            headers.check_counts(profile)
            if target:
                profile = target.carry(profile)
                warnings.add(profile.warnings)
            headers.add(profile)
            total = total or (FdataSum() if profile._records else YamlSum(keeps_variants=target is not None))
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
    return Merge(profile, merged, tuple(skipped), (*warnings.all(), *profile.warnings))


def _load(given: Profile | str) -> Profile:
    """All damage shows here, before any of the profile is added."""
    profile = given if isinstance(given, Profile) else load_profile(given)
    for _ in inline_trees(profile):
        pass
    return profile


class _Warnings:
    def __init__(self) -> None:
        self._kept: list[str] = []
        self._others = 0

    def add(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if _ONLY_FOR_BOLT in warning or warning in self._kept:
                continue
            if len(self._kept) < _MOST_WARNINGS:
                self._kept.append(warning)
            else:
                self._others += 1

    def all(self) -> list[str]:
        return [*self._kept, f"and {self._others:,} more about the inputs"] if self._others else self._kept
