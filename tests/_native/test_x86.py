"""The x86 decoder against answers recorded from LLVM 22."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltprof._native import _core

EM_X86_64 = 62
NATIVE = Path(__file__).parents[2] / "boltprof/_native"
NAMES = (NATIVE / "generated/x86_names.h").read_text()
OPCODES = {name: int(number) for name, number in re.findall(r"BP_X86_OP_(\w+) (\d+)", NAMES)}
REGISTERS = {name: int(number) for name, number in re.findall(r"BP_X86_REG_(\w+) (\d+)", NAMES)}
REGISTER_NAMES = {0: "-"} | {number: name for name, number in REGISTERS.items()}
FLOWS = [flow.name for flow in _core.Flow]

RECORDED = [
    ("4883ec08", "SUB64ri8 RSP RSP 8"),
    ("89c8", "MOV32rr EAX ECX"),
    ("8bc1", "MOV32rr_REV EAX ECX"),
    ("88e0", "MOV8rr AL AH"),
    ("4088e0", "MOV8rr AL SPL"),
    ("83c0ff", "ADD32ri8 EAX EAX -1"),
    ("b0ff", "MOV8ri AL -1"),
    ("b8ffffffff", "MOV32ri EAX 0xffffffff"),
    ("c1e0ff", "SHL32ri EAX EAX 255"),
    ("48b88877665544332211", "MOV64ri RAX 0x1122334455667788"),
    ("66b8feff", "MOV16ri AX 0xfffe"),
    ("c8100001", "ENTER 16 1"),
    ("4155", "PUSH64r R13"),
    ("488b05850f1600", "MOV64rm RAX RIP 1 - 0x160f85 -"),
    ("678b0510000000", "MOV32rm EAX EIP 1 - 16 -"),
    ("8b0424", "MOV32rm EAX RSP 1 - 0 -"),
    ("8b0420", "MOV32rm EAX RAX 1 RIZ 0 -"),
    ("8b0464", "MOV32rm EAX RSP 2 RIZ 0 -"),
    ("64488b042528000000", "MOV64rm RAX - 1 - 40 FS"),
    ("4a6344a8fc", "MOVSX64rm32 RAX RAX 4 R13 -4 -"),
    ("ff24c500104000", "JMP64m - 8 RAX 0x401000 -"),
    ("a18877665544332211", "MOV32ao64 0x1122334455667788 -"),
    ("f348ab", "STOSQ RDI"),
    ("67a4", "MOVSB EDI ESI -"),
    ("f3c3", "RET64"),
    ("3effe0", "JMP64r RAX"),
    ("0f44c1", "CMOV32rr EAX EAX ECX 4"),
    ("0f95c0", "SETCCr AL 5"),
    ("f60701", "TEST8mi RDI 1 - 0 - 1"),
    ("f7d8", "NEG32r EAX EAX"),
    ("90", "NOOP"),
    ("4190", "XCHG32ar R8D R8D"),
    ("f390", "PAUSE"),
    ("66662e0f1f840000000000", "NOOPW RAX 1 RAX 0 CS"),
    ("66f0ff00", "INC16m RAX 1 - 0 -"),
    ("4866ffc0", "INC16r AX AX"),
    ("f30f1efa", "ENDBR64"),
    ("666648e801000000", "CALL64pcrel32 1"),
    ("660f3a0fc108", "PALIGNRrri XMM0 XMM0 XMM1 8"),
    ("f2480f2ac7", "CVTSI642SDrr_Int XMM0 XMM0 RDI"),
    ("d8c3", "ADD_FST0r ST3"),
    ("dd4508", "LD_F64m RBP 1 - 8 -"),
    ("0f0fc19e", "PFADDrr MM0 MM0 MM1"),
    ("0f0f4008b4", "PFMULrm MM0 MM0 RAX 1 - 8 -"),
    ("c5fdfec2", "VPADDDYrr YMM0 YMM0 YMM2"),
    ("c4e3714ac230", "VBLENDVPSrrr XMM0 XMM1 XMM2 XMM3"),
    ("c4e26d92048b", "VGATHERDPSYrm YMM0 YMM2 YMM0 RBX 4 YMM1 0 - YMM2"),
    ("8fe878c2c105", "VPROTDri XMM0 XMM1 5"),
    ("8fc0", "POP64rmr RAX"),
    ("62f17cc9104001", "VMOVUPSZrmkz ZMM0 K1 RAX 1 - 64 -"),
    ("62f17458584002", "VADDPSZrmb ZMM0 ZMM1 RAX 1 - 8 -"),
    ("62f1747858c2", "VADDPSZrrb ZMM0 ZMM1 ZMM2 3"),
    ("62f27d41900c90", "VPGATHERDDZrm ZMM1 K1 ZMM1 K1 RAX 4 ZMM18 0 -"),
    ("62f37d481fca04", "VPCMPDZrri K1 ZMM0 ZMM2 4"),
    ("c4e27b4b0c18", "TILELOADD TMM1 RAX 1 RBX 0 -"),
    ("d55801c8", "ADD64rr R16 R16 R17"),
    ("62f47c1801d1", "ADD32rr_ND EAX ECX EDX"),
    ("62f4840439d8", "CCMP64rr RAX RBX 0 4"),
]


def show_operand(value, is_register, _position, _width):
    if is_register:
        return REGISTER_NAMES[value]
    return hex(value) if abs(value) > 255 else str(value)


def listing(code):
    return [
        " ".join([_core.opcode(EM_X86_64, opcode)[0], *(show_operand(*operand) for operand in operands)])
        for _, _, opcode, *_, operands in _core.decode(EM_X86_64, bytes.fromhex(code))
    ]


@pytest.mark.parametrize(("code", "expected"), RECORDED)
def test_opcode_and_operands(code, expected):
    assert listing(code) == [expected]
    assert _core.decode(EM_X86_64, bytes.fromhex(code))[0][1] == len(code) // 2


def test_a_long_sweep_gives_the_same_answers():
    assert listing("".join(code for code, _ in RECORDED) * 40) == [expected for _, expected in RECORDED] * 40


def test_registers_have_llvms_numbers():
    assert (REGISTERS["RAX"], REGISTERS["RSP"]) == (51, 61)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f0ff00", ["LOCK_PREFIX", "INC32m RAX 1 - 0 -"]),
        ("f2f0ff00", ["XACQUIRE_PREFIX", "LOCK_PREFIX", "INC32m RAX 1 - 0 -"]),
        ("f38908", ["XRELEASE_PREFIX", "MOV32mr RAX 1 - 0 - ECX"]),
        ("9bdbe3", ["WAIT", "FNINIT"]),
        ("c366", ["RET64", "DATA16_PREFIX"]),
    ],
)
def test_prefixes_that_stand_alone(code, expected):
    assert listing(code) == expected


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("06", id="32-bit only"),
        pytest.param("8dc0", id="lea of a register"),
        pytest.param("8ef8", id="no such segment"),
        pytest.param("c5f010c1", id="unused vvvv is set"),
        pytest.param("c57890c1", id="no such mask register"),
        pytest.param("c4e26d9203", id="gather without SIB"),
        pytest.param("62f1707858c2", id="rounding with EVEX.U clear"),
        pytest.param("62b97c4810c1", id="EVEX adds 16 twice"),
        pytest.param("62fcfd0c4eaa", id="EVEX cut short"),
        pytest.param("e8000000", id="immediate cut short"),
        pytest.param("8b04", id="SIB cut short"),
        pytest.param("f348", id="nothing after REX"),
        pytest.param("66" * 255 + "90", id="256 bytes"),
    ],
)
def test_the_sweep_stops_at_what_is_no_instruction(code):
    assert listing("c3" + code) == ["RET64"]


@pytest.mark.parametrize(
    ("code", "flow", "relative", "pc_relative"),
    [
        ("cc", "PLAIN", 0, False),
        ("0f05", "PLAIN", 0, False),
        ("f390", "PLAIN", 0, False),
        ("488d05f0ffffff", "PLAIN", -16, True),
        ("66c705100000000100", "PLAIN", 16, True),
        ("c5fa100520000000", "PLAIN", 32, True),
        ("678b0510000000", "PLAIN", 0, False),
        ("6690", "NOP", 0, False),
        ("0f1f4000", "NOP", 0, False),
        ("f0", "PREFIX", 0, False),
        ("e8fbffffff", "CALL", -5, False),
        ("ff1508000000", "INDIRECT_CALL", 8, True),
        ("ebfe", "JUMP", -2, False),
        ("f2e900010000", "JUMP", 256, False),
        ("7480", "CONDITIONAL_JUMP", -128, False),
        ("0f8500000080", "CONDITIONAL_JUMP", -(2**31), False),
        ("c7f804000000", "CONDITIONAL_JUMP", 4, False),
        ("3effe0", "INDIRECT_JUMP", 0, False),
        ("c20800", "RETURN", 0, False),
        ("0f0b", "TRAP", 0, False),
        ("670fb94002", "TRAP", 0, False),
        ("f4", "TRAP", 0, False),
        ("e302", "UNSUPPORTED", 2, False),
        ("e2fe", "UNSUPPORTED", -2, False),
    ],
)
def test_flow_and_target(code, flow, relative, pc_relative):
    [(_, _, _, number, *target, _, _)] = _core.decode(EM_X86_64, bytes.fromhex(code))
    assert (FLOWS[number], *target) == (flow, relative, pc_relative)


def test_operands_know_their_bytes():
    [(*_, memory, operands)] = _core.decode(EM_X86_64, bytes.fromhex("48 69 84 24 00010000 00020000"))
    assert memory == 1
    assert [(value, at, width) for value, _, at, width in operands if width] == [(0x100, 4, 4), (0x200, 8, 4)]


@pytest.mark.parametrize(
    ("name", "mnemonic"),
    [("ADD64ri8", "addq"), ("CMOV32rr", "cmov"), ("SHL32rCL", "shll%cl,"), ("JMP32r", "jmpl*"), ("JMP32m", "jmpl*")],
)
def test_names_and_mnemonics(name, mnemonic):
    assert _core.opcode(EM_X86_64, OPCODES[name]) == (name, mnemonic)


@pytest.mark.parametrize(
    ("code", "written", "untouched"),
    [
        pytest.param("89c8", "RAX EAX AH", "RCX EFLAGS", id="mov %ecx,%eax"),
        pytest.param("88cc", "RAX AH", "AL", id="mov %cl,%ah"),
        pytest.param("48f7f1", "RAX DL EFLAGS", "RCX", id="div %rcx"),
        pytest.param("488908", "", "RAX RCX", id="mov %rcx,(%rax)"),
        pytest.param("4987c8", "R8B RCX", "R9", id="xchg %rcx,%r8"),
        pytest.param("0f28c1", "XMM0 ZMM0", "XMM1", id="movaps %xmm1,%xmm0"),
    ],
)
def test_written_registers(code, written, untouched):
    asked = [*written.split(), *untouched.split()]
    assert [name for name in asked if _core.writes(EM_X86_64, bytes.fromhex(code), REGISTERS[name])] == written.split()


@settings(derandomize=True, max_examples=300)
@given(st.binary(max_size=40))
def test_an_ignored_prefix_changes_only_the_size(code):
    """A leading REX that another prefix cancels also forces the full decoder, so this holds the quick one to it."""
    for offset, size, *summary, _, _ in _core.decode(EM_X86_64, code):
        if FLOWS[summary[1]] != "PREFIX":
            [(_, longer, *again, _, _)] = _core.decode(EM_X86_64, b"\x48\x2e" + code[offset : offset + size])
            assert (longer, again) == (size + 2, summary)
