"""Finds which words LLVM decodes as each AArch64 opcode, from a small share of all words.

An opcode's words lie in a cube: some bits are fixed and the rest are free. Smaller cubes are tried first. Where a cube
also holds words that are neither its opcode's nor an earlier one's, a guard lists the values allowed in a few bits.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tools.tables.llvm import Llvm

Words = NDArray[np.uint32]

_ALL_BITS = 0xFFFFFFFF
_SAMPLE_BITS = 11  # a cube with no more free bits than this is tried whole
_MOST_GUARD_BITS = 21
_SYSTEM_SPACE = np.uint32(0xD5000000)  # here single words have opcodes of their own
_ONE_FLIP = np.array([1 << bit for bit in range(32)], np.uint32)
_TWO_FLIPS = np.array([one | other for one, other in combinations(_ONE_FLIP, 2)], np.uint32)


class Guard(NamedTuple):
    bits: int
    allowed: bytes  # bit N is set when `gather(word, bits)` may be N


class Form(NamedTuple):
    opcode: int
    mask: int
    value: int
    guard: Guard | None
    examples: Words


def bits_of(mask: int) -> list[int]:
    return [bit for bit in range(32) if mask >> bit & 1]


def every_value(mask: int) -> Words:
    """All words with no bit outside `mask`, ascending."""
    words = np.zeros(1, np.uint32)
    for bit in bits_of(mask):
        words = np.concatenate([words, words | np.uint32(1 << bit)])
    return words


def gather(words: Words, mask: int) -> NDArray[np.intp]:
    """The bits of each word that `mask` selects, moved together."""
    return np.searchsorted(every_value(mask), words & np.uint32(mask))


def noise(count: int, seed: int) -> Words:
    """Random words. NumPy keeps a raw stream the same from release to release."""
    return np.random.PCG64(seed).random_raw(count).astype(np.uint32)


def _fillings() -> Words:
    """Words for a cube's free bits. Special cases tend to be fields of all zeros or all ones."""
    first, second, third = (noise(1 << _SAMPLE_BITS - 2, seed) for seed in range(3))
    plain = noise(1 << _SAMPLE_BITS - 1, 3)
    return np.concatenate([plain, first & second & third, first | second | third])


def opcodes_of(llvm: Llvm, words: Words) -> NDArray[np.uint16]:
    """0, which no word decodes to, stands for an invalid word."""
    return np.frombuffer(llvm.scan(b"", words.tobytes(), 4), np.uint32).astype(np.uint16).reshape(words.shape)


class Survey:
    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._fillings = _fillings()
        self._always = np.full(len(llvm.opcodes), _ALL_BITS, np.uint32)  # the bits set in all of an opcode's words
        self._ever = np.zeros(len(llvm.opcodes), np.uint32)
        self._example = np.zeros(len(llvm.opcodes), np.uint32)
        order = sorted(self._explore(), key=lambda opcode: (self._free(opcode).bit_count(), opcode))
        real = {i for i, opcode in enumerate(llvm.opcodes) if opcode.mnemonic and "pseudo" not in opcode.properties}
        if missing := sorted(real.difference(order)):
            raise LookupError(f"no word was found for {', '.join(llvm.opcodes[i].name for i in missing)}")
        self._rank = np.full(len(llvm.opcodes), len(order))
        self._rank[order] = range(len(order))
        self.forms = [self._form(opcode) for opcode in order]

    def _free(self, opcode: int) -> int:
        return int(self._always[opcode] ^ self._ever[opcode])

    def _note(self, words: Words) -> NDArray[np.uint16]:
        opcodes = opcodes_of(self._llvm, words)
        is_news = (words & self._always[opcodes] != self._always[opcodes]) | (words & ~self._ever[opcodes] != 0)
        news, owners = words[is_news], opcodes[is_news]
        np.bitwise_and.at(self._always, owners, news)
        np.bitwise_or.at(self._ever, owners, news)
        np.maximum.at(self._example, owners, news)
        return opcodes

    def _sample(self, opcode: int) -> Words:
        free = self._free(opcode)
        filling = every_value(free) if free.bit_count() <= _SAMPLE_BITS else self._fillings & np.uint32(free)
        words: Words = filling | self._always[opcode]
        return words

    def _explore(self) -> list[int]:
        """Tries every value of all bits but the first source register's, then around each cube until none grows."""
        upper, lower = every_value(0xFFFFFC00), every_value(0x3FF)
        for destination in range(32):
            self._note(upper | noise(len(upper), destination) & np.uint32(0x3E0) | np.uint32(destination))
        self._note(_SYSTEM_SPACE | every_value(0x3FFFFF))
        explored: dict[int, int] = {}
        while True:
            found = np.flatnonzero(self._always & ~self._ever == 0).tolist()
            grown = [opcode for opcode in found if opcode and explored.get(opcode) != self._free(opcode)]
            if not grown:
                return list(explored)
            for opcode in grown:
                explored[opcode] = self._free(opcode)
                word, inside = self._example[opcode], self._sample(opcode)
                around = inside[:: max(1, len(inside) // 8), None] ^ _ONE_FLIP
                self._note(np.concatenate([word ^ _ONE_FLIP, word ^ _TWO_FLIPS, word ^ lower, around.ravel()]))

    def _form(self, opcode: int) -> Form:
        words = np.append(self._sample(opcode), self._example[opcode])
        opcodes = opcodes_of(self._llvm, words)
        own, strays = words[opcodes == opcode], words[self._rank[opcodes] > self._rank[opcode]]
        guard = self._guard(opcode, own, strays) if len(strays) else None
        return Form(opcode, _ALL_BITS ^ self._free(opcode), int(self._always[opcode]), guard, own)

    def _guard(self, opcode: int, own: Words, strays: Words) -> Guard:
        flips = _ONE_FLIP[bits_of(self._free(opcode))]
        mends = opcodes_of(self._llvm, strays[:256, None] ^ flips) == opcode
        breaks = self._rank[opcodes_of(self._llvm, own[:256, None] ^ flips)] > self._rank[opcode]
        bits = int(np.bitwise_or.reduce(flips[mends.any(axis=0) | breaks.any(axis=0)]))
        if not bits or self._free(opcode).bit_count() <= 8:
            bits = self._free(opcode)
        if bits.bit_count() <= _MOST_GUARD_BITS:
            rests = np.unique(own[:4] & ~np.uint32(bits))
            allowed = (opcodes_of(self._llvm, rests[:, None] | every_value(bits)) == opcode).any(axis=0)
            allowed[gather(own, bits)] = True
            if not allowed[gather(strays, bits)].any():
                return Guard(bits, np.packbits(allowed, bitorder="little").tobytes())
        raise LookupError(f"no guard tells which words are {self._llvm.opcodes[opcode].name}")
