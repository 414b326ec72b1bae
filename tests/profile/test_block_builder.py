from random import Random

import pytest

from boltprof import Profile
from boltprof.profile import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.profile.block_builder import MAX_COUNT, BlockBuilder, summed
from tests.yaml_io.documents import as_bolt, as_data, generate, load

HEADER = Header("a.out", "", ("lbr",), "", "", False, "xxh3")
HEAD = EntryHead(b"f", 1, 2, 3, 0, 4)


def random_profiles():
    return (load(as_bolt(generate(Random(seed)))) for seed in range(150))


def test_rows_are_what_the_views_show():
    for profile in random_profiles():
        for entry in profile:
            head = (entry.name.encode(), entry.fid, entry.hash, entry.exec_count, entry.extern_count, entry.nblocks)
            assert profile._store.head(entry._index) == head
            assert profile._store.blocks(entry._index) == [
                tuple(getattr(block, field) for field in BlockRow._fields) for block in entry.blocks
            ]


def test_copies_give_the_columns_of_the_original():
    for profile in filter(len, random_profiles()):
        builder = BlockBuilder(profile.header)
        for entry in profile:
            builder.copy(profile._store, entry._index, profile._store.head(entry._index), lambda fid: fid)
        assert Profile(builder.finish())._store.columns == profile._store.columns


def test_added_and_copied_entries_mix_in_any_order():
    random = Random(1)
    for profile in random_profiles():
        builder, wanted = BlockBuilder(profile.header), []
        for index in random.choices(range(len(profile)), k=2 * len(profile)):
            entry, function = profile[index], as_data(profile)["functions"][index]
            blocks = function["blocks"]
            calls = [call for block in blocks for call in block["calls"]]
            function.update({"name": "f", "fid": 1, "hash": 2, "exec": 3, "extern": 0, "nblocks": 4})
            if random.random() < 0.5:
                builder.copy(profile._store, entry._index, HEAD, lambda fid: fid ^ 1)
                for call in calls:
                    call["fid"] ^= 1
            else:
                builder.add(HEAD, profile._store.blocks(entry._index))
                function.update({"inline_tree": [], "guid": 0, "pseudo_probe_desc_hash": 0})
                for block in blocks:
                    block.update({"probes": [], "pseudo_probes": []})
                for call in calls:
                    call.update({"pp": 0, "ppn": 0, "ind": 0})
            wanted.append(function)
        assert as_data(Profile(builder.finish()))["functions"] == wanted


def test_inline_trees_of_several_profiles_keep_their_descriptors():
    def with_tree(tree, guids, hashes):
        header = {"profile-version": 1, "binary-name": "a", "profile-flags": ["lbr"]}
        function = {"name": "f", "fid": 1, "hash": 0, "exec": 0, "nblocks": 0, "inline_tree": tree}
        descriptors = {"gs": guids, "gh": [1, 0], "hs": hashes}
        return load(as_bolt({"header": header, "functions": [function], "pseudo_probe_desc": descriptors}))

    first, second = with_tree([{"g": 1}], [10, 11], [20, 21]), with_tree([{}, {"g": 1}, {}], [12, 13], [22, 23])
    builder = BlockBuilder(HEADER)
    for profile in (first, second, first):
        builder.copy(profile._store, profile[0]._index, HEAD, lambda fid: fid)
    data = as_data(Profile(builder.finish()))
    assert data["pseudo_probe_desc"] == {"gs": [10, 11, 12, 13], "gh": [1, 0, 3, 2], "hs": [20, 21, 22, 23]}
    trees = [[node["g"] for node in function["inline_tree"]] for function in data["functions"]]
    assert trees == [[1], [2, 3, 2**32 - 1], [1]]


def test_summed():
    first = [
        BlockRow(2, 0, 0, 1, 2, [EntryEdge(3, 1, 1), EntryEdge(0, 2, 0)], [EntryCall(8, 5, 0, 1, 1)]),
    ]
    calls = [EntryCall(4, 5, 0, 7, 0), EntryCall(8, 5, 0, 2, 1), EntryCall(8, 5, 1, 3, 0), EntryCall(8, 2, 0, 4, 0)]
    second = [BlockRow(0, 1, 9, 5, 0, (), ()), BlockRow(2, 6, 7, 10, 20, [EntryEdge(0, 5, 3)], calls)]
    assert summed(first, second) == [
        second[0],
        (2, 6, 7, 11, 22, ((3, 1, 1), (0, 7, 3)), (calls[0], (8, 5, 0, 3, 2), calls[2], calls[3])),
    ]


def test_counts_saturate_with_a_warning():
    row = BlockRow(0, 1, 0, 1, 0, [EntryEdge(1, 1, 0), EntryEdge(0, MAX_COUNT, 0)], [EntryCall(0, 1, 0, 2**63, 0)])
    builder = BlockBuilder(HEADER, "out.yaml")
    builder.add(HEAD._replace(exec_count=2**70), summed([row], [row]))
    profile = Profile(builder.finish())
    assert profile[0].exec_count == MAX_COUNT
    assert profile._store.blocks(profile[0]._index) == [
        (0, 1, 0, 2, 0, ((1, 2, 0), (0, MAX_COUNT, 0)), ((0, 1, 0, MAX_COUNT, 0),))
    ]
    assert profile.warnings == (f"out.yaml: counts that do not fit in 64 bits were cut to {MAX_COUNT}: 3 in all",)


@pytest.mark.parametrize("head", [HEAD._replace(fid=2**32), HEAD._replace(hash=2**64), HEAD._replace(exec_count=-1)])
def test_other_numbers_out_of_range_are_errors(head):
    with pytest.raises(OverflowError):
        BlockBuilder(HEADER).add(head, [])
