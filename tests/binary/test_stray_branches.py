"""Data in code that decodes as branches into other functions. The block counts are llvm-bolt 22's."""

import pytest

from tests.binary.elf_writer import TEXT, Symbol
from tests.binary.test_code import program, text_relocations

SLOT = 32
BODY = bytes.fromhex("69c7cd0d0100 85ff 7402 ffc0 c3")  # imul, test, je, inc, ret: three blocks
START, INSIDE_IMUL, AT_TEST = 0, 1, 6
SHORT, NARROW, LONG = ("70", 1), ("66e9", 2), ("0f80", 4)
UNDECODABLE = "06"


def block_counts(tmp_path, *functions):
    """Each function is whether lite mode selects it, and what follows its body. One without a CFG has no blocks."""
    text, symbols = b"", []
    for number, (_, *tail) in enumerate(functions):
        text += BODY
        for item in tail:
            if item == UNDECODABLE:
                text += bytes.fromhex(item)
                continue
            (opcode, width), function, offset = item
            text += bytes.fromhex(opcode)
            text += (function * SLOT + offset - len(text) - width).to_bytes(width, "little", signed=True)
        symbols.append(Symbol(f"f{number}", TEXT + number * SLOT, len(text) - number * SLOT))
        text = text.ljust((number + 1) * SLOT, b"\x90")
    code = program(tmp_path, text, symbols, [text_relocations()])._program.code(bytes(each[0] for each in functions))
    return [len(code.build(number)) for number in range(len(functions))]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ((SHORT, 2, START), [3, 0, 3, 0]),
        ((SHORT, 2, AT_TEST), [3, 0, 4, 0]),
        ((SHORT, 2, INSIDE_IMUL), [3, 0, 0, 0]),
        ((NARROW, 2, AT_TEST), [3, 0, 4, 0]),
        ((SHORT, 0, AT_TEST), [4, 0, 3, 0]),
        ((LONG, 2, AT_TEST), [0, 0, 4, 0]),
        ((SHORT, 1, START), [0, 0, 3, 0]),
        ((SHORT, 3, START), [0, 0, 3, 0]),
        ((SHORT, 2, len(BODY)), [0, 0, 3, 0]),
    ],
)
def test_a_scan_ends_at_a_short_branch_to_a_function_that_will_move(tmp_path, first, expected):
    assert block_counts(tmp_path, [True], [False, first, (LONG, 0, INSIDE_IMUL)], [True], [False]) == expected


def test_a_scan_knows_the_faults_of_earlier_functions_only(tmp_path):
    def last_after(branch, *tail):
        return block_counts(tmp_path, [True, *tail], [False, branch, (LONG, 3, AT_TEST)], [True, *tail], [True])[3]

    assert last_after((SHORT, 0, START), UNDECODABLE) == last_after((SHORT, 0, INSIDE_IMUL)) == 4
    assert last_after((SHORT, 2, START), UNDECODABLE) == last_after((SHORT, 2, INSIDE_IMUL)) == 3


def test_a_branch_into_an_instruction_costs_its_function_unless_the_target_is_lost_already(tmp_path):
    lost_first = block_counts(tmp_path, [True, (LONG, 2, INSIDE_IMUL)], [True, (LONG, 0, INSIDE_IMUL)], [True])
    assert list(map(bool, lost_first)) == [False, True, False]
    assert block_counts(tmp_path, [False, (LONG, 1, INSIDE_IMUL)], [True], [True, (LONG, 1, INSIDE_IMUL)]) == [0, 0, 0]
    assert block_counts(tmp_path, [True, (LONG, 1, INSIDE_IMUL)], [True], [False, (LONG, 1, INSIDE_IMUL)])[0] > 0
