"""AArch64 linker veneers, with and without symbols."""

import struct
import subprocess

import pytest

from boltprof.binary import program_of
from boltprof.binary.obstacles import Obstacle
from tests.binary.elf_writer import TEXT, Symbol
from tests.binary.test_code import program, text_relocations
from tools.compare import compare
from tools.oracle import Bolt

RET, NOP, B, BL = 0xD65F03C0, 0xD503201F, 0x14000000, 0x94000000
VENEER = [0x90000010, 0x91000210, 0xD61F0200]


def one_function(tmp_path, body, after):
    text = struct.pack(f"<{len(body + after)}I", *body, *after)
    return program(tmp_path, text, [Symbol("f", TEXT, 4 * len(body))], [text_relocations()], machine=183)


def test_those_that_are_branched_to_are_functions_in_that_order(tmp_path):
    table = program_of(one_function(tmp_path, [BL | 9, BL | 2, RET], VENEER * 3)).table
    found = [(table.primary_name(index), table.fid(index), table.size(index)) for index in range(len(table))]
    assert found == [("f", 1, 12), ("FUNCat0x100c", 3, 12), ("FUNCat0x1024", 2, 12)]


def test_a_branch_to_one_just_past_the_end_is_a_tail_call(tmp_path):
    cfg = program_of(one_function(tmp_path, [NOP, B | 1], VENEER)).code().cfg(0)
    assert [site.offset for site in cfg.sites(0)] == [4]


@pytest.mark.parametrize(
    ("after", "obstacle"),
    [([*VENEER, 0, *VENEER], Obstacle.NONE), ([B | 5, NOP, *VENEER], Obstacle.BAD_PADDING)],
)
def test_they_are_padding_but_a_branch_over_them_is_not(tmp_path, after, obstacle):
    assert (
        program_of(one_function(tmp_path, [BL | after.index(VENEER[0]) + 2, RET], after)).code().obstacle(0) == obstacle
    )


def function(name, *lines):
    return "\n".join([f".globl {name}\n.type {name},%function\n{name}:", *lines, f".size {name},.-{name}\n"])


FAR = (
    function("_start", "bl far", "bl near", "bl farther", "ret")
    + function("near", "cbz x0,1f", "b far", "1: ret")
    + '.section .far,"awx"\n'  # writable, or lld would keep one segment and fill the gap
    + function("far", "bl near", "ret")
    + function("farther", "ret")
)
ERRATUM = (
    ".balign 4096\n"
    + function("_start", "bl near", ".rept 1021\nnop\n.endr", "adrp x0,v", "ldr x1,[x1]", "ldr x2,[x0,:lo12:v]", "ret")
    + function("near", "ret")
    + ".data\nv: .quad 0\n"
)
LAYOUTS = {
    "page": (FAR, ["-pie", "--section-start=.far=0x20000000"]),
    "absolute": (FAR, ["--section-start=.far=0x220000000"]),
    "erratum": (ERRATUM, ["--fix-cortex-a53-843419", "-Tdata=0x2000000"]),
}


@pytest.mark.needs("llvm-bolt-22", "aarch64-linux-gnu-as", "aarch64-linux-gnu-ld", "ld.lld-22", "llvm-objcopy-22")
@pytest.mark.parametrize("linker", ["aarch64-linux-gnu-ld", "ld.lld-22"])
@pytest.mark.parametrize(
    ("layout", "named"), [("page", True), ("page", False), ("absolute", False), ("erratum", False)]
)
def test_llvm_bolt_agrees(linker, layout, named, tmp_path):
    source, flags = LAYOUTS[layout]
    path = tmp_path / "program"
    subprocess.run(["aarch64-linux-gnu-as", "-o", tmp_path / "o"], input=source, text=True, check=True)
    subprocess.run([linker, "-q", "-Ttext=0x400000", *flags, tmp_path / "o", "-o", path], check=True)
    if not named:
        before = path.read_bytes()
        subprocess.run(["llvm-objcopy-22", "-w", "-N*veneer", "-N*Thunk*", "-N*843419*", path], check=True)
        assert len(path.read_bytes()) < len(before)
    comparison = compare(Bolt(), path)
    assert comparison.passed, comparison.report()
