/* Spells x86-64 operands for the strong block hash. BOLT sees symbols where the bytes hold addresses. */
#include "core/cfg/spelling.h"
#include "core/arch/x86/rules.h"
#include "core/sorted.h"

static bool spell_relative(const bp_body *body, const bp_relocation_range *relocations, uint64_t place,
                           const bp_instruction *instruction, bp_u8_vector *text) {
    const bp_code *code = body->code;
    bp_relocation relocation;
    if (bp_relocation_at(relocations, place, &relocation) &&
        bp_x86_classify_relocation(relocation.type) == BP_RELATIVE32_RELOCATION) {
        bp_relocation_symbol symbol = bp_symbol_of(&code->table->image, relocations->code->table, &relocation);
        uint64_t bytes_after = body->address + instruction->offset + instruction->size - place;
        if (symbol.defined && !symbol.is_section && bp_section_at(&code->table->image, symbol.value))
            return bp_spell_symbol(code, symbol.value, (uint64_t)relocation.addend + bytes_after, text);
    }
    uint64_t target = bp_target_of(body, instruction);
    return bp_body_holds(body, target) || bp_spell_address(code, target, 0, text);
}

static bool spell_constant(const bp_body *body, const bp_relocation_range *relocations, uint64_t place, uint64_t value,
                           bp_u8_vector *text) {
    const bp_code *code = body->code;
    const bp_image *image = &code->table->image;
    bp_relocation relocation;
    if (!bp_relocation_at(relocations, place, &relocation)) return bp_spell_number(value, text);
    bp_relocation_class kind = bp_x86_classify_relocation(relocation.type);
    if (kind == BP_RELAXABLE_RELOCATION) return bp_spell_symbol(code, value, 0, text);
    if (kind != BP_ABSOLUTE_RELOCATION) return bp_spell_number(value, text);
    bp_relocation_symbol symbol = bp_symbol_of(image, relocations->code->table, &relocation);
    uint64_t base = value - (uint64_t)relocation.addend;
    if (symbol.is_section && bp_section_at(image, value) == bp_section_at(image, base)) base = value;
    if (!symbol.defined && !bp_section_at(image, base)) return bp_spell_number(value, text);
    uint32_t function = bp_function_containing(code->table, base);
    if (function != BP_NONE && function == bp_function_before(code->table, value)) return true;
    return bp_spell_address(code, base, value - base, text);
}

/* The jump that follows names the table, whether or not the displacement has a relocation. */
static bool loads_from_table(const bp_body *body, uint32_t position) {
    size_t next = BP_LOWER_BOUND(&body->jumps, position);
    return next < body->jumps.count && body->jumps.items[next].kind == BP_JUMP_TABLE &&
           body->jumps.items[next].load == position;
}

bool bp_x86_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t position,
                           bp_u8_vector *text) {
    static const bp_relocation_range no_relocations;
    const bp_instruction *instruction = &body->instructions.items[position];
    if (instruction->opcode == BP_X86_OP_NOOP) return true; /* it may have been a branch */
    if (instruction->flow >= BP_FLOW_CALL) relocations = &no_relocations;
    bp_operands operands;
    bp_x86_operands_at(body, position, &operands);
    for (int i = 0; i < operands.count; i++) {
        const bp_operand *operand = &operands.items[i];
        uint64_t place = body->address + instruction->offset + operand->position;
        bool is_displacement = operands.memory >= 0 && i == operands.memory + BP_X86_DISPLACEMENT, spelt;
        if (i == 0 && bp_flows(instruction, BP_DIRECT_FLOWS)) spelt = bp_spell_branch_target(body, instruction, text);
        else if (is_displacement && loads_from_table(body, position)) spelt = true;
        else if (is_displacement && instruction->pc_relative)
            spelt = spell_relative(body, relocations, place, instruction, text);
        else if (operand->width >= 4) spelt = spell_constant(body, relocations, place, (uint64_t)operand->value, text);
        else spelt = bp_spell_number((uint64_t)operand->value, text);
        if (!spelt) return false;
    }
    return true;
}
