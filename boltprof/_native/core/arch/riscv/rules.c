/* BOLT's rules for RISC-V. It knows no jump tables and no epilogues there, and branches keep their opcodes. */
#include "core/arch/riscv/rules.h"

enum { PLT_HEAD_SIZE = 32, STUB_SIZE = 16, NAMELESS = 0 };

/* Those of branches are left out: they say what decoding does. `%pcrel_lo` names an instruction, and makes no label. */
static bp_relocation_class classify_relocation(uint32_t type) {
    switch (type) {
    case R_RISCV_64:
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT:
    case R_RISCV_GOT_HI20:
    case R_RISCV_PCREL_HI20:
    case R_RISCV_HI20:
    case R_RISCV_LO12_I:
    case R_RISCV_LO12_S:
    case R_RISCV_ADD32:
    case R_RISCV_SUB32:
    case R_RISCV_32_PCREL: return BP_ABSOLUTE_RELOCATION;
    default: return BP_OTHER_RELOCATION;
    }
}

/* `$x` may be followed by the instruction set's name. */
static bool is_mapping_symbol(const char *name) {
    return name[1] == 'x' || (name[1] == 'd' && (!name[2] || name[2] == '.'));
}

/* A stub starts with `auipc t3` and `ld t3`. */
static bool find_stubs(const bp_section *section, size_t stub_size, bp_stubs *stubs) {
    for (size_t at = PLT_HEAD_SIZE; at + stub_size <= section->contents.size; at += stub_size) {
        const uint8_t *bytes = section->contents.data + at;
        uint32_t upper = (uint32_t)bp_load(bytes, 4), load = (uint32_t)bp_load(bytes + 4, 4);
        if ((upper & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03) continue;
        uint64_t address = section->address + at;
        if (!BP_PUSH(stubs, (bp_stub){.address = address, .slot = address + bp_riscv_distance(upper, load)}))
            return false;
    }
    return true;
}

static bool is_long_call(bp_bytes code, const bp_instruction *first, const bp_instruction *second) {
    return first->opcode == BP_RV_OP_AUIPC && second->opcode == BP_RV_OP_JALR &&
           second->offset == first->offset + first->size &&
           bp_riscv_rd(bp_riscv_word(code, first)) == bp_riscv_rs1(bp_riscv_word(code, second));
}

/* From the end of the `jalr`. */
static int32_t long_distance(bp_bytes code, const bp_instruction *lower) {
    uint64_t distance = bp_riscv_distance(bp_riscv_word(code, lower - 1), bp_riscv_word(code, lower));
    return (int32_t)(distance - lower[-1].size - lower->size);
}

/* Both instructions of a long call are given its target, which is how matching/long_calls.py knows one. */
static bool sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions) {
    size_t first = instructions->count;
    if (!bp_riscv_sweep(NULL, code, position, instructions)) return false;
    for (size_t i = first + 1; i < instructions->count; i++) {
        bp_instruction *lower = &instructions->items[i];
        if (!is_long_call(code, lower - 1, lower)) continue;
        lower->relative = long_distance(code, lower);
        lower[-1].relative = (int32_t)((uint32_t)lower->relative + lower->size);
    }
    return true;
}

/* BOLT takes a long call for an indirect one, but a repair must know its callee. It can be made direct if it leads to
 * the start of a function, for then it changes no block. */
static void make_direct(const bp_body *body, bp_instruction *lower, bp_flow flow) {
    bp_instruction direct = *lower;
    direct.relative = long_distance(body->bytes, lower);
    direct.flow = flow;
    uint32_t callee = bp_function_containing(body->code->table, bp_target_of(body, &direct));
    if (callee != BP_NONE && bp_function_of(body->code, callee)->address == bp_target_of(body, &direct))
        *lower = direct;
}

/* BOLT hashes an indirect jump only once it has found it to be a tail call. Until then it has no name.
 * Where it means to make a nop of a branch past the end, it makes a return. */
static void rewrite_branch(bp_instruction *branch, bp_flow flow) {
    if (branch->flow == BP_FLOW_TAIL_CALL) return; /* it was made direct */
    branch->flow = flow;
    if (flow == BP_FLOW_NOP) branch->flow = BP_FLOW_RETURN, branch->opcode = BP_RV_OP_JALR;
    if (flow == BP_FLOW_INDIRECT_JUMP) branch->opcode = NAMELESS;
    if (flow == BP_FLOW_INDIRECT_TAIL_CALL) branch->opcode = branch->size == 2 ? BP_RV_OP_C_JR : BP_RV_OP_JALR;
}

static bool decode(bp_body *body, size_t *end) {
    const bp_riscv_isa *isa = bp_riscv_isa_of(&body->code->table->image);
    while (*end < body->bytes.size) {
        const bp_extent *island = bp_island_from(body->code->table, body->address + *end);
        bp_bytes code = body->bytes;
        if (island && island->address <= body->address + *end) {
            uint64_t after = island->address + island->size - body->address;
            *end = after < code.size ? after : code.size;
            continue;
        }
        if (island && island->address - body->address < code.size) code.size = island->address - body->address;
        if (!bp_riscv_sweep(isa, code, end, &body->instructions)) return false;
        if (*end < code.size) break;
    }
    for (size_t i = 1; i < body->instructions.count; i++) {
        bp_instruction *call = &body->instructions.items[i];
        if (call->flow == BP_FLOW_INDIRECT_CALL && is_long_call(body->bytes, call - 1, call))
            make_direct(body, call, BP_FLOW_CALL);
    }
    return true;
}

/* BOLT does not look at it. */
static bool padding_is_valid(bp_body *body, bp_bytes padding) {
    (void)body, (void)padding;
    return true;
}

/* BOLT knows a tail call of two instructions by its relocation. */
static void explain_jump(bp_body *body, bp_indirect_jump *jump) {
    bp_instruction *instruction = &body->instructions.items[jump->load];
    if (body->code->has_relocations && jump->load && is_long_call(body->bytes, instruction - 1, instruction)) {
        jump->kind = BP_JUMP_TAIL_CALL;
        jump->load--;
        /* A jump after a direct one would stay in its block. */
        bool is_last = jump->instruction + 1 == body->instructions.count;
        if (is_last || !bp_flows(instruction + 1, BP_FLOW_BIT(JUMP) | BP_FLOW_BIT(INDIRECT_JUMP)))
            make_direct(body, instruction, BP_FLOW_TAIL_CALL);
    } else {
        rewrite_branch(instruction, BP_FLOW_INDIRECT_JUMP);
    }
}

static bool is_epilogue(const bp_body *body, uint32_t first, uint32_t end) {
    (void)body, (void)first, (void)end;
    return false;
}

/* llvm-bolt crashes when asked for this order, so no profile has it. */
static bool visits_taken_first(const bp_body *body, const bp_instruction *branch) {
    (void)body, (void)branch;
    return false;
}

/* funct3, whose lowest bit turns a test round. The compressed branches test as `beq` and `bne` do. */
static uint8_t condition(const bp_body *body, const bp_instruction *branch) {
    uint32_t word = bp_riscv_word(body->bytes, branch);
    return branch->size == 2 ? word >> 13 & 1 : word >> 12 & 7;
}

const bp_architecture bp_riscv_architecture = {
    .machine = 243,
    .name = "riscv",
    .is_mapping_symbol = is_mapping_symbol,
    .plt_kinds = (const bp_plt_kind[]){{".plt", STUB_SIZE}, {0}},
    .find_stubs = find_stubs,
    .resolver_relocation = R_RISCV_IRELATIVE,
    .load_address_relocation = R_RISCV_RELATIVE,
    .trusts_relocations = true,
    .classify_relocation = classify_relocation,
    .sweep = sweep,
    .operands = bp_riscv_operands,
    .writes = bp_riscv_writes,
    .decode = decode,
    .padding_is_valid = padding_is_valid,
    .rewrite_branch = rewrite_branch,
    .explain_jump = explain_jump,
    .is_epilogue = is_epilogue,
    .visits_taken_first = visits_taken_first,
    .condition = condition,
    .opcode_count = BP_RV_OPCODE_COUNT,
    .opcode_name = bp_riscv_name,
    .mnemonic = bp_riscv_mnemonic,
    .spell_operands = bp_riscv_spell_operands,
    .old_opcodes = (const bp_old_opcodes[]){{0}},
};
