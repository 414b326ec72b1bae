"""A repaired profile, and the account of what was done."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from boltprof.diagnostics import Diagnostic
from boltprof.matching.summary import usable_percent
from boltprof.profile import Profile

Action = Literal["kept", "renamed", "inferred", "dropped"]
ACTIONS: tuple[Action, ...] = ("kept", "renamed", "inferred", "dropped")


class Fate(NamedTuple):
    """How an entry's counts reached the new binary."""

    inferred: bool = False
    confidence: float = 1.0
    lost_because: str | None = None
    keeps_probes: bool = False
    host: int | None = None  # the function that it was inlined into, if it has none of its own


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


class Estimate(NamedTuple):
    """The overlap of all edges with a fresh profile of the same workload, from 0 to 1."""

    low: float
    expected: float
    high: float


class Repair:
    """The repaired `profile`, and a RepairedFunction for each entry of the old one. `repair()` makes one."""

    profile: Profile
    functions: tuple[RepairedFunction, ...]
    summary: RepairSummary
    estimate: Estimate
    warnings: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]

    def __init__(
        self,
        title: str,
        profile: Profile,
        functions: tuple[RepairedFunction, ...],
        summary: RepairSummary,
        diagnostics: tuple[Diagnostic, ...],
        estimate: Estimate = Estimate(0.0, 0.0, 1.0),  # noqa: B008
    ) -> None:
        self._title, self.profile, self.functions, self.summary = title, profile, functions, summary
        self.warnings = self.diagnostics = diagnostics
        self.estimate = estimate

    def __repr__(self) -> str:
        return f"<Repair of {self._title}: {len(self.functions)} entries>"


def usability(weights: Sequence[int], usable: Iterable[bool]) -> Usability:
    whole, part = sum(weights), sum(weight for weight, fits in zip(weights, usable, strict=True) if fits)
    return Usability(usable_percent(part, whole), len(weights), whole, part)


def tally_actions(functions: Sequence[RepairedFunction]) -> dict[Action, ActionTally]:
    weights = {action: [each.weight for each in functions if each.action == action] for action in ACTIONS}
    return {action: ActionTally(len(found), sum(found)) for action, found in weights.items()}
