"""fdata against llvm-bolt's recorded answers, and against the YAML that it wrote from the same records."""

import pytest

import boltprof
from tools import fdata_fixtures
from tools.compare import Comparison, compare_verdicts
from tools.fixtures import FIXTURES, PROGRAMS


def cases(profiles):
    found = [(program, profile) for program in PROGRAMS for profile in profiles(program)]
    ids = [f"{program.folder}-{program.name}-{profile}" for program, profile in found]
    return pytest.mark.parametrize(("program", "profile"), found, ids=ids)


@cases(fdata_fixtures.profiles)
def test_verdicts_and_summary(program, profile, tmp_path):
    text, theirs = fdata_fixtures.recorded(program, profile)
    (tmp_path / "profile").write_text(text)
    match = boltprof.match(tmp_path / "profile", program.binary(FIXTURES))
    comparison = Comparison()
    compare_verdicts(match, theirs, comparison)
    assert comparison.passed, comparison.report()
    assert all(entry.reasons for entry in match if not entry.usable)


@cases(lambda program: [program.name] + [f"{program.name}.sample"] * program.sampled)
def test_fresh_records_land_where_llvm_bolt_writes_them(program, profile):
    binary, stem = boltprof.open_binary(program.binary(FIXTURES)), FIXTURES / program.folder / profile
    ours, written = (boltprof.match(f"{stem}.{suffix}", binary) for suffix in ("fdata", "yaml"))
    assert ours.summary.usable_percent == (100 if ours.summary.weight else None)
    assert len(written) > 3
    for entry in written:
        found = ours.by_address(entry.address)
        if written.profile.is_sample:  # llvm-bolt writes them scaled
            counts = {block.bid: block.exec_count for block in found.blocks if block.exec_count}
            assert counts == {block.bid: block.events for block in written.profile.by_id(entry.fid).blocks}
        else:
            assert (found.exec_count, found.blocks) == (entry.exec_count, entry.blocks)
