"""Finds which words LLVM decodes as each RISC-V opcode, and which extensions it needs for that.

Extensions reuse each other's encodings, so no one setting decodes everything. Opcodes are first looked for under a few
wide settings. Each one's form is then learned with as little turned on as will do, so that no other hides a part.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tools.tables.aarch64_forms import Form, Guard, Words, bits_of, every_value, gather, noise, opcodes_of
from tools.tables.llvm import Llvm

_VENDORS = ("xandes", "xmips", "xqccmp", "xrivos", "xs", "xthead", "xventana", "xwch", "p")
_RIVALS = ("zfinx", "zdinx", "zhinx", "zhinxmin", "zcmp", "zcmt", "zce")  # they take the encodings of F and D
_OF_RV32 = ("e", "zcf", "zclsd", "zilsd")
_RD, _RS1 = 0xF80, 0xF8000
_HALVES = every_value(0xFFFF)[every_value(0xFFFF) & 3 != 3]
_SYSTEM = every_value(0xFFFF8000) | np.uint32(0x73)  # here single words have opcodes of their own
_MOST_GUARD_BITS = 17


class Encoding(NamedTuple):
    form: Form
    needs: list[tuple[str, ...]]  # any one of these sets of extensions turns it on; the first is the one to learn with


def bare(feature: str) -> str:
    """The extension's name in a binary's attributes."""
    return feature.removeprefix("experimental-")


def wide_settings(llvm: Llvm) -> Iterator[list[str]]:
    """Settings whose extensions go together. The first has nearly all the standard ones."""
    features = [each for each in llvm.extensions() if each not in _OF_RV32]
    standard = [each for each in features if not bare(each).startswith(("x", "p")) and each not in _RIVALS]
    yield standard
    yield ["zcmop"]  # Zicfiss gives names of its own to some of these
    yield [*(each for each in features if each in _RIVALS), "zca"]
    for vendor in _VENDORS:
        yield [*(each for each in features if bare(each).startswith(vendor)), "zca", *["d"] * (vendor == "xthead")]


def find_examples(llvm: Llvm) -> dict[int, int]:
    """By opcode: a word that decodes to it in some setting."""
    others = every_value(~(_RD | _RS1 | 3) & 0xFFFFFFFF) | np.uint32(3)
    registers = noise(len(others), 0) & np.uint32(_RD | _RS1)
    probes = [others | registers & np.uint32(kept) for kept in (0, _RD, _RS1, _RD | _RS1)]
    words = np.concatenate([_HALVES, _SYSTEM, *probes])
    found: dict[int, int] = {}
    for setting in wide_settings(llvm):
        llvm.select(setting)
        opcodes, places = np.unique(opcodes_of(llvm, words), return_index=True)
        news = {int(opcode): int(word) for opcode, word in zip(opcodes, words[places], strict=True) if opcode}
        while news := {opcode: word for opcode, word in news.items() if opcode not in found}:
            found |= news
            # Some opcodes differ from their neighbours only in a register.
            near = (np.array(list(news.values()), np.uint32)[:, None] ^ every_value(_RD | _RS1)).ravel()
            opcodes, places = np.unique(opcodes_of(llvm, near), return_index=True)
            news = {int(opcode): int(word) for opcode, word in zip(opcodes, near[places], strict=True) if opcode}
    return found


def _needs(llvm: Llvm, examples: dict[int, int]) -> dict[int, list[tuple[str, ...]]]:
    """Tries no extension, then each alone, and then each pair on what neither of the two decodes."""
    opcodes, words = np.array(list(examples)), np.array(list(examples.values()), np.uint32)
    features = [each for each in llvm.extensions() if each not in _OF_RV32]
    needs: dict[int, list[tuple[str, ...]]] = {opcode: [] for opcode in examples}

    def turned_on(setting: tuple[str, ...], known: np.ndarray) -> np.ndarray:
        llvm.select(setting)
        decoded = known.copy()
        decoded[~known] = opcodes_of(llvm, words[~known]) == opcodes[~known]
        for opcode in opcodes[decoded & ~known].tolist():
            needs[opcode].append(setting)
        return decoded

    base = turned_on((), np.zeros(len(words), bool))
    alone = {feature: turned_on((feature,), base) for feature in features}
    # Most supervisor extensions have no instructions, and trying every pair of them takes long.
    useful = [each for each in features if (alone[each] & ~base).any() or each.startswith(("z", "x", "exp"))]
    for one, other in combinations_with_replacement(useful, 2):
        turned_on((one, other), alone[one] | alone[other])
    for own in needs.values():
        own.sort(key=lambda setting: (len(setting), sum(int(alone[each].sum()) for each in setting), setting))
    if missing := [llvm.opcodes[opcode].name for opcode, own in needs.items() if not own]:
        raise LookupError(f"no two extensions turn on {', '.join(missing)}")
    return needs


def _cube(llvm: Llvm, opcode: int, example: int) -> tuple[int, Words, Words]:
    """The bits that vary among the opcode's words, and those words of the cube that are its own and that are not."""
    is_short = example & 3 != 3
    flips = np.array([1 << bit for bit in range(2, 16 if is_short else 32)], np.uint32)
    free, own, strays = -1, np.array([example], np.uint32), np.zeros(0, np.uint32)
    while True:
        starts = own[:: max(1, len(own) // 16)]
        near = (
            _HALVES if is_short else (starts[:, None, None] ^ flips[:, None] ^ np.append(flips, np.uint32(0))).ravel()
        )
        varying = int(np.bitwise_or.reduce(np.append(near[opcodes_of(llvm, near) == opcode], own) ^ np.uint32(example)))
        if varying == free:
            return free, own, strays
        free = varying
        sparse, dense = noise(4096, 1) & noise(4096, 2) & noise(4096, 3), noise(4096, 4) | noise(4096, 5)
        filling = every_value(free) if free.bit_count() <= 12 else np.concatenate([noise(8192, 6), sparse, dense])
        words = np.append(filling & np.uint32(free) | np.uint32(example & ~free), np.uint32(example))
        is_own = opcodes_of(llvm, words) == opcode
        own, strays = words[is_own], words[~is_own]


def _guard(llvm: Llvm, opcode: int, free: int, own: Words, strays: Words) -> Guard:
    """Which values of as few bits as possible leave a word the opcode's own."""
    flips = np.array([1 << bit for bit in bits_of(free)], np.uint32)
    mends = (opcodes_of(llvm, strays[:: len(strays) // 512 | 1, None] ^ flips) == opcode).any(axis=0)
    for bits in (int(np.bitwise_or.reduce(flips[mends])), free):
        if bits.bit_count() <= _MOST_GUARD_BITS:
            rests = np.unique(own[:8] & ~np.uint32(bits))
            allowed = (opcodes_of(llvm, rests[:, None] | every_value(bits)) == opcode).any(axis=0)
            if allowed[gather(own, bits)].all() and not allowed[gather(strays, bits)].any():
                return Guard(bits, np.packbits(allowed, bitorder="little").tobytes())
    raise LookupError(f"no guard tells which words are {llvm.opcodes[opcode].name}")


def survey(llvm: Llvm) -> list[Encoding]:
    """Every encoding, the narrowest first. A compressed one fixes the word's upper half, as zeros."""
    examples = find_examples(llvm)
    needs, cubes, encodings = _needs(llvm, examples), {}, []
    for opcode, example in examples.items():
        llvm.select(needs[opcode][0])
        cubes[opcode] = _cube(llvm, opcode, example)
    is_earlier = np.zeros(len(llvm.opcodes), bool)
    # Of two with the same words, the one that needs more is a special case of the other.
    for opcode in sorted(cubes, key=lambda opcode: (cubes[opcode][0].bit_count(), -len(needs[opcode][0]), opcode)):
        llvm.select(needs[opcode][0])
        free, own, others = cubes[opcode]
        strays = others[~is_earlier[opcodes_of(llvm, others)]]
        is_earlier[opcode] = True
        guard = _guard(llvm, opcode, free, own, strays) if len(strays) else None
        encodings.append(
            Encoding(Form(opcode, ~free & 0xFFFFFFFF, examples[opcode] & ~free, guard, own), needs[opcode])
        )
    return encodings
