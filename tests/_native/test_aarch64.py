"""The AArch64 decoder against answers recorded from LLVM 22."""

import re
from pathlib import Path

import pytest

from boltprof._native import _core

EM_AARCH64 = 183
NATIVE = Path(__file__).parents[2] / "boltprof/_native"
NAMES = (NATIVE / "generated/aarch64_names.h").read_text()
OPCODES = {name: int(number) for name, number in re.findall(r"BP_A64_OP_(\w+) (\d+)", NAMES)}
REGISTERS = {name: int(number) for name, number in re.findall(r"BP_A64_REG_(\w+) (\d+)", NAMES)}
REGISTER_NAMES = {number: name for name, number in REGISTERS.items()}
FLOWS = [flow.name for flow in _core.Flow]
RET = "d65f03c0"

# The name, the mnemonic and the operands. A register that C does not name is `r` and LLVM's number.
RECORDED = [
    ("a9be7bfd", "STPXpre stp SP FP LR SP -4"),
    ("a8c27bfd", "LDPXpost ldp SP FP LR SP 4"),
    ("910003fd", "ADDXri add FP SP 0 0"),
    ("aa0103e0", "ORRXrs orr X0 XZR X1 0"),
    ("12800000", "MOVNWi movn W0 0 0"),
    ("f2f7dde3", "MOVKXi movk X3 X3 48879 48"),
    ("91400420", "ADDXri add X0 X1 1 12"),
    ("8b218841", "ADDXrx add X1 X2 W1 34"),
    ("6b810c1f", "SUBSWrs subs WZR W0 W1 131"),
    ("92781c20", "ANDXri and X0 X1 7687"),
    ("7200001f", "ANDSWri ands WZR W0 0"),
    ("d37df020", "UBFMXri ubfm X0 X1 61 60"),
    ("331c1c20", "BFMWri bfm W0 W0 W1 28 7"),
    ("9a9fb020", "CSELXr csel X0 X1 XZR 11"),
    ("fa431804", "CCMPXi ccmp X0 3 4 1"),
    ("9b020c20", "MADDXrrr madd X0 X1 X2 X3"),
    ("f947fc20", "LDRXui ldr X0 X1 511"),
    ("b85fc020", "LDURWi ldur W0 X1 -4"),
    ("38614841", "LDRBBroW ldrb W1 X2 W1 0 0"),
    ("b8a27820", "LDRSWroX ldrsw X0 X1 X2 0 1"),
    ("a9400020", "LDPXi ldp X0 X0 X1 0"),  # unpredictable, but LLVM decodes it
    ("f0ffffe0", "ADRP adrp X0 -1"),
    ("30ffffe1", "ADR adr X1 -3"),
    ("b70fffc5", "TBNZX tbnz X5 33 -2"),
    ("54000048", "Bcc b. 8 2"),
    ("d65f03c0", "RET ret LR"),
    ("d503245f", "HINT hint 34"),
    ("d503233f", "PACIASP hint#25"),
    ("d4207d00", "BRK brk 1000"),
    ("00000007", "UDF udf 7"),
    ("d53bd040", "MRS mrs X0 56962"),
    ("d50342df", "MSRpstateImm4 msr 30 2"),
    ("d51b4401", "MSR msr 55840 X1"),
    ("d509729f", "BRB_IALL brbiall"),
    ("3a00086d", "SETF8 setf8 W3"),
    ("88e0fc41", "CASALW casal W0 W0 W1 X2"),
    ("19010440", "CPYFP cpyfp[ X0 X1 X2 X0 X1 X2"),
    ("1e6e1000", "FMOVDi fmov r48 112"),
    ("1e18f420", "FCVTZSSWSri fcvtzs W0 r177 3"),
    ("6f00e400", "MOVIv2d_ns movi r144 0"),
    ("6f3b0441", "USHRv4i32_shift ushr r145 r146 5"),
    ("4fa21820", "FMLAv4i32_indexed fmla r144 r144 r145 r146 3"),
    ("4cdfa01f", "LD1Twov16b_POST ld1 X0 r666 X0 XZR"),
    ("a4024400", "LD1B ld1b r268 r113 X0 X2"),
    ("25221c20", "WHILELO_PXX_B whilelo r112 X1 X2"),
    ("80832041", "FMOPA_MPPZZ_S fmopa r328 r328 r112 r113 r270 r271"),
]


def code(*words):
    return b"".join(bytes.fromhex(word)[::-1] for word in words)


def show_operand(value, is_register, _position, _width):
    return REGISTER_NAMES.get(value, f"r{value}") if is_register else str(value)


def listing(data):
    return [
        " ".join([*_core.opcode(EM_AARCH64, opcode), *(show_operand(*operand) for operand in operands)])
        for _, _, opcode, *_, operands in _core.decode(EM_AARCH64, data)
    ]


@pytest.mark.parametrize(("word", "expected"), RECORDED)
def test_opcode_and_operands(word, expected):
    assert listing(code(word)) == [expected]


def test_a_sweep_gives_offsets_and_sizes():
    swept = _core.decode(EM_AARCH64, code(*(word for word, _ in RECORDED)))
    assert [one[:2] for one in swept] == [(4 * i, 4) for i in range(len(RECORDED))]


def test_named_opcodes_have_their_numbers():
    assert {_core.opcode(EM_AARCH64, number)[0]: number for number in OPCODES.values()} == OPCODES
    assert "ADRP" in OPCODES


@pytest.mark.parametrize(
    "word",
    [
        pytest.param("ffffffff", id="unallocated"),
        pytest.param("9240fc00", id="a logical immediate of all ones"),
        pytest.param("8bc10000", id="an add that rotates"),
        pytest.param("0b018000", id="a 32-bit add shifted by 32"),
        pytest.param("8b217400", id="an extension shifted by 5"),
        pytest.param("19000440", id="a copy with one register for both pointers"),
        pytest.param("a41f4400", id="an SVE load indexed by xzr"),
    ],
)
def test_the_sweep_stops_at_an_invalid_word(word):
    assert listing(code(RET, word, RET)) == ["RET ret LR"]


@pytest.mark.parametrize("size", range(4))
def test_the_sweep_stops_at_part_of_a_word(size):
    assert listing(code(RET) + bytes(size)) == ["RET ret LR"]


@pytest.mark.parametrize(
    ("word", "flow", "relative", "pc_relative"),
    [
        ("d503201f", "NOP", 0, False),
        ("d503245f", "PLAIN", 0, False),  # bti c
        ("d4207d00", "PLAIN", 0, False),  # brk
        ("14000000", "JUMP", -4, False),
        ("16000000", "JUMP", -(1 << 27) - 4, False),
        ("95ffffff", "CALL", (1 << 27) - 8, False),
        ("54000048", "CONDITIONAL_JUMP", 4, False),
        ("b4ffffe0", "CONDITIONAL_JUMP", -8, False),  # cbz
        ("b70fffc5", "CONDITIONAL_JUMP", -12, False),  # tbnz
        ("d61f0200", "INDIRECT_JUMP", 0, False),
        ("d63f0020", "INDIRECT_CALL", 0, False),
        (RET, "RETURN", 0, False),
        ("d65f0bff", "RETURN", 0, False),  # retaa
        ("30ffffe1", "PLAIN", -7, True),  # adr
        ("58000080", "PLAIN", 12, True),  # ldr of a literal
        ("f0ffffe0", "PLAIN", 0, False),  # adrp
    ],
)
def test_flow_and_target(word, flow, relative, pc_relative):
    [(_, _, _, number, *target, memory, _)] = _core.decode(EM_AARCH64, code(word))
    assert (FLOWS[number], *target, memory) == (flow, relative, pc_relative, -1)


@pytest.mark.parametrize(
    ("word", "written"),
    [
        pytest.param("2a0103e0", "W0 X0", id="mov w0, w1"),
        pytest.param("a8c27bfd", "FP LR SP W29 W30 WSP", id="ldp with writeback"),
        pytest.param("f9000020", "", id="str"),
        pytest.param("94000001", "LR W30", id="bl"),
        pytest.param("eb01001f", "NZCV WZR XZR", id="cmp"),
    ],
)
def test_written_registers(word, written):
    assert (
        sorted(name for name, number in REGISTERS.items() if _core.writes(EM_AARCH64, code(word), number))
        == written.split()
    )
    assert not _core.writes(EM_AARCH64, code(word), 1 << 20)
