/* Spells AArch64 operands for the strong block hash. A symbolic one is LLVM's number for the part of the address that
 * the field holds, then the symbol. */
#include "core/arch/aarch64/rules.h"
#include "core/cfg/spelling.h"
#include "core/sorted.h"

enum { WHOLE = 0x1, PAGE = 0x11, LOW_12_BITS = 0x121, FIRST_QUARTER = 0x141, LAST_QUARTER = 0x71 };

static bool is_add(uint32_t word) { return (word & 0x1f800000) == 0x11000000; }

static bool is_scaled_access(uint32_t word) { return (word & 0x3b000000) == 0x39000000; }

static bool is_move_wide(uint32_t word) { return (word & 0x1f800000) == 0x12800000; }

static bool refers_to_got(uint32_t type) {
    return type == R_AARCH64_ADR_GOT_PAGE || type == R_AARCH64_LD64_GOT_LO12_NC ||
           type == R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 || type == R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC ||
           (type >= R_AARCH64_TLSDESC_ADR_PREL21 && type <= R_AARCH64_TLSDESC_ADD_LO12);
}

static bool is_got_page(const bp_image *image, uint64_t page) {
    const bp_section *got = bp_section_named(image, ".got");
    return got && got->size && page >= (got->address & ~(uint64_t)0xfff) && page < got->address + got->size;
}

/* The operand that can be a symbol, or -1. */
static int symbolic_operand(const bp_instruction *instruction, uint32_t word, const bp_operands *operands) {
    if (bp_flows(instruction, BP_DIRECT_FLOWS)) return operands->count - 1;
    if (instruction->pc_relative || bp_a64_is_adrp(word)) return 1;
    if (is_move_wide(word)) return operands->count - 2;
    return is_add(word) || is_scaled_access(word) ? 2 : -1;
}

static uint64_t part_of(uint32_t word, uint32_t type) {
    if (bp_a64_is_adrp(word)) return PAGE;
    if (!is_move_wide(word)) return LOW_12_BITS;
    return type == R_AARCH64_MOVW_UABS_G3 ? LAST_QUARTER : FIRST_QUARTER + (type - R_AARCH64_MOVW_UABS_G0) / 2 * 0x10;
}

static bool spell_target(const bp_code *code, uint64_t address, bp_u8_vector *text) {
    uint32_t function = bp_function_before(code->table, address);
    if (function != BP_NONE &&
        address - bp_function_of(code, function)->address < bp_function_of(code, function)->max_size)
        return true;
    return bp_spell_address(code, address, 0, text);
}

static bool spell_relative(const bp_body *body, uint32_t position, int64_t distance, bp_u8_vector *text) {
    const bp_instruction *instruction = &body->instructions.items[position];
    size_t next = BP_LOWER_BOUND(&body->jumps, position + 1);
    if (next < body->jumps.count && body->jumps.items[next].load == position)
        return bp_spell_number((uint64_t)distance, text);
    uint64_t target = bp_target_of(body, instruction);
    if (instruction->opcode == BP_A64_OP_ADR && !bp_spell_number(WHOLE, text)) return false;
    if (bp_in_island(body->code->table, target)) /* another function's island is reached through a nameless copy */
        return target - body->address >= bp_function_of(body->code, body->function)->max_size ||
               bp_spell_number(target, text);
    return bp_body_holds(body, target) || bp_spell_address(body->code, target, 0, text);
}

/* A veneer has no relocations, but BOLT works out its target. */
static bool spell_unrelocated(const bp_body *body, uint32_t position, int64_t value, bp_u8_vector *text) {
    uint32_t word = bp_a64_word(body, position);
    size_t start = (size_t)body->instructions.items[position].offset - (bp_a64_is_adrp(word) ? 0 : 4);
    if (start > body->bytes.size || body->bytes.size - start < BP_A64_VENEER_SIZE ||
        !bp_a64_is_veneer(body->bytes.data + start))
        return bp_spell_number((uint64_t)value, text);
    uint64_t words = bp_load(body->bytes.data + start, 8);
    uint64_t target = bp_a64_page((uint32_t)words, body->address + start) + (words >> 42 & 0xfff);
    return bp_spell_number(part_of(word, 0), text) && spell_target(body->code, target, text);
}

static bool spell_relocated(const bp_body *body, const bp_relocation_range *relocations, uint32_t position,
                            int64_t value, bp_u8_vector *text) {
    const bp_image *image = &body->code->table->image;
    uint64_t place = body->address + body->instructions.items[position].offset;
    uint32_t word = bp_a64_word(body, position);
    bp_relocation relocation;
    if (!bp_relocation_at(relocations, place, &relocation)) return spell_unrelocated(body, position, value, text);
    bp_relocation_symbol symbol = bp_symbol_of(image, relocations->code->table, &relocation);
    uint64_t target = symbol.value + (uint64_t)relocation.addend;
    uint64_t field = bp_a64_is_adrp(word) ? bp_a64_page(word, place) : (uint64_t)value << (is_add(word) ? 0 : 3);

    /* The linker may have turned a load from the GOT into the address itself, or a thread-local one into a constant. */
    bool relaxed = relocation.type == R_AARCH64_LD64_GOT_LO12_NC
                       ? is_add(word)
                       : relocation.type == R_AARCH64_ADR_GOT_PAGE && field == (target & ~(uint64_t)0xfff) &&
                             !is_got_page(image, field);
    if (refers_to_got(relocation.type) && !relaxed && !is_move_wide(word))
        return bp_spell_number(part_of(word, relocation.type), text) && bp_spell_symbol(body->code, 0, field, text);
    if ((!relaxed && bp_aarch64_classify_relocation(relocation.type) != BP_ABSOLUTE_RELOCATION) ||
        (!symbol.defined && !bp_section_at(image, symbol.value)))
        return bp_spell_number((uint64_t)value, text);
    return bp_spell_number(part_of(word, relocation.type), text) && spell_target(body->code, target, text);
}

bool bp_aarch64_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t position,
                               bp_u8_vector *text) {
    const bp_instruction *instruction = &body->instructions.items[position];
    if (instruction->flow == BP_FLOW_NOP) return true; /* it may have been a branch */
    bp_operands operands;
    bp_aarch64_operands(body->bytes, instruction, &operands);
    int symbolic = symbolic_operand(instruction, bp_a64_word(body, position), &operands);
    for (int i = 0; i < operands.count; i++) {
        int64_t value = operands.items[i].value;
        bool spelt;
        if (i != symbolic) spelt = bp_spell_number((uint64_t)value, text);
        else if (bp_flows(instruction, BP_DIRECT_FLOWS)) spelt = bp_spell_branch_target(body, instruction, text);
        else if (instruction->pc_relative) spelt = spell_relative(body, position, value, text);
        else spelt = spell_relocated(body, relocations, position, value, text);
        if (!spelt) return false;
    }
    return true;
}
