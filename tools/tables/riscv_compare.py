"""Compares the built RISC-V decoder with LLVM's, on the code of ELF files and on random words.

LLVM gets the extensions that the decoder prefers when it has no binary's attributes to go by. Where LLVM then decodes
nothing, the decoder may know the word from another extension.
"""

import random
import sys

from boltprof._native import _core
from tools.tables.comparing import DecoderComparison, main
from tools.tables.llvm import Decoded, Llvm
from tools.tables.riscv import TRIPLE

EM_RISCV = 243
USUAL = "m_a_d_c_b_v_zifencei_zicond_zimop_zcmop_zcb_zfa_zawrs_zfhmin_zvfhmin_zvbb_zicbom_zicbop_zicboz"


def decode(code: bytes) -> Decoded | None:
    """Our answer for the first instruction."""
    for _, size, opcode, *_, operands in _core.decode(EM_RISCV, code):
        values = tuple(operand[0] for operand in operands)
        return Decoded(opcode, size, sum(operand[1] << i for i, operand in enumerate(operands)), values)
    return None


class Comparison(DecoderComparison):
    def __init__(self, llvm: Llvm) -> None:
        super().__init__(llvm)
        llvm.select(USUAL.split("_"))

    def check(self, word: bytes) -> int:
        """Returns the instruction's size."""
        ours, theirs = decode(word), self._llvm.decode(word)
        if theirs and ours == theirs:
            self._agree(theirs)
        elif theirs:
            self._differ(word[::-1].hex(), ours, theirs)
        return theirs.size if theirs else 2

    def check_section(self, code: bytes) -> None:
        offset = 0
        while offset < len(code):
            offset += self.check(code[offset : offset + 4])

    def check_one_random(self, rng: random.Random) -> None:
        """Special cases tend to be fields of all zeros. Three random words in four would be compressed."""
        word = rng.getrandbits(32) & ~rng.choice((0, 0, 0xF80, 0xF8000, 0x1F00000)) | rng.choice((0, 3, 3))
        self.check(word.to_bytes(4, "little"))


if __name__ == "__main__":
    sys.exit(main(Comparison, TRIPLE, "riscv_compare", __doc__))
