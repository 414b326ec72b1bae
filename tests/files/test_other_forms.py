"""Padding, the forms of later BOLT releases, and text that only looks like a profile."""

import subprocess

import pytest

from boltprof import InputError, convert, load_profile, match, merge, save_profile
from tests.files.test_sources import COMPRESSORS, DEMO, YAML

SAMPLES = b"no_lbr cycles:u\n1 main 0 5\n"
LATER = [(YAML, YAML.replace(b"[ lbr ]", b"[ brstack ]")), (SAMPLES, SAMPLES.replace(b"lbr", b"brstack"))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile"


def load(path, data):
    path.write_bytes(data)
    return load_profile(path)


def codes(profile):
    return [warning.code for warning in profile.warnings]


def written(profile, path):
    save_profile(profile, path)
    return path.read_bytes()


@pytest.mark.parametrize("compression", ["gzip", "xz", "zstd"])
@pytest.mark.parametrize("size", [1, 40_000, 2 << 20])
def test_zeros_after_and_between_members_are_padding(compression, size, path):
    padded = b"".join(COMPRESSORS[compression](part) + bytes(size) for part in (YAML[:999], YAML[999:]))
    assert written(load(path, padded), path) == written(load(path, YAML), path)
    with pytest.raises(InputError, match="is corrupt"):
        load(path, padded + b"something else entirely")


@pytest.mark.parametrize(("clean", "later"), LATER, ids=["yaml", "fdata"])
def test_brstack_is_read_and_written_as_lbr(clean, later, path):
    expected, profile = load(path, clean), load(path, later)
    assert (profile.header, codes(profile)) == (expected.header, ["unreadable-by-bolt"])
    assert written(profile, path) == written(expected, path)


def test_a_list_of_symbols_counts_each_name_once(path):
    profile = load(path, b"symbols\r\nmain\r\n\n# note\nmain \n1 odd\\ name\nsymbols")
    assert [(entry.name, entry.weight) for entry in profile] == [("main", 1), ("1 odd\\ name", 1), ("symbols", 1)]
    assert (profile.warnings[0].code, profile.warnings[0].line) == ("unreadable-by-bolt", 1)
    assert written(profile, path) == b"no_lbr\n1 main 0 1\n1 1\\ odd\\\\\\ name 0 1\n1 symbols 0 1\n"
    with pytest.raises(InputError, match=":3: this line is no symbol's name"):
        load(path, b"symbols\nmain\na\0b\n")


def test_a_listed_static_function_needs_no_suffix(path):
    static = next(each.name for each in load_profile(DEMO / "v1.yaml") if "/" in each.name).partition("/")[0]
    profile = load(path, f"symbols\nmain\n{static}\nabsent\n".encode())
    assert [each.function is not None for each in match(profile, DEMO / "v1")] == [True, True, False]
    assert [each.code for each in save_profile(merge([profile] * 2).profile, path)] == ["left-out-for-format"]
    convert(profile, path.with_name("out"), to="yaml", binary=DEMO / "v1")
    assert {each.name.partition("/")[0] for each in load_profile(path.with_name("out"))} == {"main", static}


@pytest.mark.needs("llvm-bolt-22")
@pytest.mark.parametrize("later", [LATER[0][1], LATER[1][1], b"symbols\nmain\n"], ids=range(3))
def test_llvm_bolt_22_refuses_the_later_form_and_reads_ours(later, path):
    command = ["llvm-bolt-22", DEMO / "v1", "-data", path, "-o", "/dev/null"]
    profile = load(path, later)
    assert subprocess.run(command, capture_output=True).returncode != 0
    save_profile(profile, path)
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" 4242  0x401104/0x401200/P/-/-/0/  0x401000/0x401100/M/-/-/0/\n", "this is a recording|perf script"),
        (" 4242 \n 4242  0x401104/0x401200/P/-/-/0/COND/- \n", "this is a recording|perf script"),
        ("28090 cpu-clock:u:      7f06ba28394c\n", "this is a recording|perf script"),
        (
            "# ========\n#\n   app  42 [001] 51.000100:  250000 cycles:u:  401104 main+0x4 (/bin/app)\n",
            "this is a recording|perf script",
        ),
        ("app 42 51.000100: 1 cycles:\n\t  401104 main+0x4 (/bin/app)\n\n", "this is a recording|perf script"),
        ("app 42 PERF_RECORD_COMM exec: app:42/42\n", "this is a recording|perf script"),
        (" 4242           401104\n 4242           401108\n", "this is a recording|perf script"),
        ("28090     7f06ba28394c\n", "this is a recording|perf script"),
        ("     7f06ba28394c main\n", "this is a recording|perf script"),
        ("             app 28090     7f06ba28394c main (/bin/app)\n", "this is a recording|perf script"),
        ("1 main ffffffff81000000 1 main 8 0\n", "the record's count is missing"),
        ("B 401104 401200 3 0\nF 401200 401210 3\n", "this is a recording|pre-aggregated"),
        ("E cycles\nS 401104 3\n", "this is a recording|pre-aggregated"),
        ("T X:7f00 ab12:1104 -1 2\n", "this is a recording|pre-aggregated"),
        ("# callgrind format\nversion: 1\ncreator: boltprof\n", "callgrind's format"),
        ("1 main 4 1 main 8 0\n", "the record's count is missing"),
        ("1 main 4 1 main 8 0 1\n 4242  0x401104/0x401200/P/-/-/0/\n", "the record's source's kind"),
    ],
)
def test_other_text_is_named(text, cause, path):
    with pytest.raises(InputError, match=cause):
        load(path, text.encode())


@pytest.mark.parametrize(
    ("name", "is_warned"),
    [
        (b'"a\xff"', False),
        (b'"a\\"\xff" # it\'s \xc3\xa9', False),
        (b"a\xff", True),
        (b"'a\xff'", True),
        (b"'a, \"\xff\"'", True),
        (b'a"\xff"', True),
        (b'"a\xff" # b: "\xff"', True),
    ],
)
def test_bytes_that_are_not_utf8_are_fine_in_double_quotes(name, is_warned, path):
    entry = b"  - name: %b\n    fid: %d\n    hash: 1\n    exec: 1\n    nblocks: 1\n"
    head = b"---\nheader: { profile-version: 1, binary-name: a, profile-flags: [ lbr ] }\nfunctions:\n"
    profile = load(path, head + entry % (b'"\xfe"', 1) + entry % (name, 2) + b"...\n")
    assert [(each.code, each.line) for each in profile.warnings] == [("not-utf8", 9)] * is_warned
    assert codes(load(path, written(profile, path))) == []
