"""Which modules of a recording are a binary's."""

from array import array

import pytest

from boltprof.perf_io.choosing import Wanted, modules_of, no_samples, why_absent
from boltprof.perf_io.recording import Module, Recording, Samples, Traces

OURS, OTHER = "ab" * 20, "cd" * 20


def recording(*files, kernel=0):
    counts = Traces(*[array("Q")] * 6), Samples(array("Q", [1]), array("Q", [1]))
    modules = tuple(Module(path.encode(), build_id, bool(path), *counts, 1) for path, build_id in files)
    return Recording("perf.data", modules, (), False, len(modules) + kernel, kernel, 0, ())


@pytest.mark.parametrize(
    ("files", "build_id", "chosen"),
    [
        ([("/a/app", OTHER), ("/b/app", OURS), ("/c/copy", OURS), ("/d/app", None)], OURS, [1, 2]),
        ([("/a/app", OTHER), ("/d/app", None)], OURS, [1]),
        ([("/a/app", OTHER)], None, []),
        ([("/a/app (deleted)", None)], OURS, [0]),
        ([("/a/app", None), ("/b/app", None)], OURS, []),
        ([("/a/x", "ab" * 8 + "00" * 12)], "ab" * 8, [0]),
        ([("/a/x", OURS)], OURS + "ef" * 12, [0]),
        ([("/a/app", OURS[:-1] + "a")], OURS, []),
        ([("", None), ("", OTHER), ("", OURS)], OURS, [2, 0]),
        ([("", None), ("", OTHER)], OURS, [0]),
    ],
)
def test_id_first_and_name_second(files, build_id, chosen):
    found = recording(*files)
    assert modules_of(found, Wanted("build/app", build_id)) == [found.modules[at] for at in chosen]


def test_the_path_tells_namesakes_apart_and_a_link_has_its_targets_name(tmp_path):
    (tmp_path / "libx.so.1").touch()
    (tmp_path / "libx.so").symlink_to("libx.so.1")
    found = recording(("/lib/libx.so.1", None), (str(tmp_path / "libx.so.1"), None))
    assert modules_of(found, Wanted(str(tmp_path / "libx.so"), None)) == [found.modules[1]]


def test_an_empty_result_names_its_cause():
    assert "has no samples" in no_samples(recording(), "app").cause
    assert no_samples(recording(kernel=3), "app").cause.endswith("they are in the kernel")
    assert "BOLT" in why_absent(recording(("/a/app", OURS[:-1] + "a")), Wanted("app", OURS)).cause
