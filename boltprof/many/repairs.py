"""What repairing many pairs adds to one repair: the old binary of each profile, the outputs' names and the total."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boltprof._support.threads import Progress
from boltprof.binary import Binary
from boltprof.diagnostics import about
from boltprof.errors import InputError
from boltprof.many.leftovers import Leftover
from boltprof.many.pairing import PairedBy, Pairer
from boltprof.many.profiles import FoundProfile
from boltprof.profile import Profile
from boltprof.repairing.result import Estimate, Repair, RepairSummary
from boltprof.repairing.steps import repair

_LONGEST_STEM = 200


class RepairedPair(NamedTuple):
    profile: str
    binary: str
    paired_by: PairedBy
    old_binary: str | None
    output: str
    refused: bool
    summary: RepairSummary
    estimate: Estimate


def repair_from(
    profile: FoundProfile, binary: Binary, old: Pairer | None, bolt_version: int, progress: Progress | None = None
) -> tuple[Repair, str | None]:
    """A repair with the one of the old binaries that is the profile's, and that one's path."""
    store = profile.store
    if profile.recorded:
        ran = Binary(profile.recorded.program)
        return repair(Profile(store), binary, old_binary=ran, bolt_version=bolt_version, progress=progress), ran.path
    partner = old.partner(profile) if old else None
    if isinstance(partner, str) and not store.describes_code:
        cause = f"fdata needs the binary that it was recorded on, and among the old ones {partner}"
        raise InputError(store.path, cause, "add that binary to --old-binary")
    found = None if partner is None or isinstance(partner, str) else Binary(partner.program)
    result = repair(Profile(store), binary, old_binary=found, bolt_version=bolt_version, progress=progress)
    if isinstance(partner, str):
        result.diagnostics += (about("option-ignored", store.path, f"ignoring the old binaries: {partner}"),)
    return result, found.path if found else None


def output_name(name: str, taken: set[str], suffix: str = "yaml") -> str:
    """A plain file name that recalls a profile's, whatever that holds. It is added to `taken`, in lower case."""
    stem = re.sub(r"(?i)(?:\.ya?ml)?(?:\.(?:gz|xz|zst))?\Z", "", name, count=1)
    stem = re.sub(r"[^A-Za-z0-9_.+-]", "_", stem)[-_LONGEST_STEM:].lstrip("._-") or "profile"
    chosen, number = f"{stem}.{suffix}", 1
    while chosen.lower() in taken:
        number += 1
        chosen = f"{stem}-{number}.{suffix}"
    taken.add(chosen.lower())
    return chosen


def weight_of(pairs: Sequence[RepairedPair], leftovers: Sequence[Leftover]) -> int:
    return sum(pair.summary.before.weight for pair in pairs) + sum(each.weight for each in leftovers)


def total_estimate(pairs: Sequence[RepairedPair], leftovers: Sequence[Leftover]) -> Estimate:
    """The mean by the old profiles' weights. A profile without a binary has no overlap with anything."""
    whole = weight_of(pairs, leftovers) or 1
    sums = (sum(pair.summary.before.weight * pair.estimate[at] for pair in pairs) for at in range(3))
    return Estimate(*(round(each / whole, 3) for each in sums))
