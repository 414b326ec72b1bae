import gzip
import json
import lzma
import random

import pytest

from boltprof import InputError, match
from boltprof._support import limits
from boltprof.cli import main
from boltprof.matching import outcome_of
from boltprof.tracking.baseline import read_baseline
from boltprof.tracking.snapshots import snapshot_of
from tests.matching.editing import FIXTURES

RELEASED = FIXTURES / "baselines/d06ba0a.json"
TEXT = RELEASED.read_text()
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": ("\n" + TEXT + "\n").replace("\n", "\r\n").encode(),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
    "xz-of-utf-16": lzma.compress(TEXT.encode("utf-16")),
    "sorted-and-compact": json.dumps(json.loads(TEXT), sort_keys=True, separators=(",", ":")).encode(),
    "doubles": json.dumps(json.loads(TEXT, parse_int=float)).encode(),
}


@pytest.fixture
def read(tmp_path):
    def of(content):
        (tmp_path / "earlier.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_baseline(str(tmp_path / "earlier.json"))

    return of


def test_a_released_report_reads_as_the_match_that_it_tells_of(monkeypatch):
    monkeypatch.chdir(FIXTURES / "demo")
    [earlier], now = read_baseline(str(RELEASED)).pairs, snapshot_of(outcome_of(match("v1.yaml", "v2")))
    assert earlier[:4] == now[:4] == ("v1.yaml", "v2", 428_079, 315_951)
    assert [entry[:4] for entry in earlier.entries] == [entry[:4] for entry in now.entries]


@pytest.mark.parametrize("form", SAVED)
def test_saving_it_again_changes_nothing(read, form):
    assert read(SAVED[form]).pairs == read(TEXT).pairs


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (TEXT[:900], r"json:\d+: the baseline's JSON is damaged or cut short"),
        (TEXT + TEXT, "more text follows"),
        ("boltprof: warning: x\n" + TEXT, "without 2>&1"),
        (SAVED["gzip"][:-9], "gzip data is cut short"),
        (SAVED["powershell"][:-1], "text is damaged"),
        ((FIXTURES / "demo/v1.yaml").read_bytes(), "this is a profile"),
        ((FIXTURES / "demo/v1.fdata").read_bytes(), "this is a profile"),
        ((FIXTURES / "demo/v1").read_bytes(), "ELF file"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("[]", "not a JSON object"),
        ("{}", "no schema_version"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('{"a":' + "9" * 5000 + "}", "too long a number"),
        (TEXT.replace('"schema_version": 1', '"schema_version": 2'), "schema_version 2"),
        (TEXT.replace('"usable": false', '"usable": 0', 1), r"\.functions\[\d+\]\.usable is missing, or is not true"),
        (TEXT.replace('"usable": false', '"usable": true', 1), "does not agree"),
        (TEXT.replace('"weight": 428079', '"weight": NaN'), r"\.summary\.weight"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_other_files_and_damage_are_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "line",
    [
        "repair v1.yaml v2 -o OUT",
        "merge v1.yaml -o OUT",
        "diff v1.yaml v2.yaml",
        "memory v1.yaml",
        "show v1.yaml v1 main",
    ],
)
def test_another_commands_json_is_named(read, line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(FIXTURES / "demo")
    assert main([*(str(tmp_path / "out") if word == "OUT" else word for word in line.split()), "--json"]) == 0
    with pytest.raises(InputError, match=f"JSON of `boltprof {line.split()[0]}`"):
        read(capsys.readouterr().out)


def test_the_limit_holds_for_what_is_decompressed(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BASELINE_SIZE", len(TEXT) - 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read(SAVED["gzip"])


def slots(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from slots(inner)


def test_any_value_anywhere_is_refused_or_does_not_count(read):
    choose, [clean], refused = random.Random(0), read(TEXT).pairs, 0
    entry = json.loads(TEXT)["functions"][0]
    for _ in range(400):
        document = json.loads(TEXT)
        holder, key = choose.choice(list(slots(document)))
        holder[key] = choose.choice([None, -1, 0.5, 1e300, "", [], [[]], {}, entry])
        try:
            [found] = read(json.dumps(document)).pairs
        except InputError:
            refused += 1
        else:
            assert (found.weight, found.trusted_weight) == (clean.weight, clean.trusted_weight)
    assert 50 < refused < 400
