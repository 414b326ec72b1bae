import io
import platform
import re
import subprocess
from collections import Counter

import pytest

from boltprof import load_profile, match, open_binary
from boltprof.matching import outcome_of
from boltprof.reports.callgrind import write_callgrind
from tools.lines import COMPILERS

CASES = [
    *((f"lines/{name}.yaml", f"lines/{name}") for name in COMPILERS),
    ("demo/v1.fdata", "demo/v1"),
    ("demo/v1.yaml", "demo/v2"),
    ("demo/v1.sample.yaml", "demo/v1"),
    ("demo/v1.sample.fdata", "demo/v1"),
    ("shapes/gcc.damaged.yaml", "shapes/gcc"),
    ("exceptions/gcc.yaml", "exceptions/gcc"),
    ("rules/nopie.names.yaml", "rules/nopie"),
    ("traced/v1.fdata", "traced/v1"),
]


def written(profile, binary):
    stream = io.BytesIO()
    notes = write_callgrind(outcome_of(match(profile, binary)), stream)
    return stream.getvalue().decode(), notes


def parse(text):
    """The own costs by address, and the counts of jumps and calls by kind and source."""
    costs, transfers, pending = Counter(), Counter(), None
    for line in text.splitlines():
        if found := re.match(r"(jump|jcnd|calls)=([\d/]+) (\w+)", line):
            pending = found.groups()
        elif line.startswith("0x"):
            address, _, *events = line.split()
            if pending:
                transfers[int(address, 16), *pending] += 1
            elif events:
                costs[int(address, 16)] += int(events[0])
            pending = None
    return costs, transfers


def annotate(text, tmp_path, *options, cwd=None):
    (tmp_path / "out").write_text(text)
    command = ["callgrind_annotate", "--threshold=100", "--show-percs=no", *options, tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=cwd)
    assert done.stderr == ""
    assert "WARNING" not in done.stdout
    return done.stdout


@pytest.mark.needs("callgrind_annotate")
@pytest.mark.parametrize(("profile", "binary"), CASES)
def test_callgrind_annotate_adds_up_to_our_total(fixtures, tmp_path, profile, binary):
    text, _ = written(fixtures / profile, fixtures / binary)
    (ours,) = set(re.findall(r"^(?:summary|totals): (\d+)", text, re.MULTILINE))
    # Without our totals, it has to add up the costs.
    report = annotate(re.sub(r"(?m)^(summary|totals):.*", "", text), tmp_path, cwd=fixtures / "lines")
    assert re.search(r"([\d,]+) .*PROGRAM TOTALS \(calculated\)", report)[1] == f"{int(ours):,}" != "0"
    assert f"{int(ours):,}" in annotate(text, tmp_path, "--inclusive=yes", "--tree=both", cwd=fixtures / "lines")


@pytest.mark.needs("callgrind_annotate")
def test_source_lines_have_costs_and_calls(fixtures, tmp_path):
    text, notes = written(fixtures / "lines/gcc-5-zlib.fdata", fixtures / "lines/gcc-5-zlib")
    report = annotate(text, tmp_path, cwd=fixtures / "lines")
    assert re.search(r"\d +total \+= steps\(mix\(round\)\);\n *[\d,]+ +=> steps.c:steps \(100x\)", report)
    assert re.search(r"\d +value \^= value >> 7;", report)
    assert notes == []


@pytest.mark.needs("valgrind")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs a fixture")
def test_costs_jumps_and_calls_equal_those_of_a_run_under_callgrind(fixtures, tmp_path):
    path = fixtures / "lines/clang-4"
    options = ["--dump-instr=yes", "--collect-jumps=yes", "--compress-pos=no", "--compress-strings=no"]
    command = ["valgrind", "--tool=callgrind", *options, f"--callgrind-out-file={tmp_path}/real", path]
    subprocess.run(command, capture_output=True, check=True)
    parts = re.split(r"(?m)^(?=fn=)", (tmp_path / "real").read_text())
    real_costs, real_transfers = parse("".join(part for part in parts if part.startswith(("fn=main\n", "fn=steps\n"))))
    costs, transfers = parse(written(path.with_suffix(".yaml"), path)[0])
    functions = [open_binary(path).function(name) for name in ("main", "steps")]
    inside = {address for each in functions for address in range(each.address, each.address + each.size)}
    assert {address: cost for address, cost in costs.items() if address in inside} == dict(real_costs) != {}

    def taken(found):  # callgrind splits a jump's counts among the traces that hold it
        total = Counter()
        for (source, kind, counts, target), times in found.items():
            if source in inside:
                total[source, kind, target] += int(counts.partition("/")[0]) * times
        return +total

    assert taken(transfers) == taken(real_transfers)


@pytest.mark.parametrize("name", ["demo/v1", "shapes/gcc", "exceptions/clang", "traced/v1"])
def test_yaml_and_fdata_give_the_same(fixtures, name):
    from_yaml, from_fdata = (written(f"{fixtures / name}.{kind}", fixtures / name)[0] for kind in ("yaml", "fdata"))
    assert parse(from_yaml)[0] == parse(from_fdata)[0] != {}


@pytest.mark.parametrize("kind", ["yaml", "fdata"])
def test_samples_are_not_scaled(fixtures, kind):
    profile = load_profile(fixtures / f"demo/v1.sample.{kind}")
    text, _ = written(profile, fixtures / "demo/v1")
    assert "events: Samples\n" in text
    assert parse(text)[0].total() == sum(entry.weight for entry in profile)


def test_what_is_left_out_is_noted_with_its_weight(fixtures):
    paths = fixtures / "demo/v1.yaml", fixtures / "demo/v2"
    text, notes = written(*paths)
    for verdict in ("stale", "unmatched"):
        weights = [each.weight for each in match(*paths) if each.verdict == verdict]
        start = f"{len(weights)} entries are {verdict} and left out, with a weight of {sum(weights):,} "
        assert any(note.startswith(start) for note in notes)
    stale = open_binary(paths[1]).function("hash_word")
    assert not any(0 <= address - stale.address < stale.size for address in parse(text)[0])


def test_probes_are_noted(fixtures):
    _, notes = written(fixtures / "producers/probes.22.yaml", fixtures / "producers/probes")
    assert any("pseudo probes" in note for note in notes)


def test_mispredictions_are_a_second_event(fixtures, tmp_path):
    records = (fixtures / "lines/clang-4.fdata").read_text()
    edited, count = re.subn(r"(?m)^(1 steps \w+ 1 steps \w+) 0 (\d\d+)$", r"\1 3 \2", records)
    (tmp_path / "p.fdata").write_text(edited)
    text, _ = written(tmp_path / "p.fdata", fixtures / "lines/clang-4")
    assert "events: Ir Mispredicts\n" in text
    assert text.endswith(f" {3 * count}\n")


def test_unreadable_dwarf_is_a_note(fixtures, tmp_path):
    path = fixtures / "lines/clang-4"
    (section,) = (each for each in open_binary(path)._program.elf.sections if each.name == b".debug_line")
    data = bytearray(path.read_bytes())
    data[section.offset : section.offset + section.size] = b"\xfe" * section.size
    (tmp_path / "damaged").write_bytes(data)
    text, (note,) = written(path.with_suffix(".yaml"), tmp_path / "damaged")
    assert "DWARF cannot be read" in note
    assert parse(text) == parse(written(path.with_suffix(".yaml"), path)[0])


@pytest.mark.needs("callgrind_annotate")
def test_names_cannot_break_the_format(fixtures, tmp_path):
    path, binary = fixtures / "lines/clang-4", tmp_path / "a\nfn=b"
    binary.write_bytes(path.read_bytes().replace(b"steps\0", b"(9)\n\xff\0"))
    report = annotate(written(path.with_suffix(".yaml"), binary)[0], tmp_path, "--tree=calling")
    assert r":(9)\n\xff (100x)" in report


def test_names_are_demangled_and_distinct(fixtures):
    text, _ = written(fixtures / "exceptions/gcc.yaml", fixtures / "exceptions/gcc")
    names = re.findall(r"(?m)^c?fn=\(\d+\) (.*)", text)
    assert len(set(names)) == len(names)
    assert any("::" in name for name in names)
    assert not any(name.startswith("_Z") for name in names)


@pytest.mark.parametrize("kind", ["yaml", "fdata"])
@pytest.mark.parametrize("name", ["demo/v1", "shapes/gcc", "exceptions/clang"])
def test_blocks_and_calls_have_the_counts_that_the_library_gives(fixtures, name, kind):
    paths = f"{fixtures / name}.{kind}", fixtures / name
    costs, transfers = parse(written(*paths)[0])
    blocks = [block for each in match(*paths) if each.verdict == "valid" for block in each.blocks]
    assert len(blocks) > 10
    for block in blocks:
        assert max(costs[block.address], costs[block.address + 1] * (block.size > 1)) == block.exec_count
    calls = Counter()
    for (address, sort, times, _), lines in transfers.items():
        calls[address] += int(times) * lines if sort == "calls" else 0
    for call in (call for block in blocks for call in block.calls):
        calls[call.address] -= call.call_count
    assert not any(calls[call.address] for block in blocks for call in block.calls)


def test_costs_past_64_bits_are_exact(fixtures, tmp_path):
    (tmp_path / "p.fdata").write_text(f"0 [unknown] 0 1 main 0 0 {2**63 - 1}\n" * 5)
    text, notes = written(tmp_path / "p.fdata", fixtures / "demo/v1")
    costs = parse(text)[0]
    assert set(costs.values()) == {5 * (2**63 - 1)}
    assert text.endswith(f"totals: {costs.total()}\n")
    assert [note.code for note in notes] == ["counts-capped"]
