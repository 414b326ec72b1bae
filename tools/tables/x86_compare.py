"""Compares the built x86 decoder with LLVM's, on the code of ELF files and on random encodings."""

import random
import sys
from collections.abc import Iterator

from boltprof._native import _core
from tools.tables.comparing import DecoderComparison, main
from tools.tables.llvm import Decoded, Llvm
from tools.tables.x86 import TRIPLE
from tools.tables.x86_encodings import ESCAPES, PREFIXES, REX, REX2

EM_X86_64 = 62
_WINDOW = 4096


def _random_head(rng: random.Random) -> bytes:
    first, second, third = rng.randbytes(3)
    if rng.random() < 0.7:  # most instructions need vvvv unused
        second, third = second | 0x78, third | 8
    match rng.randrange(8):
        case 0:
            return bytes([0xC5, second])
        case 1:
            opcode_map = rng.choice((1, 2, 3, 1, 2, 3, 5, 7, 8, 9, 10, first & 31))
            return bytes([0x8F if opcode_map >= 8 else 0xC4, first & 0xE0 | opcode_map, second])
        case 2 | 3:
            return bytes([0x62, first, second, third & rng.choice((0xFF, 0x6F, 0x1C))])
        case 4:
            return bytes([REX2, first])
        case _:
            return bytes(rng.choices(REX, k=rng.randrange(2))) + rng.choice(ESCAPES[:2] * 2 + ESCAPES)


def random_encoding(rng: random.Random) -> bytes:
    """Bytes that start like an instruction of any kind. Some are cut short."""
    prefixes = rng.choices(PREFIXES[:13] + (0x66, 0xF2, 0xF3) * 3, k=rng.choice((0, 0, 0, 0, 1, 1, 2, 3, 4, 9)))
    code = bytes(prefixes) + _random_head(rng) + rng.randbytes(12)
    return code[: rng.randrange(1, len(code))] if rng.random() < 0.1 else code


def random_evex(rng: random.Random) -> bytes:
    """An EVEX instruction, or nearly. Most bits are as an assembler sets them, so that one odd bit decides."""
    first, second, third, byte, modrm, sib = rng.randbytes(6)
    rare = [rng.getrandbits(8) & rng.getrandbits(8) & rng.getrandbits(8) for _ in range(3)]
    first = (0xF0 ^ rare[0]) & 0xF8 | first & 7
    second = (0x7C ^ rare[1]) & 0x7C | second & 0x83
    third = (8 ^ rare[2]) & 0x9F | third & rng.choice((0, 0x60))
    modrm = rng.choice((modrm, modrm | 0xC0, modrm & 0xF8 | 4))
    sib = rng.choice((sib, sib & 7 | 0x20))
    number = rng.choice((0, 1, -1, 127, 128, -128, -129, rng.randrange(-200, 200))) << rng.randrange(7)
    address = bytes([sib]) * (modrm < 0xC0 and modrm & 7 == 4) + number.to_bytes(4, "little", signed=True)
    prefixes = rng.choices(PREFIXES[:13], k=rng.choice((0, 0, 0, 0, 0, 0, 1, 2, 3)))
    return bytes([*prefixes, 0x62, first, second, third, byte, modrm]) + address + rng.randbytes(4)


def _is_evex(code: bytes) -> bool:
    return code.lstrip(bytes(PREFIXES)).startswith(b"\x62")


def _overflows_a_bank(code: bytes) -> bool:
    """Whether an EVEX prefix adds 16 to a register's number twice. LLVM then names a register of another kind."""
    _, first, second, third, _, modrm = code.lstrip(bytes(PREFIXES))[:6].ljust(6, b"\0")
    if modrm >= 0xC0:
        return first & 0x48 == 0x08
    return not second & 4 and not third & 8


class Comparison(DecoderComparison):
    def __init__(self, llvm: Llvm) -> None:
        super().__init__(llvm)
        self._rip = [register.name for register in llvm.registers].index("RIP")

    def _sweep(self, code: bytes) -> Iterator[tuple[Decoded, bool]]:
        """Each instruction, and whether the sweep's summary of it fits its operands and LLVM's encoder."""
        for offset, size, opcode, flow, relative, pc_relative, memory, operands in _core.decode(EM_X86_64, code):
            values = tuple(operand[0] for operand in operands)
            register_bits = sum(operand[1] << i for i, operand in enumerate(operands))
            if memory >= 0 and values[memory] == self._rip:
                expected = (True, values[memory + 3])
            else:
                expected = (False, values[0] if "relative" in self._llvm.opcodes[opcode].properties else 0)
            is_marked_right = (flow == _core.Flow.REENCODED) == self._is_reencoded(code[offset : offset + size])
            yield Decoded(opcode, size, register_bits, values), is_marked_right and (pc_relative, relative) == expected

    def _is_reencoded(self, code: bytes) -> bool:
        return _is_evex(code) and self._llvm.encode_again(code) != code

    def _llvm_misreads(self, code: bytes) -> bool:
        """LLVM accepts some EVEX instructions that are cut short or overflow a bank. The decoder refuses them."""
        if not _is_evex(code):
            return False
        with_more_bytes = self._llvm.decode(code + bytes(16))
        return not with_more_bytes or with_more_bytes.size > len(code) or _overflows_a_bank(code)

    def check(self, code: bytes) -> int:
        """Compares a sweep of `code`, and returns how far both decoders agreed."""
        offset = 0
        for ours, consistent in [*self._sweep(code), (None, True)]:
            theirs = self._llvm.decode(code[offset:])
            if theirs and not ours and self._llvm_misreads(code[offset:]):
                break
            if ours != theirs or not consistent:
                self._differ(code[offset : offset + 24].hex(" "), ours, theirs)
                break
            if ours:
                offset += ours.size
                self._agree(ours)
        return offset

    def check_section(self, code: bytes) -> None:
        offset = 0
        while offset < len(code):
            offset += self.check(code[offset : offset + _WINDOW]) or 1

    def check_one_random(self, rng: random.Random) -> None:
        self.check(random_encoding(rng))
        self.check(random_evex(rng))


if __name__ == "__main__":
    sys.exit(main(Comparison, TRIPLE, "x86_compare", __doc__))
