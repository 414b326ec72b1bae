import io
import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boltprof
from boltprof import EntryCall, EntryEdge, Header, InputError, Profile, load_profile, merge
from boltprof.formats import write_profile
from boltprof.profile import BlockRow, EntryHead
from boltprof.profile.block_builder import MAX_COUNT, BlockBuilder
from boltprof.profile.sums.probes import inline_trees
from tests.matching.editing import FIXTURES
from tools.oracle import Bolt

DEMO = FIXTURES / "demo"
HEADER = Header("app", "ab12", ("lbr",), "", "", False, "xxh3")


def text(profile):
    stream = io.BytesIO()
    write_profile(profile._store, stream)
    return stream.getvalue()


def counts(profile):
    """Every count by name, in plain Python."""
    found = Counter()
    if profile.format == "fdata":
        for words in map(bytes.split, text(profile).splitlines()):
            if words[0].isdigit():
                width = 2 if len(words) == 8 else 1
                for position, number in enumerate(words[-width:]):
                    found[*words[:-width], position] += int(number)
        return +found
    for entry in profile:
        found[entry.name, "exec"] += entry.exec_count
        found[entry.name, "extern"] += entry.extern_count
        for block in entry.blocks:
            place = entry.name, block.bid
            found[place, "exec"] += block.exec_count
            found[place, "events"] += block.events
            for edge in block.edges:
                found[place, edge.bid, "taken"] += edge.taken_count
                found[place, edge.bid, "missed"] += edge.mispredicted
            for call in block.calls:
                callee = profile.by_id(call.fid)
                site = place, call.offset, callee.name if callee else call.fid, call.entry_point
                found[site, "called"] += call.call_count
                found[site, "missed"] += call.mispredicted
    return +found


def times(factor, found):
    return Counter({key: factor * count for key, count in found.items()})


def made(functions, header=HEADER):
    """From (name, fid, exec, callee ids)."""
    builder = BlockBuilder(header, "made")
    for name, fid, count, callees in functions:
        calls = [EntryCall(4, callee, 0, count, 0) for callee in callees]
        builder.add(EntryHead(name.encode(), fid, 7, count, 0, 1), [BlockRow(0, 1, 0, 0, 0, (), calls)])
    return Profile(builder.finish())


def fdata(folder, content, name="p.fdata"):
    (folder / name).write_text(content)
    return load_profile(folder / name)


@pytest.mark.parametrize(
    "name",
    [
        *("demo/v1.yaml", "demo/v1.fdata", "demo/v1.sample.yaml", "demo/v1.sample.fdata", "demo/v1.std-hash-dfs.yaml"),
        *("producers/v1.perf2bolt-22.yaml", "producers/v1.llvm-bolt-16.yaml", "producers/probes.22.yaml"),
    ],
)
def test_a_profile_with_itself_doubles_every_count(name, tmp_path):
    single = load_profile(FIXTURES / name)
    boltprof.save_profile(merge([single, FIXTURES / name]).profile, tmp_path / "sum")
    double = load_profile(tmp_path / "sum")
    assert counts(single)
    assert counts(double) == times(2, counts(single))
    assert double.header == single.header
    assert text(double) == text(merge([(single, 2)]).profile)


def test_llvm_bolts_own_file_comes_back_as_it_was():
    assert text(merge([DEMO / "v1.sample.yaml"]).profile) == (DEMO / "v1.sample.yaml").read_bytes()


@pytest.mark.parametrize("name", ["probes.19.yaml", "probes.22.yaml"])
def test_probes_survive(name):
    single = load_profile(FIXTURES / "producers" / name)
    total = merge([single, single]).profile
    assert list(inline_trees(total._store)) == list(inline_trees(single._store))
    names = [field for field in single._store.columns._fields if "probe" in field or field.endswith("entry_guid")]
    assert any(getattr(single._store.columns, field) for field in names)
    for field in names:
        assert getattr(total._store.columns, field).tolist() == getattr(single._store.columns, field).tolist(), field


def probed(folder, name, node, descriptors):
    path = folder / f"{name}-{len(list(folder.iterdir()))}.yaml"
    path.write_text(
        "---\nheader: {profile-version: 1, binary-name: app, profile-flags: [lbr]}\n"
        f"functions: [{{name: {name}, fid: {ord(name)}, hash: 1, exec: 1, nblocks: 1, inline_tree: [{node}]}}]\n"
        f"pseudo_probe_desc: {{{descriptors}}}\n...\n"
    )
    return path


def test_inline_trees_follow_each_inputs_descriptors(tmp_path):
    first = probed(tmp_path, "f", "{g: 0}", "gs: [9], gh: [0], hs: [90]")
    second = probed(tmp_path, "g", "{g: 1}, {cs: 3}", "gs: [9, 5], gh: [1, 0], hs: [50, 90]")
    assert list(inline_trees(merge([first, second]).profile._store)) == [
        (((9, 90), 0, 0),),
        (((5, 50), 0, 0), ((5, 50), 0, 3)),
    ]
    with pytest.raises(InputError, match="inline tree of f differs"):
        merge([first, probed(tmp_path, "f", "{g: 0}", "gs: [8], gh: [0], hs: [90]")])
    result = merge([first, probed(tmp_path, "f", "{g: 1}", "gs: [9], gh: [0], hs: [90]")], skip_damaged=True)
    assert (len(result.skipped), result.profile[0].exec_count) == (1, 1)


COUNTS = st.sampled_from([0, 1, 2, 1000, 2**63, MAX_COUNT])
SMALL = st.integers(0, 2)


@st.composite
def yaml_profiles(draw, shuffles_ids):
    ids = draw(st.permutations([3, 8, 20, 2**32 - 1])) if shuffles_ids else [3, 8, 20, 2**32 - 1]
    present = draw(st.lists(st.integers(0, 3), max_size=4))
    callees = st.sampled_from([0, *(ids[each] for each in present)] if shuffles_ids else [0, 77, *ids])
    edges = st.lists(st.builds(EntryEdge, SMALL, COUNTS, COUNTS), max_size=3)
    calls = st.lists(st.builds(EntryCall, SMALL, callees, SMALL, COUNTS, COUNTS), max_size=3)
    blocks = st.lists(st.builds(BlockRow, SMALL, SMALL, SMALL, COUNTS, COUNTS, edges, calls), max_size=3)
    builder = BlockBuilder(HEADER._replace(binary_name=draw(st.sampled_from("ab")), origin=draw(st.sampled_from("xy"))))
    for each in present:
        builder.add(EntryHead(b"dcba"[each : each + 1], ids[each], each, draw(COUNTS), draw(COUNTS), 3), draw(blocks))
    return Profile(builder.finish())


def check_order_and_grouping(inputs, data):
    flat = merge(inputs).profile
    shuffled = data.draw(st.permutations(inputs))
    cut = data.draw(st.integers(1, len(inputs) - 1))
    assert text(merge(shuffled).profile) == text(flat)
    assert text(merge([merge(shuffled[:cut]).profile, merge(shuffled[cut:]).profile]).profile) == text(flat)
    return flat, sum((times(weight, counts(profile)) for profile, weight in inputs), Counter())


@pytest.mark.parametrize("shuffles_ids", [False, True])
@settings(derandomize=True, max_examples=25, deadline=None)
@given(data=st.data())
def test_order_and_grouping_of_yaml_make_no_difference(shuffles_ids, data):
    weighted = st.tuples(yaml_profiles(shuffles_ids), st.integers(1, 3))
    flat, exact = check_order_and_grouping(data.draw(st.lists(weighted, min_size=2, max_size=4)), data)
    if shuffles_ids:  # otherwise a callee may get its name from another input
        assert counts(flat) == {key: min(count, MAX_COUNT) for key, count in exact.items()}


@settings(derandomize=True, max_examples=25, deadline=None)
@given(data=st.data())
def test_order_and_grouping_of_fdata_make_no_difference(tmp_path_factory, data):
    places = st.sampled_from(["1 f 0", "1 f 1a", "2 g/1 0", "0 [unknown] 0", "1 a 4"])
    numbers = st.sampled_from([0, 1, 5, 2**63 - 1])
    branches = st.lists(st.builds("{} {} {} {}\n".format, places, places, numbers, numbers), min_size=1, max_size=5)
    memory = st.lists(st.builds("4 {} 2 4 table 8 {}\n".format, st.sampled_from("fh"), numbers), max_size=2)
    files = data.draw(st.lists(st.tuples(branches, memory, st.integers(1, 3)), min_size=2, max_size=4))
    inputs = [(fdata(tmp_path_factory.getbasetemp(), "".join(a + b)), weight) for a, b, weight in files]
    flat, exact = check_order_and_grouping(inputs, data)
    assert counts(flat) == {key: min(count, 2**63 - 1) for key, count in exact.items()}


def test_a_sum_that_is_cut_is_reported(tmp_path):
    assert merge([made([("f", 1, MAX_COUNT, [])])]).warnings == ()
    assert "64 bits" in merge([(made([("f", 1, 2**63, [])]), 2)]).warnings[0]
    assert "63 bits" in merge([(fdata(tmp_path, f"1 f 0 1 f 1 0 {2**62}\n"), 2)]).warnings[0]


def test_a_callee_with_no_entry_keeps_its_id_while_the_inputs_agree():
    result = merge([made([("f", 5, 1, [9, 30])]), made([("f", 5, 10, [9]), ("g", 9, 10, [])])])
    assert [(call.fid, call.call_count) for call in result.profile[0].blocks[0].calls] == [(9, 11), (30, 1)]
    assert result.warnings == ()


def test_ids_that_disagree_are_renumbered_and_name_no_callee_without_an_entry():
    result = merge([made([("g", 5, 1, [9, 5])]), made([("g", 6, 10, [9]), ("f", 9, 10, [])])])
    assert [(entry.name, entry.fid) for entry in result.profile] == [("f", 1), ("g", 2)]
    assert [(call.fid, call.call_count) for call in result.profile[1].blocks[0].calls] == [(0, 1), (1, 10), (2, 1)]
    assert "became unknown" in result.warnings[0]
    later = merge([result.profile, made([("h", 7, 1, [1])])]).profile
    assert later[2].blocks[0].calls[0].fid == 0


@pytest.mark.parametrize(
    ("other", "cause", "repairable"),
    [
        ("v2.yaml", "is of build 8feb", True),
        ("v1.std-hash.yaml", "has std-hash hashes in layout order", True),
        ("v1.dfs.yaml", "in depth-first order", True),
        ("v1.fdata", "is fdata", True),
        ("v1.sample.yaml", "holds samples", False),
    ],
)
def test_inputs_that_do_not_belong_together(other, cause, repairable):
    inputs = [DEMO / "v1.yaml", DEMO / other]
    with pytest.raises(InputError, match=cause) as refusal:
        merge(inputs, skip_damaged=True)
    assert (refusal.value.path, "v1.yaml" in refusal.value.cause) == (str(DEMO / other), True)
    if repairable:
        assert boltprof.match(merge(inputs, binary=DEMO / "v1").profile, DEMO / "v1").summary.usable_percent == 100
    else:
        with pytest.raises(InputError, match=cause):
            merge(inputs, binary=DEMO / "v1")


def test_builds_without_ids_are_told_apart_by_their_code():
    inputs = [load_profile(DEMO / name) for name in ("v1.yaml", "v2.yaml")]
    inputs[1].header = inputs[1].header._replace(build_id="<unknown>")
    with pytest.raises(InputError, match=r"the code of \w+ is of another build"):
        merge(inputs)


def test_fdata_headers_survive_and_must_agree(tmp_path):
    cycles = fdata(tmp_path, "no_lbr cycles\nboltedcollection\n1 f 0 2\n")
    assert text(merge([cycles, cycles]).profile) == b"no_lbr cycles\nboltedcollection\n1 f 0 4\n"
    for header, cause in (("no_lbr instructions", "event"), ("no_lbr cycles", "original")):
        with pytest.raises(InputError, match=cause):
            merge([cycles, fdata(tmp_path, f"{header}\n1 f 0 2\n")])


def test_fdata_of_two_builds():
    inputs = [DEMO / "v1.fdata", DEMO / "v2.fdata"]
    with pytest.raises(InputError, match=r"v1\.fdata: only \d+% of this fdata fits .* --old-binary"):
        merge(inputs, binary=DEMO / "v2")
    total = merge(inputs, binary=DEMO / "v2", old_binary=DEMO / "v1").profile
    parts = (boltprof.repair(DEMO / f"{old}.fdata", DEMO / "v2", old_binary=DEMO / old) for old in ("v1", "v2"))
    assert counts(total) == counts(merge(part.profile for part in parts).profile)


def test_repaired_inputs_that_disagree_on_a_function_are_settled_by_a_last_repair(monkeypatch):
    from boltprof.merging.onto import Target

    carry = Target.carry
    odd = load_profile(DEMO / "v1.yaml")
    odd.header = boltprof.repair(odd, DEMO / "v2").profile.header
    monkeypatch.setattr(
        Target,
        "carry",
        lambda self, profile, _ran=None: profile if profile.header is odd.header else carry(self, profile),
    )
    fresh = load_profile(DEMO / "v2.yaml")
    total = merge([odd, fresh], binary=DEMO / "v2").profile
    assert boltprof.match(total, DEMO / "v2").summary.usable_percent == 100
    assert counts(total)["insert", "exec"] == counts(odd)["insert", "exec"] + counts(fresh)["insert", "exec"]


def test_nothing_of_a_damaged_input_is_merged(tmp_path):
    shutil.copy(DEMO / "v1.fdata", tmp_path / "good")
    (tmp_path / "bad").write_bytes((DEMO / "v1.fdata").read_bytes() + b"1 main zz\n")
    with pytest.raises(InputError, match=r"bad:\d+"):
        merge([tmp_path])
    result = merge([tmp_path], skip_damaged=True)
    assert (result.merged, [error.path for error in result.skipped]) == (1, [str(tmp_path / "bad")])
    assert counts(result.profile) == counts(load_profile(tmp_path / "good"))
    with pytest.raises(InputError, match="every input is damaged"):
        merge([tmp_path / "bad"], skip_damaged=True)


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize(
    ("names", "binary"), [(["v2.yaml"] * 2, None), (["v2.fdata"] * 2, None), (["v1.yaml", "v2.fdata"], DEMO / "v2")]
)
def test_llvm_bolt_reads_the_sum(names, binary, tmp_path):
    total = merge([DEMO / name for name in names], binary=binary).profile
    boltprof.save_profile(total, tmp_path / "sum")
    Bolt().convert(DEMO / "v2", tmp_path / "sum", tmp_path / "read.yaml")
    read = counts(load_profile(tmp_path / "read.yaml"))  # it leaves out what is stale
    fresh = counts(load_profile(DEMO / "v2.yaml"))
    edges = [key for key in fresh if key[-1] == "taken"]
    assert edges
    assert all(read[key] >= fresh[key] if binary else read[key] == 2 * fresh[key] for key in edges)


def test_inputs_that_are_read_ahead_keep_their_order_and_their_errors(tmp_path, monkeypatch):
    monkeypatch.setattr("boltprof.merging.steps._LARGE_FILE", 1)
    monkeypatch.setattr("boltprof._support.threads.thread_count", lambda: 2)
    paths = [tmp_path / f"{number}.fdata" for number in range(7)]
    for number, path in enumerate(paths):
        path.write_text(f"1 f 1 1 g 0 0 {'x' if number in (2, 5) else number}\n")
    result = boltprof.merge([(path, 10) for path in paths], skip_damaged=True)
    boltprof.save_profile(result.profile, tmp_path / "sum")
    assert (tmp_path / "sum").read_text() == "1 f 1 1 g 0 0 140\n"
    assert [error.path for error in result.skipped] == [str(paths[2]), str(paths[5])]
    with pytest.raises(boltprof.InputError, match=r"2\.fdata"):
        boltprof.merge(paths)
