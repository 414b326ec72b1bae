"""Learns how an AArch64 opcode's operands follow from its word, by flipping bits and watching LLVM's answers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tools.tables.aarch64_forms import Form, Words, bits_of, every_value, gather
from tools.tables.llvm import Llvm

_COUNT, _OPCODE, _SIZE, _REGISTER_BITS, _OPERANDS = range(5)  # the columns of `Llvm.decode_words`
_WIDTH = _OPERANDS + 16
_MOST_TABLE_BITS = 10


class Term(NamedTuple):
    """`weight` times the `width` bits that start at `shift`."""

    shift: int
    width: int
    weight: int


class Field(NamedTuple):
    """An operand is `base` plus its terms or, if there is a table, the item at that place."""

    is_register: bool
    base: int
    terms: tuple[Term, ...]
    table: tuple[int, ...] = ()


def terms_of(weights: dict[int, int]) -> tuple[Term, ...]:
    """Joins the weights of single bits, which must be in ascending order."""
    terms: list[Term] = []
    for bit, weight in weights.items():
        if terms and (last := terms[-1]).shift + last.width == bit and last.weight << last.width == weight:
            terms[-1] = last._replace(width=last.width + 1)
        else:
            terms.append(Term(bit, 1, weight))
    return tuple(terms)


def gathering_terms(mask: int) -> tuple[Term, ...]:
    return terms_of({bit: 1 << place for place, bit in enumerate(bits_of(mask))})


def _sums(terms: tuple[Term, ...], words: Words) -> NDArray[np.int64]:
    sums, wide = np.zeros(len(words), np.int64), words.astype(np.int64)
    for shift, width, weight in terms:
        sums += (wide >> shift & (1 << width) - 1) * weight
    return sums


def _ask(llvm: Llvm, words: Words) -> NDArray[np.int64]:
    return np.frombuffer(llvm.decode_words(words.tobytes(), _WIDTH), np.int64).reshape(*words.shape, _WIDTH)


def _field(is_register: bool, weights: dict[int, int], words: Words, values: NDArray[np.int64]) -> Field | None:
    """A plain sum if that gives `values`, or else a table."""
    terms = terms_of(weights)
    bases = values - _sums(terms, words)
    if (bases == bases[0]).all():
        return Field(is_register, int(bases[0]), terms)
    if len(weights) > _MOST_TABLE_BITS:
        return None
    mask = sum(1 << bit for bit in weights)
    table, places = np.zeros(1 << len(weights), np.int64), gather(words, mask)
    table[places] = values
    return (
        Field(is_register, 0, gathering_terms(mask), tuple(table.tolist())) if (table[places] == values).all() else None
    )


def learn(llvm: Llvm, form: Form) -> tuple[Field, ...]:
    """A field for each operand. Raises LookupError rather than give one that an answer contradicts."""
    name, free = llvm.opcodes[form.opcode].name, bits_of(~form.mask)
    examples = form.examples[:: len(form.examples) // 256 | 1]
    starts = examples[:: max(1, len(examples) // (32 if form.guard else 4))]
    flipped = starts[:, None] ^ np.array([0, *(1 << bit for bit in free)], np.uint32)
    answers = _ask(llvm, flipped)
    count, register_bits = int(answers[0, 0, _COUNT]) - 3, int(answers[0, 0, _REGISTER_BITS])
    operands = answers[:, :, _OPERANDS : _OPERANDS + count]
    directions = np.where(flipped[:, 1:] > flipped[:, :1], 1, -1) * (answers[:, 1:, _OPCODE] == form.opcode)
    changes = (operands[:, 1:] - operands[:, :1]) * directions[:, :, None]
    first_changes = np.take_along_axis(changes, (changes != 0).argmax(axis=0)[None], axis=0)[0].T.tolist()
    weights = [{bit: weight for bit, weight in zip(free, row, strict=True) if weight} for row in first_changes]

    probes = [examples, flipped.ravel()]
    for mask in sorted({sum(1 << bit for bit in own) for own in weights if len(own) <= _MOST_TABLE_BITS}):
        probes.append((starts[:: 1 if form.guard else 2, None] & ~np.uint32(mask) | every_value(mask)).ravel())
    words = np.concatenate(probes)
    answers = _ask(llvm, words)
    is_own = answers[:, _OPCODE] == form.opcode
    words, answers = words[is_own], answers[is_own]
    if (answers[:, _COUNT] != count + 3).any() or (answers[:, _REGISTER_BITS] != register_bits).any():
        raise LookupError(f"the kinds of {name}'s operands vary")
    fields = []
    for i, own in enumerate(weights):
        is_register, values = bool(register_bits >> i & 1), answers[:, _OPERANDS + i]
        # Where few values are valid, a bit may matter although it can never be flipped alone.
        field = _field(is_register, own, words, values) or _field(is_register, dict.fromkeys(free, 0), words, values)
        if not field:
            raise LookupError(f"no field gives operand {i} of {name}")
        fields.append(field)
    return tuple(fields)
