"""EVEX instructions that LLVM would encode differently. The answers are llvm-bolt 22's, and one test asks it again."""

import subprocess

import pytest

import boltprof
from boltprof.binary import program_of
from boltprof.binary.obstacles import Obstacle
from tests.binary.elf_writer import TEXT, Symbol
from tests.binary.test_code import program, text_relocations
from tools.oracle import Bolt

KEPT = {
    "registers": "62f17c48 10c1",
    "masked": "62f17ccf 10c1",
    "high_registers": "62017c48 10c1",
    "scaled_displacement": "62f17c48 104001",
    "odd_displacement": "62f17c48 108001000000",
    "far_displacement": "62f17c48 108000200000",
    "zero_after_rbp": "62f17c48 104500",
    "needless_sib": "62f17c48 100420",
    "rip_relative": "62f17c48 1005f6ffffff",
    "segment_then_size": "6467 62f17c48 1000",
    "rounding": "62f17c78 58c1",
    "scalar": "62f17e08 58c1",
    "apx": "62f47c18 01c8",
    "not_evex": "c5fc 104000",
}
REENCODED = {
    "needless_zero": "62f17c48 104000",
    "needlessly_wide": "62f17c48 108040000000",
    "wide_zero_after_rbp": "62f17c48 108500000000",
    "ignored_length": "62f17e28 58c1",
    "ignored_width": "62f1fd48 fcc1",
    "index_bit_without_index": "62b17c48 1000",
    "base_bit_without_base": "62d17c48 100500000000",
    "size_then_segment": "6764 62f17c48 1000",
    "segment_without_memory": "64 62f17c48 10c1",
}
CASES = KEPT | REENCODED


@pytest.mark.parametrize("name", CASES)
def test_only_a_reencoded_instruction_costs_the_cfg(name, tmp_path):
    text = bytes.fromhex(CASES[name] + "c3")
    code = program_of(program(tmp_path, text, [Symbol("f", TEXT, len(text))])).code()
    assert code.obstacle(0) == (Obstacle.REENCODED if name in REENCODED else Obstacle.NONE)


def test_its_function_is_still_scanned_for_branches_but_not_for_addresses(tmp_path):
    first = bytes.fromhex("ffc0 ffc0 ffc0 c3")
    second = bytes.fromhex("488d05f4ffffff" + REENCODED["needless_zero"] + "e9eaffffff")  # to offsets 2 and 4
    symbols = [Symbol("first", TEXT, len(first)), Symbol("second", TEXT + len(first), len(second))]
    binary = program(tmp_path, first + second, symbols, [text_relocations()])
    assert [block.address - TEXT for block in binary.function("first").blocks] == [0, 4]


@pytest.mark.needs("llvm-bolt-22", "clang-22", "ld.lld-22")
def test_llvm_bolt_drops_the_same_functions(tmp_path):
    source = ".globl _start\n_start: call registers\n"
    for name, code in CASES.items():
        numbers = ",".join(map(str, bytes.fromhex(code)))
        source += f".globl {name}\n.type {name},@function\n{name}: .byte {numbers}\nret\n.size {name},.-{name}\n"
    path = tmp_path / "program"
    flags = ["--target=x86_64-linux-gnu", "-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-q", "-xassembler"]
    subprocess.run(["clang-22", *flags, "-", "-o", path], input=source, text=True, check=True)
    theirs = {function.name for function in Bolt().run(path, "--lite=0", "--print-cfg")[0]} & CASES.keys()
    binary = boltprof.open_binary(path)
    assert theirs == {name for name in CASES if binary.function(name).blocks} == KEPT.keys()
