import gzip
import json
import pickle

import pytest

import boltprof
from boltprof.cli import main


@pytest.fixture
def odd(fixtures, tmp_path):
    """Compressed, and with an unknown key on line 3."""
    text = (fixtures / "demo/v1.yaml").read_text().replace("header:\n", "header:\n  colour: red\n")
    (tmp_path / "odd").write_bytes(gzip.compress(text.encode()))
    return str(tmp_path / "odd")


def test_every_result_has_the_code_and_the_place(odd, fixtures, tmp_path):
    binary = fixtures / "demo/v1"
    results = (
        boltprof.load_profile(odd),
        boltprof.match(odd, binary),
        boltprof.repair(odd, binary),
        boltprof.diff(odd, odd),
    )
    for found in (*(each.diagnostics for each in results), boltprof.convert(odd, tmp_path / "out", to="yaml")):
        assert [(each.code, each.path, each.line) for each in found] == [
            ("unreadable-by-bolt", odd, None),
            ("unknown-key", odd, 3),
        ]
    assert all(each.warnings == each.diagnostics for each in results)
    [warning] = boltprof.merge([odd]).diagnostics
    assert warning == f"{odd}:3: {warning.text}"
    assert vars(pickle.loads(pickle.dumps(warning))) == vars(warning)


@pytest.mark.parametrize(
    "line", ["match P B", "repair P B -o O", "merge P B --skip-damaged -o O", "diff P P", "memory P"]
)
def test_json_has_a_diagnostic_for_each_printed_warning(line, odd, fixtures, tmp_path, capsys):
    paths = {"P": odd, "B": str(fixtures / "demo/v1"), "O": str(tmp_path / "out.gz")}
    assert main([*(paths.get(word, word) for word in line.split()), "--json"]) == 0
    printed = capsys.readouterr()
    found, lines = json.loads(printed.out)["diagnostics"], printed.err.splitlines()
    assert len(found) == len(lines)
    assert all(any(line.endswith(each["text"]) for line in lines) for each in found)
    assert {
        "code": "unknown-key",
        "path": odd,
        "line": 3,
        "text": "the unknown key 'colour' in the header is ignored",
    } in found
