"""A small image with the tables of a Linux kernel, against llvm-bolt."""

import re
import subprocess

import pytest

import boltprof
from boltprof.binary import program_of
from boltprof.binary.kernel import Patch

pytestmark = pytest.mark.needs("clang-22", "ld.lld-22", "llvm-bolt-22")

KERNEL, USER = 0xFFFFFFFF80000000, 0x400000
PATCHED = {
    "key_off": (".Loff: .byte 0x0f, 0x1f, 0x44, 0, 0; ret; .Loff_to: negl %eax; ret", Patch.STATIC_KEY),
    "key_on": (".Lon: jmp .Lon_to; ret; .Lon_to: negl %eax; ret", Patch.STATIC_KEY),
    "recovers": ("notl %eax; .Lfixup: negl %eax; ret", Patch.FIXUP),
    "warns": ("ud2; negl %eax; ret", Patch.TRAP),
    "sanitized": ("ud1 2(%eax), %eax; negl %eax; ret", Patch.TRAP),
    "idles": ("hlt; negl %eax; ret", Patch.TRAP),
}
PLAIN = {
    "_start": "call key_off; ret",
    "faults": ".Lfault: movl (%rsi), %eax; ret",
    "dies": "ud2",
    "calls": ".Lcall: call dies; ret",
    "alternates": ".Lold: negl %eax; ret",
    "locks": ".Llock: lock incl (%rsi); ret",
    "pointed_at": "notl %eax; .Linside: ret",  # in relocation mode, the pointer would start a block
}
TABLES = """
.section .altinstr_replacement, "ax"
.Lnew: notl %eax
.section .rodata
.globl linux_banner, __start___jump_table, __stop___jump_table, __start_static_call_sites, __stop_static_call_sites
__start___jump_table: .long .Loff - ., .Loff_to - .; .quad key - .; .long .Lon - ., .Lon_to - .; .quad key - .
__stop___jump_table: .quad 0
__start_static_call_sites: .long .Lcall - ., key - .
__stop_static_call_sites: .quad 0
linux_banner: .string "Linux version 6.6.1"; .size linux_banner, . - linux_banner
.data
key: .quad 0, .Linside
.section __ex_table, "a"; .long .Lfault - ., .Lfixup - ., 0
.section .altinstructions, "a"; .long .Lold - ., .Lnew - ., 0; .byte 2, 2
.section .smp_locks, "a"; .long .Llock - .
.section __ksymtab, "a"
.section __ksymtab_gpl, "a"
"""
BODIES = PLAIN | {name: body for name, (body, _) in PATCHED.items()}


def link(path, build_id, base=KERNEL):
    start = "testl %edi, %edi; je 1f; incl %eax; 1:"
    text = "".join(
        f".globl {f}; .type {f}, @function; {f}: {start} {body}; .size {f}, . - {f}\n" for f, body in BODIES.items()
    )
    flags = f"-Wl,--image-base={base:#x},--no-eh-frame-hdr,--emit-relocs,--build-id={build_id}"
    command = ["clang-22", "--target=x86_64-linux", "-fuse-ld=lld", "-nostdlib", "-static", flags, "-xassembler", "-"]
    subprocess.run([*command, "-o", path], input=text + TABLES, text=True, check=True)
    return path


def bolt(binary, profile, *flags):
    command = ["llvm-bolt-22", binary, "-data", profile, "-o", "/dev/null", *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout


def accepted_names(binary, profile):
    assert not re.search("possibly stale|mismatch|does not match", bolt(binary, profile, "-v=1"))
    return set(re.findall(r"- name: +(\w+)", profile.read_text()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    link(folder / "old", "0x" + "12" * 20)
    link(folder / "new", "0x" + "34" * 20)
    (folder / "fdata").write_text("".join(f"0 [unknown] 0 1 {f} 0 0 10\n1 {f} 2 1 {f} 6 0 9\n" for f in BODIES))
    assert "Linux kernel binary detected" in bolt(folder / "old", folder / "fdata", "-w", folder / "yaml")
    return folder


def patches(binary):
    program = program_of(binary)
    return {name: patch for name in BODIES if (patch := program.patches.of(program.function(name)))}


def test_patched_functions_are_found_in_a_kernel_alone(folder, tmp_path):
    assert patches(folder / "old") == {name: patch for name, (_, patch) in PATCHED.items()}
    assert patches(link(tmp_path / "user", "sha1", USER)) == {}


def test_only_patched_functions_misfit_and_their_code_is_not_blamed(folder):
    found = boltprof.match(folder / "yaml", folder / "old")
    assert [each.code for each in found.diagnostics] == ["linux-kernel"]
    misfits = {each.name: each.reasons[0] for each in found if not each.usable}
    assert misfits == {name: patch.reason for name, (_, patch) in PATCHED.items()}


def test_a_repair_onto_the_same_build_copies_patched_entries(folder, tmp_path):
    result = boltprof.repair(folder / "yaml", folder / "old")
    boltprof.save_profile(result.profile, tmp_path / "out")
    assert accepted_names(folder / "old", tmp_path / "out") >= {*PATCHED, "_start"}
    assert {each.action for each in result.functions} == {"kept"}
    assert result.summary.after.usable_weight == result.summary.before.weight


@pytest.mark.parametrize("profile", ["yaml", "fdata"])
def test_a_repair_onto_another_build_leaves_them_out_and_says_so(folder, tmp_path, profile):
    result = boltprof.repair(
        folder / profile, folder / "new", old_binary=folder / "old" if profile == "fdata" else None
    )
    boltprof.save_profile(result.profile, tmp_path / "out")
    assert {"_start"} <= accepted_names(folder / "new", tmp_path / "out") <= set(PLAIN)
    dropped = {each.name: each.reasons for each in result.functions if each.action == "dropped"}
    assert dropped == {name: (patch.reason,) for name, (_, patch) in PATCHED.items()}
    assert any("6 entries" in each for each in result.diagnostics if each.code == "weight-dropped")


def test_converting_leaves_them_out_and_says_so(folder, tmp_path):
    warnings = boltprof.convert(folder / "fdata", tmp_path / "out", to="yaml", binary=folder / "old")
    assert accepted_names(folder / "old", tmp_path / "out") == set(PLAIN)
    assert any("6 kernel entries" in each for each in warnings if each.code == "entries-left-out")


@pytest.mark.parametrize(("build", "kept"), [("old", set(PATCHED)), ("new", set())])
def test_merging_onto_a_kernel(folder, tmp_path, build, kept):
    result = boltprof.merge([folder / "yaml"] * 2, binary=folder / build)
    boltprof.save_profile(result.profile, tmp_path / "out")
    assert accepted_names(folder / build, tmp_path / "out") & set(PATCHED) == kept
