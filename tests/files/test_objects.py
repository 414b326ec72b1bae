import bz2
import gzip
import io
import lzma
from pathlib import Path
from types import SimpleNamespace

import pytest

import boltprof as bp

DEMO = Path(__file__).parents[2] / "fixtures/demo"


def trickle(data):
    stream = io.BytesIO(data)
    return SimpleNamespace(read=lambda size: stream.read(1))


OPENERS = {
    "binary": io.BytesIO,
    "text": lambda data: io.StringIO(data.decode()),
    "compressed": lambda data: io.BytesIO(lzma.compress(data)),
    "decompressing": lambda data: bz2.open(io.BytesIO(bz2.compress(data))),  # noqa: SIM115
    "decompressing text": lambda data: gzip.open(io.BytesIO(gzip.compress(data)), "rt", encoding="utf-8"),  # noqa: SIM115
    "a byte at a time": lambda data: trickle(gzip.compress(data)),
}


@pytest.mark.parametrize("name", ["v1.yaml", "v1.fdata"])
@pytest.mark.parametrize("opener", OPENERS)
def test_a_file_object_gives_what_a_path_gives(name, opener):
    long_name = "é" * 20_000  # more bytes than the characters that were asked for
    profile = bp.load_profile(OPENERS[opener]((DEMO / name).read_bytes().replace(b"classify", long_name.encode())))
    assert profile.path == "<stream>"
    assert profile.columns("entries") == bp.load_profile(DEMO / name).rename({"classify": long_name}).columns("entries")


def test_a_file_is_read_from_where_it_stands_and_left_open(tmp_path):
    (path := tmp_path / "two").write_text("a title\n1 f 0 1 g 0 0 5\n")
    with path.open() as file:
        file.readline()
        profile = bp.load_profile(file)
        assert (profile.path, profile[0].weight, file.closed) == (str(path), 5, False)


def closed():
    (file := io.BytesIO()).close()
    return file


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (closed, "closed file"),
        (io.StringIO, "the file is empty"),
        (lambda: SimpleNamespace(read=lambda size: None), "non-blocking"),
        (lambda: gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(b"1 f 0 1 g 0 0 5\n")[:-9])), "ended before"),
        (lambda: io.TextIOWrapper(io.BytesIO(gzip.compress(b"---\n")), "utf-8"), "binary mode"),
        (lambda: io.StringIO("1 f 0 1 g 0 0 5\n1 f zz\n"), "<stream>:2"),
    ],
)
def test_a_bad_file_object_is_an_input_error(make, cause):
    with pytest.raises(bp.InputError, match=cause):
        bp.load_profile(make())
