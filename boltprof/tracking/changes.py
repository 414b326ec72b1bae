"""What was lost and regained since a baseline, in points of the share that the gate goes by."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from boltprof.diagnostics import Diagnostic, located
from boltprof.tracking.baseline import Baseline
from boltprof.tracking.counterparts import counterparts
from boltprof.tracking.snapshots import EntryState, Snapshot, points

NO_BINARY = "the profile has no binary"


class Move(NamedTuple):
    """An entry that is a problem on one side only. The other side may lack it, if it is of another profile."""

    problem: EntryState
    other: EntryState | None


class Change(NamedTuple):
    """Of one pair, or of several together."""

    earlier_weight: int
    earlier_trusted: int
    weight: int
    trusted: int
    lost_weight: int
    regained_weight: int

    @property
    def points(self) -> Fraction:
        return points(self.trusted, self.weight) - points(self.earlier_trusted, self.earlier_weight)

    @property
    def lost_points(self) -> Fraction:
        return points(self.lost_weight, self.weight)

    @property
    def regained_points(self) -> Fraction:
        return points(self.regained_weight, self.earlier_weight)

    @property
    def other_points(self) -> Fraction:
        """What no move explains: another profile's weights, or usable weight that is not trusted."""
        return self.points + self.lost_points - self.regained_points


class PairChange(NamedTuple):
    earlier: Snapshot
    now: Snapshot
    is_same_profile: bool
    lost: list[Move]  # here and below, the heaviest first
    regained: list[Move]
    change: Change


class Changes(NamedTuple):
    path: str  # of the baseline
    pairs: list[PairChange]
    new: list[Snapshot]
    gone: list[Snapshot]
    total: Change  # of `pairs` alone, so that a library that comes or goes neither fails a gate nor hides a loss


def changes_since(baseline: Baseline, now: Sequence[Snapshot], *, is_single: bool) -> Changes:
    """Two single matches are compared whatever their files are called."""
    earlier = baseline.pairs
    found = {0: 0} if is_single and baseline.is_single else counterparts(earlier, now)
    pairs = [_compared(earlier[old], now[new], baseline.tells_trust) for new, old in sorted(found.items())]
    total = Change(*(sum(pair.change[field] for pair in pairs) for field in range(len(Change._fields))))
    taken = set(found.values())
    # One pair may be checked against the baseline of a whole release. The others are not gone for that.
    gone = [] if is_single else [pair for at, pair in enumerate(earlier) if at not in taken]
    return Changes(baseline.path, pairs, [pair for at, pair in enumerate(now) if at not in found], gone, total)


def warnings_of(changes: Changes) -> Iterator[Diagnostic]:
    for pair in changes.pairs:
        if not pair.is_same_profile:
            text = f"it is of another profile than {pair.now.profile}, so shares differ for that reason too"
            yield located("baseline-other-profile", changes.path, text)
    for each in changes.new:
        text = f"it has no result for {each.files}, which is left out of the change"
        yield located("baseline-lacks-pair", changes.path, text)
    for each in changes.gone:
        text = f"its result for {each.files} has no counterpart now, and is left out of the change"
        yield located("baseline-pair-gone", changes.path, text)


def _compared(earlier: Snapshot, now: Snapshot, by_trust: bool) -> PairChange:
    if not now.binary and not now.weight:  # as of a recording, which has a weight only on its binary
        now = now._replace(weight=earlier.weight)
    olds, news = _by_name(_entries(earlier, now)), _by_name(_entries(now, earlier))
    same = (earlier.weight, len(olds)) == (now.weight, len(news))
    same = same and all(key in olds and olds[key].weight == new.weight for key, new in news.items())
    lost, regained = _moves(news, olds), _moves(olds, news)
    moved = (sum(move.problem.weight for move in moves) for moves in (lost, regained))
    trusted = now.trusted_weight if by_trust else sum(entry.weight for entry in now.entries if entry.usable)
    change = Change(earlier.weight, earlier.trusted_weight, now.weight, trusted, *moved)
    return PairChange(earlier, now, same, lost, regained, change)


def _entries(pair: Snapshot, other: Snapshot) -> Sequence[EntryState]:
    """A profile without a binary has lost all its entries, which the other side can name if it is the same profile."""
    if pair.binary or pair.weight != other.weight:
        return pair.entries
    return [EntryState(each.name, each.weight, False, "unmatched", NO_BINARY) for each in other.entries]


def _by_name(entries: Sequence[EntryState]) -> dict[tuple[str, int], EntryState]:
    """A name that is repeated counts by its turn."""
    turns: Counter[str] = Counter()
    found = {}
    for entry in entries:
        turns[entry.name] += 1
        found[entry.name, turns[entry.name]] = entry
    return found


def _moves(side: dict[tuple[str, int], EntryState], other: dict[tuple[str, int], EntryState]) -> list[Move]:
    problems = (Move(entry, other.get(key)) for key, entry in side.items() if not entry.usable)
    moves = (move for move in problems if move.other is None or move.other.usable)
    return sorted(moves, key=lambda move: -move.problem.weight)
