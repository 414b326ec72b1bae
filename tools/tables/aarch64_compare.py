"""Compares the built AArch64 decoder with LLVM's, on the code of ELF files and on random words."""

import random
import sys

from boltprof._native import _core
from tools.tables.aarch64 import TRIPLE, target_scale
from tools.tables.comparing import DecoderComparison, main
from tools.tables.llvm import Decoded, Llvm

EM_AARCH64 = 183


def _random_word(rng: random.Random) -> bytes:
    """Special cases tend to be fields of all zeros or all ones, so two words in three get such a run."""
    word, run = rng.getrandbits(32), (1 << rng.randrange(2, 11)) - 1 << rng.randrange(22)
    return rng.choice((word, word | run, word & ~run)).to_bytes(4, "little")


class Comparison(DecoderComparison):
    def __init__(self, llvm: Llvm) -> None:
        super().__init__(llvm)
        self._scales = [target_scale(opcode) for opcode in llvm.opcodes]

    def check(self, word: bytes) -> None:
        ours, theirs, consistent = None, self._llvm.decode(word), True
        for _, size, opcode, _, relative, _, _, operands in _core.decode(EM_AARCH64, word):
            values = tuple(operand[0] for operand in operands)
            ours = Decoded(opcode, size, sum(operand[1] << i for i, operand in enumerate(operands)), values)
            consistent = relative == (values[-1] * self._scales[opcode] - size if self._scales[opcode] else 0)
        if ours != theirs or not consistent:
            self._differ(word[::-1].hex(), ours, theirs)
        elif ours:
            self._agree(ours)

    def check_section(self, code: bytes) -> None:
        for offset in range(0, len(code), 4):
            self.check(code[offset : offset + 4])

    def check_one_random(self, rng: random.Random) -> None:
        self.check(_random_word(rng))


if __name__ == "__main__":
    sys.exit(main(Comparison, TRIPLE, "aarch64_compare", __doc__))
