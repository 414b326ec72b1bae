import json

import pytest

import boltprof
from boltprof.cli import main


@pytest.fixture
def matched(fixtures, tmp_path):
    def matched(text, binary="demo/v1"):
        (tmp_path / "p").write_text(text)
        return boltprof.match(tmp_path / "p", fixtures / binary)

    return matched


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("1 hash_word 22 1 hash_word 10", "the record from 0x22 to 0x10 is no edge"),
        ("1 hash_word 0 1 hash_word 1", "the record from 0x0 to 0x1 ends inside a block"),
        ("1 hash_word 0 1 insert 0", "the record from 0x0 to insert starts where nothing branches"),
        ("1 hash_word 100000000 1 insert 0", "the record from 0x100000000 to insert lies beyond the function's 0x"),
    ],
)
def test_the_reason_names_the_first_misfit(record, reason, matched):
    entry = matched(f"{record} 0 1\n1 hash_word 1 1 main 0 0 1\n", "demo/v2").by_name("hash_word")
    assert (entry.verdict, entry.fits, entry.usable) == ("stale", False, False)
    assert entry.reasons[0].startswith(reason)
    assert entry.reasons[0].endswith("(and 1 more)")
    assert not any(block.exec_count for block in entry.blocks)


def test_a_bolted_collection_waives_outgoing_records(matched):
    assert matched("boltedcollection\n1 hash_word 0 1 insert 0 0 1\n").summary.usable_percent == 100


def test_a_record_from_nowhere_is_no_fault(matched):
    match = matched("0 [unknown] 0 1 main 0 0 4\n")
    (entry,) = match
    assert (entry.verdict, entry.reasons, entry.exec_count, entry.fid) == ("valid", (), 4, None)
    assert match.summary.llvm_bolt.ignored == 1
    assert match.by_address(entry.address) == entry == match.in_range(0, 2**64)[0]
    assert match.by_id(entry.function.fid) is None


def test_the_last_name_wins(matched):
    match = matched("0 x 0 1 helper/1 0 0 1\n0 x 0 1 helper/left.c/1 0 0 2\n0 x 0 1 main(*2) 0 0 1\n", "shapes/gcc")
    assert [entry.verdict for entry in match] == ["unmatched", "valid", "unmatched"]
    assert match.by_name("helper/1").reasons == ("folded with helper/left.c/1: its counts are dropped",)


def test_a_secondary_entry_point_joins_its_function(matched):
    own, entered = "0 x 0 1 entry_by_symbol 0 0 3\n", "0 x 0 1 global_entry 0 0 4\n"
    match = matched(own + entered + "1 global_entry 0 1 global_entry 2 0 4\n", "rules/nopie")
    assert [(entry.verdict, entry.exec_count) for entry in match] == [("valid", 7)] * 2
    assert [block.exec_count for block in match.by_name("global_entry").blocks] == [3, 4, 4, 0]
    assert match.summary.llvm_bolt.profiled == 1

    match = matched(own + "1 global_entry 1 1 global_entry 2 0 4\n", "rules/nopie")
    assert [entry.verdict for entry in match] == ["stale"] * 2
    assert match.summary.llvm_bolt.stale_samples == 4
    assert [entry.verdict for entry in matched(entered, "rules/nopie")] == ["unmatched"]


def test_counts_on_blocks_never_wrap(matched):
    (entry,) = matched(f"0 [unknown] 0 1 main 0 0 {2**63 - 1}\n" * 4)
    assert entry.blocks[0].exec_count == entry.exec_count == 2**65 - 4


def test_headers_alone_have_no_share(matched):
    assert matched("no_lbr\n").summary.usable_percent is None


def test_json_and_the_gate(fixtures, capsys):
    profile = str(fixtures / "demo/v1.fdata")
    assert main(["match", profile, str(fixtures / "demo/v1"), "--fail-under", "100"]) == 0
    capsys.readouterr()
    assert main(["match", profile, str(fixtures / "demo/v2"), "--fail-under", "90", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["profile"]["format"] == "fdata"
    assert {entry["fid"] for entry in report["functions"]} == {None}
    assert sum(entry["weight"] for entry in report["functions"]) == report["summary"]["weight"] > 0


def test_the_memory_report(fixtures, capsys):
    assert main(["memory", str(fixtures / "demo/v1.fdata"), str(fixtures / "demo/v1")]) == 0
    assert "branches" in capsys.readouterr().out
