import shutil
import subprocess

import pytest

from boltprof import open_binary
from boltprof.binary import debug_files

pytestmark = pytest.mark.needs("objcopy")


def described(path):
    binary = open_binary(path)
    dwarf, main = binary._program.dwarf, binary.function("main")
    return dwarf and (dwarf.positions(main.address, main.size), dwarf.places([main.address]), dwarf.faults)


def split(original, folder, *flags):
    """A stripped binary, and its debug file beside it."""
    subprocess.run(["objcopy", "--only-keep-debug", *flags, original, folder / "a.debug"], check=True)
    command = ["objcopy", "--strip-debug", "--add-gnu-debuglink=a.debug", *flags, original, "a"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "a", folder / "a.debug"


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(debug_files, "SYSTEM_FOLDER", tmp_path / "system")


@pytest.mark.parametrize("place", ["", ".debug", "system{folder}", "system/.build-id/{head}"])
def test_a_debug_file_gives_what_the_whole_binary_gives(fixtures, tmp_path, place):
    original = fixtures / "lines/gcc-5-zlib"
    binary, debug = split(original, tmp_path)
    build_id = open_binary(binary).build_id
    folder = tmp_path / place.format(folder=tmp_path, head=build_id[:2])
    folder.mkdir(parents=True, exist_ok=True)
    moved = debug.rename(folder / (f"{build_id[2:]}.debug" if "build-id" in place else debug.name))
    assert described(binary) == described(original)
    assert described(binary)[0].marks
    moved.unlink()
    assert described(binary) is None


@pytest.mark.parametrize("flags", [[], ["--remove-section=.note.gnu.build-id"]], ids=["build id", "CRC"])
def test_the_debug_file_of_another_build_is_refused(fixtures, tmp_path, flags):
    binary, debug = split(fixtures / "lines/clang-4", tmp_path, *flags)
    assert described(binary) == described(fixtures / "lines/clang-4")
    subprocess.run(["objcopy", "--only-keep-debug", *flags, fixtures / "lines/gcc-5-zlib", debug], check=True)
    assert described(binary) == (([], []), [("", 0)], [f"{debug} is the debug file of another build"])


def test_a_damaged_debug_file_is_a_fault(fixtures, tmp_path):
    binary, debug = split(fixtures / "lines/clang-4", tmp_path)
    debug.write_bytes(debug.read_bytes()[:500])
    assert described(binary)[2][0].startswith(f"{debug}: truncated")


@pytest.mark.needs("gcc", "dwz")
def test_what_dwz_moved_out_is_read(fixtures, tmp_path):
    sources = [fixtures / "lines/main.c", fixtures / "lines/steps.c"]
    subprocess.run(["gcc", "-O2", "-g", *sources, "-o", tmp_path / "a"], check=True)
    shutil.copy(tmp_path / "a", tmp_path / "b")
    whole = described(tmp_path / "a")
    subprocess.run(["dwz", "-m", "common", "a", "b"], cwd=tmp_path, check=True)
    assert described(tmp_path / "a") == whole
    (tmp_path / "common").unlink()
    positions, _, faults = described(tmp_path / "a")
    assert (positions.marks, faults[0]) == ([], "the supplementary debug file common is missing")
