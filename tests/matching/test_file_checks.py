import json

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.building import BRANCH, LOOP, build, function, profile_of, run
from tests.matching.editing import FIXTURES, Edited

PROFILE, BINARY = FIXTURES / "demo/v1.yaml", FIXTURES / "demo/v1"
UNSTRIP = "give the binary as it was before it was stripped"


def test_a_profile_of_another_program(capsys):
    assert main(["match", str(PROFILE), str(FIXTURES / "shapes/gcc"), "--json"]) == 0
    printed = capsys.readouterr()
    (warning,) = json.loads(printed.out)["warnings"]
    assert warning.startswith("the profile seems to be of another program (it was recorded for v1)")
    assert warning.endswith("check both paths") and warning in printed.err


@pytest.mark.parametrize(
    ("profile", "binary"),
    [("demo/v1", "demo/v2"), ("shapes/gcc", "shapes/clang"), ("exceptions/gcc", "exceptions/clang-icf")],
)
def test_another_build_is_no_puzzle(profile, binary):
    assert boltprof.match(FIXTURES / f"{profile}.yaml", FIXTURES / binary).warnings == ()


@pytest.mark.needs("strip")
def test_a_stripped_binary(tmp_path):
    run("strip", BINARY, "-o", tmp_path / "stripped")
    match = boltprof.match(PROFILE, tmp_path / "stripped")
    (warning,) = match.warnings
    assert warning.startswith("the binary is stripped") and "llvm-bolt stops" in warning and warning.endswith(UNSTRIP)
    assert match.by_name("main").reasons == ("no such symbol: the binary is stripped",)


@pytest.mark.needs("strip")
def test_a_binary_without_local_symbols(tmp_path):
    run("strip", "--discard-all", BINARY, "-o", tmp_path / "stripped")
    assert boltprof.match(PROFILE, tmp_path / "stripped").warnings == (
        f"the binary's local symbols are stripped, so its static functions have no names; {UNSTRIP}",
    )


@pytest.mark.needs("strip")
def test_a_binary_without_file_symbols(tmp_path):
    files = Edited(tmp_path)
    run("strip", "--strip-debug", files.binary)
    assert files.match().warnings == ()
    files["next_random/1"]["name"] = "next_random/words.c/1"
    match = files.match()
    (warning,) = match.warnings
    assert "no FILE symbols; llvm-bolt stops" in warning and warning.endswith(UNSTRIP)
    reason = match.by_name("next_random/words.c/1").reasons[0]
    assert reason.startswith("FILE symbol missing, same code: likely next_random/1;")


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("binary", ["v1", "v1-norelocs"])
def test_a_binary_that_bolt_has_rewritten(tmp_path, binary):
    run("llvm-bolt-22", FIXTURES / "demo" / binary, "--bolt-info=0", "-o", tmp_path / "bolted")
    assert boltprof.match(PROFILE, tmp_path / "bolted").warnings == (
        "BOLT has already rewritten this binary; llvm-bolt stops at this, so give the binary that BOLT started from",
    )


@pytest.mark.needs("objcopy")
def test_a_cold_part_without_its_parent(tmp_path):
    run("objcopy", "--redefine-sym=with_cold_part=other", FIXTURES / "shapes/gcc", tmp_path / "orphaned")
    match = boltprof.match(FIXTURES / "shapes/gcc.yaml", tmp_path / "orphaned")
    (warning,) = match.warnings
    assert warning.startswith("the fragment with_cold_part.cold/1 has no parent function; llvm-bolt stops at this, so")
    assert match.by_name("main").verdict == "valid"


@pytest.mark.needs("clang-22", "ld.lld-22")
def test_two_versions_of_one_symbol(tmp_path):
    (tmp_path / "versions").write_text("V1 { }; V2 { } V1;")
    versions = '__asm__(".symver old, ver@V1, remove\\n.symver new, ver@@V2, remove");'
    sources = {"a.c": function("old", LOOP) + function("new", BRANCH) + versions}
    script = "-Wl,--version-script=versions"
    by_lld = build(tmp_path, "lld", sources, script, "-fuse-ld=lld-22", compiler="clang-22")
    by_gnu = build(tmp_path, "gnu", sources, script, "-fuse-ld=bfd", compiler="clang-22")
    profile = profile_of(by_lld, "ver")

    warning, _ = boltprof.match(profile, by_lld).warnings
    assert warning.startswith("the global symbol ver is defined twice")
    assert warning.endswith("llvm-bolt stops at this, so link with GNU ld or drop one version")
    match = boltprof.match(profile, by_gnu)
    assert [each.code for each in match.diagnostics] == ["no-relocations"]
    assert match.by_name("ver").reasons[0].startswith("symbol version changed, same code: likely ver@V1;")


def test_a_profile_with_no_entries(tmp_path):
    files = Edited(tmp_path)
    files.keep()
    (warning,) = files.match().warnings
    assert warning.startswith("the profile has no entries") and warning.endswith("record it again")
