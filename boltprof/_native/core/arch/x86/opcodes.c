/* What is known of an opcode without its bytes. Opcodes and registers have LLVM's numbers. */
#include "core/arch/x86/decode.h"

typedef struct {
    char name[51];
    uint8_t name_size;
    uint16_t mnemonic, traits;
} x86_opcode;

typedef struct {
    uint8_t flow;
    bool has_target;
    uint8_t definitions;      /* this many leading operands are written */
    uint16_t implicit_writes; /* the start of a list that ends with 0 */
} x86_traits;

typedef struct {
    uint16_t start, size;
} x86_span;

/* Two registers overlap when they have the same family and a part in common. */
typedef struct {
    uint16_t family, parts;
} x86_register;

/* `opcodes` ends with a spare row, so that 64 bytes can be read at the last name too. */
#include "generated/x86_opcodes.inc"

bp_bytes bp_x86_name(uint16_t opcode) {
    return (bp_bytes){(const uint8_t *)opcodes + opcode * sizeof *opcodes, opcodes[opcode].name_size};
}

bp_bytes bp_x86_mnemonic(uint16_t opcode) {
    x86_span span = mnemonics[opcodes[opcode].mnemonic];
    return (bp_bytes){(const uint8_t *)mnemonic_text + span.start, span.size};
}

bp_flow bp_x86_flow(uint16_t opcode) { return traits[opcodes[opcode].traits].flow; }

bool bp_x86_has_target(uint16_t opcode) { return traits[opcodes[opcode].traits].has_target; }

static bool overlap(unsigned one, unsigned other) {
    return registers[one].family == registers[other].family && registers[one].parts & registers[other].parts;
}

bool bp_x86_writes(uint16_t opcode, const bp_operands *operands, unsigned reg) {
    if (reg >= BP_X86_REGISTER_COUNT) return false;
    const x86_traits *own = &traits[opcodes[opcode].traits];
    for (unsigned i = 0; i < own->definitions && i < operands->count; i++)
        if (operands->items[i].is_register && overlap((unsigned)operands->items[i].value, reg)) return true;
    for (const uint16_t *written = &implicit_writes[own->implicit_writes]; *written; written++)
        if (overlap(*written, reg)) return true;
    return false;
}
