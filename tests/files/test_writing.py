import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from boltprof import InputError
from boltprof.files.writing import whole_file

WRITE = """
import sys
from boltprof.files.writing import whole_file
with whole_file(sys.argv[1]) as stream:
    stream.write(b"new" * int(sys.argv[2]))
"""


def write(path):
    with whole_file(path) as stream:
        stream.write(b"new")


def write_in_child(path, times, **options):
    command = [sys.executable, "-B", "-c", WRITE, path, str(times)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, **options)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    return path


def test_a_link_and_the_permissions_stay(old):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to("file")
    write(link)
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (True, b"new", 0o640)
    assert sorted(os.listdir(old.parent)) == ["file", "link"]


def test_ctrl_c_leaves_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), whole_file(old) as stream:
        stream.write(bytes(100_000))
        raise KeyboardInterrupt
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"old", ["file"])


@pytest.mark.parametrize("times", [100, 100_000])
def test_running_out_of_room_leaves_the_old_file(old, times):
    child = write_in_child(old, times, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
    assert b"make room" in child.stderr
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"old", ["file"])


def test_standard_output_is_written_in_place(old):
    assert write_in_child("/dev/stdout", 1, stdout=subprocess.PIPE).stdout == b"new"
    with old.open("ab") as appended:
        write_in_child("/dev/stdout", 1, stdout=appended)
    assert old.read_bytes() == b"oldnew"


def test_a_named_pipe_stays_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


@pytest.mark.parametrize("name", ["", ".", "missing/", "missing/file", "loop"])
def test_a_bad_path_fails_before_the_work(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    os.symlink("loop", "loop")
    with pytest.raises(InputError, match="cannot write"), whole_file(name):
        pytest.fail("the block ran")
    assert os.listdir() == ["loop"]
