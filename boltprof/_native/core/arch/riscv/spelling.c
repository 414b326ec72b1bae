/* Spells RISC-V operands for the strong block hash. A relocation makes a symbol of its instruction's first number:
 * LLVM's number for the part of the address that the field holds, then the symbol. */
#include "core/arch/riscv/rules.h"
#include "core/cfg/spelling.h"

enum {
    UPPER = R_RISCV_HI20,
    LOWER = 4010,
    RELATIVE_LOWER,
    RELATIVE_UPPER = R_RISCV_PCREL_HI20,
    CALL = R_RISCV_CALL_PLT
};

/* 0 for a relocation that leaves the number as it is. */
static uint64_t part_of(uint32_t type) {
    switch (type) {
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT: return CALL;
    case R_RISCV_GOT_HI20:
    case R_RISCV_TLS_GOT_HI20:
    case R_RISCV_TLS_GD_HI20:
    case R_RISCV_PCREL_HI20: return RELATIVE_UPPER;
    case R_RISCV_PCREL_LO12_I:
    case R_RISCV_PCREL_LO12_S: return RELATIVE_LOWER;
    case R_RISCV_HI20: return UPPER;
    case R_RISCV_LO12_I:
    case R_RISCV_LO12_S: return LOWER;
    default: return 0;
    }
}

/* An instruction may also have hints for the linker, and what is left of the relocations of deleted ones. lld can
 * leave a relocation in the middle of its instruction, where BOLT still finds it. */
static bool find_relocation(const bp_relocation_range *relocations, const bp_body *body,
                            const bp_instruction *instruction, bp_relocation *found) {
    for (unsigned half = 0; half < instruction->size; half += 2) {
        uint64_t place = body->address + instruction->offset + half;
        if (!bp_relocation_at(relocations, place, found)) continue;
        bp_relocation_range range = bp_relocations_within(&body->code->code_relocations, place, 1);
        for (; range.first < range.end; range.first++)
            if (bp_relocation_at(&range, place, found) && part_of(found->type)) return true;
    }
    return false;
}

/* BOLT finds the slot from this instruction and the next, whatever that one is. Of an absolute symbol it takes the
 * value for the distance. */
static bool spell_got_slot(const bp_code *code, const bp_relocation *relocation, bp_relocation_symbol symbol,
                           bp_u8_vector *text) {
    const bp_image *image = &code->table->image;
    bp_bytes bytes = bp_bytes_at(image, relocation->place);
    uint64_t pair = bytes.size < 8 ? 0 : bp_load(bytes.data, 8);
    bool is_absolute = relocation->type == R_RISCV_GOT_HI20 && symbol.defined && !bp_section_at(image, symbol.value) &&
                       !bp_section_at(image, symbol.value - 1); /* not a section's end */
    uint64_t distance = is_absolute ? symbol.value : bp_riscv_distance((uint32_t)pair, (uint32_t)(pair >> 32));
    return bp_spell_symbol(code, 0, relocation->place + distance, text);
}

/* BOLT takes the address just past a function for that function's too. */
static bool is_in_function(const bp_code *code, uint64_t address) {
    uint32_t index = bp_function_before(code->table, address);
    return index != BP_NONE && address - bp_function_of(code, index)->address <= bp_function_of(code, index)->size;
}

static bool spell_relocated(const bp_body *body, const bp_relocation_range *relocations,
                            const bp_instruction *instruction, int64_t value, bp_u8_vector *text) {
    const bp_code *code = body->code;
    bp_relocation relocation;
    if (!find_relocation(relocations, body, instruction, &relocation)) return bp_spell_number((uint64_t)value, text);
    bp_relocation_symbol symbol = bp_symbol_of(&code->table->image, relocations->code->table, &relocation);
    uint64_t part = part_of(relocation.type);
    bool is_missing = !symbol.defined && !value && (part == UPPER || part == LOWER); /* a weak symbol */
    if (is_missing) return bp_spell_number(0, text);

    if (!bp_spell_number(part, text)) return false;
    if (relocation.type >= R_RISCV_GOT_HI20 && relocation.type <= R_RISCV_TLS_GD_HI20)
        return spell_got_slot(code, &relocation, symbol, text);
    /* Local labels, PLT stubs and functions add nothing. */
    return part == RELATIVE_LOWER || !symbol.defined || is_in_function(code, symbol.value) ||
           bp_spell_address(code, symbol.value, (uint64_t)relocation.addend, text);
}

bool bp_riscv_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t position,
                             bp_u8_vector *text) {
    const bp_instruction *instruction = &body->instructions.items[position];
    bp_operands operands;
    bp_riscv_operands(body->bytes, instruction, &operands);
    bool may_be_relocated = !bp_flows(instruction, BP_CALL_SITE_FLOWS | BP_DIRECT_FLOWS | BP_FLOW_BIT(RETURN));
    for (int i = 0; i < operands.count; i++) {
        const bp_operand *operand = &operands.items[i];
        bool spelt;
        if (i == operands.count - 1 && bp_flows(instruction, BP_DIRECT_FLOWS) && instruction->opcode != BP_RV_OP_JALR) {
            spelt = bp_spell_branch_target(body, instruction, text);
        } else if (may_be_relocated && !operand->is_register) {
            spelt = spell_relocated(body, relocations, instruction, operand->value, text);
            may_be_relocated = false;
        } else {
            spelt = bp_spell_number((uint64_t)operand->value, text);
        }
        if (!spelt) return false;
    }
    return true;
}
