"""What comparing a built decoder with LLVM's takes on any architecture."""

import argparse
import random
from abc import ABC, abstractmethod
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from tools.tables.llvm import Decoded, Llvm


class DecoderComparison(ABC):
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self.agreed = 0
        self.opcodes: set[int] = set()
        self.differences: list[str] = []

    @abstractmethod
    def check_section(self, code: bytes) -> None: ...

    @abstractmethod
    def check_one_random(self, rng: random.Random) -> None: ...

    def check_file(self, path: Path) -> None:
        with path.open("rb") as stream:
            for section in ELFFile(stream).iter_sections():
                if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                    self.check_section(section.data())

    def check_random(self, count: int, seed: int) -> None:
        rng = random.Random(seed)
        for _ in range(count):
            self.check_one_random(rng)

    def _agree(self, decoded: Decoded) -> None:
        self.agreed += 1
        self.opcodes.add(decoded.opcode)

    def _differ(self, shown: str, ours: Decoded | None, theirs: Decoded | None) -> None:
        self.differences.append(f"{shown}: {self._describe(ours)}, but LLVM says {self._describe(theirs)}")

    def _describe(self, decoded: Decoded | None) -> str:
        if not decoded:
            return "invalid"
        return f"{self._llvm.opcodes[decoded.opcode].name} of {decoded.size} bytes {decoded.operands}"


def main(kind: type[DecoderComparison], triple: str, module: str, description: str | None) -> int:
    parser = argparse.ArgumentParser(prog=f"python -m tools.tables.{module}", description=description)
    parser.add_argument("files", nargs="*", type=Path, metavar="ELF")
    parser.add_argument("--random", type=int, default=0, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llvm", type=int, default=22, metavar="VERSION")
    arguments = parser.parse_args()
    comparison = kind(Llvm(arguments.llvm, triple))
    comparison.check_random(arguments.random, arguments.seed)
    for path in arguments.files:
        comparison.check_file(path)
    for difference in comparison.differences:
        print(difference)
    agreed, opcodes, differences = comparison.agreed, len(comparison.opcodes), len(comparison.differences)
    print(f"{agreed} instructions of {opcodes} opcodes agree; {differences} differ")
    return 1 if differences else 0
