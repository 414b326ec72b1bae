"""A gate passes only a profile that llvm-bolt can use, and that is of this binary."""

import json

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.building import BRANCH, LOOP, build, function, profile_of, run
from tests.matching.editing import FIXTURES

DEMO = FIXTURES / "demo"
RELOCS = "-Wl,--emit-relocs"
DATA = "static int n; int next(void) { return n++; }\n"  # so that the code has a relocation


def gate(profile, binary, *flags):
    return main(["match", str(profile), str(binary), *(flags or ("--fail-under", "90"))])


def codes(result):
    return [each.code for each in result.diagnostics]


@pytest.mark.parametrize(
    ("symbol", "code", "advice"),
    [
        ("__asan_init", "sanitized-binary", "-fsanitize"),
        ("gone.cold", "orphan-fragment", "-fno-reorder"),
        ("gone.cold.2.llvm.77", "orphan-fragment", "-fno-reorder"),
        ("_ZN21_$LT$app..cold..A$GT$3get17h0123456789abcdefE", "orphan-fragment", "rename"),
        ("pkg.warmup", "orphan-fragment", "rename"),
    ],
)
def test_a_binary_that_llvm_bolt_refuses_passes_no_gate(symbol, code, advice, tmp_path, capsys):
    binary = build(tmp_path, "app", {"a.c": function("work") + function(symbol, BRANCH) + DATA}, RELOCS)
    profile = profile_of(binary, "work")
    result = boltprof.match(profile, binary)
    assert (codes(result), result.summary.usable_percent, result.summary.trusted_weight) == ([code], 100, 0)
    assert advice in result.warnings[0]
    assert [gate(profile, binary, flag, "0") for flag in ("--fail-under", "--min-coverage")] == [1, 1]
    assert capsys.readouterr().out.startswith("llvm-bolt refuses this binary")


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize(("name", "flags"), [("v1", []), ("v1", ["-instrument"]), ("v1-norelocs", [])])
def test_what_bolt_wrote_passes_no_gate_and_is_not_to_be_repaired_onto(name, flags, tmp_path, capsys):
    run("llvm-bolt-22", DEMO / name, *flags, "-o", tmp_path / "out")
    assert gate(DEMO / f"{name}.yaml", tmp_path / "out", "--fail-under", "0") == 1
    printed = capsys.readouterr()
    assert "boltprof repair" not in printed.out and "Build ids differ" not in printed.out
    assert "already rewritten" in printed.err


def test_a_binary_without_relocations_passes_with_a_warning():
    files = DEMO / "v1-norelocs.yaml", DEMO / "v1-norelocs"
    assert (gate(*files), codes(boltprof.match(*files))) == (0, ["no-relocations"])


def test_coverage_is_the_share_of_bytes_with_a_usable_profile(tmp_path, capsys):
    binary = build(tmp_path, "app", {"a.c": function("hot", BRANCH) + function("cold_one", LOOP)}, RELOCS)
    hot, cold = (boltprof.open_binary(binary).function(name).size for name in ("hot", "cold_one"))
    profile, share = profile_of(binary, "hot"), 100 * hot / (hot + cold)
    assert gate(profile, binary, "--json", "--min-coverage", str(int(share))) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert (summary["covered_bytes"], summary["code_bytes"], summary["coverage_percent"]) == (hot, hot + cold, share)
    assert gate(profile, binary, "--fail-under", "100", "--min-coverage", str(int(share) + 1)) == 1


def test_stale_functions_cover_nothing():
    fresh, stale = (boltprof.match(DEMO / name, DEMO / "v2") for name in ("v2.yaml", "v1.yaml"))
    assert stale.summary.covered_bytes == sum(each.function.size for each in stale if each.usable)
    assert stale.summary.covered_bytes < fresh.summary.covered_bytes


@pytest.mark.parametrize(("offset", "words"), [(1, "inside an instruction"), (0x9000, "beyond the function")])
def test_samples_where_no_instruction_starts_are_not_trusted(offset, words, tmp_path):
    loop = boltprof.open_binary(DEMO / "v1").function("insert")
    branch_end = next(block.address + block.size for block in loop.blocks if len(block.successors) == 2) - loop.address
    stray = branch_end - 1 if offset == 1 else offset
    (tmp_path / "p").write_text(f"no_lbr cycles\n1 main 0 25\n1 insert 0 74\n1 insert {stray:x} 1\n")
    result = boltprof.match(tmp_path / "p", DEMO / "v1")
    assert (codes(result), result.summary.usable_weight, result.summary.trusted_weight) == (["samples-astray"], 100, 25)
    assert result.by_name("insert").verdict == "valid" and words in result.by_name("insert").reasons[0]
    assert gate(tmp_path / "p", DEMO / "v1") == 1
    boltprof.convert(tmp_path / "p", tmp_path / "out", to="yaml", binary=DEMO / "v1")
    assert boltprof.match(tmp_path / "out", DEMO / "v1").summary.trusted_weight == 25


def test_samples_of_this_build_are_trusted():
    assert codes(boltprof.match(DEMO / "v1.sample.fdata", DEMO / "v1")) == []


def test_zero_counts_are_laid_at_perf2bolts_door(tmp_path):
    header = (DEMO / "v1.sample.yaml").read_text().partition("functions:")[0]
    entry = "functions:\n  - {name: main, fid: 1, hash: 1, exec: 0, nblocks: 1}\n...\n"
    (tmp_path / "p").write_text(header.replace("branch profile reader", "perf data aggregator") + entry)
    [warning] = boltprof.match(tmp_path / "p", DEMO / "v1").diagnostics
    assert warning.code == "no-counts" and "perf2bolt" in warning


@pytest.mark.parametrize(("bit", "agree"), [(1, True), (2, False), (256, False)])
def test_the_bit_that_bolt_flips_makes_no_other_build(bit, agree, tmp_path):
    own = boltprof.open_binary(DEMO / "v1").build_id
    (tmp_path / "p").write_text((DEMO / "v1.yaml").read_text().replace(own, f"{int(own, 16) ^ bit:0{len(own)}x}"))
    assert boltprof.match(tmp_path / "p", DEMO / "v1").summary.build_ids_agree is agree
    assert main(["merge", str(tmp_path / "p"), str(DEMO / "v1.yaml"), "-o", str(tmp_path / "sum")]) == (
        0 if agree else 2
    )


@pytest.mark.needs("clang-22", "ld.lld-22")
def test_crel_relocations_get_advice_that_works(tmp_path):
    flags = RELOCS, "-fuse-ld=lld-22", "-Wa,--crel,--allow-experimental-crel"
    binary = build(tmp_path, "app", {"a.c": function("work") + DATA}, *flags, compiler="clang-22")
    [warning] = boltprof.match(profile_of(binary, "work"), binary).diagnostics
    assert warning.code == "no-relocations" and warning.endswith("without -Wa,--crel")
