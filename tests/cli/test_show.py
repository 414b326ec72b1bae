import io
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from elftools.elf.elffile import ELFFile

import boltprof
from boltprof.cli import main
from boltprof.inspecting.details import details_of
from boltprof.matching import outcome_of
from boltprof.reports import dot, function, text
from tests.matching.editing import FIXTURES, Edited


def show(capsys, profile, binary, *rest, status=0):
    assert main(["show", str(FIXTURES / profile), str(FIXTURES / binary), *rest]) == status
    out, err = capsys.readouterr()
    assert not (status and out)
    return err if status else out


def graphviz(source):
    done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def test_fdata_shows_what_yaml_does(capsys):
    yaml, fdata = (show(capsys, f"demo/v1.{kind}", "demo/v1", "best") for kind in ("yaml", "fdata"))
    assert "call score at 0xcb3" in fdata
    assert yaml.partition("Blocks")[2] == fdata.partition("Blocks")[2]


@pytest.mark.parametrize(
    ("profile", "binary", "name", "expected"),
    [
        ("v1.fdata", "v2", "hash_word", ["stops fitting at +0x22, which is 0xb02 now", ">   +0x22  22,778  15,857"]),
        ("v1.yaml", "v2", "score", ["score: unmatched", "Blocks in the profile", "1,024  100.0%  valid    best"]),
        ("v1.yaml", "v1", "usage", ["usage: not in the profile", "call fprintf@PLT at 0xd43"]),
        ("v1.yaml", "v1", "strcmp", ["no CFG", "12,116  100.0%  valid    insert"]),
        ("v1.sample.yaml", "v1", "insert", ["845,838 samples", "87,444,333", "has no callers"]),
    ],
)
def test_kinds_of_function(capsys, profile, binary, name, expected):
    shown = show(capsys, f"demo/{profile}", f"demo/{binary}", name)
    assert [part for part in expected if part not in shown] == []


def test_top_keeps_the_hottest_blocks(capsys):
    shown = show(capsys, "demo/v1.yaml", "demo/v1", "best", "--top", "2")
    assert re.findall(r"^ +(\d+) +0x", shown, re.M) == ["1", "3"]
    assert "3 more left out, of which 3 ran, with counts up to 17. --top 5 lists all." in shown


def test_ambiguous_and_unknown_names(capsys):
    files = "exceptions/gcc.yaml", "exceptions/gcc"
    error = show(capsys, *files, "fee", status=2)
    assert "fits 2 functions" in error and "0x1470  valid  _ZNK6ledger7Savings3feeEl  ledger::Savings::fee" in error
    assert "ledger::Account::withdraw(long)" in show(capsys, *files, "Account::withdrew", status=2)
    assert "come near" not in show(capsys, *files, "0x999999", status=2)


@pytest.mark.needs("dot")
@pytest.mark.parametrize(
    ("profile", "binary"),
    [
        ("demo/v1.yaml", "demo/v2"),
        ("demo/v1.fdata", "demo/v2"),
        ("demo/v1.sample.fdata", "demo/v2"),
        ("demo/v1.sample.yaml", "demo/v2"),
        ("demo/v1.damaged.yaml", "demo/v1"),
        ("rules/nopie.dfs.yaml", "rules/nopie"),
        ("rules/nopie.fdata", "rules/pie"),
    ],
)
def test_every_entry_is_shown_and_drawn(profile, binary):
    result = boltprof.match(FIXTURES / profile, FIXTURES / binary)
    graphs = []
    for number, entry in enumerate(result):
        details, top = details_of(outcome_of(result), entry), (40, 2, 0)[number % 3]
        assert text.plain(function.render(details, top, 80)).partition("\n")[0].endswith(entry.verdict)
        graphs += dot.render(details, top)
    assert graphviz("".join(graphs)).count("<svg") == len(result) > 0


def test_the_hottest_block_is_the_reddest(capsys):
    graph = show(capsys, "demo/v1.yaml", "demo/v1", "best", "--dot")
    greens = re.findall(r'count ([\d,]+).*fillcolor="#..(..)', graph)
    assert [count for count, _ in sorted(greens, key=lambda pair: pair[1])] == ["2,048", "2,048", "17", "2", "2"]


@pytest.mark.needs("dot")
def test_names_stay_text(tmp_path, capsys):
    name = 'a"];<b>\\N&lt;{|}\x1b\\'
    files = Edited(tmp_path, binary="demo/v2")
    files.block("insert", 0)["calls"][0]["fid"] = files["score"]["fid"]
    files["score"]["name"] = name
    spelled = name.replace("\x1b", "\\x1b")
    for key, expected in ((name, f"{spelled}: unmatched"), ("insert", f"call {spelled}: 5,899")):
        drawing = ElementTree.fromstring(graphviz(show(capsys, *files.save(), key, "--dot")))
        assert expected in [element.text for element in drawing.iter("{http://www.w3.org/2000/svg}text")]
        shown = show(capsys, *files.save(), key)
        assert spelled in shown and "\x1b" not in shown


def as_json(capsys, *arguments):
    return json.loads(show(capsys, *arguments, "--json"))


@pytest.mark.parametrize("profile", ["clang-4.yaml", "clang-4.fdata"])
def test_json_has_what_the_library_has(capsys, profile):
    files = f"lines/{profile}", "lines/clang-4"
    result = boltprof.match(*(FIXTURES / each for each in files))
    for name in ("main", "steps"):
        entry, shown = result.by_name(name), as_json(capsys, *files, name, "--top", "1")
        assert len(shown["blocks"]) == len(entry.blocks) > 1 and shown["recorded"] == []
        for block, ours in zip(entry.blocks, shown["blocks"], strict=True):
            for key in ("bid", "address", "size", "exec_count", "source_file", "source_line"):
                assert ours[key] == getattr(block, key)
            assert ours["edges"] == [edge._asdict() for edge in block.edges]
            calls = [(call["address"], call["call_count"]) for call in ours["calls"]]
            assert calls == [(call.address, call.call_count) for call in block.calls]
    assert [caller["name"] for caller in shown["callers"]] == ["main"]
    assert (shown["function"]["source_file"], shown["function"]["source_line"]) == ("steps.c", 6)


def test_json_of_counts_that_cannot_be_applied(capsys):
    stale = as_json(capsys, "demo/v1.yaml", "demo/v2", "insert")
    assert (stale["entry"]["verdict"], stale["entry"]["exec_count"]) == ("stale", 5899)
    first = stale["recorded"][0]
    assert (first["first_misfit"], first["difference"]) == (True, "10 instructions, now 2")
    assert first["calls"] == [{"offset": 0x12, "callee": "hash_word", "call_count": 5899, "mispredicted": 0}]
    assert {(block["exec_count"], block["source_line"]) for block in stale["blocks"]} == {(None, None)}
    records = as_json(capsys, "demo/v1.fdata", "demo/v2", "hash_word")["recorded"]
    assert [record["offset"] for record in records if record["first_misfit"]] == [0x22]
    assert as_json(capsys, "demo/v1.yaml", "demo/v2", "score")["function"] is None
    assert as_json(capsys, "demo/v1.yaml", "demo/v1", "usage")["entry"] is None


def test_source_lines_are_in_the_report_and_the_drawing(capsys):
    files = "lines/clang-4.yaml", "lines/clang-4", "steps"
    assert re.search(r"Source: steps.c:6\n(?s:.*)\n +0 +0x\w+ +\d+ +steps.c:6 ", show(capsys, *files))
    assert "\\lsteps.c:6\\l" in show(capsys, *files, "--dot")


def test_damaged_dwarf_costs_only_the_lines(tmp_path, capsys):
    data = bytearray((FIXTURES / "lines/gcc-5-zlib").read_bytes())
    start = ELFFile(io.BytesIO(data)).get_section_by_name(".debug_line")["sh_offset"]
    data[start + 24 : start + 40] = bytes(16)
    (tmp_path / "app").write_bytes(data)
    shown = as_json(capsys, "lines/gcc-5-zlib.yaml", tmp_path / "app", "steps")
    assert [each["code"] for each in shown["diagnostics"]] == ["dwarf-unreadable"]
    assert shown["blocks"][0]["exec_count"] and {block["source_line"] for block in shown["blocks"]} == {None}
