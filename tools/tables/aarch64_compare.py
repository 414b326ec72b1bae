"""Compares the built AArch64 decoder with LLVM's, on the code of ELF files and on random words."""

import argparse
import random
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from boltprof._native import _core
from tools.tables.aarch64 import TRIPLE, target_scale
from tools.tables.llvm import Decoded, Llvm


def _random_word(rng: random.Random) -> bytes:
    """Special cases tend to be fields of all zeros or all ones, so two words in three get such a run."""
    word, run = rng.getrandbits(32), (1 << rng.randrange(2, 11)) - 1 << rng.randrange(22)
    return rng.choice((word, word | run, word & ~run)).to_bytes(4, "little")


class Comparison:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._scales = [target_scale(opcode) for opcode in llvm.opcodes]
        self.agreed = 0
        self.opcodes: set[int] = set()
        self.differences: list[str] = []

    def _describe(self, decoded: Decoded | None) -> str:
        return f"{self._llvm.opcodes[decoded.opcode].name} {decoded.operands}" if decoded else "invalid"

    def check(self, word: bytes) -> None:
        ours, theirs, consistent = None, self._llvm.decode(word), True
        for _, size, opcode, _, relative, _, _, operands in _core.aarch64_decode(word):
            values = tuple(operand[0] for operand in operands)
            ours = Decoded(opcode, size, sum(operand[1] << i for i, operand in enumerate(operands)), values)
            consistent = relative == (values[-1] * self._scales[opcode] - size if self._scales[opcode] else 0)
        if ours != theirs or not consistent:
            self.differences.append(
                f"{word[::-1].hex()}: {self._describe(ours)}, but LLVM says {self._describe(theirs)}"
            )
        elif ours:
            self.agreed += 1
            self.opcodes.add(ours.opcode)

    def check_file(self, path: Path) -> None:
        with path.open("rb") as stream:
            for code in (section.data() for section in ELFFile(stream).iter_sections() if section["sh_flags"] & 4):
                for offset in range(0, len(code), 4):
                    self.check(code[offset : offset + 4])

    def check_random(self, count: int, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(count):
            self.check(_random_word(rng))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.tables.aarch64_compare", description=__doc__)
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
