"""Inference on small functions, each given as its old and its new machine code."""

from array import array
from collections import Counter
from types import SimpleNamespace

import pytest

import boltprof
from boltprof._native._core import Task
from boltprof.profile import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.block_store import block_rows
from boltprof.releases import CURRENT
from boltprof.repairing.output import engine
from boltprof.repairing.output.engine import NONE, Job, Links, View, by_call, run_jobs
from tests.binary import elf_writer as elf
from tests.binary.elf_writer import CODE, TEXT, Section, Symbol

TEST, INC, DEC, XOR, NEG, RET, CALL_RAX = "85ff", "ffc0", "ffc8", "31c0", "f7d8", "c3", "ffd0"
CHOICE = f"{TEST} 7403 {INC}{RET} {XOR}{NEG}{RET}"  # je to the second way out
CALLEES = {7: 1, 8: 2}  # from old ids to the two functions after the first


def binary_of(path, code):
    text = bytes.fromhex(code)
    symbols = [Symbol("f", TEXT, len(text)), *(Symbol(name, TEXT + len(text) + n, 1) for n, name in enumerate("gh"))]
    path.write_bytes(elf.write_elf(symbols, sections=(Section(".text", text + b"\xc3\xc3", TEXT, CODE),)))
    return boltprof.open_binary(path)


def drafted(job, profile, binary):
    partners, unknown = (array("I", [function] * len(profile)) for function in (0, NONE))
    calls, holders = (by_call(profile, CALLEES), by_call(profile, {})), array("I", [job.entry, NONE, NONE])
    links = Links(partners, unknown, *calls, holders, kin=array("I", range(3)), ever_called=b"\0\1\1")
    run_jobs([job], profile, links, View(binary._program.code(), CURRENT))
    draft = job.drafts[0]
    return SimpleNamespace(
        rows=block_rows(draft.batch.rows, draft.row), exec_count=draft.entered, confidence=job.paired
    )


@pytest.fixture
def infer(tmp_path):
    def infer(old_code, new_code, exec_count, edges, calls=None, events=None):
        """`edges` maps a pair of old blocks to a count and its mispredictions."""
        old, new = binary_of(tmp_path / "old", old_code)._program.code().cfg(0), binary_of(tmp_path / "new", new_code)
        ran = sorted({0, *(block for edge in edges for block in edge), *(events or ())})
        rows = [
            BlockRow(
                block,
                old.instruction_count(block),
                old.block_hashes()[block],
                0 if block else exec_count,
                (events or {}).get(block, 0),
                [] if events else [EntryEdge(to, *edges.get((block, to), (0, 0))) for to in old.successors(block)],
                (calls or {}).get(block, ()),
            )
            for block in ran
        ]
        builder = BlockBuilder(Header("", "", ("sample" if events else "lbr",), "", "", False, "xxh3"))
        builder.add(EntryHead(b"f", 1, 0, exec_count, 0, len(old)), rows)
        return drafted(Job(Task.INFER_WELL, 0, 0), builder.finish(), new)

    return infer


def edges_of(inferred):
    return {(row.bid, edge.bid): edge[1:] for row in inferred.rows for edge in row.edges if edge.taken_count}


def assert_balanced(rows):
    arriving = Counter()
    for row in rows:
        arriving.update({edge.bid: edge.taken_count for edge in row.edges})
    for row in rows:
        if row.edges and not row.calls:
            assert arriving[row.bid] + row.exec_count == sum(edge.taken_count for edge in row.edges)


def test_a_change_in_code_that_never_ran_keeps_every_count(infer):
    found = infer(CHOICE, f"{TEST} 7403 {INC}{RET} {DEC}{DEC}{XOR}{RET}", 90, {(0, 1): (90, 4)})
    assert (edges_of(found), found.exec_count) == ({(0, 1): (90, 4)}, 90)
    assert found.confidence > 0.9


def test_a_branch_that_was_turned_round_follows_its_blocks(infer):
    found = infer(CHOICE, f"{TEST} 7505 {XOR}{NEG}{RET} {INC}{RET}", 100, {(0, 1): (90, 9), (0, 2): (10, 5)})
    assert edges_of(found) == {(0, 2): (90, 9), (0, 1): (10, 5)}
    assert found.confidence > 0.9


def test_counts_pass_through_a_new_check_and_not_into_its_trap(infer):
    new = f"{TEST} 7407 {DEC} 7808 {INC}{RET} {XOR}{NEG}{RET} 0f0b"
    found = infer(CHOICE, new, 100, {(0, 1): (90, 0), (0, 2): (10, 0)})
    assert edges_of(found) == {(0, 1): (90, 0), (1, 2): (90, 0), (0, 3): (10, 0)}
    assert_balanced(found.rows)


def test_a_loop_keeps_its_trip_count(infer):
    old, new = f"{XOR} {INC}{DEC} 75fa {RET}", f"{TEST} 7409 {XOR} {INC}{DEC} 75fa {RET} 0f0b"
    found = infer(old, new, 10, {(0, 1): (10, 0), (1, 1): (990, 0), (1, 2): (10, 0)})
    assert edges_of(found)[2, 2] == (990, 0)
    assert_balanced(found.rows)


def test_an_indirect_call_keeps_its_targets_shares_at_its_new_offset(infer):
    calls = {0: [EntryCall(0, 7, 0, 75, 3), EntryCall(0, 8, 0, 25, 0)]}
    found = infer(f"{CALL_RAX}{RET}", f"{XOR}{INC}{CALL_RAX}{RET}", 100, {}, calls)
    assert list(found.rows[0].calls) == [EntryCall(4, 2, 0, 75, 3), EntryCall(4, 3, 0, 25, 0)]


def test_an_indirect_call_that_became_a_choice_of_direct_ones(infer):
    calls = {0: [EntryCall(0, 7, 0, 75, 0), EntryCall(0, 8, 0, 25, 0)]}
    found = infer(f"{CALL_RAX}{RET}", f"{TEST} 7406 e808000000{RET} e801000000{RET}", 100, {}, calls)
    assert [(call.fid, call.call_count) for row in found.rows for call in row.calls] == [(3, 25), (2, 75)]


def test_samples_move_with_their_blocks_unscaled(infer):
    found = infer(CHOICE, f"{TEST} 7505 {XOR}{NEG}{RET} {INC}{RET}", 0, {}, events={0: 7, 1: 30, 2: 2})
    assert {row.bid: row.events for row in found.rows} == pytest.approx({0: 7, 1: 2, 2: 30}, abs=2)
    assert sum(row.events for row in found.rows) == 39


def test_a_guess_balances_and_favours_falling_through(tmp_path):
    empty = BlockBuilder(Header("", "", ("lbr",), "", "", False, "xxh3")).finish()
    found = drafted(Job(Task.GUESS, 0, calls=300), empty, binary_of(tmp_path / "new", CHOICE))
    assert edges_of(found) == {(0, 1): (200, 0), (0, 2): (100, 0)}


def test_a_dear_job_starts_first_and_every_job_is_in_one_batch():
    builder = BlockBuilder(Header("", "", ("lbr",), "", "", False, "xxh3"))
    builder.add_heads([EntryHead(b"f", 1, 0, 1, 0, 900 if entry == 700 else 2) for entry in range(1000)])
    jobs = [Job(Task.INFER_BEST if entry == 700 else Task.INFER, entry, entry) for entry in range(1000)]
    batches = engine._batches(jobs, builder.finish())
    assert batches[0][-1].entry == 700
    assert sorted(job.entry for batch in batches for job in batch) == list(range(1000))
    assert max(map(len, batches)) == engine._BATCH
