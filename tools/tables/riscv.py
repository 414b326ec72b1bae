"""Lays out the RISC-V tables. `core/arch/riscv/` declares their row types and says how they are read."""

import re
from collections.abc import Iterator
from itertools import accumulate

from tools.tables.aarch64_forms import every_value
from tools.tables.aarch64_recipes import Field, Term, gathering_terms, learn
from tools.tables.c_data import Numbering, Runs, array, braces, generated_file
from tools.tables.llvm import Llvm, Opcode, flow_by_properties
from tools.tables.riscv_forms import Encoding, bare, survey

TRIPLE = "riscv64-unknown-linux"

_NAMED_OPCODES = re.compile(r"ADDI|AUIPC|JALR?|C_JR|C_NOP")


def _flow(opcode: Opcode) -> str:
    """decode.c refines it for jumps and nops, by their registers."""
    return "TRAP" if "trap" in opcode.properties else flow_by_properties(opcode)


def _bucket_of(word: int) -> int:
    """As `bucket_of` in decode.c."""
    return word & 0x7F | word >> 5 & 0x380 if word & 3 == 3 else word & 3 | word >> 11 & 0x1C


def _names(llvm: Llvm, encodings: list[Encoding]) -> Iterator[str]:
    numbers = sorted(each.form.opcode for each in encodings)
    yield "#pragma once\n"
    yield f"#define BP_RV_FIRST_OPCODE {numbers[0]}\n#define BP_RV_OPCODE_COUNT {numbers[-1] + 1}"
    yield f"#define BP_RV_REGISTER_COUNT {len(llvm.registers)}"
    yield f"#define BP_RV_REG_X0 {[register.name for register in llvm.registers].index('X0')}\n"
    for number in numbers:
        if _NAMED_OPCODES.fullmatch(name := llvm.opcodes[number].name):
            yield f"#define BP_RV_OP_{name} {number}"
    yield ""


def _extensions(
    llvm: Llvm, encodings: list[Encoding], conditions: Numbering[tuple[tuple[str, ...], ...]]
) -> Iterator[str]:
    names = sorted({"i", *(bare(feature) for each in encodings for setting in each.needs for feature in setting)})
    ways = [
        braces([number, *(names.index(bare(feature)) for feature in (*setting, "i", "i")[:2])])
        for number, condition in enumerate(conditions.values)
        for setting in condition
    ]
    if len(conditions.values) > 256 or len(names) > 256:
        raise OverflowError("a byte no longer numbers the extensions and their conditions")
    yield array("char *const extension_names[]", (f'"{name}"' for name in names))
    yield array("rv_way ways[]", ways)


def _opcodes(llvm: Llvm, encodings: list[Encoding]) -> Iterator[str]:
    numbers, text, lists = [each.form.opcode for each in encodings], Runs[str](), Runs(0)
    rows = [
        braces([text.add(name), text.add(mnemonic), lists.add([*writes, 0]), len(name), len(mnemonic), definitions])
        for name, _, definitions, writes, mnemonic in llvm.opcodes[min(numbers) : max(numbers) + 1]
    ]
    yield array("rv_opcode opcodes[BP_RV_OPCODE_COUNT - BP_RV_FIRST_OPCODE]", rows)
    yield array(
        "uint16_t overlaps[BP_RV_REGISTER_COUNT]", [lists.add([*sorted(r.overlaps), 0]) for r in llvm.registers]
    )
    yield array("uint16_t register_lists[]", lists.items)
    joined = "".join(text.items)
    lines = (joined[start : start + 116] for start in range(0, len(joined), 116))
    yield f"static const char text[{len(joined)} + 64] =\n" + "\n".join(f'"{line}"' for line in lines) + ";\n"


def _decoding(
    llvm: Llvm, encodings: list[Encoding], conditions: Numbering[tuple[tuple[str, ...], ...]]
) -> Iterator[str]:
    fields, field_lists, guards, guard_bytes = Numbering[Field](), Runs[int](), Numbering(braces([0, 0])), Runs[int]()
    buckets: list[list[str]] = [[] for _ in range(1024)]
    recipes = {}
    for form, needs in encodings:
        llvm.select(needs[0])
        own, guard = learn(llvm, form), 0
        if form.guard:
            key = fields.add(Field(False, 0, gathering_terms(form.guard.bits)))
            guard = guards.add(braces([guard_bytes.add(form.guard.allowed), key]))
        flow = f"BP_FLOW_{_flow(llvm.opcodes[form.opcode])}"
        recipes[form.opcode] = braces([field_lists.add(map(fields.add, own)), len(own), flow])
        row = braces([hex(form.mask), hex(form.value), form.opcode, guard, conditions.add(tuple(sorted(needs)))])
        for bucket in sorted({_bucket_of(form.value | rest) for rest in every_value(~form.mask & 0xF07F).tolist()}):
            buckets[bucket].append(row)
    terms, tables = Runs[Term](), Runs[int]()
    field_rows = [
        braces([tables.add(table) if table else base, terms.add(own), len(own), int(is_register), int(bool(table))])
        for is_register, base, own, table in fields.values
    ]
    yield array("uint16_t bucket_starts[]", accumulate(map(len, buckets), initial=0))
    yield array("rv_form forms[]", (row for bucket in buckets for row in bucket))
    yield array("rv_recipe recipes[]", (recipes.get(at, "{0}") for at in range(min(recipes), max(recipes) + 1)))
    yield array("rv_guard guards[]", guards.values)
    yield array("uint8_t guard_bits[]", guard_bytes.items)
    yield array("uint16_t field_lists[]", field_lists.items)
    yield array("rv_field fields[]", field_rows)
    yield array("rv_term terms[]", map(braces, terms.items))
    yield array("int32_t field_values[]", tables.items)


def generate(llvm: Llvm) -> dict[str, str]:
    """The text of each file, by name."""
    encodings, conditions = survey(llvm), Numbering[tuple[tuple[str, ...], ...]]()
    decoding = list(_decoding(llvm, encodings, conditions))
    files = {
        "riscv_names.h": ("LLVM's numbers for the RISC-V opcodes that C names.", _names(llvm, encodings)),
        "riscv_opcodes.inc": ("The names, mnemonics and effects of RISC-V opcodes.", _opcodes(llvm, encodings)),
        "riscv_decode.inc": ("Every RV64 encoding, and the recipes for its operands.", iter(decoding)),
        "riscv_extensions.inc": ("The extensions that RV64 encodings need.", _extensions(llvm, encodings, conditions)),
    }
    return {name: generated_file(subject, llvm.release, parts) for name, (subject, parts) in files.items()}
