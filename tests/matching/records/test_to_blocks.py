import pytest

import boltprof
from boltprof import Profile
from boltprof.matching import outcome_of
from boltprof.matching.records.to_blocks import to_blocks
from tests.matching.editing import FIXTURES
from tests.repairing.plain import entries, named

RECORDED = [path for path in sorted(FIXTURES.glob("*/*.fdata")) if "sample" not in path.name]


@pytest.mark.parametrize("fdata", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_equals_what_llvm_bolt_wrote(fdata):
    converted = Profile(to_blocks(outcome_of(boltprof.match(fdata, fdata.with_suffix("")))).profile)
    written = boltprof.load_profile(fdata.with_suffix(".yaml"))
    assert entries(converted) == entries(written)
    assert converted.header._replace(binary_name="") == written.header._replace(binary_name="")


def test_samples_are_scaled_by_the_reader_alone():
    recorded = boltprof.match(FIXTURES / "demo/v1.sample.fdata", FIXTURES / "demo/v1")
    converted = boltprof.match(Profile(to_blocks(outcome_of(recorded)).profile), recorded.binary)
    scaled = boltprof.load_profile(FIXTURES / "demo/v1.sample.yaml")
    assert [entry.exec_count for entry in converted.profile] == [entry.exec_count for entry in scaled]
    for function in converted:
        counts = {block.bid: block.exec_count for block in function.blocks if block.exec_count}
        assert counts == {block.bid: block.events for block in named(scaled, function.name).blocks}


def test_it_tells_where_each_entry_went():
    recorded = boltprof.match(FIXTURES / "demo/v1.fdata", FIXTURES / "demo/v2")
    profile, entry_of, *_ = to_blocks(outcome_of(recorded), with_undecoded=True)
    profile = Profile(profile)
    assert {"stale", "unmatched", "plt", "valid"} <= {function.verdict for function in recorded}
    for function, entry in zip(recorded, entry_of, strict=True):
        assert (None if entry is None else profile[entry].name) == (function.function.name if function.usable else None)
