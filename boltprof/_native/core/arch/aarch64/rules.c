/* BOLT's rules for AArch64. It knows no jump tables there, and branches keep their opcodes. */
#include "core/arch/aarch64/rules.h"

#include "generated/aarch64_releases.inc"

enum { WORD = 4, LINK_REGISTER = 30, STACK_POINTER = 31 };

/* BOLT takes symbol plus addend for an address in all of these, whether the field holds a distance or a part. */
bp_relocation_class bp_aarch64_classify_relocation(uint32_t type) {
    bool addresses = (type >= R_AARCH64_ABS64 && type <= R_AARCH64_MOVW_UABS_G3) ||
                     (type >= R_AARCH64_ADR_PREL_LO21 && type <= R_AARCH64_LDST64_ABS_LO12_NC) ||
                     type == R_AARCH64_LDST128_ABS_LO12_NC || type == R_AARCH64_PLT32;
    return addresses ? BP_ABSOLUTE_RELOCATION : BP_OTHER_RELOCATION;
}

static bool is_mapping_symbol(const char *name) {
    return (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

/* Stubs vary in size. Each ends in `br`, after `adrp x16, page` and `ldr x17, [x16, offset]`; nops lie between. */
static bool find_stubs(const bp_section *section, size_t word_size, bp_stubs *stubs) {
    bp_stub stub = {.address = section->address};
    uint64_t page = 0;
    for (size_t at = 0; at + word_size <= section->contents.size; at += word_size) {
        uint32_t word = (uint32_t)bp_load(section->contents.data + at, word_size);
        uint64_t address = section->address + at;
        if (word == BP_A64_NOP_WORD && stub.address == address) stub.address += word_size;
        else if (bp_a64_is_adrp(word)) page = bp_a64_page(word, address);
        else if ((word & 0xffc00000) == 0xf9400000) stub.slot = page + (word >> 10 & 0xfff) * 8;
        else if ((word & 0xfffffc1f) == 0xd61f0000) {
            if (stub.slot && !BP_PUSH(stubs, stub)) return false;
            stub = (bp_stub){.address = address + word_size};
        }
    }
    return true;
}

static bool is_late_trap(uint16_t opcode) { return opcode == BP_A64_OP_BRK || opcode == BP_A64_OP_UDF; }

static bool decode(bp_body *body, size_t *end) {
    for (bool stuck = false; !stuck && *end < body->bytes.size;) {
        const bp_extent *island = bp_island_from(body->code->table, body->address + *end);
        bp_bytes code = body->bytes;
        if (island && island->address <= body->address + *end) {
            uint64_t after = island->address + island->size - body->address;
            *end = after < code.size ? after : code.size;
            continue;
        }
        if (island && island->address - body->address < code.size) code.size = island->address - body->address;
        if (!bp_aarch64_sweep(code, end, &body->instructions)) return false;
        stuck = *end < code.size;
    }
    for (size_t i = 0; i < body->instructions.count; i++) {
        bp_instruction *instruction = &body->instructions.items[i];
        if (is_late_trap(instruction->opcode)) instruction->flow = BP_FLOW_TRAP;
    }
    return true;
}

/* Padding is breakpoints, then any mix of nops, zeros, islands and veneers. */
static bool padding_is_valid(bp_body *body, bp_bytes padding) {
    uint64_t start = body->address + body->bytes.size;
    size_t at = 0;
    while (at + WORD <= padding.size && bp_a64_is_breakpoint((uint32_t)bp_load(padding.data + at, WORD))) at += WORD;
    while (at < padding.size) {
        const bp_extent *island = bp_island_from(body->code->table, start + at);
        if (island && island->address <= start + at) {
            at = island->address + island->size - start;
            continue;
        }
        if (at + BP_A64_VENEER_SIZE <= padding.size && bp_a64_is_veneer(padding.data + at)) {
            at += BP_A64_VENEER_SIZE;
            continue;
        }
        if (at + WORD > padding.size) return false;
        uint64_t word = bp_load(padding.data + at, WORD);
        if (word && word != BP_A64_NOP_WORD) return false;
        at += WORD;
    }
    return true;
}

static void rewrite_branch(bp_instruction *branch, bp_flow flow) {
    branch->flow = flow;
    if (flow == BP_FLOW_NOP) branch->opcode = BP_A64_OP_NOP;
}

/* The last instruction before `end` that writes `reg`, with no terminator in between; or BP_NONE. */
static uint32_t local_writer(const bp_body *body, uint32_t end, int64_t reg, bp_operands *operands) {
    while (end-- && !bp_flows(&body->instructions.items[end], BP_TERMINATOR_FLOWS)) {
        bp_aarch64_operands(body->bytes, &body->instructions.items[end], operands);
        if (bp_aarch64_writes(body->instructions.items[end].opcode, operands, (unsigned)reg)) return end;
    }
    return BP_NONE;
}

/* GCC's switch is `adr B, base; add T, B, entry, sxt #2; br T`. The jump stays unknown, but BOLT hashes that `adr`
 * with its plain distance. */
static void explain_jump(bp_body *body, bp_indirect_jump *jump) {
    bp_operands operands;
    bp_aarch64_operands(body->bytes, &body->instructions.items[jump->load], &operands);
    uint32_t add = operands.count ? local_writer(body, jump->load, operands.items[0].value, &operands) : BP_NONE;
    if (add == BP_NONE || body->instructions.items[add].opcode != BP_A64_OP_ADDXrx) return;
    int64_t entry = operands.items[2].value;
    uint32_t base = local_writer(body, add, operands.items[1].value, &operands);
    if (base == BP_NONE || body->instructions.items[base].opcode != BP_A64_OP_ADR) return;
    uint32_t load = local_writer(body, add, entry, &operands);
    if (load == BP_NONE || operands.count < 2 || !operands.items[1].is_register) return;
    /* It does not know the pattern once the linker has relaxed the table's own address to an `adr`. */
    uint32_t table = local_writer(body, load, operands.items[1].value, &operands);
    if (table == BP_NONE || body->instructions.items[table].opcode != BP_A64_OP_ADR) jump->load = base;
}

/* An epilogue loads the link register from the stack, and does not store it there. */
static bool is_epilogue(const bp_body *body, uint32_t first, uint32_t end) {
    bool restores = false;
    for (uint32_t i = first; i < end; i++) {
        uint32_t word = bp_a64_word(body, i);
        bool pair = (word & 0xfe000000) == 0xa8000000, single = (word & 0xfe800000) == 0xf8000000;
        bool moves_link = (word & 31) == LINK_REGISTER || (pair && (word >> 10 & 31) == LINK_REGISTER);
        if (!(pair || single) || !moves_link || (word >> 5 & 31) != STACK_POINTER) continue;
        if (!(word >> 22 & 1)) return false;
        restores = true;
    }
    return restores;
}

static bool visits_taken_first(const bp_body *body, const bp_instruction *branch) {
    (void)body;
    return branch->opcode == BP_A64_OP_CBNZW || branch->opcode == BP_A64_OP_CBNZX ||
           branch->opcode == BP_A64_OP_TBNZW || branch->opcode == BP_A64_OP_TBNZX;
}

const bp_architecture bp_aarch64_architecture = {
    .machine = 183,
    .name = "aarch64",
    .is_mapping_symbol = is_mapping_symbol,
    .plt_kinds = (const bp_plt_kind[]){{".plt", WORD}, {".plt.got", WORD}, {".iplt", WORD}, {0}},
    .find_stubs = find_stubs,
    .is_veneer = bp_a64_is_veneer,
    .veneer_size = BP_A64_VENEER_SIZE,
    .resolver_relocation = R_AARCH64_IRELATIVE,
    .load_address_relocation = R_AARCH64_RELATIVE,
    .trusts_relocations = true,
    .classify_relocation = bp_aarch64_classify_relocation,
    .sweep = bp_aarch64_sweep,
    .operands = bp_aarch64_operands,
    .writes = bp_aarch64_writes,
    .decode = decode,
    .padding_is_valid = padding_is_valid,
    .rewrite_branch = rewrite_branch,
    .explain_jump = explain_jump,
    .is_epilogue = is_epilogue,
    .visits_taken_first = visits_taken_first,
    .opcode_count = BP_A64_OPCODE_COUNT,
    .opcode_name = bp_aarch64_name,
    .mnemonic = bp_aarch64_mnemonic,
    .spell_operands = bp_aarch64_spell_operands,
    .old_opcodes = old_opcodes,
    .is_late_trap = is_late_trap,
};
