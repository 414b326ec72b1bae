"""What a comparison needs of a match, in one form for today's and for one that is read back from JSON."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from boltprof.matching import Outcome


class EntryState(NamedTuple):
    name: str
    weight: int
    usable: bool
    verdict: str
    reason: str  # the first, of an entry that is not usable


class Snapshot(NamedTuple):
    """It holds neither file, so many can be kept."""

    profile: str
    binary: str  # empty if none was found for the profile
    weight: int
    trusted_weight: int
    entries: Sequence[EntryState]

    @property
    def files(self) -> str:
        return f"{self.profile} on {self.binary}" if self.binary else self.profile


def snapshot_of(outcome: Outcome) -> Snapshot:
    profile, summary = outcome.profile, outcome.summary
    rows = enumerate(zip(profile.weights, outcome.usable, outcome.verdict, strict=True))
    entries = [
        EntryState(profile.name(entry), weight, usable, verdict, "" if usable else outcome.reasons(entry)[0])
        for entry, (weight, usable, verdict) in rows
    ]
    return Snapshot(profile.path, outcome.program.path, summary.weight, summary.trusted_weight, entries)


def without_binary(profile: str, weight: int) -> Snapshot:
    """Reports keep only the weight of such a profile."""
    return Snapshot(profile, "", weight, 0, ())


def points(part: int, whole: int) -> Fraction:
    """A share of 100, exactly. A profile with no weight has none."""
    return Fraction(100 * part, whole or 1)
