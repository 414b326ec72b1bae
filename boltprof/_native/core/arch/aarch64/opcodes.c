/* What is known of an opcode without its word. Opcodes and registers have LLVM's numbers. */
#include "core/arch/aarch64/decoder.h"

typedef struct {
    uint32_t name, mnemonic; /* in `text`, which ends with 64 spare bytes */
    uint8_t name_size, mnemonic_size;
    uint16_t effects;
} a64_opcode;

typedef struct {
    uint8_t definitions;      /* this many leading operands are written */
    uint16_t implicit_writes; /* in `register_lists` */
} a64_effects;

/* `overlaps` gives each register's place in `register_lists` too. A list ends with 0. */
#include "generated/aarch64_opcodes.inc"

bp_bytes bp_aarch64_name(uint16_t opcode) {
    return (bp_bytes){(const uint8_t *)text + opcodes[opcode].name, opcodes[opcode].name_size};
}

bp_bytes bp_aarch64_mnemonic(uint16_t opcode) {
    return (bp_bytes){(const uint8_t *)text + opcodes[opcode].mnemonic, opcodes[opcode].mnemonic_size};
}

static bool overlap(unsigned one, int64_t other) {
    for (const uint16_t *member = &register_lists[overlaps[one]]; *member; member++)
        if (*member == other) return true;
    return false;
}

bool bp_aarch64_writes(uint16_t opcode, const bp_operands *operands, unsigned reg) {
    if (reg >= BP_A64_REGISTER_COUNT) return false;
    const a64_effects *own = &effects[opcodes[opcode].effects];
    for (unsigned i = 0; i < own->definitions && i < operands->count; i++)
        if (operands->items[i].is_register && overlap(reg, operands->items[i].value)) return true;
    for (const uint16_t *written = &register_lists[own->implicit_writes]; *written; written++)
        if (overlap(reg, *written)) return true;
    return false;
}
