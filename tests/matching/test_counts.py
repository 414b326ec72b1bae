import re
import subprocess

import pytest

import boltprof
from tests.matching.editing import FIXTURES, Edited


@pytest.fixture
def files(tmp_path):
    return Edited(tmp_path)


def block_counts(function):
    return [block.exec_count for block in function.blocks]


def edge_counts(function):
    bids = {block.address: block.bid for block in function.blocks}
    return {(block.bid, bids[edge.target]): edge.taken_count for block in function.blocks for edge in block.edges}


def calls(block):
    return [(call.callee and call.callee.name, call.call_count) for call in block.calls]


def test_a_block_runs_as_often_as_it_is_entered(files):
    files.block("generate", 2)["exec"] = 123456789
    generate = files.match().by_name("generate")
    assert block_counts(generate) == [1, 1, 39999, 1]
    assert edge_counts(generate) == {(0, 3): 0, (0, 1): 1, (1, 2): 1, (2, 2): 39998, (2, 3): 1}
    assert generate.blocks[0].address == generate.address
    assert sum(block.size for block in generate.blocks) == generate.function.size


def test_a_direct_call_raises_its_block_and_keeps_its_first_record(files):
    records = files.block("generate", 2)["calls"]
    records[:] = [{**records[0], "cnt": 50000}, {**records[0], "cnt": 60000}]
    loop = files.match().by_name("generate").blocks[2]
    assert (loop.exec_count, calls(loop)) == (50000, [("next_random/1", 50000)])


def test_an_indirect_call_has_a_callee_for_each_record(files):
    files.block("best", 1)["calls"].append({"off": 3, "fid": 4_000_000_000, "cnt": 9999, "mis": 5})
    loop = files.match().by_name("best").blocks[1]
    assert calls(loop) == [("frequency", 1024), ("score", 1024), (None, 9999)]
    assert {call.address for call in loop.calls} == {loop.address + 3}
    assert (loop.exec_count, loop.calls[-1].mispredicted) == (2048, 5)


def test_a_call_with_no_entry_or_no_record_takes_its_callee_from_the_instruction(files):
    main = files.match().by_name("main")
    assert calls(main.blocks[0]) == [("malloc@PLT", 1)]
    assert calls(main.blocks[4]) == [("usage", 0)]


def test_spreading_the_ids_changes_nothing(files):
    def outcome():
        return [
            (found.verdict, found.address, block_counts(found), [calls(block) for block in found.blocks])
            for found in files.match()
        ]

    dense = outcome()
    for entry in files.entries:
        for record in [entry, *(call for block in entry["blocks"] for call in block.get("calls", []))]:
            record["fid"] = record["fid"] and 2**32 - 1 - (record["fid"] - 1) * 2**26
    assert outcome() == dense


def skip_a_fall_through(files):
    files.block("generate", 0)["succ"] = [{"bid": 2, "cnt": 7}]


def repeat_an_entry(files):
    files.copy("generate", exec=5)


def drop_the_flags(files):
    files.header["profile-flags"] = []


def test_an_edge_may_skip_a_fall_through_block(files):
    skip_a_fall_through(files)
    generate = files.match().by_name("generate")
    assert (generate.verdict, edge_counts(generate)[0, 1], edge_counts(generate)[1, 2]) == ("valid", 7, 8)


def test_entries_of_one_id_add_their_edges_and_the_last_sets_the_count(files):
    repeat_an_entry(files)
    generate = files.match().by_name("generate")
    assert (generate.exec_count, edge_counts(generate)[2, 2]) == (5, 2 * 39998)


def test_without_the_lbr_flag_block_counts_stay_as_given(files):
    drop_the_flags(files)
    assert block_counts(files.match().by_name("generate")) == [1, 0, 0, 0]


def test_a_stale_function_keeps_only_its_own_count():
    match = boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2")
    insert, score = match.by_name("insert"), match.by_name("score")
    assert (insert.exec_count, set(block_counts(insert)), set(edge_counts(insert).values())) == (5899, {0}, {0})
    assert (score.exec_count, score.blocks) == (None, ())


@pytest.mark.parametrize(("events", "count"), [("cycles:u", 12000 // 9), ("branches", 12000 // 2), ("", 12000)])
def test_samples_are_scaled_by_their_event(tmp_path, events, count):
    files = Edited(tmp_path, "demo/v1.sample.yaml")
    files.header["profile-events"] = events
    files["main"]["blocks"] = [{"bid": 0, "insns": 1, "events": 12, "succ": [{"bid": 99, "cnt": 1}]}]
    main = files.match().by_name("main")
    assert (main.verdict, main.weight, main.exec_count) == ("valid", 12, count)
    assert block_counts(main) == [count, 0, 0, 0, 0]


def printed_counts(profile, binary):
    """By function address: its count, and its blocks' counts, once llvm-bolt has derived them."""
    command = ["llvm-bolt-22", binary, "-data", profile, "-o", "/dev/null", "--print-cfg"]
    printed = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True).stdout
    counts = {}
    for section in printed.split("Binary Function ")[1:]:
        head, _, body = section.partition("\n}\n")
        if count := re.search(r"Exec Count *: (\d+)", head):
            # The .LTC blocks that it adds for conditional tail calls are not in the binary.
            blocks = re.findall(r"^(?!\.LTC)\S+ \(\d+ instructions.*\n((?:  .*\n)*)", body, re.MULTILINE)
            # It prints no block counts for a function that does not fit.
            found = [re.search(r"Exec Count : (\d+)", block) for block in blocks]
            address = int(re.search(r"Address *: (\w+)", head)[1], 16)
            counts[address] = int(count[1]), [int(runs[1]) if runs else 0 for runs in found]
    return counts


def our_counts(match):
    return {found.address: (found.exec_count, block_counts(found)) for found in match if found.blocks}


def set_both_flags(files):
    files.header["profile-flags"] = ["lbr", "sample"]


def count_branches(files):
    files.header["profile-events"] = "branches"


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize(
    ("profile", "binary", "edit"),
    [
        ("demo/v1.yaml", "demo/v2", None),
        ("demo/v1.yaml", "demo/v1", skip_a_fall_through),
        ("demo/v1.yaml", "demo/v1", repeat_an_entry),
        ("demo/v1.yaml", "demo/v1", drop_the_flags),
        ("demo/v1.damaged.yaml", "demo/v1", None),
        ("demo/v1.sample.yaml", "demo/v2", None),
        ("demo/v1.sample.yaml", "demo/v1", set_both_flags),
        ("demo/v1.sample.yaml", "demo/v1", count_branches),
        ("shapes/gcc.yaml", "shapes/gcc", None),
        ("shapes/clang.yaml", "shapes/clang", None),
        ("exceptions/gcc.yaml", "exceptions/gcc", None),
        ("exceptions/clang.damaged.yaml", "exceptions/clang", None),
    ],
)
def test_llvm_bolt_derives_the_same_counts(tmp_path, profile, binary, edit):
    files = Edited(tmp_path, profile, binary)
    if edit:
        edit(files)
    ours = our_counts(files.match())
    assert ours
    assert ours == printed_counts(files.profile, files.binary)
