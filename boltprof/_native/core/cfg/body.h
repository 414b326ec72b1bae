/* One function's instructions, with every branch classified. Its arrays are reused from function to function. */
#pragma once

#include "core/cfg/code.h"
#include "core/arch/instruction.h"

typedef enum { BP_JUMP_UNKNOWN, BP_JUMP_TAIL_CALL, BP_JUMP_TABLE, BP_JUMP_FIXED, BP_JUMP_TO_HELD } bp_jump_kind;

typedef struct {
    uint64_t instruction; /* first, because it is the search key */
    uint64_t address;     /* of the table, or the fixed target */
    uint32_t load;        /* the earliest instruction of the pattern: it names the table */
    bp_jump_kind kind;
    bool relative; /* as in bp_jump_table */
} bp_indirect_jump;

/* No instruction in [first, end) writes the register. It keeps a function with many jumps from being quadratic. */
typedef struct {
    uint32_t reg, first, end;
} bp_unwritten_span;

typedef struct {
    const bp_code *code;
    uint32_t function;
    uint64_t address;
    bp_bytes bytes;
    bp_instruction_vector instructions;
    bp_u32_vector notable; /* the instructions that branch, call, stop or have a PC-relative operand */
    BP_VECTOR(bp_indirect_jump) jumps;
    bp_unwritten_span unwritten[32];
    bool undecodable; /* `instructions` stops short, and not at padding */
} bp_body;

void bp_body_deinit(bp_body *body);

/* Both are false when memory runs out. Classifying turns jumps out of the function into tail calls. */
bool bp_decode_body(bp_body *body, const bp_code *code, uint32_t function);
bool bp_classify_branches(bp_body *body);

static inline uint64_t bp_target_of(const bp_body *body, const bp_instruction *instruction) {
    return body->address + instruction->offset + instruction->size + (uint64_t)(int64_t)instruction->relative;
}

static inline bool bp_body_holds(const bp_body *body, uint64_t address) {
    return address - body->address < body->bytes.size;
}

#define BP_FLOW_BIT(flow) (1u << BP_FLOW_##flow)

enum {
    BP_DIRECT_FLOWS = BP_FLOW_BIT(CALL) | BP_FLOW_BIT(JUMP) | BP_FLOW_BIT(CONDITIONAL_JUMP) | BP_FLOW_BIT(UNSUPPORTED) |
                      BP_FLOW_BIT(TAIL_CALL) | BP_FLOW_BIT(CONDITIONAL_TAIL_CALL),
    BP_LOCAL_JUMP_FLOWS = BP_FLOW_BIT(JUMP) | BP_FLOW_BIT(CONDITIONAL_JUMP),
    BP_CONDITIONAL_FLOWS = BP_FLOW_BIT(CONDITIONAL_JUMP) | BP_FLOW_BIT(CONDITIONAL_TAIL_CALL),
    BP_THROWING_FLOWS =
        BP_FLOW_BIT(CALL) | BP_FLOW_BIT(INDIRECT_CALL) | BP_FLOW_BIT(TAIL_CALL) | BP_FLOW_BIT(INDIRECT_TAIL_CALL),
    BP_CALL_SITE_FLOWS = BP_THROWING_FLOWS | BP_FLOW_BIT(CONDITIONAL_TAIL_CALL) | BP_FLOW_BIT(INDIRECT_JUMP),
    BP_TERMINATOR_FLOWS = BP_LOCAL_JUMP_FLOWS | BP_FLOW_BIT(INDIRECT_JUMP) | BP_FLOW_BIT(RETURN) | BP_FLOW_BIT(TRAP) |
                          BP_FLOW_BIT(TAIL_CALL) | BP_FLOW_BIT(CONDITIONAL_TAIL_CALL) | BP_FLOW_BIT(INDIRECT_TAIL_CALL),
};

static inline bool bp_flows(const bp_instruction *instruction, unsigned flows) {
    return flows >> instruction->flow & 1;
}
