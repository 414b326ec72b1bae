import pytest

import boltprof
from tests.matching.building import BRANCH, CONSTANT, LOOP, build, function, profile_of, run
from tests.matching.editing import FIXTURES

pytestmark = pytest.mark.needs("gcc")

RENAME = "rename the entry, or profile this build"
LEGACY, V0 = "_ZN4demo5parse17h{}E", "_RNvCs{}_4demo5parse"
CHANGES = [
    ("a", "a.llvm.81", "suffix gained"),
    ("b.llvm.81", "b", "suffix lost"),
    ("c/1", "c.lto_priv.0", "suffix gained"),
    ("d.isra.0/1", "d.isra.3/1", "suffix changed"),
    ("e.part.0/1", "e/1", "suffix lost"),
    ("f.constprop.0/1", "f.isra.0/1", "suffix changed"),
    ("g/1", "g.__uniq.2817/1", "suffix gained"),
    ("h/1", "h", "became global"),
    ("i", "i/1", "became static"),
    ("j/old.c/1", "j/1", "static's file changed"),
    (LEGACY.format("0123456789abcdef"), LEGACY.format("fedcba9876543210"), "Rust hash changed"),
    (V0.format("1a2B3c4D5e6"), V0.format("Zy9Xw8Vu7T"), "Rust hash changed"),
]
OLD_NAMES = [old for old, _, _ in CHANGES]


def source(names, body=LOOP):
    return "".join(function(name.partition("/")[0], body, static="/" in name) for name in names)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renames")
    profile = profile_of(build(folder, "old", {"old.c": source(OLD_NAMES)}), *OLD_NAMES)
    new_names = [new for _, new, _ in CHANGES]
    return {
        body: boltprof.match(profile, build(folder, f"new{number}", {"new.c": source(new_names, body)}))
        for number, body in enumerate((LOOP, BRANCH))
    }


@pytest.mark.parametrize(("old", "new", "change"), CHANGES)
def test_the_likely_function_is_named_and_its_code_compared(rebuilt, old, new, change):
    same, other = rebuilt[LOOP].by_name(old), rebuilt[BRANCH].by_name(old)
    assert (same.verdict, other.verdict) == ("unmatched", "unmatched")
    new = f"demo::parse ({new})" if change == "Rust hash changed" else new
    assert same.reasons == (f"{change}, same code: likely {new}; {RENAME}", "no such symbol")
    assert other.reasons[0] == f"{change}, other code: likely {new}; profile this build"


def test_a_build_with_every_name_changed_is_no_other_program(rebuilt):
    assert [each.code for each in rebuilt[LOOP].diagnostics] == ["no-relocations"]


def match_across(folder, old, new, *names):
    return boltprof.match(profile_of(build(folder, "old", old), *names), build(folder, "new", new))


def test_the_clone_with_the_same_code_is_preferred(tmp_path):
    new = function("f.isra.1", BRANCH) + function("f.isra.2", LOOP)
    (entry,) = match_across(tmp_path, {"a.c": function("f.isra.0")}, {"a.c": new}, "f.isra.0")
    assert entry.reasons[0] == f"suffix changed, same code: likely f.isra.2; {RENAME}"


def test_a_function_with_an_entry_of_its_own_is_not_offered(tmp_path):
    old = function("f") + function("f.part.0")
    match = match_across(tmp_path, {"a.c": old}, {"a.c": function("f")}, "f", "f.part.0")
    assert match.by_name("f.part.0").reasons == ("no such symbol",)


def test_statics_swapped_by_link_order(tmp_path):
    files = {"left.c": function("helper", LOOP, static=True), "right.c": function("helper", BRANCH, static=True)}
    match = match_across(tmp_path, files, dict(reversed(files.items())), "helper/1", "helper/2")
    assert [(entry.verdict, entry.reasons[0]) for entry in match] == [
        ("stale", f"statics swapped by link order: its code is now {now}; link in the old order, or profile this build")
        for now in ("helper/2", "helper/1")
    ]


def test_an_edited_static_is_not_blamed_on_its_twin(tmp_path):
    files = {"left.c": function("helper", static=True), "right.c": function("helper", static=True)}
    edited = {**files, "left.c": function("helper", CONSTANT, static=True)}
    match = match_across(tmp_path, files, edited, "helper/1", "helper/2")
    assert match.by_name("helper/1").reasons == ("code changed: 4 blocks, now 1",)


def test_a_static_whose_number_is_gone(tmp_path):
    files = {"left.c": function("helper", BRANCH, static=True), "right.c": function("helper", static=True)}
    (entry,) = match_across(tmp_path, files, {"right.c": files["right.c"]}, "helper/2")
    assert entry.reasons[0] == f"static renumbered, same code: likely helper/1; {RENAME}"


@pytest.mark.needs("objcopy", "llvm-bolt-16")
def test_code_that_another_release_hashed_is_the_same_code(tmp_path):
    binary, profile = FIXTURES / "demo/v1", tmp_path / "16.yaml"
    run("llvm-bolt-16", binary, "-data", FIXTURES / "demo/v1.fdata", "-w", profile, "-o", tmp_path / "unused")
    assert boltprof.match(profile, binary).by_name("main").verdict == "stale"
    run("objcopy", "--redefine-sym=main=main.llvm.5", binary, tmp_path / "new")
    reason = boltprof.match(profile, tmp_path / "new").by_name("main").reasons[0]
    assert reason == f"suffix gained, same code: likely main.llvm.5; {RENAME}"
