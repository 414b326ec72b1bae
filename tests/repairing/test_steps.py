import re
import subprocess
import sys

import pytest

import boltprof
from tests.binary import elf_writer
from tests.matching.editing import FIXTURES, Edited
from tests.repairing.plain import entries, named, rows

FRESH = [path.with_suffix("") for path in sorted(FIXTURES.glob("*/*.fdata")) if "sample" not in path.name]
VARIANTS = sorted([*FIXTURES.glob("*/*dfs.yaml"), *FIXTURES.glob("*/*.std-hash.yaml")])
STALE = [
    ("demo/v1.yaml", "demo/v2"),
    ("demo/v2.yaml", "demo/v1"),
    ("demo/v1.dfs.yaml", "demo/v2"),
    ("demo/v1.sample.yaml", "demo/v2"),
    ("demo/v1.damaged.yaml", "demo/v1"),
    ("demo/v1.yaml", "demo/v1-aarch64"),
    ("exceptions/gcc.yaml", "exceptions/clang"),
    ("exceptions/clang.yaml", "exceptions/gcc"),
    ("exceptions/clang.yaml", "exceptions/clang-icf"),
    ("shapes/clang.yaml", "shapes/gcc"),
    ("shapes/gcc.yaml", "shapes/gcc-norelocs"),
    ("shapes/gcc.names.yaml", "shapes/gcc-relinked"),
    ("rules/nopie.damaged.yaml", "rules/pie"),
    ("aarch64/nopie.damaged.yaml", "aarch64/pie"),
    ("producers/v1.perf2bolt-16.yaml", "producers/v2"),
]


def repair(profile, binary, **options):
    return boltprof.repair(FIXTURES / profile, FIXTURES / binary, **options)


def load(profile):
    return boltprof.load_profile(FIXTURES / profile)


def outcome(result, name):
    return next(function for function in result.functions if function.name == name)


def llvm_bolt(version, binary, profile, *flags):
    command = [f"llvm-bolt-{version}", FIXTURES / binary, "-data", profile, "-o", "/dev/null", "-v=1", *flags]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


@pytest.mark.parametrize("binary", FRESH, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_fresh_profile_is_unchanged(binary):
    result = repair(f"{binary}.yaml", binary)
    assert entries(result.profile) == entries(load(f"{binary}.yaml"))
    assert {(function.action, function.confidence) for function in result.functions} == {("kept", 1)}


@pytest.mark.parametrize(("profile", "binary"), STALE)
def test_the_result_is_fresh_and_accounted_for(profile, binary):
    result = repair(profile, binary)
    before, after = (
        boltprof.match(FIXTURES / profile, FIXTURES / binary),
        boltprof.match(result.profile, FIXTURES / binary),
    )
    assert all(function.usable for function in after)
    assert [function.address for function in after] == sorted({function.address for function in after})
    assert [(f.name, f.fid) for f in after] == [(f.function.name, f.function.fid) for f in after]
    assert after.summary.build_ids_agree is not False
    for ours, match in (result.summary.before, before), (result.summary.after, after):
        assert ours._asdict().items() <= match.summary._asdict().items()
    assert [sum(column) for column in zip(*result.summary.actions.values(), strict=True)] == [
        len(before),
        before.summary.weight,
    ]
    assert entries(boltprof.repair(result.profile, FIXTURES / binary).profile) == entries(result.profile)


@pytest.mark.parametrize("profile", VARIANTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_another_order_or_hash_is_carried_whole(profile):
    binary = profile.with_name(profile.name.partition(".")[0])
    assert entries(repair(profile, binary).profile) == entries(load(f"{binary}.yaml"))


@pytest.mark.parametrize("profile", sorted(FIXTURES.glob("producers/*bolt-*.yaml")), ids=lambda path: path.name)
def test_another_producer_needs_no_inference(profile):
    result = repair(profile, f"producers/{profile.name.partition('.')[0]}")
    assert result.summary.after.usable_percent == 100
    assert [f.name for f in result.functions if f.action != "kept" and f.weight] == []


def test_unchanged_functions_keep_their_counts():
    old, binary = load("demo/v1.yaml"), boltprof.open_binary(FIXTURES / "demo/v2")
    result = boltprof.repair(old, binary)
    for function in result.functions:
        if function.action == "kept":
            ours, theirs = rows(result.profile, function.name), rows(old, function.name)
            assert [(row.bid, row.exec_count, row.edges) for row in ours] == [
                (row.bid, row.exec_count, row.edges) for row in theirs
            ]
            assert all(row.hash == binary.function(function.name).blocks[row.bid].hash for row in ours)


def test_callees_get_the_binarys_ids(tmp_path):
    files = Edited(tmp_path)
    calls = [call for entry in files.entries for block in entry.get("blocks", ()) for call in block.get("calls", ())]
    for record in *files.entries, *calls:
        record["fid"] = record["fid"] and 1000 - record["fid"]
    assert entries(boltprof.repair(*files.save()).profile) == entries(load("demo/v1.yaml"))


def test_a_renamed_function_is_carried_whole(tmp_path):
    files = Edited(tmp_path, "demo/v1.dfs.yaml")
    files["insert"]["name"] = "insert.isra.0/1"
    result = boltprof.repair(*files.save())
    assert outcome(result, "insert.isra.0/1")[1:4:2] == ("renamed", "insert")
    assert entries(result.profile) == entries(load("demo/v1.yaml"))


def test_folded_entries_are_summed(tmp_path):
    files = Edited(tmp_path)
    files.copy("insert", fid=99)
    result, old = boltprof.repair(*files.save()), load("demo/v1.yaml")
    assert named(result.profile, "insert").weight == 2 * named(old, "insert").weight
    assert result.functions[-1].action == "renamed"


@pytest.mark.parametrize("version", [19, 22])
def test_probes_stay_with_unchanged_code(tmp_path, version):
    old = load(f"producers/probes.{version}.yaml")
    result = boltprof.repair(old, FIXTURES / "producers/probes")
    for name, profile in ("old", old), ("new", result.profile):
        boltprof.save_profile(profile, tmp_path / name)
    # perf2bolt wrote these in strict mode, so some hashes change.
    texts = ((tmp_path / name).read_text().partition("functions:")[2] for name in ("old", "new"))
    before, after = (re.sub(r" hash: .*", "", text) for text in texts)
    assert "probes:" in before and after == before and not result.warnings


def test_lost_probes_are_reported(tmp_path):
    files = Edited(tmp_path, "producers/probes.22.yaml", "producers/probes")
    files["main"]["hash"] += 1
    files.binary.write_bytes(files.binary.read_bytes().replace(b".pseudo_probe", b".another_name"))
    assert "pseudo probes of 1 entry" in boltprof.repair(*files.save()).warnings[-1]


def test_samples_are_not_scaled():
    old = load("demo/v1.sample.yaml")
    result = boltprof.repair(old, FIXTURES / "demo/v2")
    assert (result.profile.header.events, result.profile.is_sample) == ("cycles", True)
    assert named(result.profile, "classify").weight == named(old, "classify").weight
    assert named(result.profile, "insert").weight == pytest.approx(named(old, "insert").weight, rel=0.01)


def test_a_function_with_no_cfg_keeps_its_count(tmp_path):
    files = Edited(tmp_path)
    stub = next(f.name for f in boltprof.match(FIXTURES / "demo/v1.fdata", files.binary) if f.verdict == "plt")
    files.entries.append({"name": stub, "fid": 99, "hash": 0, "exec": 7, "nblocks": 0})
    result = boltprof.repair(*files.save())
    assert (named(result.profile, stub).exec_count, outcome(result, stub).action) == (7, "kept")


def test_a_new_callee_gets_the_sum_of_its_calls(tmp_path):
    files = Edited(tmp_path)
    files.entries.remove(files["generate"])
    files["main"]["hash"] += 1
    result = boltprof.repair(*files.save())
    generate = named(result.profile, "generate")
    calls = [call for entry in result.profile for block in entry.blocks for call in block.calls]
    assert generate.exec_count == sum(call.call_count for call in calls if call.fid == generate.fid) > 0
    assert generate.blocks and result.summary.guessed == 1


def test_a_cold_part_brings_its_parent(tmp_path):
    files = Edited(tmp_path, "exceptions/gcc.yaml", "exceptions/gcc")
    part = next(entry["name"] for entry in files.entries if ".cold" in entry["name"] and entry.get("blocks"))
    files.keep(part)
    after = boltprof.match(boltprof.repair(*files.save()).profile, files.binary)
    assert len(after) == 2 and after.by_name(part).fits


def without_an_indirect_target(folder):
    """Gives the files, and the id of the target whose entry is gone."""
    files, match = Edited(folder), boltprof.match(FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v1")
    sites = [[call for call in block.calls if call.callee] for function in match for block in function.blocks]
    callee = next(calls[0].callee for calls in sites if len(calls) > 1 and calls[0].address == calls[1].address)
    files.entries.remove(files[callee.name])
    return files.save(), callee.fid


def test_an_indirect_target_gets_an_empty_entry(tmp_path):
    paths, fid = without_an_indirect_target(tmp_path)
    assert boltprof.repair(*paths).profile.by_id(fid).weight == 0


@pytest.mark.needs("llvm-bolt-22")
def test_llvm_bolt_keeps_every_callee(tmp_path):
    def calls(profile):
        return [call for entry in profile for block in entry.blocks for call in block.calls]

    paths, fid = without_an_indirect_target(tmp_path)
    repaired = boltprof.repair(*paths).profile
    boltprof.save_profile(repaired, tmp_path / "repaired.yaml")
    for name in "edited", "repaired":
        assert "stale" not in llvm_bolt(22, "demo/v1", tmp_path / f"{name}.yaml", "-w", tmp_path / f"{name}.w")
    assert fid not in [call.fid for call in calls(load(tmp_path / "edited.w"))]
    assert calls(load(tmp_path / "repaired.w")) == calls(repaired) == calls(load(paths[0]))


@pytest.mark.parametrize("version", [pytest.param(v, marks=pytest.mark.needs(f"llvm-bolt-{v}")) for v in (19, 22)])
@pytest.mark.parametrize(("profile", "binary"), [STALE[0], STALE[7], STALE[-1]])
def test_llvm_bolt_finds_nothing_stale(tmp_path, profile, binary, version):
    result = repair(profile, binary, bolt_version=version)
    boltprof.save_profile(result.profile, tmp_path / "out.yaml", bolt_version=version)
    log = llvm_bolt(version, binary, tmp_path / "out.yaml")
    assert "have non-empty execution profile" in log
    assert not [line for line in log.splitlines() if "did not match" in line or "profile ignored" in line]


@pytest.mark.parametrize("binary", ["v1", "aarch64"])
def test_release_19_gets_its_own_hashes(binary):
    theirs = load(f"producers/{binary}.llvm-bolt-19.yaml")
    for_22 = boltprof.repair(theirs, FIXTURES / "producers" / binary).profile
    for_19 = boltprof.repair(for_22, FIXTURES / "producers" / binary, bolt_version=19).profile
    shapes = [[(entry.name, entry.hash, entry.nblocks) for entry in each] for each in (for_19, theirs, for_22)]
    assert shapes[0] == shapes[1] != shapes[2]


def test_fdata_gives_what_its_yaml_gives():
    result = repair("demo/v1.fdata", "demo/v2", old_binary=FIXTURES / "demo/v1")
    from_yaml = repair("demo/v1.yaml", "demo/v2")
    for name, action, *_ in from_yaml.functions:
        assert outcome(result, name).action == action
        if action == "kept":  # inference may differ: fdata also names the PLT stubs that are called
            assert rows(result.profile, name) == rows(from_yaml.profile, name)
    assert [function.name for function in result.functions] == [entry.name for entry in load("demo/v1.fdata")]
    assert not result.warnings


def test_fdata_with_the_wrong_old_binary():
    result = repair("demo/v1.fdata", "demo/v2", old_binary=FIXTURES / "demo/v2")
    assert "recorded on that very binary" in result.warnings[-1]
    assert outcome(result, "insert").reasons[0].startswith("it does not fit the old binary")


def test_a_binary_of_another_architecture_is_refused(tmp_path):
    image = bytearray((FIXTURES / "demo/v1").read_bytes())
    image[18:20] = (21).to_bytes(2, "little")
    (tmp_path / "ppc64").write_bytes(image)
    with pytest.raises(boltprof.InputError, match="ppc64 code is not decoded"):
        repair("demo/v1.yaml", tmp_path / "ppc64")


def test_a_profile_with_nothing_to_carry_is_refused(tmp_path):
    files = Edited(tmp_path)
    files.entries[:] = [{"name": "elsewhere", "fid": 1, "hash": 1, "exec": 5, "nblocks": 90}]
    with pytest.raises(boltprof.InputError, match="none of its functions"):
        boltprof.repair(*files.save())


def test_progress_rises_to_its_end():
    seen = []
    repair(*STALE[0], progress=lambda done, total: seen.append(done / total))
    assert seen == sorted(seen) and seen[0] < seen[-1] == 1


@pytest.mark.parametrize("kind", ["other", "stripped", "missing"])
def test_yaml_does_without_an_unusable_old_binary(kind, tmp_path):
    old = FIXTURES / "shapes/gcc" if kind == "other" else tmp_path / kind
    if kind == "stripped":
        old.write_bytes(elf_writer.write_elf([]))
    command = ["repair", FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v2", "--old-binary", old, "-o", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-m", "boltprof", *command], capture_output=True, text=True)
    assert done.returncode == 0 and "ignoring the old binary" in done.stderr
    assert entries(load(tmp_path / "out")) == entries(repair("demo/v1.yaml", "demo/v2").profile)


@pytest.mark.parametrize("old_binary", [None, FIXTURES / "quality/v1-gcc-Os"])
def test_threads_and_batches_change_no_byte(old_binary, monkeypatch, tmp_path):
    for count, batch in (1, 1000), (5, 1):
        monkeypatch.setattr("boltprof._support.threads.thread_count", lambda count=count: count)
        monkeypatch.setattr("boltprof.repairing.output.engine._BATCH", batch)
        result = repair("quality/v1-gcc-Os.yaml.xz", "quality/v2-clang-lto", old_binary=old_binary)
        boltprof.save_profile(result.profile, tmp_path / str(count))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "5").read_bytes()
