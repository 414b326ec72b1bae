import pytest

import boltprof
from tests.matching.editing import FIXTURES


def edited(tmp_path, profile, changes):
    """A fixture's fdata with some of its names replaced, as an earlier build would have had them."""
    lines = (line.split(" ") for line in (FIXTURES / profile).read_text().split("\n"))
    (tmp_path / "edited").write_text("\n".join(" ".join(changes.get(word, word) for word in line) for line in lines))
    return tmp_path / "edited"


@pytest.mark.parametrize(
    ("profile", "binary", "code"),
    [
        ("v1.fdata", "v1", "its records fit"),
        ("v1.fdata", "v2", "other code"),
        ("v1.sample.fdata", "v1", "code not compared"),
    ],
)
def test_the_likely_function_is_named_and_the_records_tried(tmp_path, profile, binary, code):
    profile = edited(tmp_path, f"demo/{profile}", {"insert": "insert.isra.0/1"})
    entry = boltprof.match(profile, FIXTURES / "demo" / binary).by_name("insert.isra.0/1")
    assert entry.verdict == "unmatched"
    assert entry.reasons[0].startswith(f"suffix lost, {code}: likely insert; ")


def test_statics_swapped_by_link_order(tmp_path):
    profile = edited(tmp_path, "shapes/gcc.fdata", {"helper/1": "helper/2", "helper/2": "helper/1"})
    entry = boltprof.match(profile, FIXTURES / "shapes/gcc").by_name("helper/1")
    assert entry.verdict == "stale"
    assert entry.reasons[0].startswith("statics swapped by link order: its records fit helper/2; ")


def test_fdata_of_another_program():
    (warning,) = boltprof.match(FIXTURES / "demo/v1.fdata", FIXTURES / "shapes/gcc").warnings
    assert warning.startswith("the profile seems to be of another program: ")
