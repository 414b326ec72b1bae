"""Each rule of function pairing, on two builds of a small library."""

import pytest

import boltprof
from boltprof.matching import outcome_of
from boltprof.repairing.function_pairs.pairing import pair_functions
from boltprof.repairing.function_pairs.similar_symbols import identifier_overlap, spell
from tests.repairing.function_pairs.builds import (
    BRANCHES,
    CONSTANT,
    LONGER_LOOP,
    LOOP,
    RELOCATION,
    Builds,
    alias,
    calling,
    function,
    identifier,
    imported,
    padding,
)

pytestmark = pytest.mark.needs("gcc")


@pytest.fixture
def builds(tmp_path):
    return lambda old, new, *names, with_old=False: Builds(tmp_path, old, new, names, with_old)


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


def test_a_clone_that_fits_yields_to_the_one_that_its_caller_calls(builds):
    def library(hot):
        leaves = "".join(function(f"g.isra.{number}", LOOP) for number in (0, 1))
        clones = "".join(function(f"f.isra.{number}", calling(f"g.isra.{number}")) for number in (0, 1))
        return leaves + clones + function("top", calling(f"f.isra.{hot}"))

    found = builds(library(0), library(1), "g.isra.0", "f.isra.0", "top")
    assert found.pairs == [("g.isra.1", "suffix"), ("f.isra.1", "suffix"), ("top", "name")]


@pytest.mark.parametrize(("factors", "expected"), [((11, 13), "f.constprop.0"), ((13, 11), "f.constprop.1")])
def test_clones_with_one_hash_are_told_apart_by_their_constants(builds, factors, expected):
    def library(factors):
        return "".join(function(f"f.constprop.{at}", f"n += {k}; {LOOP}") for at, k in enumerate(factors))

    assert builds(library((11, 13)), library(factors), "f.constprop.0").pairs[0][0] == expected


def test_clones_that_became_one_function_all_go_there(builds):
    def top(first, second):
        return function("top", f"n = {identifier(first)}(n); {calling(second)}")

    old = function("f.isra.0", LOOP) + function("f.isra.1", BRANCHES) + top("f.isra.0", "f.isra.1")
    found = builds(old, function("f", LOOP) + top("f", "f"), "f.isra.0", "f.isra.1", "top")
    assert found.pairs[:2] == [("f", "suffix"), ("f", "folded")]


@pytest.mark.parametrize(("body", "expected"), [(CONSTANT, None), (LOOP, ("f.part.0", "suffix"))])
def test_counts_that_lie_in_an_inlined_head_stay_out_of_the_rest(builds, body, expected):
    assert builds(function("f", body), function("f.part.0", LONGER_LOOP), "f").pairs == [expected]


@pytest.mark.parametrize(("branches", "expected"), [(20, ("core", "moved")), (2, ("work", "name"))])
def test_much_work_follows_the_code_out_of_a_wrapper(builds, branches, expected):
    body = "if (n & 4) n += 9;" * branches + LOOP
    new = function("other", CONSTANT) + function("core", body)
    new += function("work", f"n = {identifier('other')}(n); {calling('core')}")
    found = builds(function("work", body), new, "work")
    assert (found.pairs, found.callee("work")) == ([expected], "work")


@pytest.mark.parametrize(("with_old", "expected"), [(False, ("spare", "caller")), (True, None)])
def test_a_function_that_the_old_binary_had_is_no_new_name(builds, with_old, expected):
    spare = function("spare", LONGER_LOOP)
    old = function("gone", LOOP) + spare + function("top", calling("gone"))
    assert builds(old, spare + function("top", calling("spare")), "gone", "top", with_old=with_old).pairs[0] == expected


def test_the_one_new_callee_succeeds_the_one_that_is_gone(builds):
    old = function("unpack", LOOP) + function("top", calling("unpack"))
    new = function("expand", "int s = 1; while (n--) s = n & 1 ? s * n : s / 3; return s;") + function(
        "top", f"n ^= 5; return {identifier('expand')}(n) / n;"
    )
    assert builds(old, new, "unpack", "top").pairs[0] == ("expand", "caller")


@pytest.mark.parametrize(("with_old", "expected"), [(False, "step/1"), (True, "step/2")])
def test_the_old_binary_tells_a_statics_file(builds, with_old, expected):
    files = {name: function("step", LOOP, static=True) for name in ("a.c", "b.c")}
    assert builds(files, dict(reversed(files.items())), "step/1", with_old=with_old).pairs[0][0] == expected


@pytest.mark.parametrize(("with_old", "expected"), [(False, None), (True, ("b", "name"))])
def test_the_old_binary_tells_an_entrys_aliases(builds, with_old, expected):
    old, new = function("a", LOOP) + alias("b", "a"), function("b", CONSTANT)
    assert builds(old, new, "a", with_old=with_old).pairs == [expected]


@pytest.mark.parametrize(("with_old", "expected"), [(False, None), (True, "alpha@PLT")])
def test_the_old_binary_names_a_stub(builds, with_old, expected):
    old = imported("alpha") + function("top", calling("alpha"))
    new = imported("alpha") + function("other", calling("alpha")) + function("top", LOOP)
    assert builds(old, new, "top", with_old=with_old).callee("alpha@PLT") == expected


def test_a_stub_is_found_in_the_caller_of_an_inlined_function(builds):
    old = imported("alpha") + function("inner", calling("alpha")) + function("top", calling("inner"))
    new = imported("alpha") + function("top", f"if (n) n /= {identifier('alpha')}(n); {LOOP}")
    found = builds(old, new, "inner", "top")
    assert (found.pairs[0], found.callee("alpha@PLT")) == (None, "alpha@PLT")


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


def test_a_method_is_found_in_a_new_inline_namespace(builds):
    old, new = "_ZN2ns3Box4findEi", "_ZN2ns2v23Box4findEi"
    sources = function("first", CONSTANT) + function("_ZN2ns2v23Bag4findEi", LONGER_LOOP) + function(new, LONGER_LOOP)
    assert builds(function("first", CONSTANT) + function(old, LOOP), sources, "first", old).pairs[1] == (new, "place")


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


@pytest.mark.parametrize(
    ("first", "second", "share"),
    [
        ("_Z1fN4llvm8OptionalIiEE", "_Z1fSt8optionalIiE", 4 / 5),
        ("_ZN3BoxILi12EEC2ES1_T0_", "_ZN3BoxILin7EED1Ev", 1),
        ("_ZZ3runvENK3$_0clEi", "_ZZ3runvENK4$_12clEi", 1),
        ("_Z3one", "_Z3two", 0),
        ("_Z3one9999cut", "_Z3one", 2 / 3),
    ],
)
def test_identifiers_are_compared_without_their_codes(first, second, share):
    assert identifier_overlap(first.encode(), second.encode()) == pytest.approx(share)
