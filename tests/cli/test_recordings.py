"""A recording is taken wherever a profile is, and only on the build that ran."""

import gzip
import io
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import boltprof
from boltprof import InputError, load_profile
from boltprof.cli import main
from tests.matching.editing import FIXTURES

DEMO, SAMPLED = FIXTURES / "demo", FIXTURES / "sampled"
INSTALLED, HERE = b"/opt/words/bin/app", b"/proc/self/cwd/app"  # of one length
FEATURE_BITS = 72


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, version in (("old", "v1"), ("new", "v2")):
        Path(name).mkdir()
        shutil.copy(DEMO / version, f"{name}/app")
        shutil.copy(SAMPLED / f"{version}.data", f"{name}.data")
    shutil.copy(SAMPLED / "v1.plain.data", "plain.data")


@pytest.fixture
def run(capsys):
    def run(line):
        status = main(line.split())
        return (status, *capsys.readouterr())

    return run


def without_ids(path):
    data = bytearray(Path(path).read_bytes())
    data[FEATURE_BITS] = 0
    Path("no-ids.data").write_bytes(data)


def records(path, binary=None):
    return list(load_profile(path, binary=binary).records())


@pytest.mark.parametrize("name", ["old.data", "plain.data"])
def test_every_sample_is_accounted_for(name, run):
    account = load_profile(name, binary="old/app").samples
    assert account.total == sum(each.samples for each in account.files) + account.in_kernel + account.unmapped
    assert account.files[0] == (INSTALLED.decode(), boltprof.open_binary("old/app").build_id, account.in_binary)
    assert account.total > account.in_binary > account.total / 2 and account.checked and not account.unfit
    status, out, err = run(f"match {name} old/app --fail-under 100")
    assert (status, err) == (0, "")
    assert f"Of {account.total} samples: {1000 * account.in_binary // account.total / 10}% in app, " in out
    assert json.loads(run(f"match {name} old/app --json")[1])["samples"]["in_binary"] == account.in_binary


def test_a_build_is_known_under_any_name():
    assert records("old.data", DEMO / "v1") == records("old.data", "old/app")


def test_another_build_is_refused(run):
    status, _, err = run("match old.data new/app")
    ids = [boltprof.open_binary(path).build_id[:16] for path in ("old/app", "new/app")]
    assert status == 2 and "another build" in err and all(each in err for each in ids) and "--old-binary" in err


def test_another_program_is_told_where_the_samples_are():
    with pytest.raises(InputError, match=f"no sample is in .*gcc.*they are in {INSTALLED.decode()}"):
        load_profile("old.data", binary=FIXTURES / "shapes/gcc")


@pytest.mark.parametrize(
    "line", ["memory old.data", "diff old.data old.data", "merge old.data -o out", "convert old.data --to fdata -o out"]
)
def test_without_a_binary_the_error_asks_for_one(line, run):
    status, _, err = run(line)
    assert status == 2 and "this is a recording" in err and "--binary" in err and not Path("out").exists()


def test_without_ids_the_name_decides_with_a_warning():
    without_ids("old.data")
    profile = load_profile("no-ids.data", binary="old/app")
    assert list(profile.records()) == records("old.data", "old/app")
    assert [each.code for each in profile.diagnostics] == ["build-assumed"]
    assert boltprof.match(profile, "old/app").summary.build_ids_agree is None
    with pytest.raises(InputError, match="under the name"):
        load_profile("no-ids.data", binary=DEMO / "v1")


@pytest.mark.parametrize("to", ["fdata", "yaml"])
def test_traces_that_do_not_fit_fail_the_gate_ever_after(to, run):
    without_ids("old.data")
    result = boltprof.match("no-ids.data", "new/app")
    account, summary = result.profile.samples, result.summary
    assert account.unfit > account.checked / 20
    assert summary.trusted_weight <= summary.usable_weight * (1 - account.unfit / account.checked) + 1
    assert run("match no-ids.data new/app --fail-under 95")[0] == 1
    status, out, err = run(f"convert no-ids.data --to {to} --binary new/app -o out")
    assert status == 0 and "do not fit its code" in out and "only looks fresh" in err
    status, _, err = run("match out new/app --fail-under 95")
    assert status == 1 and "only looks fresh" in err


def test_one_impossible_trace_fails_the_strictest_gate(run):
    data = bytearray(Path("old.data").read_bytes())
    Path("one.data").write_bytes(data)
    checked = load_profile("old.data", binary="old/app").samples.checked
    middle = data.index((16).to_bytes(8, "little"), len(data) // 2) + 8  # a stack, which starts with its depth
    for source in range(middle, middle + 15 * 24, 24):  # each ends the trace that starts at the next one's target
        start = int.from_bytes(data[source + 32 : source + 40], "little")
        Path("one.data").write_bytes(data[:source] + (start - 1).to_bytes(8, "little") + data[source + 8 :])
        if (account := load_profile("one.data", binary="old/app").samples).unfit:
            break
    assert (account.unfit, account.checked) == (1, checked)
    assert (
        boltprof.match("one.data", "old/app").summary.trusted_weight
        < boltprof.match("one.data", "old/app").summary.weight
    )
    assert run("match one.data old/app --fail-under 100")[0] == 1


def test_streams_and_compression():
    expected, data = records("old.data", "old/app"), Path("old.data").read_bytes()
    assert records(io.BytesIO(gzip.compress(data)), boltprof.open_binary("old/app")) == expected
    command = [sys.executable, "-m", "boltprof", "convert", "-", "--to", "fdata", "--binary", Path("old/app").resolve()]
    written = subprocess.check_output([*command, "-o", "-"], input=data, cwd=FIXTURES.parent)
    assert records(io.BytesIO(written)) == expected


def test_a_pickle_keeps_the_account():
    profile = load_profile("old.data", binary="old/app")
    assert pickle.loads(pickle.dumps(profile)).samples == profile.samples


def test_each_command_gives_what_it_does_for_the_fdata(run):
    run("convert old.data --to fdata --binary old/app -o old.fdata")
    assert run("show old.data old/app insert")[:2] == run("show old.fdata old/app insert")[:2]
    assert run("memory old.data old/app")[0] == 0
    assert boltprof.diff("old.data", "old.fdata", binary="old/app").similarity == 1
    for name in ("old.data", "old.fdata"):
        assert run(f"convert {name} --to callgrind --binary old/app -o {name}.out")[0] == 0
    costs = [
        [line for line in Path(f"old.{each}.out").read_text().splitlines() if line[:2] == "0x"]
        for each in ("data", "fdata")
    ]
    assert costs[0] == costs[1] != []


@pytest.mark.parametrize(
    "command", ["convert old.data --to fdata --binary", "merge old.data --binary", "repair old.data"]
)
def test_no_output_replaces_a_recording(command, run):
    status, _, err = run(f"{command} old/app -o old.data")
    assert status == 2 and "would replace the recording" in err
    assert Path("old.data").read_bytes() == (SAMPLED / "v1.data").read_bytes()


def weights(profile):
    return {entry.name: entry.weight for entry in profile}


def repaired():
    return weights(boltprof.repair(load_profile("old.data", binary="old/app"), "new/app", old_binary="old/app").profile)


@pytest.mark.parametrize("old", ["old/app", "old"])
def test_repair_with_the_old_binary(old, run):
    status, out, _ = run(f"repair old.data new/app --old-binary {old} -o out")
    assert status == 0 and "% in app" in out and weights(load_profile("out")) == repaired()


def test_repair_finds_the_build_that_is_still_in_place(run):
    Path("here.data").write_bytes(Path("old.data").read_bytes().replace(INSTALLED, HERE))
    shutil.copy("old/app", "app")
    assert weights(boltprof.repair("here.data", "new/app").profile) == repaired()
    assert run("repair here.data new -o out")[0] == 0 and weights(load_profile("out/app.yaml")) == repaired()
    shutil.copy("new/app", "app")
    with pytest.raises(InputError, match=r"no longer the build that ran.*--old-binary"):
        boltprof.repair("here.data", "new/app")


def test_repair_of_many_with_the_old_binaries(run):
    assert run("repair old.data new --old-binary old -o out")[0] == 0
    assert weights(load_profile("out/app.yaml")) == repaired()


def test_merge_counts_each_recording_on_its_own_build(run):
    merged = boltprof.merge(["old.data", "new.data"], binary="new/app", old_binary="old/app").profile
    parts = load_profile("old.data", binary="old/app"), load_profile("new.data", binary="new/app")
    fresh = weights(boltprof.repair("new.data", "new/app").profile)
    assert weights(merged)["insert"] == repaired()["insert"] + fresh["insert"]
    assert merged.samples.total == sum(each.samples.total for each in parts)
    assert [each.path for each in merged.samples.files].count(INSTALLED.decode()) == 2
    status, _, err = run("merge old.data new.data --binary new/app -o out")
    assert status == 2 and "--old-binary" in err


def test_a_folder_gives_each_build_its_own_samples(run):
    with tarfile.open("both.tar", "w") as archive:
        archive.add("old")
        archive.add("new")
    for binaries in (".", "both.tar"):
        [pair] = boltprof.match_all("old.data", binaries).pairs
        assert pair.binary.endswith("old/app") and pair.paired_by == "build-id"
    status, out, _ = run("convert new.data --to fdata --binary both.tar -o out")
    assert status == 0 and "Wrote out/new_app.fdata" in out and len(list(Path("out").iterdir())) == 1
    assert records("out/new_app.fdata") == records("new.data", "new/app")


@pytest.mark.parametrize("line", ["match {} {}", "convert {} --to fdata -o out --binary {}"])
def test_a_folder_without_the_right_build_is_an_error(line, run):
    status, _, err = run(line.format("old.data", "new"))
    assert status == 2 and "another build" in err
    status, _, err = run(line.format("old.data", FIXTURES / "rules"))
    assert status == 2 and "no sample is in any of the binaries" in err
    without_ids("old.data")
    status, _, err = run(line.format("no-ids.data", "."))
    assert status == 2 and "no build id tells" in err and not Path("out").exists()


def test_recordings_among_profiles_are_read(run):
    Path("runs").mkdir()
    shutil.copy(DEMO / "v2.yaml", "runs/app.yaml")
    shutil.copy("new.data", "runs/perf.data")
    assert [pair.profile for pair in boltprof.match_all("runs", "new").pairs] == ["runs/app.yaml", "runs/perf.data"]
    assert run("match runs new --fail-under 100")[0] == 0
    shutil.copy("old.data", "runs/perf.data.old")
    status, _, err = run("match runs new --fail-under 100")
    assert status == 1 and "perf.data.old: it was recorded on another build" in err


def test_a_profile_takes_no_folder_of_binaries(run):
    status, _, err = run(f"convert {DEMO / 'v1.yaml'} --to fdata --binary old -o out")
    assert status == 2 and "give --binary one ELF file" in err


def test_yaml_imports_nothing_for_recordings():
    code = "import sys; from boltprof.cli import main; main(); sys.exit('boltprof.perf_io' in sys.modules)"
    for binary in ("v1", "."):
        command = [sys.executable, "-c", code, "match", DEMO / "v1.yaml", DEMO / binary]
        assert not subprocess.run(command, cwd=FIXTURES.parent, stdout=subprocess.DEVNULL).returncode


@pytest.mark.parametrize("is_plain", [False, True])
def test_addresses_outside_the_code_are_a_librarys_even_without_a_prefix(is_plain, run):
    block = next(each for each in boltprof.open_binary("old/app").function("insert").blocks if each.successors)
    here, library = f"{block.address:x}", "7f0000001000"
    ours = f"S {here} 10\n" if is_plain else f"F {here} {here} 6\nB {library} {here} 4 0\n"
    theirs = f"S {library} 90\n" if is_plain else f"T {library} {library} {library} 60\nF {library} {library} 30\n"
    Path("text").write_text(ours + theirs)
    account = load_profile("text", binary="old/app").samples
    assert (account.total, account.in_binary, account.unmapped, account.unfit) == (100, 10, 90, 0)
    assert [each.samples for each in account.files] == [10]
    assert "10.0% in an unnamed file, 90.0% in no file" in run("match text old/app")[1]
    Path("text").write_text(theirs)
    with pytest.raises(InputError, match="no function of old/app holds any"):
        load_profile("text", binary="old/app")


def test_a_merge_of_a_folder_replaces_no_recording_in_it(run):
    Path("runs").mkdir()
    shutil.copy("old.data", "runs/perf.data")
    shutil.copy(DEMO / "v1.fdata", "runs")
    status, _, err = run("merge runs --binary old/app -o runs/perf.data")
    assert status == 2 and "would replace the recording" in err
    assert Path("runs/perf.data").read_bytes() == Path("old.data").read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "convert perf.data --to fdata --binary pie -o",
        "match perf.data pie --html",
        "match perf.data pie --markdown",
        "match perf.data bin --html",
        "match perf.data bin --markdown",
        "repair perf.data pie -o",
        "repair perf.data pie-next --old-binary pie -o",
        "merge perf.data --binary pie -o",
    ],
)
def test_no_output_replaces_a_binary_that_was_found_and_not_given(line, run):
    for name in ("pie", "pie.bolt", "pie-next"):
        shutil.copy(FIXTURES / "bolted" / name, name)
    shutil.copy(FIXTURES / "bolted/pie.data.xz", "perf.data")
    Path("bin").mkdir()
    shutil.copy("pie", "bin")
    status, _, err = run(f"{line} pie.bolt")
    assert status == 2 and "would replace a binary" in err
    assert Path("pie.bolt").read_bytes() == (FIXTURES / "bolted/pie.bolt").read_bytes()


def test_a_repair_onto_a_folder_finds_bolts_output_of_another_name(run):
    Path("bin").mkdir()
    shutil.copy(FIXTURES / "bolted/pie-next", "bin/server")
    recording = FIXTURES / "bolted/pie.data.xz"
    assert run(f"repair {recording} bin -o out")[0] == 0
    [written] = Path("out").iterdir()
    assert weights(load_profile(written)) == weights(boltprof.repair(recording, "bin/server").profile)


def test_a_stub_leaves_a_repair_in_no_doubt():
    functions = boltprof.repair("old.data", "new/app", old_binary="old/app").functions
    assert {(each.action, each.confidence) for each in functions if each.name.endswith("@PLT")} == {("kept", 1)}


def test_a_recording_that_has_lost_its_binary_is_all_lost_since_the_baseline(run):
    Path("runs").mkdir()
    shutil.copy("old.data", "runs/perf.data")
    Path("earlier.json").write_text(run("match runs old --json")[1])
    status, out, err = run("match runs new --baseline earlier.json --max-drop 50")
    assert status == 1 and "Down 100.00 points" in out and "another profile" not in err


def test_a_recording_with_cr_line_ends_is_not_passed_over_in_a_folder():
    Path("runs").mkdir()
    shutil.copy(DEMO / "v1.yaml", "runs")
    address = boltprof.open_binary("old/app").function("insert").address
    Path("runs/text").write_bytes(b"S %x 5\r" % address * 3)
    assert [pair.summary.weight for pair in boltprof.match_all("runs", "old").pairs] == [15, 428079]


HEADER = "profile-version: 1, binary-name: app, binary-build-id: '', profile-flags: [lbr]"
ENTRY = "  - name: f\n    fid: 1\n    hash: 1\n    exec: 1234567\n    nblocks: 0\n"


@pytest.mark.parametrize(
    "text",
    [
        f"functions:\n{ENTRY * 100}header: {{{HEADER}}}\n",
        f'"header": {{{HEADER}}}\nfunctions:\n{ENTRY}',
        f" header: {{{HEADER}}}\n functions:\n{ENTRY}",
        "  1   f   0010   1   g   0000   0   1234567\n",
        "  no_lbr\n  1   f   0010   1234567\n",
    ],
    ids=["functions first", "quoted", "indented", "columns", "samples in columns"],
)
def test_a_profile_in_an_odd_layout_is_not_taken_for_a_recording(text):
    assert {each.name: each.weight for each in load_profile(io.StringIO(text))}["f"] == 1234567


def test_script_text_without_its_indent_is_not_taken_for_fdata():
    from boltprof.files.signatures import recording_kind

    assert recording_kind(b"0 PERF_RECORD_MMAP -1/0: [0x1000(0x1000) @ 0x1000]: x [kernel.kallsyms]\n") == "perf script"
