"""Where perf2bolt is wrong: a test for each row of that table in docs/differences.md."""

import struct

import pytest

import boltprof
from boltprof.binary import Program
from boltprof.binary.elf import open_elf
from tools.counting_fixtures import FIXTURES, paths
from tools.record import HEADER

BINARY = FIXTURES / "demo/v1"
PROGRAM = Program(open_elf(BINARY))
MAIN = PROGRAM.table.find(b"main").address  # and its file offset
BASE, OTHER_BASE = 0x5555_0000_0000, 0x5666_0000_0000
USER, EXEC, WITH_BUILD_ID = 2, 1 << 13, 1 << 14


def event(kind, misc, body):
    return struct.pack("<IHH", kind, USER | misc, 8 + len(body)) + body


def started(pid, base, build_id=PROGRAM.build_id):
    place = struct.pack("<IIQQQB3x20sII", pid, pid, base, 0x4000, 0, len(build_id) // 2, bytes.fromhex(build_id), 5, 2)
    return event(3, EXEC, struct.pack("<II8s", pid, pid, b"v1")) + event(10, WITH_BUILD_ID, place + b"/bin/v1\0")


def sample(pid, address, *callers):
    chain = (2**64 - 512, address, *callers)  # the first marks user code
    return event(9, 0, struct.pack(f"<QIIQ{len(chain)}Q", address, pid, pid, len(chain), *chain))


def perf_data(*events):
    """With the address, the process and the call chain in each sample."""
    attribute, data = struct.pack("<IIQQQ112x", 0, 128, 0, 1, 0b100011), b"".join(events)
    start, size = HEADER.size, len(attribute)
    return HEADER.pack(b"PERFILE2", start, size, start, size, start + size, len(data), 0, 0, b"") + attribute + data


@pytest.fixture
def records(tmp_path):
    def convert(content, binary=BINARY):
        (tmp_path / "recording").write_bytes(content)
        boltprof.convert(tmp_path / "recording", tmp_path / "fdata", to="fdata", binary=binary)
        return [line for line in (tmp_path / "fdata").read_text().splitlines() if not line.startswith("no_lbr")]

    return convert


def test_yaml_of_plain_samples_has_their_counts(tmp_path):
    (tmp_path / "text").write_text(f"S {MAIN:x} 7\n")
    boltprof.convert(tmp_path / "text", tmp_path / "out.yaml", to="yaml", binary=BINARY)
    (entry,) = boltprof.load_profile(tmp_path / "out.yaml")
    assert (entry.name, entry.weight) == ("main", 7)


def test_plain_samples_with_call_chains_count_where_they_were_taken(records):
    assert records(perf_data(started(1, BASE), sample(1, BASE + MAIN, BASE + MAIN + 9))) == ["1 main 0 1"]


def test_a_program_that_execs_itself_is_followed_to_its_new_base(records):
    runs = started(1, BASE), sample(1, BASE + MAIN), started(1, OTHER_BASE), sample(1, OTHER_BASE + MAIN)
    assert records(perf_data(*runs)) == ["1 main 0 2"]


def test_another_build_of_the_same_name_is_left_out(records):
    runs = started(1, BASE), started(2, BASE, "ab" * 20), sample(1, BASE + MAIN), sample(2, BASE + MAIN + 1)
    assert records(perf_data(*runs)) == ["1 main 0 1"]


@pytest.mark.parametrize("prefix", ["X", "deadbeef"])
def test_a_pre_aggregated_address_of_another_file_is_not_ours(records, prefix):
    text = f"B {prefix}:{MAIN + 9:x} {PROGRAM.build_id}:{MAIN:x} 3 0\n"
    assert records(text.encode()) == ["0 [unknown] 0 1 main 0 0 3"]


def test_a_trace_in_a_function_without_a_cfg_is_no_sign_of_a_wrong_binary(tmp_path):
    binary = FIXTURES / "rules/nopie"
    start = Program(open_elf(binary)).table.find(b"uses_jrcxz").address
    (tmp_path / "text").write_text(f"T 0 {start:x} {start:x} 5\n")
    profile = boltprof.load_profile(tmp_path / "text", binary=binary)
    assert profile.samples.unfit == 0


def test_plain_samples_need_no_flag_and_are_sorted(records):
    lines = [line.split() for line in records(paths("demo/v1", "plain")[0].read_bytes())]
    places = [(name, int(offset, 16)) for _, name, offset, _ in lines]
    assert len(places) > 20
    assert places == sorted(places)
