"""The committed tables against LLVM itself."""

import pytest

from boltprof._native import _core
from tools.tables import x86
from tools.tables.llvm import Llvm, is_installed
from tools.tables.x86_compare import Comparison

EM_X86_64 = 62
pytestmark = pytest.mark.needs("llvm-config-22", "c++")


@pytest.fixture(scope="module")
def llvm():
    if not is_installed(22):
        pytest.skip("LLVM 22's headers are not installed")
    return Llvm(22, x86.TRIPLE)


def test_every_name_and_mnemonic(llvm):
    expected = [(opcode.name, opcode.mnemonic) for opcode in llvm.opcodes]
    assert [_core.opcode(EM_X86_64, number) for number in range(len(expected))] == expected
    with pytest.raises(IndexError):
        _core.opcode(EM_X86_64, len(expected))


def test_random_encodings(llvm):
    comparison = Comparison(llvm)
    comparison.check_random(30_000, seed=1)
    assert comparison.differences == []
    assert len(comparison.opcodes) > 1500


def test_overlapping_registers(llvm):
    for code in ("88cc", "88c8", "6689c8", "4989c8", "c5fc28c1", "c5f890c9", "62f2774868d2"):
        written = llvm.registers[llvm.decode(bytes.fromhex(code)).operands[0]]
        found = {
            number for number in range(len(llvm.registers)) if _core.writes(EM_X86_64, bytes.fromhex(code), number)
        }
        assert found == written.overlaps
