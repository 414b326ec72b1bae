import json

from boltprof import diff
from boltprof.cli import main


def run(capsys, *arguments):
    status = main(["diff", *map(str, arguments)])
    return status, *capsys.readouterr()


def test_the_report_fits_a_screen(capsys, fixtures):
    status, out, err = run(capsys, fixtures / "demo/v1.yaml", fixtures / "demo/v2.yaml", "--top", 1)
    assert (status, err) == (0, "")
    assert out.startswith("The profiles are 98.0% similar")
    listed = [section.splitlines()[1].split()[-1] for section in out.split("\n\n")[2:]]
    assert listed == ["hash_word", "insert", "rank", "checksum"]


def test_equal_profiles_list_nothing(capsys, fixtures):
    _, out, _ = run(capsys, fixtures / "demo/v1.yaml", fixtures / "demo/v1.fdata")
    assert "100.0% similar" in out
    assert "Points" not in out


def test_json_has_what_the_library_gives(capsys, fixtures):
    paths = fixtures / "demo/v1.yaml", fixtures / "demo/v2.yaml"
    document, result = json.loads(run(capsys, *paths, "--json")[1]), diff(*paths)
    assert document["functions"] == [each._asdict() for each in result.functions]
    assert document["summary"]["similarity"] == result.similarity
    assert sum(each["weight_a"] for each in document["summary"]["statuses"].values()) == document["a"]["weight"]


def test_no_counts_and_control_characters(capsys, tmp_path):
    (tmp_path / "a").write_text("no_lbr\n1 f 0 0\n")
    (tmp_path / "b").write_text("no_lbr\n1 g\x1b[2J 0 1\n")
    status, out, _ = run(capsys, tmp_path / "a", tmp_path / "b")
    assert status == 0
    assert "A has no counts" in out
    assert r"g\x1b[2J" in out


def test_a_missing_file_is_named(capsys, fixtures, tmp_path):
    status, out, err = run(capsys, fixtures / "demo/v1.yaml", tmp_path / "absent")
    assert (status, out) == (2, "")
    assert "absent" in err


def test_a_binary_adds_the_overlap(capsys, fixtures):
    paths, binary = (fixtures / "demo/v1.yaml", fixtures / "demo/v2.yaml"), fixtures / "demo/v2"
    assert json.loads(run(capsys, *paths, "--json")[1])["summary"]["overlap"] is None
    document = json.loads(run(capsys, *paths, "--binary", binary, "--json")[1])
    overlap = diff(*paths, binary=binary).overlap
    assert tuple(document["summary"]["overlap"].values()) == overlap[:3]
    assert document["differing_inside"] == [each._asdict() for each in overlap.functions]
    _, out, _ = run(capsys, *paths, "--binary", binary, "--top", 1)
    assert "within functions    67.9%" in out
    assert "Differ most inside (1 of 5)\n   0.0%   -16.6  insert\n" in out
