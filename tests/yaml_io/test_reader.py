"""The scanner, and its hand-over to the fallback, against ruamel.yaml reading the whole file."""

import io
import json
import os
import subprocess
import sys
from functools import partial
from random import Random

import pytest
from ruamel.yaml import YAML, YAMLError

from boltprof import InputError
from boltprof.files.lines import LineWindow
from boltprof.yaml_io import fallback, rewriter
from boltprof.yaml_io.reader import read_yaml
from boltprof.yaml_io.schema import FUNCTION
from tests.yaml_io.documents import (
    Refused,
    as_bolt,
    as_data,
    as_dumped,
    as_json,
    as_merge_fdata,
    generate,
    load,
    read_with_ruamel,
)

ROUNDS = int(os.environ.get("BOLTPROF_TEST_ROUNDS", "1"))  # a multiplier, for a longer search
CHUNK_SIZES = [1, 50, 700, 1 << 16]
HEADER = {"profile-version": 1, "binary-name": "a.out", "profile-flags": ["lbr"]}
EDITS = [
    *" \n\n\r-:,[]{}#'\"\\?!|>%0189xa_.~é",
    *["", "", "", "  ", "\r\n", "- ", ": ", " # note", "\n# note\n", "&a ", "!!str ", "null", "\n...\n", "\n---\n"],
    *["\nx: 1", "\n    x: [ a, { b: c } ]", "\n    x:\n    - a: 1\n      a: 2", ", x: 1", "\\x41", "\\u2028", "\\N"],
]


def numbered(count):
    entry = {"hash": 7, "exec": 1, "nblocks": 2, "blocks": [{"bid": 0, "insns": 1, "succ": [{"bid": 1, "cnt": 5}]}]}
    return {"header": HEADER, "functions": [{"name": f"f{n}", "fid": n, **entry} for n in range(count)]}


@pytest.mark.parametrize("layout", [as_bolt, as_merge_fdata])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_scanner_alone_reads_what_bolt_writes(layout, newline, monkeypatch):
    monkeypatch.delattr(fallback, "read_declined")
    for seed in range(60 * ROUNDS):
        random = Random(seed)
        text = layout(generate(random)).replace("\n", newline)
        assert as_data(load(text, random.choice(CHUNK_SIZES))) == read_with_ruamel(text), text


@pytest.mark.parametrize("layout", [as_json, as_dumped, partial(as_dumped, flow=None), partial(as_dumped, flow=True)])
def test_every_layout_gives_the_same_columns(layout):
    for seed in range(25 * ROUNDS):
        random = Random(seed)
        document = generate(random)
        profile, expected = load(layout(document), random.choice(CHUNK_SIZES)), load(as_bolt(document))
        assert (profile.header, profile._store.columns) == (expected.header, expected._store.columns), seed


def ruamels_answer(text, pure=False):
    try:
        return read_with_ruamel(text, pure)
    except (Refused, YAMLError):
        return None


def edited(text, random):
    for _ in range(random.choice([1, 1, 2, 3])):
        lines = text.splitlines(keepends=True)
        n = random.randrange(1, len(lines))
        line = lines[n]
        at = random.choice(
            [0, len(line) - 1, len(line) - len(line.lstrip(" ")), *random.choices(range(len(line)), k=4)]
        )
        if random.random() < 0.15:
            lines[n] = random.choice(["", line * 2, line[1:], line + random.choice(lines)])
        else:
            lines[n] = line[:at] + random.choice(EDITS) + line[at + random.choice([0, 0, 1, 2]) :]
        text = "".join(lines)
    return text[: random.randrange(4, len(text))] + "\n" if random.random() < 0.05 else text


@pytest.mark.parametrize("layout", [as_bolt, as_merge_fdata, as_dumped])
def test_an_edited_file_is_read_or_refused_as_ruamel_does(layout):
    outcomes = {"read": 0, "refused": 0}
    for seed in range(30 * ROUNDS):
        random = Random(seed)
        original = layout(generate(random))
        for _ in range(20):
            text = edited(original, random)
            try:
                found = as_data(load(text, random.choice(CHUNK_SIZES)))
            except InputError as error:
                assert 1 <= error.line <= len(text.splitlines())
                found = None
            # The C parser refuses some valid YAML that the slower one in Python reads.
            assert found == ruamels_answer(text) or (found and found == ruamels_answer(text, pure=True)), repr(text)
            outcomes["read" if found else "refused"] += 1
    assert min(outcomes.values()) > 60


@pytest.mark.parametrize("edit", ["fid: 0b1111101000", "'fid': 1000", "fid: &id 1000", "fid:\n      1000"])
def test_one_odd_entry_is_all_that_the_fallback_reads(edit, monkeypatch):
    clean = as_bolt(numbered(2000))
    lines_read, record = [], rewriter.Rewriter.record

    def spy(self, start, kind):
        if kind is FUNCTION:
            lines_read.append(self._events.line(start))
        return record(self, start, kind)

    monkeypatch.setattr(rewriter.Rewriter, "record", spy)
    profile = load(clean.replace("fid:             1000\n", edit + "\n"))
    assert lines_read == [clean[: clean.index("f1000")].count("\n") + 1]
    assert profile._store.columns == load(clean)._store.columns


def test_damage_is_reported_without_reading_on():
    text = as_bolt(numbered(5000)).replace("fid:             1000\n", "fid: [ 1000\n")
    stream = io.BytesIO(text.encode())
    with pytest.raises(InputError) as raised:
        read_yaml("p.yaml", LineWindow(stream.read, chunk_size=4096))
    assert raised.value.line == text[: text.index("[ 1000")].count("\n") + 1
    assert stream.tell() < len(text) / 4


@pytest.mark.parametrize("layout", [as_bolt, as_json])
def test_the_file_is_never_held_whole(layout):
    stream = io.BytesIO(layout(numbered(1000)).encode())
    held = []
    window = LineWindow(lambda size: held.append(len(window.buffer)) or stream.read(size), chunk_size=2048)
    assert len(read_yaml("p.yaml", window)) == 1000
    assert max(held) < stream.tell() / 10


def test_ruamel_is_not_imported_for_bolts_layout(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text(as_bolt(numbered(3)))
    code = "import sys, boltprof; print(len(boltprof.load_profile(sys.argv[1])), 'ruamel.yaml' in sys.modules)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", code, path], env=environment, text=True) == "3 False\n"


def test_the_fallback_works_without_ruamels_c_parser(monkeypatch):
    monkeypatch.setattr("boltprof.yaml_io.events.YAML", partial(YAML, pure=True))
    clean = as_bolt(numbered(20))
    assert load(clean.replace("fid:             1", "'fid': 1"))._store.columns == load(clean)._store.columns


@pytest.mark.needs("merge-fdata-22")
def test_the_scanner_alone_reads_merge_fdatas_own_output(tmp_path, monkeypatch):
    document = numbered(3)
    document["functions"][1]["nblocks"] = 40
    document["functions"][1]["blocks"] = [{"bid": 0, "insns": 1, "succ": [{"bid": n, "cnt": n} for n in range(40)]}]
    path = tmp_path / "p.yaml"
    path.write_text(as_bolt(document))
    text = subprocess.run(["merge-fdata-22", path, path], capture_output=True, text=True, check=True).stdout
    monkeypatch.delattr(fallback, "read_declined")
    assert ", \n" in text
    assert as_data(load(text)) == read_with_ruamel(text)
    assert [entry.weight for entry in load(text)] == [12, 2 + 2 * sum(range(40)), 12]


LONG = json.loads(json.dumps(numbered(3)))  # shared lists would be dumped as aliases
LONG["functions"][1]["blocks"] = [{"bid": n, "insns": 1, "succ": [{"bid": 1, "cnt": 5}]} for n in range(400)]
LONG["functions"][1]["blocks"][200]["succ"] = [{"bid": n, "cnt": 70_000 + n} for n in range(400)]
LONG["pseudo_probe_desc"] = {"gs": [7] * 2000, "gh": [0] * 2000, "hs": [*range(80_000, 81_000)]}


@pytest.fixture(scope="module", params=[as_bolt, as_merge_fdata, as_dumped])
def long_text(request):
    return request.param(LONG)


@pytest.mark.parametrize("number", [70_390, 80_990])
def test_damage_in_a_long_entry_is_found_without_parsing_its_valid_items(long_text, number, monkeypatch):
    text = long_text
    word = str(number) if str(number) in text else f"0x{number:X}"
    assert load(text.replace(word, f"'{word}'"))._store.columns == load(text)._store.columns
    numbers_read, read_number = [], rewriter.Rewriter._number
    monkeypatch.setattr(rewriter.Rewriter, "_number", lambda *given: numbers_read.append(1) or read_number(*given))
    with pytest.raises(InputError, match="not a number") as raised:
        load(text.replace(word, word + "z"))
    assert raised.value.line == text[: text.index(word)].count("\n") + 1
    assert len(numbers_read) < 20
