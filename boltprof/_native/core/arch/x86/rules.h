/* The parts of bp_x86_architecture that have files of their own. */
#pragma once

#include "core/arch/architecture.h"
#include "core/arch/x86/decoder.h"

enum { BP_X86_BASE, BP_X86_SCALE, BP_X86_INDEX, BP_X86_DISPLACEMENT, BP_X86_SEGMENT }; /* a memory operand's parts */

bp_relocation_class bp_x86_classify_relocation(uint32_t type);
bool bp_x86_find_stubs(const bp_section *section, size_t stub_size, bp_stubs *stubs);
bool bp_x86_may_enter_others(const bp_code *code, uint64_t address, bp_bytes bytes, size_t body_size);
void bp_x86_explain_jump(bp_body *body, bp_indirect_jump *jump);
bool bp_x86_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                           bp_u8_vector *text);

static inline void bp_x86_operands_at(const bp_body *body, uint32_t instruction, bp_operands *operands) {
    bp_x86_operands(body->bytes, &body->instructions.items[instruction], operands);
}
