"""Names that look like BOLT's own syntax, and the versions of one symbol."""

import pytest

import boltprof
from boltprof.names.bolt import file_of, symbol_of
from tests.matching.building import BRANCH, LOOP, build, function, profile_of

OPEN, CLOSE = "pkg.(*Box).Open", "pkg.(*Box).Close"


@pytest.mark.parametrize(
    ("name", "symbol", "file"),
    [
        (b"f/1", b"f", b""),
        (b"f.cold/lua-5.4/lapi.c/1", b"f.cold", b"lua-5.4/lapi.c"),
        (b"f/<artificial>/1", b"f", b"<artificial>"),
        (b"_Z1fv/unit/1", b"_Z1fv", b"unit"),
        (b"net/http.Get", b"net/http.Get", b""),
        (b"net/http.Get/1", b"net/http.Get", b""),
        (b"example.org/a/b.(*T).Run/go.go/2", b"example.org/a/b.(*T).Run", b"go.go"),
    ],
)
def test_symbol_and_file(name, symbol, file):
    assert (symbol_of(name), file_of(name)) == (symbol, file)


@pytest.fixture
def methods(tmp_path):
    text = "".join(
        f'.globl "{name}"\n.type "{name}",@function\n"{name}": ret\n.size "{name}",1\n'
        for name in (OPEN, CLOSE, "plain")
    )
    return build(tmp_path, "methods", {"a.s": text})


@pytest.mark.needs("gcc")
def test_fdata_names_a_go_method_in_full(methods, tmp_path):
    (tmp_path / "p.fdata").write_text(f"no_lbr\n1 {OPEN} 0 1\n1 {CLOSE} 0 9\n")
    match = boltprof.match(tmp_path / "p.fdata", methods)
    assert [(entry.verdict, entry.function.name) for entry in match] == [("valid", OPEN), ("valid", CLOSE)]
    assert match.by_name(CLOSE).weight == 9


@pytest.mark.needs("gcc")
def test_yaml_cannot_name_a_go_method(methods):
    profile = profile_of(methods, OPEN, CLOSE, "plain")
    entry = boltprof.match(profile, methods).by_name(CLOSE)
    assert (entry.name, entry.verdict) == (CLOSE, "unmatched")
    assert entry.reasons == ("llvm-bolt cuts a YAML name at `(*`, and looks for `pkg.`; give it fdata instead",)
    assert [each.reasons for each in boltprof.repair(profile, methods).functions].count(entry.reasons) == 2


@pytest.mark.needs("gcc")
def test_a_version_is_not_taken_for_another(tmp_path):
    (tmp_path / "map").write_text("V1 {}; V2 {} V1;")
    versions = '__asm__(".symver one,f@V1,remove\\n.symver two,f@@V2,remove");'
    old, new = (
        build(
            tmp_path, name, {"a.c": function("one", one) + function("two", two) + versions}, "-Wl,--version-script=map"
        )
        for name, one, two in (("old", LOOP, BRANCH), ("new", BRANCH, LOOP))
    )
    profile = profile_of(old, "f@V1", "f@@V2")
    assert all(entry.reasons[0].startswith("code changed") for entry in boltprof.match(profile, new))
    assert all(each.new_name == each.name for each in boltprof.repair(profile, new).functions)


@pytest.mark.needs("gcc")
def test_converting_a_go_method_to_yaml_warns(methods, tmp_path):
    (tmp_path / "p.fdata").write_text(f"no_lbr\n1 {OPEN} 0 1\n1 {CLOSE} 0 9\n")
    warnings = boltprof.convert(tmp_path / "p.fdata", tmp_path / "p.yaml", to="yaml", binary=methods)
    assert "will not find 2 entries" in warnings[-1]
