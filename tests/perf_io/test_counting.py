"""A recording's records must be perf2bolt's. tools/counting_fixtures.py has recorded its answers."""

import lzma
import re
from array import array

import pytest

import boltprof
from boltprof._native import _core
from boltprof.binary import Program
from boltprof.binary.elf import open_elf
from boltprof.formats import content_of
from boltprof.perf_io.counting import Account, count, linked_samples
from boltprof.perf_io.recording import NO_END, OUTSIDE, Module, Samples
from tools.counting_fixtures import CASES, FIXTURES, FLAGS, PERF2BOLT, make, paths, perf2bolt, probes
from tools.oracle import Bolt

RULES = FIXTURES / "rules/nopie"
FAR = 0x7F00_0000_0000


def converted(recording, binary, folder):
    boltprof.convert(recording, folder / "ours", to="fdata", binary=binary)
    return re.sub(rb"(?m)^0 boltprof:unfit=.*\n", b"", (folder / "ours").read_bytes())  # many probes do not fit


def comparable(fdata):
    """perf2bolt lists a function's plain samples in the order of a hash table."""
    lines = fdata.splitlines()
    return [lines[0], *sorted(lines[1:])] if lines[0].startswith(b"no_lbr") else lines


def counted(folder, binary, *lines):
    (folder / "text").write_text("".join(f"{line}\n" for line in lines))
    recording = content_of(folder / "text")
    return count(recording, recording.modules, Program(open_elf(binary)))


def address(binary, name):
    return Program(open_elf(binary)).table.find(name.encode()).address


@pytest.mark.parametrize(("binary", "kind"), CASES)
def test_the_records_are_those_of_perf2bolt(binary, kind, tmp_path):
    recording, answer = paths(binary, kind)
    expected = comparable(lzma.decompress(answer.read_bytes()))
    assert len(expected) > 20
    assert comparable(converted(recording, FIXTURES / binary, tmp_path)) == expected


@pytest.mark.needs(PERF2BOLT, Bolt().command)
@pytest.mark.parametrize("name", ["rules/norelocs", "exceptions/gcc", "aarch64/nopie"])
def test_fresh_probes_give_the_records_and_the_figures_of_the_live_tool(name, tmp_path):
    binary = FIXTURES / name
    _, account = counted(tmp_path, binary, *probes(binary, "traces", seed=1, count=3000).splitlines())
    fdata, log = perf2bolt(binary, tmp_path / "text", "traces")
    assert converted(tmp_path / "text", binary, tmp_path) == fdata
    figures = [int(figure) for figure in re.findall(r"(?:function contents|unknown regions): (\d+)", log)]
    assert figures == [account.traces_mismatching + account.traces_without_cfg, account.traces_out_of_range]


@pytest.mark.needs(PERF2BOLT, "perf", "qemu-x86_64")
@pytest.mark.parametrize("kind", ["stacks", "plain"])
def test_a_fresh_recording_gives_the_records_of_the_live_tool(kind, tmp_path):
    binary, recording = make("shapes/clang", kind, tmp_path)
    assert comparable(converted(recording, binary, tmp_path)) == comparable(perf2bolt(binary, recording, kind)[0])


@pytest.mark.needs(Bolt().command)
@pytest.mark.parametrize(("name", "kind"), [case for case in CASES if "-pa" not in FLAGS[case[1]]])
def test_llvm_bolt_finds_nothing_stale_in_the_yaml(name, kind, tmp_path):
    boltprof.convert(paths(name, kind)[0], tmp_path / "out.yaml", to="yaml", binary=FIXTURES / name)
    verdicts = Bolt().verdicts(FIXTURES / name, tmp_path / "out.yaml")
    assert "valid" in verdicts.functions.values()
    assert "stale" not in verdicts.functions.values()
    assert not verdicts.unmatched


def test_every_branch_and_every_trace_has_one_fate(tmp_path):
    start, leaf, refused = (address(RULES, name) for name in ("jcc_then_jmp", "leaf", "uses_jrcxz"))
    _, account = counted(
        tmp_path,
        RULES,
        f"T {FAR:x} {start:x} {start + 2:x} 1",
        f"T {leaf:x} {start:x} {FAR:x} 20",  # `leaf` is a return instruction
        f"B {FAR:x} {FAR:x} 300 0",
        f"F {start + 2:x} {start:x} 4000",
        f"F {leaf:x} {start:x} 50000",
        f"F {refused:x} {refused:x} 600000",
    )
    assert account == Account(1, 20, 300, 1, 20, 54_000, 600_000)


def test_sums_are_capped_and_do_not_wrap(tmp_path):
    start, most = address(RULES, "jcc_then_labelled_jmp"), 2**63 - 1
    (tmp_path / "text").write_text(f"T {FAR:x} {start:x} {start + 4:x} {most}\n")
    recording = content_of(tmp_path / "text")
    store, account = count(recording, recording.modules * 3, Program(open_elf(RULES)))
    assert (list(store.branches.counts), account.counted) == ([most, most], 2**64 - 1)
    assert [warning.code for warning in store.diagnostics] == ["counts-capped"]


def test_an_offset_outside_all_code_has_no_address():
    ranges = array("Q", [0x100, 0x10, 0x5000, 0x200, 0x10, 0x9000])
    offsets = array("Q", [0, 0x100, 0x10F, 0x110, 0x205, 0x210, NO_END])
    assert list(_core.link_offsets(ranges, offsets)) == [OUTSIDE, 0x5000, 0x500F, OUTSIDE, 0x9005, OUTSIDE, NO_END]


def test_code_that_is_not_decoded_takes_plain_samples_and_refuses_branches(tmp_path):
    original = open_elf(RULES)
    text = next(section for section in original.sections if section.name == b".text")
    foreign = tmp_path / "foreign"
    foreign.write_bytes(original.data[:18] + (258).to_bytes(2, "little") + original.data[20:])
    module = Module(b"", None, True, None, Samples(array("Q", [text.offset + 5]), array("Q", [1])), 1)
    assert list(linked_samples([module], open_elf(foreign)).address) == [text.address + 5]
    assert counted(tmp_path, foreign, f"S {text.address:x} 3").account.counted == 3
    with pytest.raises(boltprof.InputError, match="loongarch code is not decoded"):
        counted(tmp_path, foreign, f"B {text.address:x} {text.address:x} 1 0")
