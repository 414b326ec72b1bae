"""RISC-V calls that a profile records at their `auipc`, which llvm-bolt looks for at their `jalr`."""

import re

import pytest

import boltprof
from tools.fixtures import FIXTURES
from tools.oracle import Bolt

BINARY, OTHER_BUILD = FIXTURES / "riscv/pie", FIXTURES / "riscv/norelocs"
# Where each `auipc` of `long_calls` is. The last two are of tail calls.
CALLS = {0x0: ("leaf", 9), 0xA: ("every_branch", 4), 0x12: ("long_calls", 9), 0x1C: ("leaf", 2), 0x24: ("leaf", 7)}
CAUSE = "same code, but the call at 0x0 is recorded at its auipc, and llvm-bolt checks its jalr"


def fdata(path, lead, extra=""):
    calls = "".join(f"1 long_calls {at + lead:x} 1 {name} 0 0 {count}\n" for at, (name, count) in CALLS.items())
    path.write_text(calls + "1 long_calls 8 1 long_calls 12 0 5\n1 long_calls 8 1 long_calls a 0 4\n" + extra)
    return path


def repaired_text(profile, folder, binary=BINARY, old_binary=BINARY):
    result = boltprof.repair(profile, binary, old_binary=old_binary)
    boltprof.save_profile(result.profile, folder / "repaired.yaml")
    return (folder / "repaired.yaml").read_text().partition("functions:")[2]


@pytest.fixture
def early_fdata(tmp_path):
    return fdata(tmp_path / "early.fdata", 0)


@pytest.fixture
def sound_yaml(tmp_path):
    result = boltprof.repair(fdata(tmp_path / "sound.fdata", 4), BINARY, old_binary=BINARY)
    boltprof.save_profile(result.profile, tmp_path / "sound.yaml")
    return tmp_path / "sound.yaml"


@pytest.fixture
def early_yaml(sound_yaml):
    text, moved = re.subn(r"off: (\w+)", lambda found: f"off: {int(found[1], 0) - 4:#x}", sound_yaml.read_text())
    assert moved == len(CALLS)
    sound_yaml.with_name("early.yaml").write_text(text)
    return sound_yaml.with_name("early.yaml")


@pytest.fixture(params=["early_fdata", "early_yaml"])
def early(request):
    return request.getfixturevalue(request.param)


def test_match_names_the_cause(early):
    match = boltprof.match(early, BINARY)
    assert match.by_name("long_calls").verdict == "stale"
    assert CAUSE in match.by_name("long_calls").reasons
    assert [each.code for each in match.diagnostics].count("calls-at-auipc") == 1


def test_calls_at_the_jalr_are_valid(sound_yaml):
    assert boltprof.match(sound_yaml, BINARY).by_name("long_calls").reasons == ()


def test_the_cause_is_not_named_if_more_is_wrong(tmp_path):
    entry = boltprof.match(fdata(tmp_path / "fdata", 0, "1 long_calls 2 1 leaf 0 0 1\n"), BINARY).by_name("long_calls")
    assert entry.verdict == "stale"
    assert not any("auipc" in reason for reason in entry.reasons)


def test_an_auipc_that_starts_no_call_is_left_alone(tmp_path):
    (tmp_path / "fdata").write_text("1 relocated_operands 0 1 leaf 0 0 1\n")
    (reason,) = boltprof.match(tmp_path / "fdata", BINARY).by_name("relocated_operands").reasons
    assert reason.endswith("starts where nothing branches")


def test_repair_gives_the_counts_of_a_sound_profile(early, sound_yaml, tmp_path):
    assert repaired_text(early, tmp_path) == repaired_text(sound_yaml, tmp_path)
    result = boltprof.repair(early, BINARY, old_binary=BINARY)
    assert {function.action for function in result.functions} == {"kept"}


def test_yaml_needs_no_old_binary(early_yaml, sound_yaml, tmp_path):
    assert repaired_text(early_yaml, tmp_path, old_binary=None) == repaired_text(sound_yaml, tmp_path)


def test_repair_onto_another_build(early, sound_yaml, tmp_path):
    assert repaired_text(early, tmp_path, OTHER_BUILD) == repaired_text(sound_yaml, tmp_path, OTHER_BUILD)


def test_repair_keeps_the_calls_that_llvm_bolt_would_drop_from_a_translated_profile(tmp_path):
    (tmp_path / "fdata").write_text("boltedcollection\n1 long_calls 0 1 leaf 0 0 9\n")
    assert boltprof.match(tmp_path / "fdata", BINARY).by_name("long_calls").verdict == "valid"
    assert re.search(r"off: 0x4, fid: \d+, cnt: 9", repaired_text(tmp_path / "fdata", tmp_path))


@pytest.mark.needs(Bolt().command)
def test_llvm_bolt_refuses_the_profile_and_takes_the_repaired_one(early, tmp_path):
    address = boltprof.open_binary(BINARY).function("long_calls").address
    assert Bolt().verdicts(BINARY, early).functions[address] == "stale"
    repaired_text(early, tmp_path)
    assert Bolt().verdicts(BINARY, tmp_path / "repaired.yaml").functions[address] == "valid"


@pytest.mark.needs(Bolt().command)
def test_llvm_bolt_itself_moves_the_offsets_to_the_auipc():
    """That is the state in which it instruments a function, and writes its BAT."""
    printed, _ = Bolt().run(BINARY, "--print-fix-riscv-calls", "--print-only=long_calls", "-enable-bat")
    assert [site for block in printed[0].blocks for site in block.sites] == list(CALLS)
