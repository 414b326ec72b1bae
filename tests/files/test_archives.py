import gzip
import os
import random
import tarfile
import zipfile

import pytest

import boltprof
from boltprof import InputError
from boltprof._support import limits
from boltprof.files.collection import is_collection, members
from tests.many.packing import COMPRESS, FIXTURES, KINDS, Link, content, folder, pack, tar_bytes

FILES = {"a": b"first" * 200, "b/c": b"second" * 200, "d": b"third"}


def read(path):
    found = {}
    for member in members(str(path)):
        with member.open() as stream:
            found[member.name] = stream.read() if member.link_to is None else Link(member.link_to)
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_members_are_the_files_without_housekeeping(kind, tmp_path):
    path = pack(tmp_path / "any", {**FILES, "b/link": Link("../a"), ".git/x": b"", "b/._c": b""}, kind)
    assert is_collection(path)
    assert read(path) == {**FILES, "b/link": "a"}


def test_a_folder_s_links_are_followed_once_and_never_upwards(tmp_path):
    folder(tmp_path / "beside", {"x": b"x", "again": Link(".")})
    folder(tmp_path / "unasked", {"y": b"y"})
    root = folder(tmp_path / "root", {"out": Link("../beside"), "up": Link(".."), "loop": Link("loop2")})
    os.mkfifo(tmp_path / "root/pipe")
    assert [(each.name, each.link_to) for each in members(root)] == [("loop", ""), ("out/x", None)]


@pytest.mark.parametrize("kind", KINDS[1:])
def test_no_cut_or_changed_byte_loses_a_member_silently(kind, tmp_path):
    path = tmp_path / "archive"
    pack(path, FILES, kind)
    whole, chance = path.read_bytes(), random.Random(1)
    refused = 0
    for at in (chance.randrange(min(len(whole), 4700)) for _ in range(60)):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            if not is_collection(str(path)):
                continue
            try:
                assert len(read(path)) == len(FILES)
            except InputError:
                refused += 1
    assert refused


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:1536], "damaged or cut short"),
        (lambda data: data[:1536] + bytes(512) + data[2048:], "data follows"),
        (lambda data: data + data, "data follows"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "gzip data is corrupt"),
    ],
)
def test_what_tarfile_takes_for_the_end_is_refused(damage, cause, tmp_path):
    (tmp_path / "tar").write_bytes(damage(tar_bytes(FILES)))
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "tar")


def test_a_huge_header_is_not_read(tmp_path):
    info = tarfile.TarInfo("x")
    info.type, info.size = tarfile.GNUTYPE_LONGNAME, 1 << 32
    (tmp_path / "tar").write_bytes(info.tobuf(tarfile.GNU_FORMAT) + bytes(1024))
    with pytest.raises(InputError, match="header is larger than the limit"):
        read(tmp_path / "tar")


def test_zip_methods_that_cannot_be_bounded_are_refused(tmp_path):
    with pytest.raises(InputError, match="not with deflate"):
        read(pack(tmp_path / "zip", FILES, "zip", zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_members_are_counted(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="limit of 2 members"):
        read(pack(tmp_path / "archive", FILES, kind))


@pytest.mark.parametrize("is_profile", [True, False])
@pytest.mark.parametrize(("kind", "inner"), [("zip", "tar"), ("zip", "gz"), ("zst", "zst")])
def test_small_bombs_and_bombs_within_bombs_share_one_limit(kind, inner, is_profile, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_FREE_SIZE", 4 << 20)
    bomb = COMPRESS[inner](b"1 f 0 1 f 0 0 1\n" * (1 << 16) if is_profile else b"\x7fELF" + bytes(1 << 20))
    path = pack(tmp_path / "archive", {f"{number}.fdata": bomb for number in range(8)}, kind)
    sides = (path, FIXTURES / "demo/v1") if is_profile else (FIXTURES / "demo/v1.yaml", path)
    with pytest.raises(InputError, match="the archive expands more than") as refusal:
        boltprof.match_all(*sides, keep_going=True)
    assert refusal.value.path == path


def test_a_profile_is_no_collection_however_it_is_saved(tmp_path):
    for compress in COMPRESS.values():
        (tmp_path / "profile.tar").write_bytes(compress(content("demo/v1.yaml")))
        assert not is_collection(str(tmp_path / "profile.tar"))
