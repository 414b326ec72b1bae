"""Each rule of function pairing, on two builds of a small library."""

import json
import subprocess

import pytest

import boltprof
from boltprof.matching import outcome_of
from boltprof.repairing.function_pairs.pairing import pair_functions
from boltprof.repairing.function_pairs.similar_symbols import spell

pytestmark = pytest.mark.needs("gcc")

LOOP = "int s = 0; while (n--) { s += n * s + 3; if (s & 8) s ^= n << 2; } return s;"
LONGER_LOOP = "int s = 0; while (n--) { s += n * s + 3; if (s & 8) s ^= n << 2; } return s > 99 ? 1 : s;"
BRANCHES = "if (n > 4) return n / 3; if (n < -7) return n % 5; return n == 2 ? n | 64 : ~n;"
CONSTANT = "return 7;"
RELOCATION = "int total; int read_total(void) { return total; }\n"  # without one, split functions have no CFG


def identifier(symbol):
    return "f" + symbol.encode().hex()


def function(symbol, body, static=False):
    """C for a function whose symbol can be any text."""
    head = f"{'__attribute__((used)) static ' * static}int {identifier(symbol)}"
    return f'{head}(int) __asm__("{symbol}");\n{head}(int n) {{ {body} }}\n'


def calling(symbol):
    return f"return {identifier(symbol)}(n + 1) * 3;"


def alias(symbol, target):
    return f'int {identifier(symbol)}(int) __asm__("{symbol}") __attribute__((alias("{target}")));\n'


def imported(symbol):
    return f'int {identifier(symbol)}(int) __asm__("{symbol}");\n'


def padding(prefix):
    """Functions that never run, and that move the others apart."""
    return "".join(function(f"{prefix}{number}", CONSTANT) for number in range(30))


def build(folder, sources):
    folder.mkdir()
    for file, text in sources.items():
        (folder / file).write_text(text)
    command = ["gcc", "-shared", "-fPIC", "-nostdlib", "-Wl,-Bsymbolic,--emit-relocs", *sources, "-o", "lib.so"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return boltprof.open_binary(folder / "lib.so")


def entry(binary, name):
    """As if every block had run once."""
    found = binary.function(name)
    cfg = binary._program.code().cfg(found._index)
    blocks = [
        {
            "bid": bid,
            "insns": block.insns,
            "hash": block.hash,
            "calls": [
                {"off": site.offset - cfg.offset(bid), "fid": binary.function(site.target).fid, "cnt": 1}
                for site in cfg.sites(bid)
                if site.target is not None
            ],
        }
        for bid, block in enumerate(found.blocks)
    ]
    return {"name": name, "fid": found.fid, "hash": found.hash, "exec": 1, "nblocks": len(blocks), "blocks": blocks}


class Builds:
    def __init__(self, folder, old, new, names):
        sources = (text if isinstance(text, dict) else {"a.c": text} for text in (old, new))
        self.old, self.new = (build(folder / side, text) for side, text in zip(("old", "new"), sources, strict=True))
        header = {"profile-version": 1, "binary-name": "lib.so", "profile-flags": ["lbr"]}
        header |= {"hash-func": "xxh3", "dfs-order": False}
        document = {"header": header, "functions": [entry(self.old, name) for name in names]}
        (folder / "old.yaml").write_text(f"---\n{json.dumps(document)}\n...\n")
        self.result = pair_functions(outcome_of(boltprof.match(folder / "old.yaml", self.new)))
        self.pairs = [
            pair and (self.new._program.table.primary_name(pair.function), pair.how) for pair in self.result.of_entry
        ]

    def callee(self, old_name):
        index = self.result.callees.get(self.old.function(old_name).fid)
        return None if index is None else self.new._program.table.primary_name(index)


@pytest.fixture
def builds(tmp_path):
    return lambda old, new, *names: Builds(tmp_path, old, new, names)


@pytest.mark.parametrize(
    ("profile", "binary"),
    [
        ("demo/v1.yaml", "demo/v1"),
        ("demo/v1.sample.yaml", "demo/v1"),
        ("demo/v1.std-hash-dfs.yaml", "demo/v1"),
        ("demo/v1-aarch64.yaml", "demo/v1-aarch64"),
        ("exceptions/gcc.yaml", "exceptions/gcc"),
        ("exceptions/clang-icf.yaml", "exceptions/clang-icf"),
        ("rules/pie.yaml", "rules/pie"),
        ("producers/v1.llvm-bolt-16.yaml", "producers/v1"),
    ],
)
def test_a_fresh_profile_pairs_to_itself(fixtures, profile, binary):
    match = boltprof.match(fixtures / profile, fixtures / binary)
    found = pair_functions(outcome_of(match))
    assert [tuple(pair) for pair in found.of_entry] == [(each.function._index, "name", 1) for each in match]
    if "-16" not in profile:  # that release numbers functions differently
        called = set(match.profile._store.columns.call_fid) - {0}
        assert {fid: match.binary._program.table.fid(found.callees[fid]) for fid in called} == {
            fid: fid for fid in called
        }


def test_a_name_outlasts_any_change_of_code(builds):
    new = function("work", CONSTANT) + function("other", LOOP)
    assert builds(function("work", LOOP), new, "work").pairs == [("work", "name")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("work", "work.isra.0"),
        ("work.constprop.1", "work"),
        ("work.llvm.123", "work.llvm.98765"),
        ("_ZN4demo4work17h0123456789abcdefE", "_ZN4demo4work17hfedcba9876543210E"),
    ],
)
def test_suffixes_may_change(builds, old, new):
    assert builds(function(old, LOOP), function(new, LONGER_LOOP), old).pairs == [(new, "suffix")]


def test_clones_are_told_apart_by_code_and_not_by_number(builds):
    old = function("f.constprop.0", LOOP) + function("f.constprop.1", BRANCHES)
    new = function("f.constprop.0", BRANCHES) + function("f.constprop.1", LONGER_LOOP)
    found = builds(old, new, "f.constprop.0", "f.constprop.1")
    assert found.pairs == [("f.constprop.1", "suffix"), ("f.constprop.0", "suffix")]


def test_clones_with_like_code_are_told_apart_by_their_callers(builds):
    def library(body, called):
        return function("f.isra.0", body) + function("f.isra.1", body) + function("top", calling(called))

    found = builds(library(LOOP, "f.isra.0"), library(LONGER_LOOP, "f.isra.1"), "f.isra.0", "top")
    assert found.pairs == [("f.isra.1", "suffix"), ("top", "name")]


def test_statics_follow_their_code_when_the_link_order_changes(builds):
    old = {"a.c": function("step", LOOP, static=True), "b.c": function("step", BRANCHES, static=True)}
    new = {"b.c": old["b.c"], "a.c": function("step", LONGER_LOOP, static=True)}
    assert builds(old, new, "step/1", "step/2").pairs == [("step/2", "file"), ("step/1", "file")]


def test_many_clones_are_paired_in_their_order(builds):
    names = [f"f.isra.{number}" for number in range(40)]
    old = function("first", CONSTANT) + "".join(function(name, LOOP) for name in names)
    new = function("first", CONSTANT) + "".join(function(f"f.isra.{100 + at}", LONGER_LOOP) for at in range(40))
    assert builds(old, new, "first", *names).pairs[1:] == [(f"f.isra.{100 + at}", "suffix") for at in range(40)]


def test_a_static_stays_in_its_file_when_the_profile_names_it(builds):
    old = {"a.c": function("step", LOOP, static=True), "b.c": function("step", BRANCHES, static=True)}
    new = {"b.c": function("step", LOOP, static=True), "a.c": function("step", CONSTANT, static=True)}
    assert builds(old, new, "step/a.c/1").pairs == [("step/2", "name")]


def test_a_changed_signature_finds_its_overload(builds):
    old, new = "_ZN2ns3Box4findEN4llvm8OptionalIiEE", "_ZNK2ns3Box4findESt8optionalIiE"
    others = function("_ZN2ns3Box4findEd", BRANCHES) + function("_ZN2ns3Bag4findEi", LOOP)
    assert builds(function(old, LOOP), others + function(new, LONGER_LOOP), old).pairs == [(new, "signature")]


def test_a_changed_template_argument_finds_its_instance(builds):
    old, new = "_ZN2ns3VecIN4llvm8OptionalI4NodeEEE4growEm", "_ZN2ns3VecISt8optionalI4NodeEE4growEm"
    sources = function("_ZN2ns3VecI4EdgeE4growEm", LOOP) + function(new, LOOP)
    assert builds(function(old, LOOP), sources, old).pairs == [(new, "signature")]


def test_a_lambda_is_not_its_number(builds):
    first, second = "_ZZ3runvENK3$_0clEi", "_ZZ3runvENK3$_1clEi"
    new = function(first, CONSTANT) + function(second, LOOP)
    assert builds(function(first, LOOP), new, first).pairs == [(second, "signature")]


def test_renamed_callees_are_found_from_caller_to_caller(builds):
    def library(leaf, middle, body, decoy=""):
        middle_body = f"if (n > 3) n = {identifier(leaf)}(n); {body}"
        return function(leaf, body) + function(middle, middle_body) + decoy + function("top", calling(middle))

    new = library("mix", "stir", LONGER_LOOP, decoy=padding("pad") + function("unused", LONGER_LOOP))
    found = builds(library("mix_bits", "stir_bits", LOOP), new, "mix_bits", "stir_bits", "top")
    assert found.pairs == [("mix", "caller"), ("stir", "caller"), ("top", "name")]


def test_a_function_that_no_entry_calls_is_found_beside_its_neighbours(builds):
    def library(name, body):
        return function("before", CONSTANT) + function(name, body) + function("after", BRANCHES)

    new = function("visit_node_last", LOOP) + padding("pad") + library("visit_node_first", LOOP)
    assert builds(library("visit_node", LOOP), new, "before", "visit_node").pairs[1] == ("visit_node_first", "place")


def test_a_new_callee_with_other_code_gets_no_counts(builds):
    old = function("gone", LOOP) + function("top", calling("gone"))
    new = function("fresh", CONSTANT) + function("top", calling("fresh"))
    assert builds(old, new, "gone", "top").pairs == [None, ("top", "name")]


@pytest.mark.parametrize(
    ("body", "copies", "expected"), [(LOOP, 1, ("renamed0", "hash")), (LOOP, 2, None), ("return n + 2;", 1, None)]
)
def test_an_equal_hash_must_be_unique_and_telling(builds, body, copies, expected):
    new = padding("pad") + "".join(function(f"renamed{number}", body) for number in range(copies))
    assert builds(function("work", body), new, "work").pairs == [expected]


def test_a_cold_part_follows_its_parent(builds):
    old = function("f.isra.0", LOOP) + function("f.isra.0.cold", CONSTANT)
    new = function("f.isra.0", CONSTANT) + function("f.isra.0.cold", BRANCHES)
    new += function("f.isra.1", LOOP) + function("f.isra.1.cold", LONGER_LOOP)
    found = builds(old + RELOCATION, new + RELOCATION, "f.isra.0", "f.isra.0.cold")
    assert found.pairs == [("f.isra.1", "suffix"), ("f.isra.1.cold", "parent")]


def test_a_cold_part_that_is_gone_is_not_paired(builds):
    old = function("f", LOOP) + function("f.cold", BRANCHES)
    new = function("f", LOOP) + function("g", CONSTANT) + function("g.cold", BRANCHES)
    assert builds(old + RELOCATION, new + RELOCATION, "f", "f.cold").pairs == [("f", "name"), None]


@pytest.mark.parametrize("body", [LOOP, LONGER_LOOP])
def test_folded_entries_go_to_one_function(builds, body):
    found = builds(function("a", LOOP) + function("b", LOOP), function("a", body) + alias("b", "a"), "a", "b")
    first, second = found.result.of_entry
    assert first.function == second.function
    assert (first.how, second.how) == ("name", "folded")


@pytest.mark.parametrize("change", ["", "if (n == 77) return 0;"])
def test_stubs_are_found_from_their_call_sites(builds, change):
    stubs = imported("alpha") + imported("beta")
    body = f"if (n) n = {identifier('alpha')}(n * n); if (n > 5) n -= {identifier('beta')}(2); return n;"
    new = imported("extra") + function("first", calling("extra")) + stubs + function("top", change + body)
    found = builds(stubs + function("top", body), new, "top")
    assert [found.callee(name) for name in ("alpha@PLT", "beta@PLT", "top")] == ["alpha@PLT", "beta@PLT", "top"]


def test_a_stub_that_is_no_longer_called_is_not_guessed(builds):
    old = imported("alpha") + function("top", calling("alpha"))
    new = imported("beta") + function("other", calling("beta")) + function("top", LOOP)
    assert builds(old, new, "top").callee("alpha@PLT") is None


@pytest.mark.parametrize(
    ("symbol", "base"),
    [
        ("_ZNK2ns3BoxIiE4findEd/1", "ns::Box::find"),
        ("_ZN2ns4swapIiEEvRT_", "ns::swap"),
        ("_ZZ3runiENK3$_7clEv", "run::$_::operator_2829"),
        ("_ZN2nslsINS_3BoxEEEvRT_", "ns::operator_3c3c"),
        ("_Znot mangled", "_Znot mangled"),
    ],
)
def test_base_names(symbol, base):
    assert spell(symbol.encode()).base == base
