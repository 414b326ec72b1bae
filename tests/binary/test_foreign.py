import json
import subprocess
import sys

import pytest

import boltprof
from boltprof.cli import main
from tests.matching.building import BRANCH, build, function, profile_of

pytestmark = pytest.mark.needs("clang-22", "ld.lld-22")

SOURCES = {
    "left.c": function("helper", static=True) + function("gone"),
    "right.c": function("helper", BRANCH, static=True) + function("work") + function("moved.llvm.1"),
}
REBUILT = {file: text.replace('"gone"', '"fresh"').replace("llvm.1", "llvm.2") for file, text in SOURCES.items()}
MACHINES = {
    "riscv32-linux-gnu": "riscv (32-bit)",
    "powerpc64le-linux-gnu": "ppc64",
    "powerpc-linux-gnu": "ppc (32-bit, big-endian)",
    "aarch64_be-linux-gnu": "aarch64 (big-endian)",
    "i386-linux-gnu": "i386 (32-bit)",
    "x86_64-linux-gnux32": "x86-64 (32-bit)",
    "thumbv7-linux-gnueabi": "arm (32-bit)",
}


def cross_build(folder, target, sources=REBUILT):
    flags = f"--target={target}", "-fuse-ld=lld-22", "-Wl,--build-id=0x00c0ffee", *["-mthumb"] * ("thumb" in target)
    return build(folder, target, sources, *flags, compiler="clang-22")


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    native = cross_build(tmp_path_factory.mktemp("native"), "x86_64-linux-gnu", SOURCES)
    return profile_of(native, "helper/1", "helper/right.c/1", "work", "moved.llvm.1", "gone")


@pytest.fixture(scope="module")
def ppc64(tmp_path_factory):
    return cross_build(tmp_path_factory.mktemp("ppc64"), "powerpc64le-linux-gnu")


@pytest.mark.parametrize("target", ["powerpc-linux-gnu", "powerpc64le-linux-gnu"])
def test_a_build_id_is_found_in_a_section_of_any_name(tmp_path, target):
    path = cross_build(tmp_path, target)
    path.write_bytes(path.read_bytes().replace(b".note.gnu.build-id", b".notes".ljust(18, b"\0")))
    assert boltprof.open_binary(path).build_id == "00c0ffee"


@pytest.mark.parametrize("target", MACHINES)
def test_entries_are_matched_by_name(tmp_path, profile, target):
    match = boltprof.match(profile, cross_build(tmp_path, target))
    assert (match.binary.machine, match.binary.build_id) == (MACHINES[target], "00c0ffee")
    assert [(entry.verdict, entry.fits, entry.function and entry.function.names) for entry in match] == [
        ("unchecked", None, ("helper/1", "helper/left.c/1")),
        ("unchecked", None, ("helper/2", "helper/right.c/1")),
        ("unchecked", None, ("work",)),
        ("unchecked", None, ("moved.llvm.2",)),
        ("unmatched", None, None),
    ]
    work = match.by_name("work")
    assert (work.exec_count, work.blocks, work.function.blocks, work.function.hash) == (10, (), (), 0)
    assert "thumb" not in target or work.address % 2 == 0
    (warning,) = match.warnings
    assert "nothing else was checked" in warning
    assert "llvm-bolt stops" in warning


def test_both_reports_say_that_nothing_else_was_checked(profile, ppc64, capsys):
    assert main(["match", str(profile), str(ppc64)]) == 0
    assert capsys.readouterr().out.splitlines()[:2] == [
        "80.0% of the profile matches by name, by weight (4 of 5 entries).",
        "Nothing else was checked: ppc64 is not decoded.",
    ]
    assert main(["match", str(profile), str(ppc64), "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["code_checked"] is False
    assert document["functions"][0]["reasons"] == ["matched by name: nothing else was checked"]


def test_a_function_descriptor_stands_for_its_function(tmp_path):
    source = '.text\n.Lcode: blr\n.section .opd,"aw"\n'
    for name in ("first", "second"):
        source += f".globl {name}\n.type {name},@function\n{name}: .quad .Lcode, 0, 0\n.size {name}, 400\n"
    binary = boltprof.open_binary(cross_build(tmp_path, "powerpc64-linux-musl", {"a.s": source}))
    assert binary.function("second").address == binary.function("first").address + 24


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_truncated_file_is_named(tmp_path, ppc64, kept):
    data = ppc64.read_bytes()
    (tmp_path / "cut").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(boltprof.InputError, match="truncated"):
        boltprof.open_binary(tmp_path / "cut")


def test_pyelftools_is_not_imported_for_a_decoded_binary(fixtures):
    code = "import boltprof, sys; boltprof.open_binary(sys.argv[1]); sys.exit('elftools' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, fixtures / "demo/v1"], cwd=fixtures.parent).returncode == 0


def test_optional_stages_are_ignored_with_a_warning(profile, ppc64):
    plain = boltprof.match(profile, ppc64)
    match = boltprof.match(profile, ppc64, match_profile_with_function_hash=True, match_with_call_graph=True)
    assert [entry.address for entry in match] == [entry.address for entry in plain]
    assert match.warnings[-1].startswith("ignoring --match-profile-with-function-hash, --match-with-call-graph: ")


def test_fdata_is_matched_by_name_too(tmp_path, ppc64):
    (tmp_path / "fdata").write_text("1 work 4 1 helper/2 0 0 9\n1 gone.part.0/1 4 1 work 0 0 1\n")
    match = boltprof.match(tmp_path / "fdata", ppc64)
    assert [(entry.name, entry.verdict) for entry in match if entry.weight] == [
        ("work", "unchecked"),
        ("gone.part.0/1", "unmatched"),
    ]
    assert (match.by_name("work").blocks, match.summary.usable_percent) == ((), 90)
