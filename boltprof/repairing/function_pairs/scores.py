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
    for entry, (score, function, how), code, needed, expected in hopeful:
        if (for_code := code * outlines.likeness(entry, function)) >= needed:
            score += for_code + _CALLEES * surroundings.callees_kept(expected, function)
            scored[entry].append(Candidate(score, function, how))
    return scored
