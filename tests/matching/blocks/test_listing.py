import pytest

import boltprof
from boltprof.inspecting.details import details_of
from boltprof.matching import outcome_of
from boltprof.matching.blocks.listing import differences
from tests.matching.editing import FIXTURES, Edited


@pytest.mark.parametrize("profile", ["demo/v1.yaml", "demo/v1.dfs.yaml", "demo/v1.sample.yaml", "exceptions/gcc.yaml"])
def test_a_fresh_entry_has_none(profile):
    result = boltprof.match(FIXTURES / profile, FIXTURES / profile.partition(".")[0])
    fitting = [(entry, matched) for entry, matched in zip(result.profile, result, strict=True) if matched.fits]
    assert len(fitting) > 5
    for entry, matched in fitting:
        cfg = result._outcome.pairing.code.cfg(matched.function._index)
        assert differences(entry.blocks, cfg, result.profile.header) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"insns": 9}, "stops fitting at block 2 (0xb48): 9 instructions, now 4."),
        ({"hash": 0x14E0E08E11110038}, "stops fitting at block 2 (0xb48): other instructions."),
        ({"calls": [{"off": 1, "fid": 1, "cnt": 1}]}, "stops fitting at block 2 (0xb48): no call at +0x1 now."),
        ({"succ": [{"bid": 0, "cnt": 1}]}, "stops fitting at block 2 (0xb48): no edge to block 0 now."),
        ({"bid": 80}, "stops fitting at block 80: no such block now."),
        ({"hash": 0x14E0111127DF0038}, "first to differ is block 2 (0xb48): other operands"),
        ({"hash": 0x14E0E08E27DF0030}, "first to differ is block 2 (0xb48): moved to +0x38."),
        ({}, "Nothing that the entry says of its blocks differs"),
    ],
)
def test_the_first_difference(tmp_path, change, expected):
    files = Edited(tmp_path)
    files["insert"]["hash"] = 1
    files.block("insert", 2).update(change)
    result = files.match()
    assert expected in details_of(outcome_of(result), result.by_name("insert")).recorded.misfit


def test_a_change_of_shape_outranks_earlier_operands(tmp_path):
    files = Edited(tmp_path)
    files["insert"]["hash"] = 1
    files.block("insert", 1)["hash"] ^= 1 << 32
    files.block("insert", 3)["insns"] += 1
    result = files.match()
    details = details_of(outcome_of(result), result.by_name("insert"))
    assert [node.label for node in (*details.recorded.nodes, *details.blocks) if node.marked] == ["3", "3"]
