"""Profiles that other releases and perf2bolt wrote: the same code must not be called changed, and changed code must."""

import re

import pytest

import boltprof
from boltprof.releases import Dialect
from tools.producers import PRODUCERS

STRICT = "same code, hashed in perf2bolt's strict mode"
BY_19 = dict.fromkeys(["renamed_opcode", "computed_goto", "keeps_its_blocks"], "same code, hashed by release 19")
each_producer = pytest.mark.parametrize("producer", PRODUCERS, ids=str)


@pytest.fixture
def folder(fixtures):
    return fixtures / "producers"


def misfits(match):
    return {entry.name.partition("(*")[0]: entry.reasons[0] for entry in match if entry.fits is False}


def edited(path, tmp_path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count
    (tmp_path / path.name).write_text(text)
    return tmp_path / path.name


@each_producer
def test_the_same_binary_is_never_called_changed(folder, producer):
    match = boltprof.match(folder / f"v1.{producer}.yaml", folder / "v1")
    assert match.binary.build_id is None
    assert all(reason.startswith("same code, hashed") for reason in misfits(match).values())
    assert bool(misfits(match)) == (str(producer) != "llvm-bolt-22")


@each_producer
def test_changed_functions_are_still_called_changed(folder, producer):
    found = misfits(boltprof.match(folder / f"v1.{producer}.yaml", folder / "v2"))
    changed = {name for name, reason in found.items() if reason.startswith("code changed")}
    assert changed == {"gains_a_block", "keeps_its_blocks"}


def test_each_difference_is_laid_to_its_cause(folder):
    def found(producer):
        return misfits(boltprof.match(folder / f"v1.{producer}.yaml", folder / "v1"))

    assert found("llvm-bolt-19") == BY_19
    assert found("perf2bolt-22")["bare_tail_call"] == found("perf2bolt-19")["bare_tail_call"] == STRICT
    assert found("perf2bolt-19")["computed_goto"] == "same code, hashed by release 19 in strict mode"
    assert set(found("llvm-bolt-16").values()) == {"same code, hashed by release 16"}
    assert found("perf2bolt-16")["bare_tail_call"] == "same code, hashed by release 16 in strict mode"


@pytest.mark.parametrize(("release", "names"), [(19, ["has_nop"]), (16, ["_start", "has_nop", "has_brk", "has_udf"])])
def test_aarch64(folder, release, names):
    match = boltprof.match(folder / f"aarch64.llvm-bolt-{release}.yaml", folder / "aarch64")
    assert misfits(match) == dict.fromkeys(names, f"same code, hashed by release {release}")


def test_the_verdict_stays_and_one_line_warns(folder):
    match = boltprof.match(folder / "v1.llvm-bolt-16.yaml", folder / "v1")
    assert match.by_name("plain").verdict == "stale"
    (line,) = match.warnings
    assert re.match(r"\d+% of the weight is for unchanged code, but was hashed by release 16; use llvm-bolt 16", line)
    assert "--strict" in boltprof.match(folder / "v1.perf2bolt-22.yaml", folder / "v1").warnings[0]
    assert boltprof.match(folder / "v1.llvm-bolt-22.yaml", folder / "v2").warnings == ()


def test_a_small_share_gets_no_warning(folder, tmp_path):
    profile = edited(folder / "v1.perf2bolt-22.yaml", tmp_path, r"(name: +plain\n.*\n.*\n +exec: +)\d+", r"\g<1>9999")
    match = boltprof.match(profile, folder / "v1")
    assert misfits(match)
    assert match.warnings == ()


def test_hashes_that_no_known_release_gives_prove_no_change(folder, tmp_path):
    profile = edited(folder / "v1.llvm-bolt-16.yaml", tmp_path, r"(hash: +0x\w+)\w\n", r"\1\n")
    match = boltprof.match(profile, folder / "v2")
    assert misfits(match)["plain"] == "same blocks, hashed by an unknown old release"
    assert misfits(match)["gains_a_block"].startswith("code changed")
    assert "unknown old release" in match.warnings[0]


def test_code_has_not_changed_within_one_build(fixtures, tmp_path):
    profile = edited(fixtures / "demo/v1.std-hash.yaml", tmp_path, r"(?m)^(    hash: +)\w+", r"\g<1>0x1")
    match = boltprof.match(profile, fixtures / "demo/v1")
    assert misfits(match)["insert"] == "same blocks, hashed by an unknown producer"
    assert [each.code for each in match.diagnostics] == ["unknown-producer"]


def test_an_entry_without_blocks_proves_no_change(folder, tmp_path):
    profile = edited(folder / "v1.llvm-bolt-22.yaml", tmp_path, r"(name: +plain\n(.*\n){3} +nblocks: +)\d+", r"\g<1>0")
    assert misfits(boltprof.match(profile, folder / "v1"))["plain"].startswith("no blocks to compare")


@pytest.mark.parametrize(("producer", "dialect"), [("llvm-bolt-16", Dialect(16)), ("perf2bolt-19", Dialect(19, True))])
def test_an_origin_leads_from_block_ids_to_the_producers_blocks(folder, producer, dialect):
    match = boltprof.match(folder / f"v1.{producer}.yaml", folder / "v1")
    origins = {entry.name: match._outcome.producers.origin(number) for number, entry in enumerate(match)}
    assert origins["computed_goto"].dialect == dialect
    assert len(origins["computed_goto"].cfg) < len(match.by_name("computed_goto").function.blocks)
    for entry in match.profile:
        if origin := origins[entry.name]:
            sizes = [origin.cfg.instruction_count(origin.blocks[block.bid]) for block in entry.blocks]
            assert sizes == [block.insns for block in entry.blocks]


@pytest.mark.needs("llvm-bolt-16", "llvm-bolt-19", "llvm-bolt-22", "llvm-objdump-22")
@pytest.mark.parametrize("binary", ["shapes/gcc", "shapes/gcc-relinked", "shapes/gcc-norelocs", "exceptions/clang"])
@each_producer
def test_live_profiles_are_never_called_changed(fixtures, tmp_path, producer, binary):
    producer.write(fixtures / binary, tmp_path / "profile.yaml")
    match = boltprof.match(tmp_path / "profile.yaml", fixtures / binary)
    assert len(match) > 10
    assert {name: reason for name, reason in misfits(match).items() if not reason.startswith("same code")} == {}
