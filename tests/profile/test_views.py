import sys
from random import Random

import pytest

from boltprof import EntryCall, EntryEdge
from tests.yaml_io.documents import as_bolt, generate, load

MAX = 2**64 - 1


def profile_of(functions, flags=("lbr",)):
    header = {"profile-version": 1, "binary-name": "a.out", "profile-flags": list(flags)}
    return load(as_bolt({"header": header, "functions": functions}))


def entry(name, fid, blocks=(), entered=0):
    return {"name": name, "fid": fid, "hash": 1, "exec": entered, "nblocks": 3, "blocks": list(blocks)}


def test_it_is_a_sequence_of_entries():
    profile = profile_of([entry("a", 5), entry("b", 0), entry("c", 5)])
    assert [each.name for each in profile] == ["a", "b", "c"]
    assert profile[-1] == profile[2] != profile[0]
    assert profile[1:] == [profile[1], profile[2]]
    assert profile.index(profile[1]) == 1
    with pytest.raises(IndexError):
        profile[3]


def test_an_id_gives_its_last_entry():
    profile = profile_of([entry("a", 5), entry("b", 0), entry("c", 5)])
    assert [profile.by_id(fid) for fid in (5, 0, 1, -1, 2**32 + 5)] == [profile[2], profile[1], None, None, None]


def test_views_outlive_the_profile_variable():
    block = {"bid": 2, "insns": 4, "calls": [{"off": 3, "fid": 9, "disc": 1, "cnt": 7}], "succ": [{"bid": 1, "cnt": 6}]}
    (view,) = profile_of([entry("a", 1, [block])])[0].blocks
    assert view.edges == (EntryEdge(bid=1, taken_count=6, mispredicted=0),)
    assert view.calls == (EntryCall(offset=3, fid=9, entry_point=1, call_count=7, mispredicted=0),)


def test_weights_are_the_sums_of_the_records():
    for seed in range(60):
        profile = load(as_bolt(generate(Random(seed))))
        for each, edge_total in zip(profile, profile._store.edge_totals, strict=True):
            assert edge_total == sum(edge.taken_count for block in each.blocks for edge in block.edges)
            calls = sum(call.call_count for block in each.blocks for call in block.calls)
            events = sum(block.events for block in each.blocks)
            assert each.weight == (events if profile.is_sample else each.exec_count + edge_total + calls)


@pytest.mark.parametrize(("flags", "weight"), [(["lbr"], 7 * MAX), (["lbr", "sample"], 3 * MAX)])
def test_weights_never_wrap(flags, weight):
    records = {"calls": [{"off": 0, "fid": 0, "cnt": MAX}], "succ": [{"bid": 0, "cnt": MAX}]}
    block = {"bid": 0, "insns": 1, "events": MAX, **records}
    assert profile_of([entry("a", 1, [block] * 3, entered=MAX)], flags)[0].weight == weight


def test_an_unused_field_takes_no_memory():
    columns = profile_of(
        [entry("a", 1, [{"bid": 0, "insns": 1, "succ": [{"bid": 0, "cnt": 0, "mis": 0}]}])]
    )._store.columns
    assert len(columns.edge_count) == 1
    assert len(columns.edge_mispredicted) == len(columns.block_hash) == len(columns.block_first_probe) == 0


@pytest.mark.parametrize("stride", [2**12, 2**22, (2**32 - 1) // 999])
def test_spreading_the_ids_changes_neither_results_nor_memory(stride):
    def outcome(fid):
        calls = [[{"off": 0, "fid": fid(n * 7 % 1000), "cnt": n}] for n in range(1000)]
        profile = profile_of([entry(f"f{n}", fid(n), [{"bid": 0, "insns": 1, "calls": calls[n]}]) for n in range(1000)])
        callees = [(each.weight, profile.by_id(each.blocks[0].calls[0].fid).name) for each in profile]
        return callees, profile._store.columns.nbytes, sys.getsizeof(profile._store.ids)

    assert outcome(lambda n: 2**32 - 1 - n * stride) == outcome(lambda n: n)
