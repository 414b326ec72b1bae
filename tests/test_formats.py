import bz2
import gzip
import lzma
import tarfile

import pytest

from boltprof import InputError, load_profile

PROFILE = b"---\nheader: { profile-version: 1, binary-name: a, profile-flags: [ lbr ] }\nfunctions:\n...\n"


def test_the_name_plays_no_part(tmp_path):
    path = tmp_path / "profile.fdata"
    path.write_bytes(PROFILE)
    profile = load_profile(path)
    assert (profile.path, len(profile), profile.warnings) == (str(path), 0, ())
    assert profile.header == ("a", "", ("lbr",), "", "", True, "std-hash")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x7fELF\x02\x01\x01\0", "ELF file"),
        (gzip.compress(b""), "empty"),
        (lzma.compress(gzip.compress(PROFILE)), "compressed twice"),
        (bz2.compress(PROFILE), "not with gzip, xz or zstd"),
        (gzip.compress(tarfile.TarInfo("profile.yaml").tobuf() + PROFILE), "archive"),
        (PROFILE.decode().encode("utf-16")[:-1], "starts as UTF-16 text, but is damaged or cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (bytes(5000), "binary data"),
        (b"Some prose.\n", "not a BOLT profile"),
        (b"\n\n", "lacks the required key 'header'"),
    ],
    ids=range(11),
)
def test_other_files_are_named_for_what_they_are(content, cause, tmp_path):
    path = tmp_path / "profile.yaml"
    path.write_bytes(content)
    with pytest.raises(InputError) as raised:
        load_profile(path)
    assert cause in raised.value.cause


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_an_unreadable_path(name, tmp_path):
    with pytest.raises(InputError, match="cannot read the profile"):
        load_profile(tmp_path / name)
