"""Finds the specialised copies that a compiler made of a function, beyond the one that its entry is paired with."""

import re

from boltprof.matching import BlockOutcome
from boltprof.names.bolt import symbol_of, whole_name
from boltprof.repairing import weights

_PART = re.compile(rb"\.(?:part|cold|warm)\b")


def find_clones(outcome: BlockOutcome, functions: dict[int, int]) -> dict[int, int]:
    """From each function that has no entry, but the stem of one that has, to the heaviest such entry."""
    profile, held = outcome.profile, set(functions.values())
    least, clones = weights.NOTABLE_SHARE * sum(profile.weights), {}
    for entry in sorted((each for each in functions if profile.weights[each] > least), key=profile.weights.__getitem__):
        name = whole_name(profile.raw_name(entry))
        for function, other in outcome.program.stems.namesakes(name):
            is_alike = _PART.findall(other) == _PART.findall(name) and b"." in symbol_of(other) + symbol_of(name)
            if is_alike and function not in held:
                clones[function] = entry
    return clones
