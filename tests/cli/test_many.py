"""`match` and `repair` with folders and archives."""

import gzip
import json
import os
from pathlib import Path

import pytest

from boltprof.cli import main
from tests.many.packing import Link, content, folder, pack

PROFILES = {"app.yaml": "demo/v1.yaml", "tool.yaml": "exceptions/clang.yaml"}
BINARIES = {"app": "demo/v2", "tool": "exceptions/clang"}


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder(Path("p"), PROFILES)
    folder(Path("b"), BINARIES)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


@pytest.mark.parametrize("flags", ["--json", "--json --profile-ignore-hash"])
def test_each_pair_is_the_single_match_and_the_summary_their_sum(flags, run):
    folder(Path("p"), {"app.fdata.gz": gzip.compress(content("demo/v2.fdata"))})
    whole = run(f"match p b {flags}")
    singles = [run(f"match p/{name} b/{name.partition('.')[0]} {flags}") for name in sorted(os.listdir("p"))]
    assert whole["pairs"] == singles
    assert [each["rank"] for each in whole["pairing"]] == [1, 2, 1]
    assert whole["summary"].keys() == singles[0]["summary"].keys()
    for key in "weight", "usable_weight", "trusted_weight", "entries", "usable_entries":
        assert whole["summary"][key] == sum(each["summary"][key] for each in singles)
    assert whole["summary"]["covered_bytes"] == sum(each["summary"]["covered_bytes"] for each in singles[::2])

    pack(Path("p.zst"), {name: Path("p", name).read_bytes() for name in sorted(os.listdir("p"))}, "zst")
    pack(Path("b.whl"), BINARIES, "zip")
    packed = json.dumps(run(f"match p.zst b.whl {flags}"))
    assert json.loads(packed.replace("p.zst/", "p/").replace("b.whl/", "b/")) == whole


def test_the_gate_holds_the_total_or_each_pair(run):
    assert run("match p b --fail-under 74").startswith("74.3% of the profiles is usable, by weight (2 pairs).")
    assert "in total, 74.3% usable is below" in run("match p b --fail-under 75", 1)
    assert "p/app.yaml on b/app: 73.8% usable is below" in run("match p b --fail-under 74 --each", 1)


def test_a_profile_without_a_binary_lowers_the_total(run):
    before = run("match p b --json")["summary"]
    whole = run("match p b/tool --json")
    assert whole["summary"]["weight"] == before["weight"]
    assert whole["summary"]["usable_weight"] == whole["pairs"][0]["summary"]["weight"]
    assert [each["code"] for each in whole["diagnostics"]] == ["profile-unpaired"]
    run("match p b/tool --fail-under 1")
    for gate in "--fail-under 1 --each", "--min-coverage 1":
        assert "p/app.yaml: it has no binary" in run(f"match p b/tool {gate}", 1)


def test_a_profile_without_counts_cannot_hide_in_the_total(run):
    folder(Path("p"), {"app.fdata": "demo/v1-norelocs.fdata"})
    assert "p/app.fdata on b/app: the profile has no weight" in run("match p b --fail-under 1", 1)


@pytest.mark.parametrize(
    ("name", "damaged"),
    [
        ("p/x.yaml", b""),
        ("p/x.yaml", b"---\nheader:\n"),
        ("p/x.yaml", b"<html>Not found</html>\n"),
        ("p/x.yaml", b"version https://git-lfs.github.com/spec/v1\n"),
        ("p/x.yaml", Link("missing")),
        ("p/x.fdata", b"error: no samples\n"),
        ("p/x.yaml.gz", gzip.compress(content("demo/v1.yaml"))[:-9]),
        ("p/x", content("demo/v1.yaml").replace(b"fid: ", b"fid: x")),
        ("b/x", content("demo/v1")[:5000]),
    ],
    ids=range(9),
)
def test_one_damaged_file_is_never_green(name, damaged, run):
    folder(Path(), {name: damaged})
    printed = run("match p b --fail-under 1", 2)
    assert "(2 pairs), but 1 file failed." in printed and f"error: {name}: " in printed
    run("repair p b -o gated --fail-under 1", 2)
    assert not Path("gated").exists()
    run("repair p b -o out", 2)
    assert sorted(os.listdir("out")) == list(PROFILES)


def test_a_side_with_nothing_on_it(run):
    assert "error: b: it holds no profile" in run("match b b", 2)
    assert "error: p: it holds no executable" in run("match b p", 2)


def test_names_stay_text_and_the_page_spares_the_inputs(run):
    folder(Path("p"), {"\x1b[2J.yaml": "aarch64/pie.yaml"})
    assert "\x1b" not in run("match p b") + run("repair p b -o out")
    for name in "p/app.yaml", "b/app":
        before = Path(name).read_bytes()
        assert "would replace" in run(f"match p b --html {name}", 2)
        assert Path(name).read_bytes() == before


def test_each_repair_is_the_single_one(run):
    folder(Path("p"), {"deep/app.fdata": "demo/v1.fdata"})
    folder(Path("old"), {"app": "demo/v1", "tool": "exceptions/clang"})
    whole = run("repair p b --old-binary old -o out --json")
    assert sorted(os.listdir("out")) == ["app.yaml", "deep_app.fdata.yaml", "tool.yaml"]
    for pair, document in zip(whole["pairing"], whole["pairs"], strict=True):
        written = Path(pair["output"]).read_bytes()
        for old in pair["old_binary"], pack(Path("old.tar"), {"app": "demo/v1", "tool": "exceptions/clang"}, "gz"):
            single = run(f"repair {pair['profile']} {pair['binary']} --old-binary {old} -o {pair['output']} --json")
            assert single == document and Path(pair["output"]).read_bytes() == written
    assert run("match out b --json")["summary"]["usable_percent"] == 100
    assert "among the old ones" in run("repair p b --old-binary old/tool -o out", 2)


def test_a_failed_gate_or_a_damaged_archive_writes_nothing(run):
    total = run("repair p b -o out --json --fail-under 100", 1)["summary"]
    assert total["written"] == 0 and 0.8 < total["estimate"]["expected"] < 1
    assert "in total" in run("repair p b/tool -o out --fail-under 50", 1)
    assert "p/app.yaml on b/app" in run("repair p b -o out --fail-under 99 --each", 1)
    pack(Path("p.gz"), PROFILES, "gz")
    Path("p.gz").write_bytes(Path("p.gz").read_bytes()[:-4])
    run("repair p.gz b -o out", 2)
    assert not Path("out").exists()


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_members_names_do_not_decide_where_we_write(kind, run, tmp_path):
    names = ["../up.yaml", f"{tmp_path}/absolute.yaml", "a/../../UP.yaml", "..\\up.yaml", "x" * 400 + ".yaml", "-rf"]
    pack(Path("odd"), dict.fromkeys(names, "demo/v2.yaml"), kind)
    pack(Path("bin"), {"../../app": "demo/v2"}, kind)
    run("repair odd bin -o out")
    assert sorted(os.listdir()) == ["b", "bin", "odd", "out", "p"]
    assert len(os.listdir("out")) == len(names) and {"up.yaml", "UP-2.yaml", "rf.yaml"} < set(os.listdir("out"))


def test_outputs_spare_what_is_there(run):
    folder(Path("out"), {"tool.yaml": Link("../b/tool")})
    assert "not a plain file" in run("repair p b -o out", 2)
    assert os.listdir("out") == ["tool.yaml"]
    assert "among the recorded ones" in run("repair p b -o p/new", 2)
    for output in "-", "b/app":
        assert "give -o a folder" in run(f"repair p b -o {output}", 2)
