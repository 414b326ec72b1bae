/* What is known of an opcode without its word. Opcodes and registers have LLVM's numbers. */
#include "core/arch/riscv/decoder.h"

typedef struct {
    uint16_t name, mnemonic;  /* in `text`, which ends with 64 spare bytes */
    uint16_t implicit_writes; /* in `register_lists` */
    uint8_t name_size, mnemonic_size;
    uint8_t definitions; /* this many leading operands are written */
} rv_opcode;

/* `overlaps` gives each register's place in `register_lists` too. A list ends with 0. */
#include "generated/riscv_opcodes.inc"

static const rv_opcode *row_of(uint16_t opcode) {
    static const rv_opcode pseudo = {0};
    return opcode < BP_RV_FIRST_OPCODE ? &pseudo : &opcodes[opcode - BP_RV_FIRST_OPCODE];
}

bp_bytes bp_riscv_name(uint16_t opcode) {
    return (bp_bytes){(const uint8_t *)text + row_of(opcode)->name, row_of(opcode)->name_size};
}

bp_bytes bp_riscv_mnemonic(uint16_t opcode) {
    return (bp_bytes){(const uint8_t *)text + row_of(opcode)->mnemonic, row_of(opcode)->mnemonic_size};
}

bool bp_riscv_writes(uint16_t opcode, const bp_operands *operands, unsigned reg) {
    if (reg >= BP_RV_REGISTER_COUNT) return false;
    const rv_opcode *row = row_of(opcode);
    for (const uint16_t *alias = &register_lists[overlaps[reg]]; *alias; alias++) {
        for (unsigned i = 0; i < row->definitions && i < operands->count; i++)
            if (operands->items[i].is_register && operands->items[i].value == *alias) return true;
        for (const uint16_t *written = &register_lists[row->implicit_writes]; *written; written++)
            if (*written == *alias) return true;
    }
    return false;
}
