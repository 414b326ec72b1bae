#include "core/arch/architecture.h"

void bp_body_deinit(bp_body *body) {
    BP_FREE(&body->instructions);
    BP_FREE(&body->notable);
    BP_FREE(&body->jumps);
}

static bool all_zero(const uint8_t *bytes, size_t size) {
    while (size && !bytes[size - 1]) size--;
    return size == 0;
}

bool bp_decode_body(bp_body *body, const bp_code *code, uint32_t function) {
    const bp_function *record = bp_function_of(code, function);
    body->code = code;
    body->function = function;
    body->address = record->address;
    body->bytes = bp_bytes_at(&code->table->image, record->address);
    if (body->bytes.size > record->size) body->bytes.size = record->size;
    body->instructions.count = body->notable.count = body->jumps.count = 0;

    size_t end = 0;
    if (!code->architecture->decode(body, &end)) return false;
    body->undecodable = end < body->bytes.size && !all_zero(body->bytes.data + end, body->bytes.size - end);

    size_t count = body->instructions.count, notable = 0;
    if (!BP_RESERVE(&body->notable, count)) return false;
    const bp_instruction *instructions = body->instructions.items;
    uint32_t *positions = body->notable.items;
    for (uint32_t i = 0; i < count; i++) { /* without a branch, which would be unpredictable */
        positions[notable] = i;
        notable += (instructions[i].flow >= BP_FLOW_CALL) | instructions[i].pc_relative;
    }
    body->notable.count = notable;
    return true;
}

/* Compilers branch just past the body for __builtin_unreachable(). */
static bool aims_at_padding(const bp_body *body, uint64_t target) {
    const bp_function *function = bp_function_of(body->code, body->function);
    if (target != function->address + function->size) return false;
    bool has_next = body->function + 1 < body->code->table->functions.count;
    if (has_next && function[1].address == target && function[1].flags & BP_FUNCTION_VENEER) return false;
    return function->size < function->max_size || !bp_section_at(&body->code->table->image, target);
}

static void classify_direct(bp_body *body, bp_instruction *branch) {
    uint64_t target = bp_target_of(body, branch);
    bp_flow flow = branch->flow;
    if (!bp_body_holds(body, target) && flow != BP_FLOW_UNSUPPORTED) {
        if (aims_at_padding(body, target)) flow = BP_FLOW_NOP;
        else if (flow == BP_FLOW_JUMP) flow = BP_FLOW_TAIL_CALL;
        else if (flow == BP_FLOW_CONDITIONAL_JUMP) flow = BP_FLOW_CONDITIONAL_TAIL_CALL;
    }
    branch->was_conditional = flow == BP_FLOW_NOP && branch->flow == BP_FLOW_CONDITIONAL_JUMP;
    body->code->architecture->rewrite_branch(branch, flow);
}

static bool classify_indirect(bp_body *body, uint32_t position) {
    const bp_architecture *architecture = body->code->architecture;
    if (body->jumps.count == 0) memset(body->unwritten, 0, sizeof body->unwritten);
    if (!BP_PUSH(&body->jumps, (bp_indirect_jump){.instruction = position, .load = position})) return false;
    bp_indirect_jump *jump = &body->jumps.items[body->jumps.count - 1];
    bp_instruction *instruction = &body->instructions.items[position];
    architecture->explain_jump(body, jump);
    if (jump->kind == BP_JUMP_FIXED && bp_body_holds(body, jump->address)) {
        instruction->relative = (int32_t)(jump->address - body->address - instruction->offset - instruction->size);
        instruction->pc_relative = false;
        architecture->rewrite_branch(instruction, BP_FLOW_JUMP);
    } else if (jump->kind == BP_JUMP_FIXED || jump->kind == BP_JUMP_TAIL_CALL) {
        architecture->rewrite_branch(instruction, BP_FLOW_INDIRECT_TAIL_CALL);
    }
    return true;
}

bool bp_classify_branches(bp_body *body) {
    for (size_t n = 0; n < body->notable.count; n++) {
        uint32_t position = body->notable.items[n];
        bp_instruction *instruction = &body->instructions.items[position];
        if (bp_flows(instruction, BP_DIRECT_FLOWS)) classify_direct(body, instruction);
        else if (instruction->flow == BP_FLOW_INDIRECT_JUMP && !classify_indirect(body, position)) return false;
    }
    return true;
}
