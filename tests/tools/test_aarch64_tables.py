"""The committed AArch64 tables against LLVM itself."""

import pytest

from boltprof._native import _core
from tools.tables import aarch64
from tools.tables.aarch64_compare import Comparison
from tools.tables.llvm import Llvm, is_installed

EM_AARCH64 = 183
pytestmark = pytest.mark.needs("llvm-config-22", "c++")


@pytest.fixture(scope="module")
def llvm():
    if not is_installed(22):
        pytest.skip("LLVM 22's headers are not installed")
    return Llvm(22, aarch64.TRIPLE)


def test_every_name_and_mnemonic(llvm):
    expected = [(opcode.name, opcode.mnemonic) for opcode in llvm.opcodes]
    assert [_core.opcode(EM_AARCH64, number) for number in range(len(expected))] == expected
    with pytest.raises(IndexError):
        _core.opcode(EM_AARCH64, len(expected))


def test_random_words(llvm):
    comparison = Comparison(llvm)
    comparison.check_random(50_000, seed=1)
    assert comparison.differences == []
    assert len(comparison.opcodes) > 2000


def test_overlapping_registers(llvm):
    for word in (0x2A0103E0, 0x1E6E1000, 0x4C40A01F, 0xA4024400, 0x25221C20):
        code = word.to_bytes(4, "little")
        decoded = llvm.decode(code)
        written = [decoded.operands[0], *llvm.opcodes[decoded.opcode].implicit_writes]
        found = {number for number in range(len(llvm.registers)) if _core.writes(EM_AARCH64, code, number)}
        assert found == set().union(*(llvm.registers[number].overlaps for number in written))
