import pytest

import boltprof
from tests.matching.editing import FIXTURES, Edited


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"bid": 9}, "there is no block 9"),
        ({"calls": [{"off": 0x400, "fid": 8, "cnt": 1}]}, "a call at offset 0x400 lies beyond block 2"),
        ({"calls": [{"off": 1, "fid": 8, "cnt": 1}]}, "block 2 has no call at offset 0x1"),
        ({"succ": [{"bid": 9, "cnt": 1}]}, "an edge from block 2 leads to block 9, which does not exist"),
        ({"succ": [{"bid": 0, "cnt": 0}, {"bid": 1, "cnt": 0}]}, "block 2 has no edge to block 0 (and 1 more)"),
    ],
)
def test_a_record_that_does_not_fit_is_named(tmp_path, changes, reason):
    files = Edited(tmp_path)
    files.block("generate", 2).update(changes)
    generate = files.match().by_name("generate")
    assert (generate.verdict, generate.fits, generate.reasons) == ("stale", False, (f"same hash, but {reason}",))


def test_a_folded_function_names_the_other_demangled():
    match = boltprof.match(FIXTURES / "exceptions/clang.yaml", FIXTURES / "exceptions/clang-icf")
    folded = match.by_name("_ZN6ledger9round_taxEl")
    assert folded.reasons == ("folded with ledger::round_fee(long): its counts are dropped",)
