"""Finds the specialised copies that a compiler made of a function, beyond the one that its entry is paired with."""

from boltprof._support.patterns import lazy_pattern
from boltprof.matching import BlockOutcome
from boltprof.names.bolt import symbol_of, versioned_stem, whole_name
from boltprof.repairing import weights

_PART = lazy_pattern(rb"\.(?:part|cold|warm)\b")


def find_clones(outcome: BlockOutcome, functions: dict[int, int]) -> dict[int, int]:
    """From each function that has no entry, but the stem of one that has, to the heaviest such entry."""
    profile, held = outcome.profile, set(functions.values())
    least = weights.NOTABLE_SHARE * sum(profile.weights)
    heaviest: dict[tuple[object, tuple[bytes, ...], bool], tuple[int, bytes]] = {}
    notable = (entry for entry in functions if profile.weights[entry] > least)
    for entry in sorted(notable, key=profile.weights.__getitem__):
        name = whole_name(profile.raw_name(entry))
        kind = versioned_stem(name), tuple(_PART.findall(name)), b"." in symbol_of(name)
        heaviest.pop(kind, None)  # which keeps them in order of weight
        heaviest[kind] = entry, name
    return {
        function: entry
        for (_, parts, has_suffix), (entry, name) in heaviest.items()  # thousands of entries may share a stem
        for function, other in outcome.program.stems.namesakes(name)
        if function not in held and tuple(_PART.findall(other)) == parts and (has_suffix or b"." in symbol_of(other))
    }
