"""Finds the entries whose code is unchanged, and the view of it that each was written for."""

from collections.abc import Iterator

from boltprof.binary.code import Code, HashScheme
from boltprof.matching.blocks.producers import Origin
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.releases import CURRENT, Dialect, releases_for


def find_origins(verdicts: Verdicts, functions: dict[int, int], code: Code) -> dict[int, Origin]:
    """By entry, of those that `functions` pairs with a function. `code` decodes all of these functions."""
    profile = verdicts.pairing.profile
    columns, scheme = profile._columns, HashScheme(profile.header.dfs_order, profile.header.hash_func)
    origins: dict[int, Origin] = {}
    untried: list[int] = []
    misfits: list[int] = []
    for entry, function in functions.items():
        if verdicts.target[entry] != function or verdicts.fits[entry] is None:
            untried.append(entry)
        elif origin := _known_origin(verdicts, entry, function):
            origins[entry] = origin
        elif code is not verdicts.pairing.code:
            misfits.append(entry)

    for dialect in _dialects(scheme, verdicts.pairing.binary._elf.has_relocations):
        # The match has tried its misfits in every dialect, but with other functions decoded.
        entries = [entry for entry in untried if entry not in origins] + (misfits if dialect == CURRENT else [])
        wanted = [functions[entry] for entry in entries]
        examined = code.examine(wanted, scheme, columns, entries, sample=profile.is_sample, dialect=dialect)
        for entry, function, found in zip(entries, wanted, examined, strict=True):
            same = (found.hash, found.nblocks) == (columns.entry_hash[entry], columns.entry_nblocks[entry])
            if found.has_cfg and same and found.misfit is None:
                origins[entry] = Origin(dialect, code, function, scheme.dfs_order)
    return origins


def _known_origin(verdicts: Verdicts, entry: int, function: int) -> Origin | None:
    profile, found = verdicts.pairing.profile, verdicts.examination[entry]
    assert found is not None
    same_blocks = found.misfit is None and found.nblocks == profile._columns.entry_nblocks[entry]
    if verdicts.fits[entry] or (same_blocks and verdicts.producers.has_unknown_hash(entry)):
        return Origin(CURRENT, verdicts.pairing.code, function, profile.header.dfs_order)
    return verdicts.producers.origin(entry)


def _dialects(scheme: HashScheme, has_strict_mode: bool) -> Iterator[Dialect]:
    for release in releases_for(*scheme):
        yield Dialect(release)
        if has_strict_mode:
            yield Dialect(release, strict=True)
