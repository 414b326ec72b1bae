/* BOLT's rules for x86-64. */
#include "core/arch/x86/rules.h"

#include "generated/x86_releases.inc"

enum {
    R_X86_64_64 = 1,
    R_X86_64_PC32 = 2,
    R_X86_64_PLT32 = 4,
    R_X86_64_RELATIVE = 8,
    R_X86_64_32 = 10,
    R_X86_64_32S = 11,
    R_X86_64_IRELATIVE = 37,
    R_X86_64_GOTPCRELX = 41,
    R_X86_64_REX_GOTPCRELX = 42,
    CONVERTED_BY_LINKER = 0x80,
};

bp_relocation_class bp_x86_classify_relocation(uint32_t type) {
    switch (type & ~(uint32_t)CONVERTED_BY_LINKER) {
    case R_X86_64_64:
    case R_X86_64_32:
    case R_X86_64_32S: return BP_ABSOLUTE_RELOCATION;
    case R_X86_64_PC32:
    case R_X86_64_PLT32: return BP_RELATIVE32_RELOCATION;
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return BP_RELAXABLE_RELOCATION;
    default: return BP_OTHER_RELOCATION;
    }
}

/* Appends the one instruction at `*position`, if there is one. */
static bool decode_one(bp_bytes code, size_t *position, bp_instruction_vector *instructions) {
    enum { LONGEST_INSTRUCTION = 15 };
    size_t end = *position, count = instructions->count;
    if (code.size - end > LONGEST_INSTRUCTION) code.size = end + LONGEST_INSTRUCTION;
    if (!bp_x86_sweep(code, &end, instructions)) return false;
    if (instructions->count > count) {
        instructions->count = count + 1;
        *position += instructions->items[count].size;
    }
    return true;
}

/* The last instruction may start in the body and end in the padding. */
static bool decode(bp_body *body, size_t *end) {
    bp_bytes padded = {body->bytes.data, bp_function_of(body->code, body->function)->max_size};
    return bp_x86_sweep(body->bytes, end, &body->instructions) &&
           (*end == body->bytes.size || decode_one(padded, end, &body->instructions));
}

/* Padding is breakpoints, then any mix of nops, zero bytes and jumps that skip ahead within it. */
static bool padding_is_valid(bp_body *body, bp_bytes padding) {
    enum { INT3 = 0xcc };
    size_t at = 0;
    while (at < padding.size && padding.data[at] == INT3) at++;
    while (at < padding.size) {
        if (padding.data[at] == 0) {
            at++;
            continue;
        }
        body->instructions.count = 0;
        if (!decode_one(padding, &at, &body->instructions) || body->instructions.count == 0) return false;
        const bp_instruction *filler = body->instructions.items;
        bool skips =
            filler->flow == BP_FLOW_JUMP && filler->relative >= 0 && (size_t)filler->relative <= padding.size - at;
        if (filler->flow != BP_FLOW_NOP && !skips) return false;
    }
    return true;
}

static void rewrite_branch(bp_instruction *branch, bp_flow flow) {
    branch->flow = flow;
    if (flow == BP_FLOW_NOP) branch->opcode = BP_X86_OP_NOOP;
    else if (flow == BP_FLOW_TAIL_CALL) branch->opcode = BP_X86_OP_JMP_4;
    else if (branch->opcode == BP_X86_OP_JCC_4 || branch->opcode == BP_X86_OP_JCC_2) branch->opcode = BP_X86_OP_JCC_1;
    else if (flow == BP_FLOW_INDIRECT_JUMP && branch->opcode == BP_X86_OP_JMP32r) branch->opcode = BP_X86_OP_JMP64r;
    else if (flow != BP_FLOW_INDIRECT_TAIL_CALL) return;
    else if (branch->opcode == BP_X86_OP_JMP64r) branch->opcode = BP_X86_OP_JMP32r;
    else if (branch->opcode == BP_X86_OP_JMP64m) branch->opcode = BP_X86_OP_JMP32m;
}

static bool is_epilogue(const bp_body *body, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        bp_bytes name = bp_x86_name(body->instructions.items[i].opcode);
        if (bp_starts_with(name, "LEAVE") || (bp_starts_with(name, "POP") && !bp_starts_with(name, "POPCNT")))
            return true;
    }
    return false;
}

/* Of each pair of opposite conditions, BOLT calls one canonical: O, B, E, A, S, P, L and G. */
static bool visits_taken_first(const bp_body *body, const bp_instruction *branch) {
    enum { CANONICAL = 1 << 0 | 1 << 2 | 1 << 4 | 1 << 7 | 1 << 8 | 1 << 10 | 1 << 12 | 1 << 15 };
    if (branch->opcode != BP_X86_OP_JCC_1) return false;
    bp_operands operands;
    bp_x86_operands_at(body, (uint32_t)(branch - body->instructions.items), &operands);
    return !(CANONICAL >> (operands.items[1].value & 15) & 1);
}

static uint8_t condition(const bp_body *body, const bp_instruction *branch) {
    enum { OTHER = 16 }; /* such as jrcxz */
    if (branch->opcode != BP_X86_OP_JCC_1) return OTHER;
    bp_operands operands;
    bp_x86_operands_at(body, (uint32_t)(branch - body->instructions.items), &operands);
    return operands.items[1].value & 15;
}

/* Later releases hash every conditional jump as the short form. */
static uint16_t encoded_opcode(const bp_body *body, const bp_instruction *instruction) {
    enum { LONG_JCC_SIZE = 6, ESCAPE = 0x0f };
    bool is_long = instruction->opcode == BP_X86_OP_JCC_1 && instruction->size >= LONG_JCC_SIZE &&
                   body->bytes.data[instruction->offset + instruction->size - LONG_JCC_SIZE] == ESCAPE;
    return is_long ? BP_X86_OP_JCC_4 : instruction->opcode;
}

/* The distance ends the instruction, and an opcode never looks like the sign extension of a shorter one. */
static bool is_short_branch(const bp_body *body, const bp_instruction *branch) {
    const uint8_t *end = body->bytes.data + branch->offset + branch->size;
    return branch->size < 5 || (int32_t)bp_load(end - 4, 4) != branch->relative;
}

const bp_architecture bp_x86_architecture = {
    .machine = 62,
    .name = "x86-64",
    .lite_by_default = true,
    .may_repeat_newest_branch = true,
    .keeps_nop_sizes = true,
    .plt_kinds = (const bp_plt_kind[]){{".plt", 16}, {".plt.got", 8}, {".plt.sec", 8}, {".iplt", 16}, {0}},
    .find_stubs = bp_x86_find_stubs,
    .resolver_relocation = R_X86_64_IRELATIVE,
    .load_address_relocation = R_X86_64_RELATIVE,
    .classify_relocation = bp_x86_classify_relocation,
    .sweep = bp_x86_sweep,
    .operands = bp_x86_operands,
    .writes = bp_x86_writes,
    .decode = decode,
    .may_enter_others = bp_x86_may_enter_others,
    .is_short_branch = is_short_branch,
    .padding_is_valid = padding_is_valid,
    .rewrite_branch = rewrite_branch,
    .explain_jump = bp_x86_explain_jump,
    .is_epilogue = is_epilogue,
    .visits_taken_first = visits_taken_first,
    .condition = condition,
    .opcode_count = BP_X86_OPCODE_COUNT,
    .opcode_name = bp_x86_name,
    .mnemonic = bp_x86_mnemonic,
    .spell_operands = bp_x86_spell_operands,
    .old_opcodes = old_opcodes,
    .encoded_opcode = encoded_opcode,
};
