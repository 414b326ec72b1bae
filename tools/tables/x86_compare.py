"""Compares the built x86 decoder with LLVM's, on the code of ELF files and on random encodings."""

import argparse
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

from boltprof._native import _core
from tools.tables.llvm import Decoded, Llvm
from tools.tables.x86 import TRIPLE
from tools.tables.x86_encodings import ESCAPES, PREFIXES, REX, REX2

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


def _overflows_a_bank(code: bytes) -> bool:
    """Whether an EVEX prefix adds 16 to a register's number twice. LLVM then names a register of another kind."""
    _, first, second, third, _, modrm = code.lstrip(bytes(PREFIXES))[:6].ljust(6, b"\0")
    if modrm >= 0xC0:
        return first & 0x48 == 0x08
    return not second & 4 and not third & 8


class Comparison:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._rip = [register.name for register in llvm.registers].index("RIP")
        self.agreed = 0
        self.opcodes: set[int] = set()
        self.differences: list[str] = []

    def _sweep(self, code: bytes) -> Iterator[tuple[Decoded, bool]]:
        """Each instruction, and whether the sweep's summary of it fits its operands."""
        for _, size, opcode, _, relative, pc_relative, memory, operands in _core.x86_decode(code):
            values = tuple(operand[0] for operand in operands)
            register_bits = sum(operand[1] << i for i, operand in enumerate(operands))
            if memory >= 0 and values[memory] == self._rip:
                expected = (True, values[memory + 3])
            else:
                expected = (False, values[0] if "relative" in self._llvm.opcodes[opcode].properties else 0)
            yield Decoded(opcode, size, register_bits, values), (pc_relative, relative) == expected

    def _describe(self, decoded: Decoded | None) -> str:
        if not decoded:
            return "invalid"
        return f"{self._llvm.opcodes[decoded.opcode].name} of {decoded.size} bytes {decoded.operands}"

    def _llvm_misreads(self, code: bytes) -> bool:
        """LLVM accepts some EVEX instructions that are cut short or overflow a bank. The decoder refuses them."""
        if not code.lstrip(bytes(PREFIXES)).startswith(b"\x62"):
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
                shown = code[offset : offset + 24].hex(" ")
                self.differences.append(f"{shown}: {self._describe(ours)}, but LLVM says {self._describe(theirs)}")
                break
            if ours:
                offset += ours.size
                self.agreed += 1
                self.opcodes.add(ours.opcode)
        return offset

    def check_file(self, path: Path) -> None:
        with path.open("rb") as stream:
            sections = [section for section in ELFFile(stream).iter_sections() if section["sh_flags"] & 4]
            for code in (section.data() for section in sections):
                offset = 0
                while offset < len(code):
                    offset += self.check(code[offset : offset + _WINDOW]) or 1

    def check_random(self, count: int, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(count):
            self.check(random_encoding(rng))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.tables.x86_compare", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="ELF")
    parser.add_argument("--random", type=int, default=0, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llvm", type=int, default=22, metavar="VERSION")
    arguments = parser.parse_args()
    comparison = Comparison(Llvm(arguments.llvm, TRIPLE))
    comparison.check_random(arguments.random, arguments.seed)
    for path in arguments.files:
        comparison.check_file(path)
    for difference in comparison.differences:
        print(difference)
    agreed, opcodes, differences = comparison.agreed, len(comparison.opcodes), len(comparison.differences)
    print(f"{agreed} instructions of {opcodes} opcodes agree; {differences} differ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
