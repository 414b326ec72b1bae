"""Lays out the x86 tables. `core/arch/x86/` declares their row types and says how they are read."""

import re
from collections.abc import Iterator
from itertools import product

from tools.tables.c_data import Numbering, Runs, array, braces, generated_file
from tools.tables.llvm import Llvm, Opcode, flow_by_properties
from tools.tables.x86_encodings import PREFIXES, Context, Prefixes
from tools.tables.x86_forms import INVALID, Choice, Survey
from tools.tables.x86_recipes import BANKS, Step

TRIPLE = "x86_64-unknown-linux"

# C can name these, and every opcode of the one-byte and 0F maps.
_ALWAYS_NAMED = re.compile(r"JCC|JMP|CALL|RET|LEAVE|POP|PUSH|.*_PREFIX")
_FULL_DECODER = "P(0)"
_FLOWS_BY_NAME = {
    "NOP": re.compile(r"NOOP.*"),
    "PREFIX": re.compile(r".*_PREFIX"),
    "UNSUPPORTED": re.compile(r"LOOP(E|NE)?|J[ER]?CXZ"),
    "TRAP": re.compile(r"TRAP|UD1[WLQ][rm]|HLT"),
}


def flow(opcode: Opcode) -> str:
    """The `bp_flow` that BOLT's view of the opcode amounts to."""
    for name, pattern in _FLOWS_BY_NAME.items():
        if pattern.fullmatch(opcode.name):
            return name
    return flow_by_properties(opcode)


def _names(llvm: Llvm, survey: Survey) -> Iterator[str]:
    pages = (page for context, page in survey.pages.items() if context.encoding == "legacy" and context.map < 2)
    common = {form.opcode for choice in set().union(*pages) for form in survey.choices[choice] if form != INVALID}
    yield "#ifndef BP_X86_NAMES_H\n#define BP_X86_NAMES_H\n"
    yield f"#define BP_X86_OPCODE_COUNT {len(llvm.opcodes)}\n#define BP_X86_REGISTER_COUNT {len(llvm.registers)}\n"
    for number, opcode in enumerate(llvm.opcodes):
        if number in common or _ALWAYS_NAMED.match(opcode.name):
            yield f"#define BP_X86_OP_{opcode.name} {number}"
    yield ""
    for number, register in enumerate(llvm.registers[1:], 1):
        yield f"#define BP_X86_REG_{register.name} {number}"
    yield "\n#endif\n"


def _register_parts(llvm: Llvm) -> Iterator[str]:
    """Two registers overlap when they have the same family and a part in common."""
    for register in llvm.registers:
        family = sorted({far for near in register.overlaps for far in llvm.registers[near].overlaps})
        overlaps = [llvm.registers[member].overlaps for member in family]
        smallest = [member for member, own in zip(family, overlaps, strict=True) if not any(o < own for o in overlaps)]
        parts = sum(1 << bit for bit, member in enumerate(smallest) if member in register.overlaps)
        yield braces([min(family, default=0), parts])


def _opcodes(llvm: Llvm) -> Iterator[str]:
    mnemonics, traits, writes = Numbering[str](), Numbering[str](), Runs(0)
    rows = []
    for opcode in llvm.opcodes:
        implicit = writes.add([*opcode.implicit_writes, 0])
        relative = int("relative" in opcode.properties)
        trait = traits.add(braces([f"BP_FLOW_{flow(opcode)}", relative, opcode.definitions, implicit]))
        rows.append(f'O("{opcode.name}",{mnemonics.add(opcode.mnemonic)},{trait})')
    text = Runs[str]()
    places = [braces([text.add(mnemonic), len(mnemonic)]) for mnemonic in mnemonics.values]
    yield "#define O(name, mnemonic, traits) {name, sizeof name - 1, mnemonic, traits}"
    yield array("x86_opcode opcodes[BP_X86_OPCODE_COUNT + 1]", rows) + "#undef O\n"
    yield array("x86_traits traits[]", traits.values)
    yield array("uint16_t implicit_writes[]", writes.items)
    yield array("x86_span mnemonics[]", places)
    joined = "".join(text.items)
    lines = (joined[start : start + 100].replace('"', r"\"") for start in range(0, len(joined), 100))
    yield "static const char mnemonic_text[] =\n" + "\n".join(f'"{line}"' for line in lines) + ";\n"
    yield array("x86_register registers[BP_X86_REGISTER_COUNT]", _register_parts(llvm))


def _shortest(choice: Choice) -> tuple[int, Choice]:
    """The first `x86_split` that tells the forms apart, and the forms in its order."""
    if len(choice) == 1:
        return 0, choice
    memory, register = choice[:8], choice[8:]
    if len(set(memory)) == len(set(register)) == 1:
        return 1, (memory[0], register[0])
    if all(form == register[i & 0x38] for i, form in enumerate(register)):
        return 2, memory + register[::8]
    return 3, choice


def _step(step: Step) -> str:
    argument = f"X86_BANK_{step.argument}" if isinstance(step.argument, str) else step.argument
    return braces([f"X86_FROM_{step.source}", argument, step.scale])


def _decoding(llvm: Llvm, survey: Survey) -> Iterator[str]:
    forms, leaves = Numbering(INVALID), Runs(0)
    nodes = []
    for choice in survey.choices:
        split, chosen = _shortest(choice)
        nodes.append(leaves.add(map(forms.add, chosen)) << 2 | split)
    rows, pages = Numbering(braces([0] * 16)), Numbering[str]()
    page_numbers = [
        pages.add(braces(rows.add(braces(nodes[i] for i in page[start : start + 16])) for start in range(0, 256, 16)))
        for page in survey.pages.values()
    ]
    recipes, steps, evex = Numbering(INVALID.recipe), Runs[Step](), Numbering(INVALID.recipe.evex)
    form_rows = [braces([form.opcode, recipes.add(form.recipe)]) for form in forms.values]
    recipe_rows = [
        braces([steps.add(each.steps), len(each.steps), each.immediate_size, int(each.can_fail), evex.add(each.evex)])
        for each in recipes.values
    ]
    numbers = {register.name: number for number, register in enumerate(llvm.registers)} | {"": 0}
    alone = {byte: llvm.decode(bytes([byte])) for byte in sorted(PREFIXES)}
    yield array("uint16_t page_of_context[]", page_numbers)
    yield array("uint16_t pages[][16]", pages.values)
    yield array("uint32_t nodes[][16]", rows.values)
    yield array("uint16_t leaves[]", leaves.items)
    yield array("x86_form forms[]", form_rows)
    yield array("uint16_t lone_prefixes[256]", (f"[{byte:#x}]={one.opcode}" for byte, one in alone.items() if one))
    yield array("x86_recipe recipes[]", recipe_rows)
    yield array("x86_evex_bits evex_bits[]", (braces(bits or [0]) for bits in evex.values))
    yield array("x86_step steps[]", map(_step, steps.items))
    yield array(
        "uint16_t banks[][X86_BANK_SIZE]",
        (f"[X86_BANK_{bank}]={braces(numbers[name] for name in names)}" for bank, names in BANKS.items()),
    )


def _quick_leaf(llvm: Llvm, forms: Choice, immediate_size: int) -> str:
    """The one leaf for all of `forms`, if the head's length and a single opcode are all that they need."""
    form = forms[0]
    opcode = llvm.opcodes[form.opcode]
    if len(set(forms)) > 1 or form == INVALID or form.recipe.can_fail or form.recipe.immediate_size != immediate_size:
        return _FULL_DECODER
    if flow(opcode) == "PLAIN":
        return f"P({form.opcode})"
    unused_bits = 32 - 8 * immediate_size
    target = (unused_bits, 1 << unused_bits) if "relative" in opcode.properties else (0, 0)
    return braces([form.opcode, f"BP_FLOW_{flow(opcode)}", *target])


def _quick(llvm: Llvm, survey: Survey) -> Iterator[str]:
    heads, leaves = [], Runs(_FULL_DECODER)
    for prefix, wide, opcode_map, byte in product((0, 0x66, 0xF3, 0xF2), (0, 1), (0, 1), range(256)):
        repeat = 0 if prefix == 0x66 else prefix
        context = Context("legacy", opcode_map, wide, Prefixes(prefix, repeat, False, prefix == 0x66))
        # A repeat prefix may stand alone before a one-byte opcode, and what 0x90 is depends on REX.B.
        is_special = opcode_map == 0 and (repeat or byte == 0x90)
        choice = (INVALID,) if is_special else survey.choices[survey.pages[context][byte]]
        size = next((form.recipe.immediate_size for form in choice if form != INVALID), 0)
        groups = [*((form,) for form in choice[:8]), *(choice[at : at + 8] for at in range(8, len(choice), 8))]
        first = leaves.add(_quick_leaf(llvm, group, size) for group in groups)
        heads.append(braces([first, 15 if len(choice) > 1 else 0, 1 + opcode_map + size]))
    yield array("x86_quick_head quick_heads[]", heads)
    yield "#define P(opcode) {opcode, BP_FLOW_PLAIN, 0, 0}"
    yield array("x86_quick_leaf quick_leaves[]", leaves.items) + "#undef P\n"


def generate(llvm: Llvm) -> dict[str, str]:
    """The text of each file, by name."""
    survey = Survey(llvm)
    files = {
        "x86_names.h": ("LLVM's numbers for x86 registers and common opcodes.", _names(llvm, survey)),
        "x86_opcodes.inc": ("The names, mnemonics and effects of x86 opcodes.", _opcodes(llvm)),
        "x86_decode.inc": ("Every x86-64 encoding, and the recipes for its operands.", _decoding(llvm, survey)),
        "x86_quick.inc": ("The lengths and opcodes of the commonest x86-64 encodings.", _quick(llvm, survey)),
    }
    return {name: generated_file(subject, llvm.release, parts) for name, (subject, parts) in files.items()}
