"""Lays out the AArch64 tables. `core/arch/aarch64/` declares their row types and says how they are read."""

import re
from collections.abc import Iterator
from itertools import accumulate

from tools.tables.aarch64_forms import Form, Survey, every_value
from tools.tables.aarch64_recipes import Field, Term, gathering_terms, learn
from tools.tables.c_data import Numbering, Runs, array, braces, generated_file
from tools.tables.llvm import Llvm, Opcode, flow_by_properties

TRIPLE = "aarch64-unknown-linux"

_BUCKET_SHIFT = 21
# C can name these, and every opcode that changes the flow.
_NAMED_OPCODES = re.compile(
    r"ADRP?|NOP|HINT|BRK|UDF|(ADD|SUB|ORR)[WX]r[isx](64)?|MOV[KNZ][WX]i|(LD|ST)N?P(SW|[WX])(i|pre|post)"
    r"|(LD|ST)U?R(S?[BH][BHWX]?|SW|[WXSDQ])(ui|i|l|pre|post|ro[WX])|PRFM(l|ui)"
)
_NAMED_REGISTERS = re.compile(r"[WX](\d+|ZR)|W?SP|FP|LR|NZCV")
_LITERAL_LOADS = re.compile(r"LDR([WXSDQ]|SW)l|PRFMl")


def flow(opcode: Opcode) -> str:
    """The opcode's `bp_flow`."""
    return "NOP" if opcode.name == "NOP" else flow_by_properties(opcode)


def target_scale(opcode: Opcode) -> int:
    """The bytes in a unit of the last operand, if that is a distance from the instruction; else 0."""
    if flow(opcode) in ("CALL", "JUMP", "CONDITIONAL_JUMP") or _LITERAL_LOADS.fullmatch(opcode.name):
        return 4
    return int(opcode.name == "ADR")


def _names(llvm: Llvm, forms: list[Form]) -> Iterator[str]:
    yield "#ifndef BP_AARCH64_NAMES_H\n#define BP_AARCH64_NAMES_H\n"
    yield f"#define BP_A64_OPCODE_COUNT {len(llvm.opcodes)}\n#define BP_A64_REGISTER_COUNT {len(llvm.registers)}\n"
    for number in sorted(form.opcode for form in forms):
        opcode = llvm.opcodes[number]
        if flow(opcode) != "PLAIN" or _NAMED_OPCODES.fullmatch(opcode.name):
            yield f"#define BP_A64_OP_{opcode.name} {number}"
    yield ""
    for number, register in enumerate(llvm.registers):
        if _NAMED_REGISTERS.fullmatch(register.name):
            yield f"#define BP_A64_REG_{register.name} {number}"
    yield "\n#endif\n"


def _opcodes(llvm: Llvm) -> Iterator[str]:
    text, lists, effects = Runs[str](), Runs(0), Numbering[str]()
    rows = []
    for name, _, definitions, implicit_writes, mnemonic in llvm.opcodes:
        effect = effects.add(braces([definitions, lists.add([*implicit_writes, 0])]))
        rows.append(braces([text.add(name), text.add(mnemonic), len(name), len(mnemonic), effect]))
    yield array("a64_opcode opcodes[BP_A64_OPCODE_COUNT]", rows)
    yield array("a64_effects effects[]", effects.values)
    overlaps = [lists.add([*sorted(register.overlaps), 0]) for register in llvm.registers]
    yield array("uint16_t overlaps[BP_A64_REGISTER_COUNT]", overlaps)
    yield array("uint16_t register_lists[]", lists.items)
    joined = "".join(text.items)
    lines = (joined[start : start + 116] for start in range(0, len(joined), 116))
    yield f"static const char text[{len(joined)} + 64] =\n" + "\n".join(f'"{line}"' for line in lines) + ";\n"


def _decoding(llvm: Llvm, forms: list[Form]) -> Iterator[str]:
    fields, field_lists, recipes = Numbering[Field](), Runs[int](), Numbering[str]()
    guards, guard_bytes = Numbering(braces([0, 0])), Runs[int]()
    buckets: list[list[str]] = [[] for _ in range(1 << 32 - _BUCKET_SHIFT)]
    for form in forms:
        opcode, own = llvm.opcodes[form.opcode], learn(llvm, form)
        guard = 0
        if form.guard:
            key = fields.add(Field(False, 0, gathering_terms(form.guard.bits)))
            guard = guards.add(braces([guard_bytes.add(form.guard.allowed), key]))
        first = field_lists.add(map(fields.add, own))
        recipe = recipes.add(braces([first, len(own), guard, f"BP_FLOW_{flow(opcode)}", target_scale(opcode)]))
        low = (1 << _BUCKET_SHIFT) - 1
        row = braces([hex(form.mask & low), hex(form.value & low), form.opcode, recipe])
        for upper in every_value(~(form.mask | low)).tolist():
            buckets[(form.value | upper) >> _BUCKET_SHIFT].append(row)
    terms, tables = Runs[Term](), Runs[int]()
    field_rows = [
        braces([tables.add(table) if table else base, terms.add(own), len(own), int(is_register), int(bool(table))])
        for is_register, base, own, table in fields.values
    ]
    yield f"enum {{ BUCKET_SHIFT = {_BUCKET_SHIFT} }};\n"
    yield array("uint16_t bucket_starts[]", accumulate(map(len, buckets), initial=0))
    yield array("a64_form forms[]", (row for bucket in buckets for row in bucket))
    yield array("a64_recipe recipes[]", recipes.values)
    yield array("a64_guard guards[]", guards.values)
    yield array("uint8_t guard_bits[]", guard_bytes.items)
    yield array("uint16_t field_lists[]", field_lists.items)
    yield array("a64_field fields[]", field_rows)
    yield array("a64_term terms[]", map(braces, terms.items))
    yield array("int32_t field_values[]", tables.items)


def generate(llvm: Llvm) -> dict[str, str]:
    """The text of each file, by name."""
    forms = Survey(llvm).forms
    files = {
        "aarch64_names.h": ("LLVM's numbers for common AArch64 opcodes and registers.", _names(llvm, forms)),
        "aarch64_opcodes.inc": ("The names, mnemonics and effects of AArch64 opcodes.", _opcodes(llvm)),
        "aarch64_decode.inc": ("Every AArch64 encoding, and the recipes for its operands.", _decoding(llvm, forms)),
    }
    return {name: generated_file(subject, llvm.release, parts) for name, (subject, parts) in files.items()}
