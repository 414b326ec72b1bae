"""Profiles as people save them give the clean file's result, and damage is named."""

import gzip
import lzma
import subprocess
import sys
from pathlib import Path

import pytest

from boltprof import InputError, load_profile
from boltprof.cli import main
from boltprof.yaml_io import fallback

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DEMO = Path(__file__).resolve().parents[2] / "fixtures/demo"
YAML, FDATA, BINARY = ((DEMO / name).read_bytes() for name in ("v1.yaml", "v1.fdata", "v1"))
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
COMPRESSORS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
both_formats = pytest.mark.parametrize("clean", [YAML, FDATA], ids=["yaml", "fdata"])


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def encoded(encoding, mark=""):
    return lambda data: (mark + data.decode()).encode(encoding)


def in_members(compress, padding=b""):
    return lambda data: padding.join(map(compress, (data[:2], b"", data[2:700], data[700:]))) + padding


# Each form, and the word by which the warning names it.
FORMS = {
    **{name: (compress, name) for name, compress in COMPRESSORS.items()},
    **{f"{name} members": (in_members(compress), name) for name, compress in COMPRESSORS.items()},
    "padded xz": (in_members(COMPRESSORS["xz"], bytes(8)), "xz"),
    "skippable frame": (lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0abcd" + zstd.compress(data), "zstd"),
    "BOM": (lambda data: b"\xef\xbb\xbf" + data, "BOM"),
    **{f"UTF-{bits}": (encoded(f"utf-{bits}"), f"UTF-{bits}") for bits in (16, 32)},
    **{
        f"UTF-{bits}{order}{' with a BOM' if mark else ''}": (encoded(f"utf-{bits}{order}", mark), f"UTF-{bits}")
        for bits in (16, 32)
        for order, mark in (("LE", ""), ("BE", ""), ("BE", "\ufeff"))
    },
    "all at once": (lambda data: gzip.compress(crlf(b"# note\n" + data).decode().encode("utf-16")), "gzip"),
    "CRLF": (crlf, "LF line ends"),
    "CR": (lambda data: data.replace(b"\n", b"\r"), "CR alone"),
    "comments": (lambda data: b"# 1 a 0 1 b 0 0 1\n\n" * 40_000 + data, "llvm-bolt"),
}


@pytest.fixture
def saved(tmp_path):
    def save(data, name="profile.txt.gz"):
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return save


def content(profile):
    return (
        profile.header,
        [(entry.name, entry.exec_count, entry.weight) for entry in profile],
        list(profile._store.parts()),
    )


@both_formats
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_result_and_a_warning(clean, form, saved, monkeypatch):
    monkeypatch.delattr(fallback, "read_declined")
    change, word = FORMS[form]
    expected, profile = load_profile(saved(clean)), load_profile(saved(change(clean)))
    assert (len(expected) > 10, expected.warnings) == (True, ())
    assert content(profile) == content(expected)
    assert word in profile.warnings[0]


@pytest.mark.needs("llvm-bolt-22")
@both_formats
@pytest.mark.parametrize("form", ["gzip", "BOM", "UTF-16", "CRLF", "CR", "comments"])
def test_llvm_bolt_refuses_what_is_warned_about(clean, form, saved):
    command = ["llvm-bolt-22", DEMO / "v1", "-o", "/dev/null", "-data", saved(FORMS[form][0](clean))]
    assert b"cannot pre-process profile" in subprocess.run(command, capture_output=True).stderr


@both_formats
@pytest.mark.parametrize(("argument", "change"), [("-", bytes), ("-", gzip.compress), ("/dev/stdin", bytes)])
def test_standard_input(clean, argument, change, saved, capsys):
    assert main(["match", saved(clean), str(DEMO / "v2")]) == 0
    command = [sys.executable, "-m", "boltprof", "match", argument, DEMO / "v2"]
    piped = subprocess.run(command, input=change(clean), capture_output=True, cwd=DEMO.parents[1], check=True)
    assert piped.stdout.decode() == capsys.readouterr().out


@both_formats
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_names_that_are_not_utf8_are_kept(clean, start, saved):
    profile = load_profile(saved(start + clean.replace(b"main", b"ma\xe9n"), "caf\udce9"))
    assert "ma\udce9n" in [entry.name for entry in profile]
    line = clean[: clean.index(b"main")].count(b"\n") + 1
    assert any(f":{line}: this line is not UTF-8" in warning for warning in profile.warnings) == (clean is YAML)


def test_a_missing_end_is_warned_about_in_any_form(saved):
    for change in (bytes, crlf, gzip.compress):
        warning = load_profile(saved(change(YAML.removesuffix(b"...\n")))).warnings[-1]
        assert warning.endswith(":356: the closing '...' is missing, so the file may have been cut short")


@both_formats
@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_damaged_stream_is_named(clean, name, saved):
    data = COMPRESSORS[name](clean)
    flipped = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in (len(data) // 2, len(data) - 1)]
    damaged = {
        "is cut short": [data[:10], data[: len(data) // 2], data[:-1], data + data[:-9]],
        "is corrupt": [*flipped, data + flipped[1], data + b"and some more text"],
    }
    for cause, files in damaged.items():
        for file in files:
            with pytest.raises(InputError, match=f"the {name} data {cause}"):
                load_profile(saved(file))


def test_a_cut_stream_is_reported_at_the_line_that_it_reached(saved):
    with pytest.raises(InputError, match="cut short") as raised:
        load_profile(saved(gzip.compress(FDATA * 400, compresslevel=0)[:-8]))
    assert 76 * 200 < raised.value.line <= 76 * 400 + 1


FIRST, SECOND = FDATA.splitlines(keepends=True)[:2]
CUT = YAML.index(b"cnt:")
CUT_LINE = YAML[:CUT].count(b"\n") + 1
DAMAGE = [
    (b"", BINARY, "profile: the file is empty"),
    (YAML, b"", "binary: the file is empty"),
    (YAML[:CUT], BINARY, f"profile:{CUT_LINE}: the file ends in the middle of a record"),
    (FIRST + SECOND[:9], BINARY, "profile:2: the file ends in the middle of a record"),
    (FIRST + SECOND[:-1] + FDATA, BINARY, "profile:2: the record's"),
    (FIRST[2:] + FDATA, BINARY, "profile:1: this line is neither a record nor a header of fdata"),
    (YAML.replace(b"cnt: ", b"cnt: " + b"9" * 20, 1), BINARY, f"profile:{CUT_LINE}: 'cnt' is '9999"),
    (FIRST + b"1 a 0 1 b 0 0 %d\n" % 2**64, BINARY, "profile:2: the record's count is out of range"),
    (b"---\nheader:\n  binary-name: 'a\n  profile-origin: 'b'\n", BINARY, "profile:3: not valid YAML: the quote"),
    (LFS_POINTER, BINARY, "profile: this is a Git LFS pointer, not the profile; fetch it with 'git lfs pull'"),
    (YAML, LFS_POINTER, "binary: this is a Git LFS pointer, not the binary; fetch it with 'git lfs pull'"),
    (BINARY, YAML, "profile: this is an ELF file, not a profile; where a command takes both, give the profile first"),
    (BINARY, FDATA, "profile: this is an ELF file, not a profile"),
    (YAML, FDATA, "binary: not an ELF file: it looks like an fdata profile"),
    (YAML, gzip.compress(BINARY), "binary: not an ELF file: it is compressed with gzip"),
    (FDATA, BINARY[:5000], "binary: truncated: it has 5,000 bytes"),
]


@pytest.mark.parametrize(("profile", "binary", "message"), DAMAGE, ids=range(len(DAMAGE)))
def test_damage_is_named(profile, binary, message, saved, tmp_path, capsys):
    assert main(["match", saved(profile, "profile"), saved(binary, "binary")]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.startswith(f"boltprof: error: {tmp_path}/{message}")


def test_sums_pass_64_bits(saved):
    most = 2**63 - 1
    (entry,) = load_profile(saved(b"1 f 1 1 f 2 0 %d\n" % most * 5))
    assert entry.weight == 5 * most
    edges = b"{ bid: 0, cnt: %d }, " % most * 5
    entries = b"  - { name: f, fid: 1, hash: 1, exec: 0, nblocks: 1, blocks: [ { bid: 0, insns: 1, succ: [ %s] } ] }\n"
    (entry,) = load_profile(saved(YAML[: YAML.index(b"  - name")] + entries % edges))
    assert entry.weight == 5 * most
