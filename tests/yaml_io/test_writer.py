import io
import subprocess
from pathlib import Path
from random import Random

import pytest
from ruamel.yaml import YAML

from boltprof import InputError, Profile, load_profile
from boltprof.profile import EntryHead, Header
from boltprof.profile.block_builder import BlockBuilder
from boltprof.yaml_io import fallback, writer
from tests.yaml_io.documents import as_bolt, as_data, generate, load, read_with_ruamel

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
HEADER = Header("a.out", "", ("lbr",), "", "", False, "xxh3")
# The lists of names quote every name, needed or not.
PROFILES = sorted(path for path in FIXTURES.rglob("*.yaml") if not path.name.endswith(".names.yaml"))

# As llvm-bolt 22 writes them.
SPELLINGS = {
    **{name: name for name in b"main a,b a.b ^a . ... .e5 1e 0x 0o8 0b1 1_0 1.2.3 12a yes N a-b".split()},
    **{name: b"'%s'" % name for name in b"f/1 f@PLT $x a:b #a -a - ,a ~ null True FALSE .inf .NaN".split()},
    **{name: b"'%s'" % name for name in b"1 089 .5 1. 1e5 1e-5 1e+5 0x1F 0o7".split()},
    b"a b": b"a b",
    b" a": b"' a'",
    b"a ": b"'a '",
    b"a'b": b"'a''b'",
    b"a\x01\a\b\v\f\x1b": rb'"a\x01\a\b\v\f\e"',
    'é\t"\\😀'.encode(): r'"é\t\"\\😀"'.encode(),
    "\x80\x85\xa0\u2028\ufeff\uffff\U0010ffff".encode(): rb'"\x80\N\_\L\uFEFF\uFFFF\U0010FFFF"',
}
# llvm-bolt loses the bytes that are not UTF-8, and writes the others in ways that stricter parsers refuse.
OWN_SPELLINGS = {
    b"a\x7f": rb'"a\x7F"',
    b"a\tb": b"'a\tb'",
    b"a\nb\r": rb'"a\nb\r"',
    b"a\xffb": b'"a\xffb"',
    b"\xe2\x82": b'"\xe2\x82"',
    b'\xc3"\xed\xa0\x80\xc0\x80': b'"\xc3\\"\xed\xa0\x80\xc0\x80"',
}


def written(profile, bolt_version=22):
    stream = io.BytesIO()
    notes = writer.write_yaml(profile._store, stream, bolt_version)
    return stream.getvalue(), notes


def named(names, header=HEADER):
    builder = BlockBuilder(header)
    for fid, name in enumerate(names, 1):
        builder.add(EntryHead(name, fid, 0, 5, 0, 1), [])
    return Profile(builder.finish())


def run_bolt(release, binary, profile, *flags):
    command = [f"llvm-bolt-{release}", binary, "-data", profile, "-o", "/dev/null", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def test_the_fixtures_come_back_byte_for_byte():
    assert len(PROFILES) > 50
    assert [path.name for path in PROFILES if written(load_profile(path)) != (path.read_bytes(), [])] == []


def test_random_profiles_come_back_the_same_to_both_readers(monkeypatch):
    profiles = [load(as_bolt(generate(Random(seed)))) for seed in range(150)]
    monkeypatch.setattr(fallback, "read_declined", lambda *_: pytest.fail("the scanner declined the writer's text"))
    for profile in profiles:
        text, notes = written(profile)
        again = load(text)
        assert (again.header, again._store.columns, again.warnings, notes) == (
            profile.header,
            profile._store.columns,
            (),
            [],
        )
        assert read_with_ruamel(text.decode()) == as_data(profile)


def test_the_size_of_the_pieces_makes_no_difference(monkeypatch):
    path = FIXTURES / "producers/probes.22.yaml"
    monkeypatch.setattr(writer, "_PIECE_SIZE", 0)
    assert written(load_profile(path))[0] == path.read_bytes()


def test_an_empty_profile():
    text, _ = written(named([], HEADER._replace(flags=())))
    assert b"  profile-flags:   [  ]\n" in text
    assert text.endswith(b"\nfunctions:       []\n...\n")
    assert len(load(text)) == 0


@pytest.mark.parametrize(("name", "spelling"), [*SPELLINGS.items(), *OWN_SPELLINGS.items(), (b"", b"''")])
def test_quoting(name, spelling):
    text, _ = written(named([name]))
    assert b"\n  - name:            " + spelling + b"\n" in text
    assert load(text)._store.raw_name(0) == name


def test_any_bytes_survive_as_a_name():
    random = Random(1)
    names = [bytes([byte]) for byte in range(256)] + [random.randbytes(random.randrange(9)) for _ in range(2000)]
    names.append(b"\x01" * 300_000)
    again = load(written(named(names))[0])
    assert [again._store.raw_name(index) for index in range(len(again))] == names


def test_any_text_is_valid_yaml():
    names = [f"a{chr(code)}b" for code in (*range(0x120), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF, 0x10000)]
    text, _ = written(named([name.encode() for name in names]))
    assert [entry["name"] for entry in YAML(typ="safe", pure=True).load(text)["functions"]] == names


def test_a_header_that_llvm_bolt_would_refuse_is_not_written():
    with pytest.raises(InputError, match="several events"):
        written(named([], HEADER._replace(events="cycles,branches")))


def test_release_19_keeps_its_own_probes():
    path = FIXTURES / "producers/probes.19.yaml"
    profile = load_profile(path)
    text, notes = written(profile, 19)
    assert (text, notes) == (path.read_bytes(), [])


def test_release_19_loses_only_what_the_notes_say():
    for seed in range(100):
        profile = load(as_bolt(generate(Random(seed))))
        text, notes = written(profile, 19)
        wanted = as_data(profile)
        for function in wanted["functions"]:
            function["extern"] = 0
        has_extern = wanted != as_data(profile)
        without_extern = repr(wanted)
        wanted["pseudo_probe_desc"] = {"gs": [], "gh": [], "hs": []}
        for function in wanted["functions"]:
            function["inline_tree"] = []
            for block in function["blocks"]:
                block["probes"] = []
                for call in block["calls"]:
                    call.update({"pp": 0, "ppn": 0, "ind": 0})
        assert as_data(load(text)) == wanted
        assert any("'extern'" in note for note in notes) == has_extern
        assert any("pseudo probes" in note for note in notes) == (repr(wanted) != without_extern)


@pytest.mark.needs("llvm-bolt-19")
def test_llvm_bolt_19_reads_what_is_written_for_it(tmp_path):
    binary, path = FIXTURES / "producers/probes", tmp_path / "p.yaml"
    text = (FIXTURES / "producers/probes.22.yaml").read_bytes()
    profile = load(text.replace(b"    nblocks:", b"    extern: 1\n    nblocks:"))
    path.write_bytes(written(profile)[0])
    assert "unknown key" in run_bolt(19, binary, path).stderr
    text, notes = written(profile, 19)
    path.write_bytes(text)
    result = run_bolt(19, binary, path)
    assert (result.returncode, len(notes)) == (0, 2)
    assert "have non-empty execution profile" in result.stdout


@pytest.mark.needs("gcc", "objcopy", "llvm-bolt-22")
def test_llvm_bolt_finds_a_function_under_each_name(tmp_path):
    names = [name for name in (*SPELLINGS, *OWN_SPELLINGS) if name not in (b"main", b"f@PLT", b"f/1", b"$x")]
    source = "".join(f"int f{n}(int x) {{ return x + {n}; }}\n" for n in range(len(names))) + "int main() {}\n"
    (tmp_path / "a.c").write_text(source)
    renames = [b"--redefine-sym=f%d=%s" % pair for pair in enumerate(names)]
    for command in (["gcc", "-O1", "a.c", "-o", "a"], ["objcopy", *renames, "a"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    (tmp_path / "p.yaml").write_bytes(written(named(names))[0])
    result = run_bolt(22, tmp_path / "a", tmp_path / "p.yaml", "-profile-ignore-hash")
    assert f"BOLT-INFO: {len(names)} out of " in result.stdout, result.stderr
