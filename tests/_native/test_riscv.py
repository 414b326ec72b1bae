"""The RISC-V decoder on words whose meaning the architecture defines, and the extensions that a binary turns on."""

import pytest

import boltprof
from boltprof._native import _core
from tools.fixtures import FIXTURES

EM_RISCV = 243
X0 = 60  # LLVM's number


def code(*words):
    return b"".join(word.to_bytes(4 if word & 3 == 3 else 2, "little") for word in words)


@pytest.mark.parametrize(
    ("word", "name", "flow", "target"),
    [
        (0x010000EF, "JAL", "CALL", 16),
        (0xFF9FF06F, "JAL", "JUMP", -8),
        (0xFEB50EE3, "BEQ", "CONDITIONAL_JUMP", -4),
        (0xC119, "C_BEQZ", "CONDITIONAL_JUMP", 6),
        (0xBFFD, "C_J", "JUMP", -2),
        (0x9502, "C_JALR", "INDIRECT_CALL", None),
        (0x8502, "C_JR", "INDIRECT_JUMP", None),
        (0x8082, "C_JR", "RETURN", None),
        (0x00028067, "JALR", "RETURN", None),
        (0x00030067, "JALR", "INDIRECT_JUMP", None),
        (0x00000013, "ADDI", "NOP", None),
        (0x00100013, "ADDI", "PLAIN", None),
        (0x0001, "C_NOP", "NOP", None),
        (0x0000, "C_UNIMP", "TRAP", None),
        (0x9002, "C_EBREAK", "PLAIN", None),
    ],
)
def test_flows_and_targets(word, name, flow, target):
    [(_, size, opcode, found, relative, *_)] = _core.decode(EM_RISCV, code(word))
    assert (_core.opcode(EM_RISCV, opcode)[0], _core.Flow(found).name) == (name, flow)
    assert relative == (0 if target is None else target - size)


def test_both_halves_of_a_long_call_have_its_target():
    swept = _core.decode(EM_RISCV, code(0x00001097, 0xFF0080E7))  # auipc ra, 1; jalr -16(ra)
    assert [offset + size + relative for offset, size, _, _, relative, *_ in swept] == [0xFF0, 0xFF0]


def test_a_sweep_ends_at_half_an_instruction():
    assert len(_core.decode(EM_RISCV, code(0x8082, 0x010000EF)[:-1])) == 1


def test_written_registers():
    assert [reg for reg in range(X0, X0 + 32) if _core.writes(EM_RISCV, code(0x00C58533), reg)] == [X0 + 10]


@pytest.mark.parametrize(
    ("extension", "decoded"), [(b"_zba1p0", [True, False]), (b"_zbb1p0", [False, True]), (b"_zzz1p0", [False, False])]
)
def test_attributes_say_what_is_an_instruction(tmp_path, extension, decoded):
    (tmp_path / "binary").write_bytes((FIXTURES / "riscv/pie").read_bytes().replace(b"_zba1p0", extension))
    binary = boltprof.open_binary(tmp_path / "binary")
    names = "uses_a_listed_extension", "uses_an_unlisted_extension"
    assert [bool(binary.function(name).blocks) for name in names] == decoded
