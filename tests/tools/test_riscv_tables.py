"""The committed RISC-V tables against LLVM itself."""

import pytest

from boltprof._native import _core
from tools.tables import riscv
from tools.tables.llvm import Llvm, is_installed
from tools.tables.riscv_compare import EM_RISCV, Comparison

pytestmark = pytest.mark.needs("llvm-config-22", "c++")


@pytest.fixture(scope="module")
def llvm():
    if not is_installed(22):
        pytest.skip("LLVM 22's headers are not installed")
    return Llvm(22, riscv.TRIPLE)


def test_random_words(llvm):
    comparison = Comparison(llvm)
    comparison.check_random(50_000, seed=1)
    assert comparison.differences == []
    assert len(comparison.opcodes) > 600
    for number in comparison.opcodes:
        assert _core.opcode(EM_RISCV, number) == (llvm.opcodes[number].name, llvm.opcodes[number].mnemonic)


def test_every_compressed_instruction(llvm):
    comparison = Comparison(llvm)
    for half in range(1 << 16):
        comparison.check(half.to_bytes(2, "little"))
    assert comparison.differences == []
    assert comparison.agreed > 45_000
