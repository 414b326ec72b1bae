"""Adds the evidence of code, calls and place to what a function's name is worth to an entry."""

from collections.abc import Mapping

from boltprof.repairing.function_pairs.contest import ENOUGH, Candidate
from boltprof.repairing.function_pairs.outlines import Outlines
from boltprof.repairing.function_pairs.surroundings import Surroundings

# The most that each kind of evidence adds to a score.
_CODE = 0.7
_CALLED = 0.2
_CALLED_IN_PLACE = 0.35
_CALLEES = 0.35
_NEAR = 0.15
_CONSTANTS = 0.15  # for the best of several functions that have the entry's hash, which ignores operands

_TELLING_LENGTH = 24  # instructions; shorter code agrees by chance


def with_evidence(
    named: Mapping[int, list[Candidate]], outlines: Outlines, surroundings: Surroundings
) -> dict[int, list[Candidate]]:
    """By entry. Reading a function's blocks and calls is costly, so it is done only where they could tip the scale."""
    outlines.survey(candidate.function for found in named.values() for candidate in found)
    hopeful = []
    for entry, found in named.items():
        if not found:
            continue
        called, expected = surroundings.called(entry), surroundings.expected_callees(entry)
        code = _CODE * (0.5 + 0.5 * min(outlines.old_length(entry) / _TELLING_LENGTH, 1))
        for score, function, how in found:
            score += _CALLED * called.share(function) + _CALLED_IN_PLACE * called.in_place.get(function, 0)
            score += _NEAR * surroundings.nearness(entry, function)
            needed = ENOUGH - score - _CALLEES * len(expected) / (len(expected) + 1)
            if code * outlines.most_likeness(entry, function) >= needed:
                hopeful.append((entry, Candidate(score, function, how), code, needed, expected))
    outlines.read(row[1].function for row in hopeful)
    scored: dict[int, list[Candidate]] = {entry: [] for entry in named}
    twins: dict[int, list[tuple[float, int]]] = {}
    for entry, (score, function, how), code, needed, expected in hopeful:
        if code * (likeness := outlines.likeness(entry, function)) >= needed:
            if outlines.shape(function) == outlines.old_shape(entry):
                twins.setdefault(entry, []).append((likeness, len(scored[entry])))
            score += code * likeness + _CALLEES * surroundings.callees_kept(expected, function)
            scored[entry].append(Candidate(score, function, how))
    for entry, alike in twins.items():
        (best, at), *others = sorted(alike, reverse=True)
        if others and best > others[0][0]:
            scored[entry][at] = scored[entry][at]._replace(score=scored[entry][at].score + _CONSTANTS)
    return scored
