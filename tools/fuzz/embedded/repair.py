"""Repairs the profile for the scene's new build. Whatever comes out must be readable, and fit that build."""

from contextlib import suppress

import boltprof
from tools.fuzz.embedded.common import FOLDER, Refused, loaded, or_refused, reread, weight_of
from tools.fuzz.embedded.mutation import mutate
from tools.fuzz.embedded.scenes import FIXTURES, Input, parsed, patched

__all__ = ["check", "mutate"]


def check(data: bytes) -> None:
    with suppress(Refused):
        _repair(parsed(data))


def _repair(given: Input) -> None:
    old = boltprof.open_binary(FIXTURES / given.scene.old)
    profile = loaded(given.profile, old)
    target = given.scene.old if given.step % 7 == 6 else given.scene.new
    new = boltprof.open_binary(patched(target, given.patches, FOLDER))
    with_old = given.step % 2 == 0 or profile.format == "fdata"
    release = 19 if given.step % 11 == 10 else 22
    result = or_refused(boltprof.repair, profile, new, old_binary=old if with_old else None, bolt_version=release)

    assert all(0 <= each.confidence <= 1 for each in result.functions)
    assert 0 <= result.estimate.low <= result.estimate.expected <= result.estimate.high <= 1
    assert sum(each.weight for each in result.functions) == result.summary.before.weight
    written = reread(result.profile)
    assert len({entry.fid for entry in written}) == len(written) == len(result.profile)
    if result.summary.after.weight < 2**63:
        assert weight_of(written) == result.summary.after.weight
    if release == 22:
        verdicts = boltprof.match(written, new).summary.verdicts
        assert not verdicts["stale"].entries and not verdicts["unmatched"].entries, verdicts
