"""Input past a limit is refused by name. The bombs meet the real limits, in a process with 1 GB of address space."""

import gzip
import lzma
import os
import re
import resource
import struct
import subprocess
import sys
import zlib

import pytest

from boltprof import BoltprofError, InputError, load_profile, open_binary
from boltprof._support import limits
from boltprof.files.lines import LineWindow
from boltprof.formats import _parse
from tests.files.test_sources import BINARY, COMPRESSORS, DEMO, YAML

HEAD = b"---\nheader: { profile-version: 1, binary-name: a, profile-flags: [ lbr ] }\nfunctions:\n"
ENTRY = b"  - name: f\n    fid: 1\n    hash: 1\n    exec: 1\n    nblocks: 1\n"
RECORD = b"1 main 1f 1 puts 0 0 12\n"


def bomb(compression, head, unit):
    compress = COMPRESSORS[compression]
    return compress(head) + compress(unit * (limits.MIB // len(unit))) * 4000


def xz_with_a_4_gib_window():
    data = bytearray(lzma.compress(HEAD, preset=0))
    data[16] = 40
    data[20:24] = struct.pack("<I", zlib.crc32(data[12:20]))
    return data


def cap_memory():
    if "BOLTPROF_SANITIZED_PYTHON" not in os.environ:  # AddressSanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


# The content, the size to which a hole extends it, and the message.
PAST_A_LIMIT = {
    "zeros": (lambda: bomb("zstd", HEAD, b"\0"), None, "expands more than 1,000 times"),
    "blank lines": (lambda: bomb("gzip", RECORD, b"\n"), None, "expands more than 200 times"),
    "comments": (lambda: bomb("xz", b"", b"# a\n"), None, "expands more than 1,000 times"),
    "records": (lambda: bomb("gzip", b"", RECORD), None, "expands more than 200 times"),
    "slow entries": (lambda: bomb("gzip", HEAD, ENTRY.replace(b"fid", b"'fid'")), None, "expands more than 200"),
    "xz window": (xz_with_a_4_gib_window, None, "asks for a window past the limit of 256 MiB"),
    "zstd window": (lambda: b"\x28\xb5\x2f\xfd\0\xa8\x09\0\0a", None, "asks for a window past the limit of 256 MiB"),
    "size": (lambda: HEAD, 33 * limits.GIB, "larger than the limit of 32 GiB"),
    "line": (lambda: RECORD, 20 * limits.GIB, ":2: this line is longer than the limit of 256 MiB"),
    "nesting": (lambda: HEAD + ENTRY + b"    x: " + b"[\xe9?," * 10**6 + b"\n", None, ":9: a value is nested more"),
    "aliases": (lambda: HEAD + ENTRY + b"    a: &a [ 1 ]\n    b: [ *a, *a ]\n", None, "does not accept aliases"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_refused_under_a_memory_cap(case, tmp_path):
    make, size, message = PAST_A_LIMIT[case]
    path = tmp_path / "profile"
    path.write_bytes(make())
    os.truncate(path, size or path.stat().st_size)
    command = [sys.executable, "-m", "boltprof", "match", path, DEMO / "v1"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=DEMO.parents[1], preexec_fn=cap_memory)
    path.unlink()
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("head", "unit", "message"),
    [
        (b"", b"\n", "blank lines and comments go on past the limit of 1 MiB"),
        (HEAD + ENTRY, b"  # a\n", "blank lines and comments go on"),
        (HEAD + ENTRY + b"    'x': 1\n", b"\n", "blank lines and comments go on"),
        (RECORD, b"\r\n", "blank lines and comments go on"),
        (HEAD + ENTRY + b"    blocks:\n", b"    - { bid: 0, insns: 1 }\n", "entry or section that starts here.*, 4"),
        (HEAD + b"  - name: 'f\n", ENTRY, "value that starts here does not end within the limit of 4 MiB.*, 4"),
        (HEAD + b"  - name: |\n", b"      text\n", "value that starts here does not end.*, 4"),
        (HEAD.replace(b"functions", b"func tions"), ENTRY, "value of an unknown key is longer than the limit.*, 4"),
    ],
    ids=range(8),
)
def test_an_endless_stream_is_left_early(head, unit, message, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILLER_SIZE", limits.MIB)
    monkeypatch.setattr(limits, "MAX_ENTRY_SIZE", 16 * limits.MIB)
    filling = unit * (65536 // len(unit))
    chunks = iter([head + filling, *[filling] * 299])
    with pytest.raises(BoltprofError) as raised:
        _parse("p", LineWindow(lambda _: next(chunks)))
    assert re.search(message, f"{raised.value.cause}, {raised.value.line}")


def test_the_size_limit_holds_after_decompression(tmp_path, monkeypatch):
    path = tmp_path / "profile"
    path.write_bytes(gzip.compress(YAML))
    monkeypatch.setattr(limits, "MAX_SIZE", len(YAML))
    assert len(load_profile(path)) == 18
    monkeypatch.setattr(limits, "MAX_SIZE", len(YAML) - 1)
    with pytest.raises(InputError, match="larger than the limit"):
        load_profile(path)


def test_a_small_file_may_have_any_ratio(tmp_path):
    path = tmp_path / "profile"
    path.write_bytes(COMPRESSORS["zstd"](RECORD * 200_000))
    assert load_profile(path)[0].weight == 12 * 200_000


def test_a_long_line_of_json_is_read_in_pieces_up_to_its_limit(tmp_path, monkeypatch):
    entries = ",".join(f'{{"name":a::f{n},"fid":{n},"hash":1,"exec":1,"nblocks":1}}' for n in range(1500))
    path = tmp_path / "profile"
    path.write_text(f'{{"header":{{"profile-version":1,"binary-name":a,"profile-flags":[]}},"functions":[{entries}]}}')
    assert [entry.name for entry in load_profile(path)] == [f"a::f{n}" for n in range(1500)]
    monkeypatch.setattr(limits, "MAX_PARSED_LINE_SIZE", 64 * limits.KIB)
    with pytest.raises(InputError, match=r":1: this line is not as BOLT writes it.* 64 KiB"):
        load_profile(path)


@pytest.mark.parametrize("what", ["sections", "symbols"])
def test_a_sparse_binary_that_claims_absurd_counts(what, tmp_path):
    data = bytearray(BINARY)
    (table,) = struct.unpack_from("<Q", data, 40)
    if what == "sections":
        struct.pack_into("<H", data, 60, 0)
        struct.pack_into("<Q", data, table + 32, 10_000_000)
    else:
        symbols = next(at for at in range(table, len(data), 64) if data[at + 4 : at + 8] == b"\2\0\0\0")
        struct.pack_into("<Q", data, symbols + 32, 24 * 31_000_000)
    path = tmp_path / "binary"
    path.write_bytes(data)
    os.truncate(path, 750_000_000)
    with pytest.raises(InputError, match=f"more than the limit of [0-9,]+ {what}"):
        open_binary(path)


@pytest.mark.parametrize("limit", ["MAX_SECTION_NAMES_SIZE", "MAX_PIPED_BINARY_SIZE"])
def test_a_binary_past_a_limit_on_bytes(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    cat = subprocess.Popen(["cat", DEMO / "v1"], stdout=subprocess.PIPE)
    with cat, pytest.raises(InputError, match="more than the limit of 100 bytes"):
        open_binary(f"/dev/fd/{cat.stdout.fileno()}")


def slow(text):
    return ENTRY.replace(b"fid", b"'fid'") + text


def items(size):
    return b"    x:\n" + (b"    - " + b"a" * 57 + b"\n") * (size // 64)


# What makes an entry of a size, a size that the manual allows, and one that it does not.
STATED = {
    "flow name": (lambda n: b"  - { name: %b, fid: 1, hash: 1, exec: 1, nblocks: 1 }\n" % (b"a" * n), 5 << 20, None),
    "unknown list": (lambda n: ENTRY + items(n), 300_000, None),
    "slow value": (lambda n: slow(b"    x: " + b"a" * n + b"\n"), 4 << 20, 5 << 20),
    "slow unknown list": (lambda n: slow(items(n)), 256 << 10, 300_000),
    "nesting": (lambda n: ENTRY + b"    x: " + b"[" * n + b"1" + b"]" * n + b"\n", 64, 65),
    "comments": (lambda n: ENTRY + (b"#" * 1023 + b"\n") * (n >> 10), 16 << 20, 17 << 20),
}


@pytest.mark.parametrize("case", STATED)
def test_the_stated_limits_are_the_real_ones(case, tmp_path):
    make, allowed, refused = STATED[case]
    path = tmp_path / "profile"
    path.write_bytes(HEAD + make(allowed) + ENTRY + b"...\n")
    assert len(load_profile(path)) == 2
    if refused:
        path.write_bytes(HEAD + make(refused) + ENTRY + b"...\n")
        with pytest.raises(InputError, match=r"the limit|levels deep"):
            load_profile(path)


def test_padding_counts_towards_the_size_of_a_pipe(monkeypatch, tmp_path):
    (tmp_path / "padded").write_bytes(gzip.compress(YAML) + bytes(limits.MIB))
    monkeypatch.setattr(limits, "MAX_SIZE", limits.MIB)
    cat = subprocess.Popen(["cat", tmp_path / "padded"], stdout=subprocess.PIPE)
    with cat, pytest.raises(InputError, match="larger than the limit"):
        load_profile(f"/dev/fd/{cat.stdout.fileno()}")
