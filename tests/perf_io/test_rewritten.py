"""Recordings of a binary that BOLT has optimised, against perf2bolt's recorded answers."""

import lzma
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import boltprof
from tools.bolted_fixtures import ANSWERS, FOLDER, build
from tools.oracle import Bolt

each_build = pytest.mark.parametrize("name", ["pie", "norelocs", "aarch64"])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(path):
    return Counter(Path(path).read_text().splitlines())


def converted(recording, to, binary):
    warnings = boltprof.convert(recording, f"out.{to}", to=to, binary=binary)
    return Path(f"out.{to}"), warnings


def stale(profile, binary):
    return [entry.name for entry in boltprof.match(profile, binary) if entry.verdict in ("stale", "unmatched")]


def copied(name, to):
    Path(to).parent.mkdir(exist_ok=True)
    return shutil.copy(FOLDER / name, to)


@each_build
@pytest.mark.parametrize("suffix", [".bolt", ""])
def test_branches_are_perf2bolts_with_either_binary(name, suffix):
    ours, _ = converted(FOLDER / f"{name}.data.xz", "fdata", FOLDER / f"{name}{suffix}")
    assert lines(ours) == lines(ANSWERS / f"{name}.fdata")
    assert ours.read_text().startswith("boltedcollection\n")


@each_build
def test_samples_in_a_cold_part_stay_in_their_function_unlike_perf2bolts(name):
    ours = lines(converted(FOLDER / f"{name}.plain.data.xz", "fdata", FOLDER / f"{name}.bolt")[0])
    theirs, work = lines(ANSWERS / f"{name}.plain.fdata"), boltprof.open_binary(FOLDER / name).function("work")

    def in_work(records):
        fields = (line.split() for line in records if line.startswith("1 work "))
        return {int(offset, 16): int(count) for _, _, offset, count in fields}

    assert {line.split()[1] for line in (ours - theirs) + (theirs - ours) if line[0] == "1"} == {"work"}
    assert max(in_work(ours)) < work.size <= max(in_work(theirs))
    assert sum(in_work(ours).values()) == sum(in_work(theirs).values())
    # The cold loop is the function's busiest block.
    busiest = max(
        work.blocks,
        key=lambda b: sum(n for at, n in in_work(ours).items() if 0 <= work.address + at - b.address < b.size),
    )
    assert busiest.address in busiest.successors


def test_pre_aggregated_runs_cross_the_originals_blocks():
    route = boltprof.open_binary(FOLDER / "pie.bolt").function("route").address
    Path("text").write_text(f"F {route:x} {route + 0x1A:x} 7\nB {route + 0x1A:x} {route + 0x2A:x} 5 1\n")
    assert converted("text", "fdata", FOLDER / "pie.bolt")[0].read_text().splitlines() == [
        "boltedcollection",
        "1 route 0 1 route a 0 7",
        "1 route a 1 route e 0 7",
        "1 route 1a 1 route 2a 1 5",
    ]


@each_build
@pytest.mark.parametrize("kind", ["data", "plain.data"])
@pytest.mark.parametrize("suffix", [".bolt", ""])
def test_the_yaml_fits_the_original(name, kind, suffix):
    ours, _ = converted(FOLDER / f"{name}.{kind}.xz", "yaml", FOLDER / f"{name}{suffix}")
    found = boltprof.match(ours, FOLDER / name)
    assert {"work", "route", "untouched"} <= {each.name for each in found if each.verdict == "valid" and each.weight}
    assert not stale(ours, FOLDER / name)


def counts(path):
    found = Counter()
    profile = boltprof.load_profile(path)
    names = {entry.fid: entry.name for entry in profile}
    for entry in profile:
        found[entry.name, entry.hash, entry.nblocks] = entry.exec_count
        for block in entry.blocks:
            for edge in block.edges:
                found[entry.name, block.bid, block.hash, edge.bid] += edge.taken_count
            for call in block.calls:
                found[entry.name, block.bid, call.offset, names.get(call.fid)] += call.call_count
    return found


def test_the_yaml_is_perf2bolts_without_the_call_that_makes_it_stale():
    ours, warnings = converted(FOLDER / "pie.data.xz", "yaml", FOLDER / "pie.bolt")
    assert stale(ANSWERS / "pie.yaml", FOLDER / "pie") == ["route"]
    assert list(counts(ANSWERS / "pie.yaml") - counts(ours)) == [("route", 1, 0, "note/app.c/1")]
    assert not counts(ours) - counts(ANSWERS / "pie.yaml")
    assert [text.split(" with ")[0] for text in warnings] == ["left out: 1 record"]


def test_perf2bolts_fdata_converts_with_the_rewritten_binary_too():
    expected = counts(converted(FOLDER / "pie.data.xz", "yaml", FOLDER / "pie.bolt")[0])
    assert counts(converted(ANSWERS / "pie.fdata", "yaml", FOLDER / "pie.bolt")[0]) == expected


def test_the_rewritten_binary_is_found_where_it_ran_but_only_by_its_id():
    data = lzma.decompress((FOLDER / "pie.data.xz").read_bytes())
    ran = boltprof.load_profile(FOLDER / "pie.data.xz", binary=FOLDER / "pie").header.binary_name
    there = "b" * (len(ran) - len("/pie.bolt")) + "/pie.bolt"
    Path("perf.data").write_bytes(data.replace(ran.encode(), there.encode()))
    copied("pie", "app")
    copied("norelocs.bolt", there)
    with pytest.raises(boltprof.InputError, match=r"which BOLT made of app, .* no longer there; put it beside"):
        boltprof.match("perf.data", "app")
    copied("pie.bolt", there)
    assert boltprof.match("perf.data", "app").summary.usable_percent == 100


def test_matching_on_the_rewritten_binary_is_refused():
    with pytest.raises(boltprof.InputError, match="is BOLT's output; give the original"):
        boltprof.match(FOLDER / "pie.data.xz", FOLDER / "pie.bolt")
    with pytest.raises(boltprof.InputError, match="give the binary that BOLT starts from"):
        boltprof.repair(FOLDER / "pie.data.xz", FOLDER / "pie.bolt")


@pytest.mark.parametrize("old", [None, "pie", "pie.bolt"])
@pytest.mark.parametrize(("new", "inferred"), [("pie", 0), ("pie-next", 1)])
def test_a_repair_starts_from_either_binary_or_finds_one(old, new, inferred):
    repaired = boltprof.repair(FOLDER / "pie.data.xz", FOLDER / new, old_binary=old and FOLDER / old)
    actions = repaired.summary.actions
    assert (actions["inferred"].entries, actions["dropped"].entries) == (inferred, 0)
    assert not stale(repaired.profile, FOLDER / new)


@pytest.mark.parametrize("names", [["pie"], ["pie", "pie.bolt"]])
def test_in_a_folder_the_profile_goes_to_the_original(names):
    for name in names:
        copied(name, f"bin/{name}")
    found = boltprof.match_all(FOLDER / "pie.data.xz", "bin")
    assert [(Path(pair.binary).name, pair.summary.usable_percent) for pair in found.pairs] == [("pie", 100)]


@pytest.mark.parametrize("name", ["pie", "norelocs"])
@pytest.mark.parametrize("suffix", [".bolt", ""])
def test_without_bat_the_error_names_the_flag(name, suffix):
    Path(f"{name}.bolt").write_bytes((FOLDER / f"{name}.bolt").read_bytes().replace(b".bolt_bat", b".bolt_xxx"))
    with pytest.raises(boltprof.InputError, match="run llvm-bolt with -enable-bat"):
        converted(copied(f"{name}.data.xz", "perf.data"), "fdata", copied(name, name) + suffix)


@pytest.mark.needs("strip")
def test_a_stripped_copy_is_refused_and_passed_over():
    subprocess.run(["strip", copied("pie.bolt", "pie.bolt")], check=True, capture_output=True)
    with pytest.raises(boltprof.InputError, match="the binary is stripped"):
        converted(FOLDER / "pie.data.xz", "fdata", "pie.bolt")
    assert boltprof.match(FOLDER / "pie.data.xz", copied("pie", "pie")).summary.usable_percent == 100


@pytest.mark.needs("gcc", "qemu-x86_64", "perf", "perf2bolt-22", "llvm-bolt-22")
def test_a_fresh_recording_gives_perf2bolts_records_and_nothing_stale(tmp_path):
    build("pie", tmp_path)
    assert lines(converted("pie.data", "fdata", "pie.bolt")[0]) == lines("pie.fdata")
    for to in ("fdata", "yaml"):
        figures = Bolt().verdicts(tmp_path / "pie", tmp_path / converted("pie.data", to, "pie.bolt")[0]).summary
        assert (figures["stale"], figures["profiled"] >= 6) == (0, True)


def test_a_trace_that_runs_backwards_is_unfit():
    route = boltprof.open_binary(FOLDER / "pie.bolt").function("route").address
    Path("text").write_text(f"F {route:x} {route + 0x1A:x} 7\nF {route + 0x1A:x} {route:x} 3\n")
    account = boltprof.load_profile("text", binary=FOLDER / "pie.bolt").samples
    assert (account.checked, account.unfit) == (10, 3)


def test_the_jump_after_a_moved_tail_call_is_an_edge_of_its_new_block():
    """BAT gives the tail call at the end of block 0 the offset 0x30, which is in another block."""
    Path("records").write_text("boltedcollection\n1 route 30 1 route a 0 4\n")
    entry = boltprof.load_profile(converted("records", "yaml", FOLDER / "pie.bolt")[0])[0]
    assert [(block.bid, block.edges) for block in entry.blocks] == [(0, ((1, 4, 0),))]


def test_a_block_that_bat_lacks_shifts_no_numbers():
    from boltprof.binary.bat import Origin
    from boltprof.matching.records.through_bat import _Sheet

    sheet = _Sheet(Origin(1, 4, offsets=[0, 8, 24], bids=[0, 1, 3], hashes=[5, 6, 7], side_entries=[]))
    sheet.add_edge(sheet.holding(30), sheet.starting_at[8], 9, 0)
    assert [(row.bid, row.hash, row.edges) for row in sheet.rows(is_sample=False)] == [(3, 7, [(1, 9, 0)])]


def test_an_indirect_jump_on_aarch64_has_no_edges_as_in_llvm_bolt():
    name, jump = "deregister_tm_clones/1", 0x28
    function = boltprof.open_binary(FOLDER / "aarch64").function(name)
    target = function.blocks[-1].address - function.address
    Path("records").write_text(f"boltedcollection\n1 {name} {jump:x} 1 {name} {target:x} 0 4\n")
    ours, warnings = converted("records", "yaml", FOLDER / "aarch64.bolt")
    assert [text.split(" with ")[0] for text in warnings] == ["left out: 1 record"]
    assert [each.usable for each in boltprof.match(ours, FOLDER / "aarch64")] == [True]
