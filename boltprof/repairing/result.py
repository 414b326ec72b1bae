"""A repaired profile, and the account of what was done."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from boltprof.binary import Binary
from boltprof.matching.summary import usable_percent
from boltprof.profile.views import Profile

Action = Literal["kept", "renamed", "inferred", "dropped"]
ACTIONS: tuple[Action, ...] = ("kept", "renamed", "inferred", "dropped")

_DOUBTFUL_BELOW = 0.9


class RepairedFunction(NamedTuple):
    """One entry of the old profile, and what became of its counts."""

    name: str
    action: Action
    weight: int
    new_name: str | None  # this, the address and `matched_by` are None if no function was found
    address: int | None
    matched_by: str | None
    confidence: float  # from 0 to 1
    reasons: tuple[str, ...]  # why it was dropped


class Usability(NamedTuple):
    """How much of a profile fits the new binary."""

    usable_percent: float | None
    entries: int
    weight: int
    usable_weight: int


class ActionTally(NamedTuple):
    entries: int
    weight: int


class RepairSummary(NamedTuple):
    before: Usability
    after: Usability
    actions: dict[Action, ActionTally]  # these add up to the entries and the weight of `before`
    guessed: int  # new functions that were given counts because they are called


class Repair:
    """The repaired `profile`, and a RepairedFunction for each entry of the old one. `repair()` makes one."""

    profile: Profile
    functions: tuple[RepairedFunction, ...]
    summary: RepairSummary
    warnings: tuple[str, ...]

    def __init__(
        self,
        profile: Profile,
        functions: tuple[RepairedFunction, ...],
        summary: RepairSummary,
        warnings: tuple[str, ...],
        source: Profile,
        binary: Binary,
    ) -> None:
        self.profile = profile
        self.functions = functions
        self.summary = summary
        self.warnings = warnings
        self._source_path, self._source_format, self._source_header = source.path, source.format, source.header
        self._binary_path, self._build_id = binary.path, binary.build_id

    def __repr__(self) -> str:
        return f"<Repair of {self._source_path!r} for {self._binary_path!r}: {len(self.functions)} entries>"

    def _doubtful(self) -> list[RepairedFunction]:
        """Heaviest first."""
        found = (each for each in self.functions if each.weight and each.confidence < _DOUBTFUL_BELOW)
        return sorted(found, key=lambda each: each.weight, reverse=True)


def usability(weights: Sequence[int], usable: Iterable[bool]) -> Usability:
    whole, part = sum(weights), sum(weight for weight, fits in zip(weights, usable, strict=True) if fits)
    return Usability(usable_percent(part, whole), len(weights), whole, part)


def tally_actions(functions: Sequence[RepairedFunction]) -> dict[Action, ActionTally]:
    weights = {action: [each.weight for each in functions if each.action == action] for action in ACTIONS}
    return {action: ActionTally(len(found), sum(found)) for action, found in weights.items()}
