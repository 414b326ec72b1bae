/* The parts of bp_x86_architecture that have files of their own. */
#ifndef BP_X86_RULES_H
#define BP_X86_RULES_H

#include "core/cfg/architecture.h"
#include "core/isa/x86.h"

enum { BP_X86_BASE, BP_X86_SCALE, BP_X86_INDEX, BP_X86_DISPLACEMENT, BP_X86_SEGMENT }; /* a memory operand's parts */

bp_relocation_class bp_x86_classify_relocation(uint32_t type);
bool bp_x86_may_enter_others(const bp_code *code, uint64_t address, bp_bytes bytes);
void bp_x86_explain_jump(bp_body *body, bp_indirect_jump *jump);
bool bp_x86_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                           bp_u8_vector *text);

static inline void bp_x86_operands_at(const bp_body *body, uint32_t instruction, bp_operands *operands) {
    bp_x86_operands(body->bytes, &body->instructions.items[instruction], operands);
}

#endif
