"""Asks LLVM what each opcode byte and ModRM byte mean in each context."""

from array import array
from typing import NamedTuple

from tools.tables.llvm import Llvm
from tools.tables.x86_encodings import Context, contexts
from tools.tables.x86_recipes import IMMEDIATE, MEMORY_MODRM, MEMORY_TAIL, Recipe, learn

# A memory form is chosen by ModRM's reg field alone; a register form by rm too.
MODRMS = (*(MEMORY_MODRM | reg << 3 for reg in range(8)), *range(0xC0, 0x100))
_TAIL_SIZE = 2 + len(MEMORY_TAIL) + len(IMMEDIATE)
_ANSWERS_SIZE = 4 * len(MODRMS)


class Form(NamedTuple):
    """An opcode with its operands' recipe. Odd prefixes give some opcodes several."""

    opcode: int
    recipe: Recipe


INVALID = Form(0, Recipe((), 0))

# What one opcode byte means: one form if no ModRM byte follows, else one for each of MODRMS.
Choice = tuple[Form, ...]


def _tails(opcode_last: bool) -> bytes:
    tails = bytearray()
    for byte in range(256):
        for modrm in MODRMS:
            operands = bytes([modrm]) + (MEMORY_TAIL if modrm < 0xC0 else b"")
            tail = operands + bytes([byte]) if opcode_last else bytes([byte]) + operands
            tails += (tail + IMMEDIATE).ljust(_TAIL_SIZE, b"\0")
    return bytes(tails)


class Survey:
    """`pages[context][byte]` is an index into `choices`."""

    def __init__(self, llvm: Llvm) -> None:
        self._llvm = llvm
        self._tails = (_tails(False), _tails(True))
        self._forms: dict[tuple[int, object], Form] = {}
        self._known: dict[tuple[bytes, object], int] = {}
        self.choices: list[Choice] = [(INVALID,)]
        self.pages = {context: self._page(context) for context in contexts()}

    def _page(self, context: Context) -> list[int]:
        head = context.head()
        if not head or (context.is_vector and context.map == 0):
            return [0] * 256
        answers = self._llvm.scan(head, self._tails[context.is_3dnow], _TAIL_SIZE)
        rows = (answers[start : start + _ANSWERS_SIZE] for start in range(0, len(answers), _ANSWERS_SIZE))
        return [self._choice(context, byte, row) for byte, row in enumerate(rows)]

    def _choice(self, context: Context, byte: int, answers: bytes) -> int:
        if answers == bytes(_ANSWERS_SIZE) or context.leads_elsewhere(byte, 0xC0):
            return 0
        # The sizes of registers and immediates can follow these, even where the opcode does not.
        sizes = (context.wide, context.prefixes.operand_size, context.prefixes.address_size)
        if (answers, sizes) not in self._known:
            self._known[answers, sizes] = len(self.choices)
            row = array("I", answers)
            modrms = MODRMS if len(set(row)) > 1 else (None,)
            self.choices.append(
                tuple(self._form(row[i] & 0xFFFF, sizes, context, byte, modrm) for i, modrm in enumerate(modrms))
            )
        return self._known[answers, sizes]

    def _form(self, opcode: int, sizes: object, context: Context, byte: int, modrm: int | None) -> Form:
        if not opcode or context.leads_elsewhere(byte, modrm or 0xC0):
            return INVALID
        if (opcode, sizes) not in self._forms:
            self._forms[opcode, sizes] = Form(opcode, learn(self._llvm, opcode, context, byte, modrm))
        return self._forms[opcode, sizes]
