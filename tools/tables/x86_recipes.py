"""Learns where each operand of an instruction comes from.

The instruction is encoded with a different number in each of its fields. The number of a register in LLVM's
answer then names the field that it came from, and its name gives the bank.
"""

from typing import NamedTuple

from tools.tables.llvm import Decoded, Llvm
from tools.tables.x86_encodings import Context

BANK_SIZE = 32
RM, REG, VVVV, MASK, IS4 = 1, 2, 3, 5, 14
IMMEDIATE = bytes([IS4 << 4 | 9, *range(0xF1, 0xF8)])  # negative at every width, which shows how it is extended
MEMORY_MODRM = 0x44
MEMORY_TAIL = bytes([0b10_111_001, 1])  # 1(%rcx,%rdi,4): the displacement shows by how much EVEX scales it


def _general(low: str, suffix: str) -> list[str]:
    return [*low.split(), *(f"R{number}{suffix}" for number in range(8, 32))]


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" if number < count else "" for number in range(BANK_SIZE)]


# The register that each value of a field selects; "" makes the instruction invalid. Each is an `x86_bank`.
BANKS = {
    "GPR8": _general("AL CL DL BL SPL BPL SIL DIL", "B"),
    "GPR8_NO_REX": _general("AL CL DL BL AH CH DH BH", "B"),
    "GPR16": _general("AX CX DX BX SP BP SI DI", "W"),
    "GPR32": _general("EAX ECX EDX EBX ESP EBP ESI EDI", "D"),
    "GPR64": _general("RAX RCX RDX RBX RSP RBP RSI RDI", ""),
    "XMM": _numbered("XMM", 32),
    "YMM": _numbered("YMM", 32),
    "ZMM": _numbered("ZMM", 32),
    "MMX": _numbered("MM", 8)[:8] * 4,
    "X87": _numbered("ST", 8)[:8] * 4,
    "MASK": _numbered("K", 8)[:16] * 2,
    "MASK_PAIR": [f"K{number & 6}_K{number | 1}" if number < 8 else "" for number in range(BANK_SIZE)],
    "TILE": _numbered("TMM", 8),
    "SEGMENT": ["ES", "CS", "SS", "DS", "FS", "GS", "", ""] * 4,
    "DEBUG": _numbered("DR", 16),
    "CONTROL": _numbered("CR", 16),
}
_PLACES = {name: (bank, names.index(name)) for bank, names in reversed(BANKS.items()) for name in names if name}


class Step(NamedTuple):
    """Makes one operand, or the five of a memory reference. See `x86_source` for the meanings."""

    source: str
    argument: int | str = 0  # a number, or the name of a bank
    scale: int = 0


class Recipe(NamedTuple):
    steps: tuple[Step, ...]
    immediate_size: int
    evex: tuple[int, ...] = ()  # an `x86_evex_bits`

    @property
    def can_fail(self) -> bool:
        """Whether some value of the instruction's fields makes it invalid."""
        return any(
            step.source in ("SIB_MEMORY", "VECTOR_MEMORY") or "" in BANKS.get(str(step.argument), ())
            for step in self.steps
        )


class _Probe(NamedTuple):
    context: Context
    byte: int
    modrm: int | None
    vvvv: int = 0

    @property
    def has_memory(self) -> bool:
        return self.modrm is not None and self.modrm < 0xC0

    def before_immediate(self) -> bytes:
        operands = b"" if self.modrm is None else bytes([self.modrm])
        if self.modrm is not None and self.modrm & 0xC7 == MEMORY_MODRM:
            operands += MEMORY_TAIL
        byte = bytes([self.byte])
        return self.context.head(self.vvvv) + (operands + byte if self.context.is_3dnow else byte + operands)

    def ask(self, llvm: Llvm, opcode: int) -> Decoded | None:
        decoded = llvm.decode(self.before_immediate() + IMMEDIATE)
        return decoded if decoded and decoded.opcode == opcode else None


def _mark_fields(llvm: Llvm, opcode: int, probe: _Probe) -> _Probe:
    """Gives each field its own number, unless the field is part of the opcode."""

    def prefer(candidate: _Probe) -> _Probe:
        return candidate if candidate.ask(llvm, opcode) else probe

    if probe.modrm is not None:
        probe = prefer(probe._replace(modrm=probe.modrm & 0xC7 | REG << 3))
    if probe.modrm is not None and not probe.has_memory:
        probe = prefer(probe._replace(modrm=probe.modrm & 0xF8 | RM))
    if probe.context.is_vector:
        probe = prefer(probe._replace(vvvv=VVVV))
    if probe.context.encoding == "evex":
        probe = prefer(probe._replace(context=probe.context._replace(mask=MASK)))
    return probe


def _register_step(probe: _Probe, name: str, number: int) -> Step:
    if not number or (name == "CS" and probe.modrm is None):  # some contexts take a CS prefix to reach
        return Step("SEGMENT")
    bank, index = _PLACES[name]
    if probe.modrm is None:
        return Step("FIXED", number) if name[1:] in ("SI", "DI") else Step("OPCODE_BYTE", bank)
    return Step({RM: "RM", REG: "REG", VVVV: "VVVV", MASK: "MASK", IS4: "IS4"}[index], bank)


def _memory_step(llvm: Llvm, opcode: int, probe: _Probe, index: int, displacement: int) -> Step:
    assert probe.modrm is not None
    bank, _ = _PLACES[llvm.registers[index].name]
    if not bank.startswith("GPR"):
        return Step("VECTOR_MEMORY", bank, displacement)
    without_sib = probe._replace(modrm=probe.modrm & 0x38)
    return Step("MEMORY" if without_sib.ask(llvm, opcode) else "SIB_MEMORY", 0, displacement)


def _immediate_step(value: int, unread: bytes) -> Step | None:
    for width in (1, 2, 4, 8):
        for source in ("SIGNED", "UNSIGNED"):
            if width <= len(unread) and value == int.from_bytes(unread[:width], "little", signed=source == "SIGNED"):
                return Step(source, width)
    return None


def _field_step(probe: _Probe, name: str, value: int, earlier: list[Step]) -> Step:
    """A number that is no immediate. These are too few bits to carry a mark, so the instruction's kind decides."""
    context = probe.context
    if any(step.source == "IS4" for step in earlier):
        source, expected = "LOW_NIBBLE", IMMEDIATE[0] & 15
    elif name.startswith(("CCMP", "CTEST")):
        is_second = Step("DEFAULT_FLAGS") in earlier
        source, expected = ("SOURCE_CONDITION", context.mask | 8) if is_second else ("DEFAULT_FLAGS", probe.vvvv ^ 15)
    elif context.broadcast and context.map != 4:
        source, expected = "ROUNDING", context.length
    else:
        source, expected = "CONDITION", probe.byte & 15
    if value != expected:
        raise ValueError(f"{name}: no field explains the operand {value}")
    return Step(source)


def _evex_bits(llvm: Llvm, probe: _Probe) -> tuple[int, ...]:
    """What LLVM's encoder writes where no operand decides. Its decoder may accept other values too."""
    if probe.context.encoding != "evex":
        return ()
    code = llvm.encode_again(probe.before_immediate() + IMMEDIATE).lstrip(b"\x67")
    escape, first, second, third, byte, modrm = code[:6].ljust(6, b"\0")
    if (escape, first & 7, byte) != (0x62, probe.context.map, probe.byte):
        raise ValueError(f"LLVM encodes {probe.before_immediate().hex()} as {code.hex()}")
    return second & 0x87, third & 0xF7, modrm & 0x3F


def learn(llvm: Llvm, opcode: int, context: Context, byte: int, modrm: int | None) -> Recipe:
    """The recipe of `opcode`, which these bytes are known to encode."""
    probe = _mark_fields(llvm, opcode, _Probe(context, byte, modrm))
    decoded = probe.ask(llvm, opcode)
    assert decoded
    name, values = llvm.opcodes[opcode].name, decoded.operands
    immediate_size = decoded.size - len(probe.before_immediate())
    unread = IMMEDIATE[:immediate_size]
    steps: list[Step] = []
    at = 0
    while at < len(values):
        kinds = decoded.register_bits >> at
        if probe.has_memory and kinds & 31 == 0b10101 and values[at + 1] == 4:
            steps.append(_memory_step(llvm, opcode, probe, values[at + 2], values[at + 3]))
            at += 4
        elif kinds & 1:
            steps.append(_register_step(probe, llvm.registers[values[at]].name, values[at]))
            unread = b"" if steps[-1].source == "IS4" else unread
        elif step := _immediate_step(values[at], unread):
            steps.append(step)
            unread = unread[int(step.argument) :]
        else:
            steps.append(_field_step(probe, name, values[at], steps))
        at += 1
    if unread:
        raise ValueError(f"{name}: no operand explains its last {len(unread)} bytes")
    return Recipe(tuple(steps), immediate_size, _evex_bits(llvm, probe))
