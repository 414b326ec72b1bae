/* Explains x86-64's indirect jumps by the patterns that BOLT knows:
 *
 *     lea    table(%rip), A            jmp *table(,I,8)        jmp *slot(%rip)
 *     movslq (A,I,4), B
 *     add    A, B                      mov table(,I,8), B
 *     jmp    *B                        jmp *B
 *
 * Like BOLT, it looks back through the bytes before the jump, whatever the control flow there. */
#include "core/cfg/jump_tables.h"
#include "core/arch/x86/rules.h"

/* One past the last instruction before `end` that writes `reg`, or 0. */
static uint32_t after_last_write(bp_body *body, uint32_t reg, uint32_t end) {
    bp_unwritten_span *known = &body->unwritten[reg % BP_LENGTH(body->unwritten)];
    uint32_t first = end;
    while (first) {
        if (known->reg == reg && known->first < first && first <= known->end) {
            first = known->first;
            continue;
        }
        const bp_instruction *instruction = &body->instructions.items[first - 1];
        if (instruction->flow == BP_FLOW_PLAIN) {
            bp_operands operands;
            bp_x86_operands_at(body, first - 1, &operands);
            if (bp_x86_writes(instruction->opcode, &operands, reg)) break;
        }
        first--;
    }
    if (known->reg != reg || end - first > known->end - known->first || first > known->end)
        *known = (bp_unwritten_span){reg, first, end};
    return first;
}

/* Steps `*position` back to the instruction that ends at `after`, and gives its opcode; BP_NONE if there is none. */
static uint32_t step_back(const bp_body *body, uint32_t after, uint32_t *position, bp_operands *operands) {
    if (after == 0) return BP_NONE;
    bp_x86_operands_at(body, *position = after - 1, operands);
    return body->instructions.items[*position].opcode;
}

static int64_t part(const bp_operands *operands, int which) { return operands->items[operands->memory + which].value; }

static uint64_t named_address(const bp_body *body, uint32_t position, const bp_operands *operands) {
    const bp_instruction *instruction = &body->instructions.items[position];
    return instruction->pc_relative ? bp_target_of(body, instruction) : (uint64_t)part(operands, BP_X86_DISPLACEMENT);
}

/* Follows the two registers of the `add` at `jump->load` back to the `lea`. */
static bool find_relative_table(bp_body *body, bp_indirect_jump *jump, uint32_t sum, uint32_t other,
                                bp_operands *operands) {
    uint32_t after_sum = after_last_write(body, sum, jump->load),
             after_other = after_last_write(body, other, jump->load);
    uint32_t after = after_sum > after_other ? after_sum : after_other;
    if (sum == other || step_back(body, after, &jump->load, operands) != BP_X86_OP_MOVSX64rm32) return false;
    uint32_t base = operands->items[0].value == sum ? other : sum;
    if (part(operands, BP_X86_BASE) != base || part(operands, BP_X86_SCALE) != 4 || !part(operands, BP_X86_INDEX) ||
        part(operands, BP_X86_DISPLACEMENT) || part(operands, BP_X86_SEGMENT))
        return false;
    return step_back(body, after_last_write(body, base, jump->load), &jump->load, operands) == BP_X86_OP_LEA64r &&
           part(operands, BP_X86_BASE) == BP_X86_REG_RIP;
}

typedef enum { NO_PATTERN, SLOT, ABSOLUTE_ARRAY, RELATIVE_ARRAY } pattern;

/* Leaves `jump->load` and `operands` at the instruction that names the memory. */
static pattern find_pattern(bp_body *body, bp_indirect_jump *jump, bp_operands *operands) {
    bool relative = false;
    bp_x86_operands_at(body, jump->load, operands);
    if (operands->memory < 0) {
        uint32_t reg = (uint32_t)operands->items[0].value;
        uint32_t opcode = step_back(body, after_last_write(body, reg, jump->load), &jump->load, operands);
        relative = opcode == BP_X86_OP_ADD64rr;
        if (relative ? !find_relative_table(body, jump, reg, (uint32_t)operands->items[2].value, operands)
                     : opcode != BP_X86_OP_MOV64rm && opcode != BP_X86_OP_MOV32rm && opcode != BP_X86_OP_MOV16rm)
            return NO_PATTERN;
    }
    int64_t base = part(operands, BP_X86_BASE);
    if ((base && base != BP_X86_REG_RIP) || part(operands, BP_X86_SEGMENT)) return NO_PATTERN;
    if (relative) return RELATIVE_ARRAY;
    if (jump->load == jump->instruction && !part(operands, BP_X86_INDEX)) return SLOT;
    return part(operands, BP_X86_SCALE) == 8 ? ABSOLUTE_ARRAY : NO_PATTERN;
}

void bp_x86_explain_jump(bp_body *body, bp_indirect_jump *jump) {
    const bp_image *image = &body->code->table->image;
    bp_operands operands;
    pattern found = find_pattern(body, jump, &operands);
    if (found == NO_PATTERN) return;
    jump->address = named_address(body, jump->load, &operands);
    const bp_section *section = bp_section_at(image, jump->address);
    if (!section || section->type == BP_SHT_NOBITS) { /* filled at run time, so not with the function's own labels */
        jump->kind = BP_JUMP_TAIL_CALL;
    } else if (found == SLOT) {
        bp_bytes slot = bp_bytes_at(image, jump->address);
        if (slot.size < 8 || (section->flags & BP_SHF_WRITE)) return;
        jump->kind = BP_JUMP_FIXED;
        jump->address = bp_load(slot.data, 8);
    } else {
        bp_table_kind kind = bp_table_kind_at(body->code, body->function, jump->address);
        jump->relative = found == RELATIVE_ARRAY;
        if (kind == (jump->relative ? BP_RELATIVE_TABLE : BP_ABSOLUTE_TABLE)) jump->kind = BP_JUMP_TABLE;
        else if (kind == BP_NO_TABLE && !jump->relative) jump->kind = BP_JUMP_TAIL_CALL;
    }
}
