import gzip
import os
import subprocess

import pytest

import boltprof
from tests.many.packing import COMPRESS, KINDS, Link, content, folder, pack
from tests.matching.editing import FIXTURES


@pytest.fixture
def paired(tmp_path):
    def run(profiles, binaries, kind="folder"):
        sides = pack(tmp_path / "p", profiles, kind), pack(tmp_path / "b", binaries, kind)
        result = boltprof.match_all(*sides, keep_going=True)
        cut = len(sides[0]) + 1
        pairs = {pair.profile[cut:]: (pair.binary[cut:], pair.paired_by) for pair in result.pairs}
        return pairs, {each.path[cut:]: each.kind for each in result.leftovers}

    return run


def as_object(binary):
    return content(binary)[:16] + b"\1\0" + content(binary)[18:]


@pytest.mark.parametrize("kind", KINDS)
def test_a_release_as_a_team_has_it(kind, paired):
    profiles = {
        "README.md": b"# Profiles\n\n```\n---\nheader:\n  profile-version: 1\n```\n",
        "NEWS.gz": gzip.compress(b"2 new profiles\n"),
        "config.yaml": b"---\n# ours\njobs: 4\n",
        "deep/er/misnamed": COMPRESS["zst"](content("exceptions/clang.yaml")),
        "libx.so.fdata.gz": gzip.compress(content("demo/v1.so.fdata")),
        "latest.fdata": Link("libx.so.fdata.gz"),
        "run-7.yaml": content("lines/clang-4.yaml")
        .replace(b"binary-build-id: ", b"binary-build-id: ab")
        .decode()
        .encode("utf-16"),
        "gone.yaml": "aarch64/pie.yaml",
    }
    binaries = {
        "README": b"text",
        "bin/tool.xz": COMPRESS["xz"](content("exceptions/clang")),
        "bin/unnamed": "lines/clang-4",
        "lib/libx.so": Link("libx.so.1"),
        "lib/libx.so.1": Link("libx.so.1.2"),
        "lib/libx.so.1.2": "demo/v1.so",
        "lib/liby.so": "demo/v2",
        "lib/liby.so.1": "demo/v2",
        "obj/x.o": as_object("demo/v1"),
        "source.tar": COMPRESS["gz"](b"x".ljust(257, b"\0") + b"ustar\x0000"),
    }
    assert paired(profiles, binaries, kind) == (
        {
            "deep/er/misnamed": ("bin/tool.xz", "build-id"),
            "libx.so.fdata.gz": ("lib/libx.so.1.2", "name"),
            "run-7.yaml": ("bin/unnamed", "functions"),
        },
        {
            "gone.yaml": "profile",
            "lib/liby.so": "binary",
            **dict.fromkeys(["config.yaml", "lib/liby.so.1", "obj/x.o", "source.tar"], "other"),
        },
    )


@pytest.mark.parametrize(
    ("profile", "binary", "other"),
    [
        ("libfoo.so.yaml", "libfoo.so", "libfoo.so.2"),
        ("foo.fdata", "lib/libfoo.so.1", "lib/libbar.so.1"),
        ("foo.fdata.123.fdata", "foo.cpython-311-x86_64-linux-gnu.so", "bar"),
        ("foo.fdata", "foo/binary", "bar/binary"),
        ("foo/profile.fdata", "foo/binary", "bar/binary"),
        ("foo/profile.fdata", "bin/foo", "bin/bar"),
        ("profiles/foo/profile.fdata", "build/foo/binary", "build/bar/binary"),
        ("debug/app.fdata", "out/debug/app", "out/release/app"),
        ("a_app.fdata.yaml", "a/app", "b/app"),
    ],
)
def test_a_name_outranks_a_better_fit(profile, binary, other, paired):
    assert paired({profile: "demo/v1.fdata"}, {binary: "demo/v2", other: "demo/v1"})[0] == {profile: (binary, "name")}


def test_a_build_id_outranks_a_name(paired):
    assert paired({"a.yaml": "demo/v1.yaml"}, {"a": "demo/v2", "b": "demo/v1"})[0] == {"a.yaml": ("b", "build-id")}


def test_another_program_of_that_name_is_passed_by(paired):
    pairs, _ = paired({"a.fdata": "demo/v1.fdata"}, {"a": "exceptions/clang", "b": "demo/v2", "c": "demo/v1-nopie"})
    assert pairs == {"a.fdata": ("c", "functions")}


def test_a_tie_is_not_guessed(paired):
    pairs, leftovers = paired({"a.fdata": "demo/v1.fdata"}, {"b": "demo/v1", "c": content("demo/v1") + b"\0"})
    assert (pairs, leftovers["a.fdata"]) == ({}, "profile")


@pytest.mark.needs("objcopy")
def test_stripped_copies_and_debug_files_give_way(paired, tmp_path):
    folder(tmp_path / "b", {"unstripped/z": "demo/v1"})
    for flag, name in ("--strip-all", "app"), ("--only-keep-debug", "app.debug"):
        subprocess.run(["objcopy", flag, "unstripped/z", name], cwd=tmp_path / "b", check=True)
    assert paired({"app.yaml": "demo/v1.yaml"}, {}) == (
        {"app.yaml": ("unstripped/z", "build-id")},
        {"app": "binary", "app.debug": "other"},
    )


@pytest.mark.parametrize("kind", ["folder", "tar"])
def test_binaries_hold_no_descriptors(kind, tmp_path):
    profiles = folder(tmp_path / "p", {f"{number}.fdata": "demo/v1.fdata" for number in range(6)})
    binaries = pack(tmp_path / "b", {str(number): content("demo/v1") + bytes(number) for number in range(6)}, kind)
    counts = []
    boltprof.match_all(profiles, binaries, each=lambda _: counts.append(len(os.listdir("/dev/fd"))))
    assert len(counts) == 6 and max(counts) == counts[0]


def test_the_library_raises_for_a_damaged_file_unless_told(tmp_path):
    both = folder(tmp_path, {"a.yaml": "demo/v1.yaml", "b.yaml": b"", "a": "demo/v1"})
    with pytest.raises(boltprof.InputError, match=r"b\.yaml: the file is empty"):
        boltprof.match_all(both, both)


def test_a_profile_is_compared_only_with_binaries_of_a_like_name(tmp_path, monkeypatch):
    from boltprof.many.pairing import Pairer

    for number in range(12):
        (tmp_path / f"app{number}").write_bytes((FIXTURES / "demo/v1").read_bytes() + bytes(number))
        (tmp_path / f"app{number}.fdata").write_bytes((FIXTURES / "demo/v1.fdata").read_bytes())
    compared, likeness = [], Pairer._likeness
    monkeypatch.setattr(Pairer, "_likeness", lambda *given: compared.append(given) or likeness(*given))
    pairs = boltprof.match_all(tmp_path, tmp_path).pairs
    assert all(pair.profile == f"{pair.binary}.fdata" for pair in pairs) and len(pairs) == len(compared) == 12
