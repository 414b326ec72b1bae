"""Finds the entries whose code is unchanged, and the view of it that each was written for."""

from itertools import product, starmap

from boltprof.binary import Code
from boltprof.matching.blocks.outcome import BlockOutcome
from boltprof.matching.blocks.producers import Origin
from boltprof.releases import CURRENT, Dialect, releases_for


def find_origins(outcome: BlockOutcome, functions: dict[int, int], code: Code) -> dict[int, Origin]:
    """By entry, of those that `functions` pairs with a function. `code` decodes all of these functions."""
    profile = outcome.profile
    columns, scheme = profile.columns, outcome.pairing.scheme
    origins: dict[int, Origin] = {}
    untried: list[int] = []
    misfits: list[int] = []
    for entry, function in functions.items():
        if outcome.target[entry] != function or outcome.fits[entry] is None:
            untried.append(entry)
        elif origin := _known_origin(outcome, entry, function):
            origins[entry] = origin
        elif code is not outcome.code:
            misfits.append(entry)

    modes = (False, True) if outcome.program.elf.has_relocations else (False,)
    for dialect in starmap(Dialect, product(releases_for(*scheme), modes)):
        # The match has tried its misfits in every dialect, but with other functions decoded.
        entries = [entry for entry in untried if entry not in origins] + (misfits if dialect == CURRENT else [])
        wanted = [functions[entry] for entry in entries]
        examined = code.examine(wanted, scheme, columns, entries, sample=profile.is_sample, dialect=dialect)
        for entry, function, found in zip(entries, wanted, examined, strict=True):
            same = (found.hash, found.nblocks) == (columns.entry_hash[entry], columns.entry_nblocks[entry])
            if found.has_cfg and same and found.misfit is None:
                origins[entry] = Origin(dialect, code, function, scheme.dfs_order)
    return origins


def _known_origin(outcome: BlockOutcome, entry: int, function: int) -> Origin | None:
    profile, found = outcome.profile, outcome.examination[entry]
    assert found is not None
    same_blocks = found.misfit is None and found.nblocks == profile.columns.entry_nblocks[entry]
    if outcome.fits[entry] or (same_blocks and outcome.producers.has_unknown_hash(entry)):
        return Origin(CURRENT, outcome.code, function, profile.header.dfs_order)
    return outcome.producers.origin(entry)
