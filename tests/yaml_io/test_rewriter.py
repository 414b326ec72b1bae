"""llvm-bolt's reading of scalars, its refusals and its warnings."""

import subprocess

import pytest

from boltprof import InputError
from tests.yaml_io.documents import load

PROFILE = """\
---
header:
  profile-version: 1
  binary-name:     a.out
  profile-flags:   [ lbr ]
  dfs-order:       false
functions:
  - name:            main
    fid:             1
    hash:            0xAB
    exec:            66
    nblocks:         2
    blocks:
      - bid:             0
        insns:           3
        succ:            [ { bid: 1, cnt: 4 } ]
  - name:            last
    fid:             2
    hash:            0xCD
    exec:            0
    nblocks:         1
...
"""


def changed(old, new):
    assert old in PROFILE
    return PROFILE.replace(old, new, 1)


NUMBERS = {"'66'": 66, "0x42": 66, "0X1f": 31, "0b11": 3, "0B1": 1, "0o17": 15, "010": 8, "00": 0, "!!str 5": 5}
NUMBERS |= {str(2**64 - 1): 2**64 - 1, "0x" + "0" * 20 + "1": 1}
BOOLEANS = {"true": True, "True": True, "yes": True, "ON": True, "off": False, "N": False, "'false'": False}
EMPTY_LISTS = ["", "[]", "[  ]", "null", "~", "'null'"]
SUCCESSORS = "[ { bid: 1, cnt: 4 } ]"

# old text, new text, line, part of the cause
REFUSALS = [
    *[("66", bad, 11, "not a number") for bad in ("08", "-1", "+1", "1.0", "1_0", "0x", "0O7", "' 1'", "6 6", "6#")],
    *[("66", big, 11, "out of range") for big in (str(2**64), "0x1" + "0" * 16, "9" * 20, "9" * 5000)],
    ("bid: 1", f"bid: {2**32}", 16, "'bid' is '4294967296', which is out of range"),
    ("66", "", 11, "'exec' has no value"),
    ("main", "", 8, "'name' has no value"),
    ("66", "[ 1 ]", 11, "holds a list"),
    ("false", "0", 6, "not a boolean"),
    ("false", "oN", 6, "not a boolean"),
    ("[ lbr ]", "[ branch ]", 5, "unknown value 'branch'"),
    ("[ lbr ]", "[ lbr, lbr ]", 5, "twice"),
    ("[ lbr ]", "lbr", 5, "must be a list"),
    ("[ lbr ]", "", 5, "must be a list"),
    (SUCCESSORS, "{}", 16, "must be a list"),
    (SUCCESSORS, "[ 1 ]", 16, "a successor must be a mapping"),
    ("dfs-order:       false", "hash-func: md5", 6, "unknown value 'md5'"),
    ("dfs-order:       false", "profile-events: cycles,instructions", 6, "several events"),
    ("version: 1", "version: 2", 3, "version 2 is not supported"),
    ("    fid:             2\n", "", 17, "a function lacks the required key 'fid'"),
    (", cnt: 4", "", 16, "a successor lacks the required key 'cnt'"),
    ("functions:", "function:", 21, "the profile lacks the required key 'functions'"),
    ("66", "66\n    exec: 1", 12, "'exec' is repeated"),
    ("66", "66\n    x: 1\n    x: 1", 13, "'x' is repeated"),
    ("66", "66\n    x: { a: 1, a: 2 }", 12, "'a' is repeated"),
    ("...", "functions: []", 22, "'functions' is repeated"),
    ("...", "functions:\n  - {}", 22, "'functions' is repeated"),
    ("66", "&count 66\n    extern: *count", 12, "aliases"),
    ("66", "66\n    [a]: 1", 12, "a key must be a word"),
    ("main", "'main", 8, "not valid YAML"),
    ("4 } ]", "4 }", 16, "not valid YAML"),
    ("    exec:            66", "\texec: 66", 11, "not valid YAML"),
    ("    exec:            66", "   exec: 66", 11, "not valid YAML"),
    ("main", "ma\0in", 8, "control character 0x00"),
    (PROFILE[4:], "", 1, "lacks the required key 'header'"),
    (PROFILE[4:], "- a\n", 2, "not a BOLT profile"),
]


@pytest.mark.parametrize(("text", "number"), NUMBERS.items())
def test_numbers(text, number):
    assert load(changed("66", text))[0].exec_count == number


@pytest.mark.parametrize(("text", "truth"), BOOLEANS.items())
def test_booleans(text, truth):
    assert load(changed("false", text)).header.dfs_order is truth


@pytest.mark.parametrize("text", EMPTY_LISTS)
def test_empty_lists(text):
    assert load(changed(SUCCESSORS, text))[0].blocks[0].edges == ()


@pytest.mark.parametrize("rest", [b"", b"\n    'extern': 0"], ids=["scanner", "fallback"])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        (b"null", b"null"),
        (b"010", b"010"),
        (b"a::b(c, d)#e  # note", b"a::b(c, d)#e"),
        (b"'it''s/1'", b"it's/1"),
        (b"''", b""),
        (rb'"\xe9\u20ac\U0001F600\0\e\"\\\/\N\_\L"', 'é€😀\0\x1b"\\/\x85\xa0\u2028'.encode()),
        ("'é\u2028\x85\x7f'".encode(), "é\u2028\x85\x7f".encode()),
        (b"'not\xff\xc3utf8'", b"not\xff\xc3utf8"),
        (b"two\n      lines", b"two lines"),
        (b">-\n      folded", b"folded"),
    ],
)
def test_names_keep_their_bytes(text, name, rest):
    profile = load(PROFILE.encode().replace(b"main", text + rest))
    assert [entry.name.encode("utf-8", "surrogateescape") for entry in profile] == [name, b"last"]


@pytest.mark.parametrize(("old", "new", "line", "cause"), REFUSALS, ids=range(len(REFUSALS)))
def test_refusals(old, new, line, cause):
    with pytest.raises(InputError) as raised:
        load(changed(old, new))
    assert cause in raised.value.cause
    assert (raised.value.path, raised.value.line) == ("p.yaml", line)
    assert len(str(raised.value)) < 250


@pytest.mark.needs("llvm-bolt-22", "cc")
def test_llvm_bolt_accepts_and_refuses_the_same(tmp_path):
    subprocess.run(["cc", "-x", "c", "-", "-o", tmp_path / "a.out"], input=b"int main(void) { return 0; }", check=True)

    def accepts(text):
        (tmp_path / "p.yaml").write_text(text)
        command = ["llvm-bolt-22", "a.out", "-o", "/dev/null", "-data", "p.yaml"]
        return b"cannot pre-process profile" not in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr

    good = [("66", NUMBERS), ("false", BOOLEANS), (SUCCESSORS, EMPTY_LISTS)]
    assert [text for old, texts in good for text in texts if not accepts(changed(old, text))] == []
    assert [new for old, new, *_ in REFUSALS if accepts(changed(old, new))] == []


@pytest.mark.parametrize("name", ["ns::f", ":f", "a?b", "C:/a.out"])
def test_marks_inside_brackets(name):
    entry = f'  - {{ name: {name}, "fid":3, hash: !<tag:yaml.org,2002:int> 0, exec: 0, nblocks: 0 }}\n...'
    assert load(changed("...", entry)).by_id(3).name == name


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested more than 64"):
        load(changed("66", "66\n    x: " + "[" * 100_000))


def test_messages_escape_the_files_text():
    with pytest.raises(InputError, match=r"'\\x1b\[2J'"):
        load(changed("66", r'"\e[2J"'))


def test_a_file_cut_anywhere_is_refused_or_warned_about():
    for size in range(4, len(PROFILE) - 1):
        try:
            assert "cut short" in load(PROFILE[:size]).warnings[0]
        except InputError as error:
            assert error.line <= PROFILE[:size].count("\n") + 1


@pytest.mark.parametrize("key", ["color", "'color'"], ids=["scanner", "fallback"])
def test_an_unknown_key_is_warned_about_once(key):
    text = PROFILE.replace("    nblocks", f"    {key}:\n      - inner: [ 1 ]\n    nblocks").replace(
        "cnt", "color: 1, cnt"
    )
    profile = load(text)
    assert profile.warnings == (
        "p.yaml:12: the unknown key 'color' in a function is ignored",
        "p.yaml:18: the unknown key 'color' in a successor is ignored",
    )
    assert profile._store.columns == load(PROFILE)._store.columns


def test_warnings_are_limited():
    warnings = load(changed("66", "66" + "".join(f"\n    key{n}: 1" for n in range(500)))).warnings
    assert len(warnings) == 21
    assert warnings[-1] == "p.yaml: more unknown keys are ignored"


@pytest.mark.parametrize(
    "text",
    [
        PROFILE + "---\n[ not: { even YAML\n",
        changed("...\n", "---\n[ not: { even YAML\n"),
        changed("1\n...\n", "'1'\n...\n[ not: { even YAML\n"),
    ],
)
def test_a_later_document_is_not_parsed_but_warned_about(text):
    (warning,) = load(text).warnings
    assert "the text after the first document is ignored" in warning
    assert load(text)._store.columns == load(PROFILE)._store.columns


@pytest.mark.parametrize(
    "text",
    [
        PROFILE + "\n# a note\n",
        changed("66\n", "66\n\t\n \t# tabs\n"),
        changed("66\n", "66\r"),
        PROFILE[:-1],
    ],
)
def test_variants_that_need_no_warning(text):
    assert load(text).warnings == ()
    assert load(text)._store.columns == load(PROFILE)._store.columns


@pytest.mark.parametrize("start", ["", "# note\n---\n", "--- \n", "---\r\n", "%YAML 1.1\n---\n"])
def test_a_start_that_llvm_bolt_refuses_is_warned_about(start):
    profile = load(changed("---\n", start))
    assert profile._store.columns == load(PROFILE)._store.columns
    assert ["first line" in warning for warning in profile.warnings] == [True]
