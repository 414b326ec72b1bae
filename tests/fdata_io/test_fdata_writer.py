from array import array

import pytest

from boltprof import load_profile, save_profile
from boltprof._native._core import Damaged, fdata_text
from boltprof.fdata_io import writer
from tests.matching.editing import FIXTURES


def saved(tmp_path, text):
    (tmp_path / "in").write_bytes(text)
    notes = save_profile(load_profile(tmp_path / "in"), tmp_path / "out")
    assert len(load_profile(tmp_path / "out").warnings) == len(notes)
    return (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("demo/*.fdata")), ids=lambda path: path.name)
def test_a_recorded_file_comes_back_as_it_was(path, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_PIECE_SIZE", 100)
    assert saved(tmp_path, path.read_bytes()) == path.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        b"1 a\\ b\\\\ ffffffffffffffff 2 \xff/1 0 9223372036854775807 9223372036854775807\n0 [unknown] 0 1 f 0 0 0\n",
        b"boltedcollection\n1 f 1 1 f a 2 3\n4 f 1 3 [unknown] 7f00 5\n",
        b"no_lbr cycles:u cpu/event=0x3c,umask=0/u\n1 f 1 3\n4 f 1 5 data/1 8 5\n",
        b"no_lbr\n",
    ],
)
def test_every_kind_of_line_survives(text, tmp_path):
    assert saved(tmp_path, text) == text


def test_what_llvm_bolt_cannot_read_is_put_right(tmp_path):
    text = b"boltedcollection\r\nno_lbr cycles\n4 f 1 4 d 0 2\n\n# note\n 1\tf  0A 007"
    assert saved(tmp_path, text) == b"no_lbr cycles\nboltedcollection\n1 f a 7\n4 f 1 4 d 0 2\n"


def with_rows(tmp_path, **columns):
    (tmp_path / "in").write_text("1 f 1 1 f 2 0 3\n")
    profile = load_profile(tmp_path / "in")
    rows = profile._store.branches._replace(**{name: memoryview(column) for name, column in columns.items()})
    profile._store.branches = rows
    return profile


def test_a_count_past_63_bits_is_cut_and_noted(tmp_path):
    [note] = save_profile(with_rows(tmp_path, counts=array("Q", [2**63])), tmp_path / "out")
    assert note.endswith("cut to 9223372036854775807: 1 in all")
    assert (tmp_path / "out").read_text() == "1 f 1 1 f 2 0 9223372036854775807\n"


@pytest.mark.parametrize(("target", "error"), [([1], Damaged), ([0, 0], ValueError)])
def test_columns_that_disagree_are_refused(target, error, tmp_path):
    records = with_rows(tmp_path, target=array("I", target))._store
    with pytest.raises(error):
        fdata_text((records.by_entry.names, records.by_entry.name_start, *records.branches), 0, 100)
