import re

import pytest

from boltprof import InputError, diff


@pytest.fixture
def samples(tmp_path):
    def write(weights):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.fdata"
        path.write_text("no_lbr\n" + "".join(f"1 {name} 0 {weight}\n" for name, weight in weights.items()))
        return path

    return write


def names(result, status):
    return {each.name_b or each.name_a for each in result.functions if each.status == status}


def test_similarity_is_the_sum_of_the_smaller_shares(samples):
    a, b = samples({"f": 5, "g": 4, "gone": 1}), samples({"f": 20, "g": 50, "new": 30})
    result = diff(a, b)
    assert result.similarity == diff(b, a).similarity == 0.6
    assert result.functions[:2] == (("f", "f", "common", 5, 20), (None, "new", "appeared", 0, 30))
    assert (names(result, "vanished"), result.weight_a, result.weight_b) == ({"gone"}, 10, 100)


def test_scaled_disjoint_and_empty(samples):
    weights = {f"f{number}": number**5 for number in range(1, 50)}
    assert diff(samples(weights), samples({name: 7 * weight for name, weight in weights.items()})).similarity == 1
    assert diff(samples(weights), samples({"other": 1})).similarity == 0
    assert diff(samples(weights), samples({"f1": 0})).similarity is None


def test_two_versions_of_a_program(fixtures):
    result = diff(fixtures / "demo/v1.yaml", fixtures / "demo/v2.yaml")
    assert names(result, "changed") == {"hash_word", "insert"}
    assert names(result, "vanished") == {"score", "checksum"}
    assert names(result, "appeared") == {"rank", "longest"}
    assert result.similarity == diff(fixtures / "demo/v2.yaml", fixtures / "demo/v1.yaml").similarity


@pytest.mark.parametrize("name", ["demo/v1", "lines/clang-4"])
def test_one_run_in_two_formats_is_the_same(fixtures, name):
    result = diff(fixtures / f"{name}.yaml", fixtures / f"{name}.fdata")
    assert (result.similarity, result.hashes_compared, result.warnings) == (1, False, ())


@pytest.mark.parametrize(
    ("old", "new"),
    [("f(*2)", "f"), ("f.llvm.1", "f.llvm.2"), ("f/1", "f.isra.0/2"), ("f/a.c/1", "f/1"), ("f", "f.constprop.0/1")],
)
def test_a_suffix_is_no_new_function(samples, old, new):
    assert diff(samples({old: 1}), samples({new: 1})).functions == ((old, new, "common", 1, 1),)


def test_ambiguous_names_and_cold_parts_stay_apart(samples):
    result = diff(samples({"f.llvm.1": 1, "f.llvm.2": 1, "g": 1}), samples({"f.llvm.3": 1, "g.cold": 1}))
    assert result.similarity == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pkg.(*Box).Open", "pkg.(*Box).Close"),
        ("net/http.Get/1", "net/url.Parse/1"),
        ("net/http.Get/go.go/1", "net/http.Post/go.go/1"),
        ("f@V1", "f@@V2"),
        ("f@V1", "f"),
        ("_ZN1p1A3new17h0123456789abcdefE", "_RNvMCs1234_1pNtB2_1B3new"),
    ],
)
def test_two_functions_stay_apart(samples, old, new):
    assert diff(samples({old: 1}), samples({new: 1})).similarity == 0
    assert len(diff(samples({old: 1, new: 2}), samples({old: 2, new: 1})).functions) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pkg.(*Box).Open(*2)", "pkg.(*Box).Open"),
        ("net/http.Get/go.go/1", "net/http.Get/2"),
        ("f/src/a.c/1", "f/1"),
        ("f@@V1", "f@V1"),
        ("f@@V1", "f@@V2"),
        ("_ZN1p1g17h0123456789abcdefE/1", "_RINvCs1234_1p1gmEB2_/1"),
        ("_ZN1p1A3new17h0123456789abcdefE", "_RNvMCs1234_1pNtB2_1A3new"),
        ("_ZN1p1W1w17h0123456789abcdefE", "_RNvYmNtCs1234_1p1W1w"),
        ("_ZN26_$LT$T$u20$as$u20$p..W$GT$1w17h0123456789abcdefE", "_RNvXCs1234_1pmNtB2_1W1w"),
        ("_ZN1p1g28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "_RNCNvCs1234_1p1g0B3_"),
    ],
)
def test_two_names_of_one_function_pair(samples, old, new):
    assert diff(samples({old: 1}), samples({new: 1})).functions == ((old, new, "common", 1, 1),)
    assert diff(samples({new: 1}), samples({old: 1})).functions == ((new, old, "common", 1, 1),)


def test_branches_tell_the_instances_of_a_rust_generic_apart(tmp_path):
    legacy = [f"_ZN1p1g17h{digit * 16}E" for digit in "01"]
    v0 = [f"_RINvCs1234_1p1g{kind}EB2_" for kind in "mh"]
    for file, (one, other), counts in (("a", legacy, (1, 9)), ("b", v0, (9, 1))):
        (tmp_path / file).write_text(f"1 {one} 4 1 {one} 0 0 {counts[0]}\n1 {other} 8 1 {other} 0 0 {counts[1]}\n")
    assert {each[:2] for each in diff(tmp_path / "a", tmp_path / "b").functions} == set(zip(legacy, v0, strict=True))


@pytest.mark.parametrize(
    ("old", "new", "vanished"),
    [("f.constprop.0/1", "f.constprop.1/1", True), ("f/1", "f/2", True), ("f/a.c/1", "f/2", False)],
)
def test_within_one_build_another_suffix_is_another_function(fixtures, tmp_path, old, new, vanished):
    text = (fixtures / "demo/v1.yaml").read_text()
    for file, name in (("a", old), ("b", new)):
        (tmp_path / file).write_text(re.sub(r"(name: +)insert\n", rf"\g<1>{name}\n", text))
    assert names(diff(tmp_path / "a", tmp_path / "b"), "vanished") == ({old} if vanished else set())


def test_a_source_file_tells_namesakes_apart(samples):
    result = diff(samples({"f.isra.0/a.c/1": 1, "f.isra.0/b.c/1": 9}), samples({"f/b.c/1": 9, "f/a.c/1": 1}))
    assert result.similarity == 1


@pytest.mark.parametrize("other", ["v1.dfs.yaml", "v1.std-hash.yaml"])
def test_hashes_of_another_scheme_are_not_compared(fixtures, other):
    result = diff(fixtures / "demo/v2.yaml", fixtures / "demo" / other)
    assert (result.hashes_compared, names(result, "changed")) == (False, set())
    assert "hash function or block order" in result.warnings[0]


def test_code_cannot_change_within_one_build(fixtures, tmp_path):
    original = fixtures / "demo/v1.yaml"
    (tmp_path / "p.yaml").write_text(re.sub(r"(?m)^(    hash: +)\w+", r"\g<1>0x1", original.read_text()))
    result = diff(original, tmp_path / "p.yaml")
    assert (result.hashes_compared, names(result, "changed")) == (False, set())
    assert "one build" in result.warnings[0]


def test_samples_against_branches_is_warned_of(fixtures):
    assert "samples" in diff(fixtures / "demo/v1.yaml", fixtures / "demo/v1.sample.fdata").warnings[0]


def test_samples_in_two_formats_are_warned_of(fixtures):
    assert "scales" in diff(fixtures / "demo/v1.sample.yaml", fixtures / "demo/v1.sample.fdata").warnings[0]


def test_standard_input_can_be_read_once():
    with pytest.raises(InputError, match="standard input"):
        diff("-", "-")
