#include "core/cfg/spelling.h"

#include "core/arch/architecture.h"
#include "core/cfg/jump_tables.h"

static bool spell_opcodes(const bp_body *body, uint32_t first, uint32_t end, bp_u8_vector *text) {
    bp_bytes (*name_of)(uint16_t) = body->code->architecture->opcode_name;
    size_t size = text->count; /* in a register, which the copies cannot overwrite */
    for (const bp_instruction *instruction = body->instructions.items + first; first < end; first++, instruction++) {
        bp_bytes name = name_of(instruction->opcode);
        if (!BP_RESERVE(text, size + BP_NAME_SLACK + name.size)) return false;
        if (name.size <= 32) memcpy(text->items + size, name.data, 32); /* a fixed size needs no call */
        else memcpy(text->items + size, name.data, name.size);
        size += name.size * (instruction->flow != BP_FLOW_JUMP);
    }
    text->count = size;
    return true;
}

bool bp_spell_function(const bp_cfg *cfg, bp_old_speller *old, bp_u8_vector *text) {
    for (size_t first = 0, last; first < cfg->order.count; first = last + 1) {
        const uint32_t *order = cfg->order.items;
        for (last = first; last + 1 < cfg->order.count && order[last + 1] == order[last] + 1;) last++;
        const bp_block *blocks = cfg->blocks.items;
        uint32_t start = blocks[order[first]].first_instruction, end = blocks[order[last] + 1].first_instruction;
        if (!(old->opcodes ? bp_spell_old_opcodes(old, &cfg->body, start, end, text)
                           : spell_opcodes(&cfg->body, start, end, text)))
            return false;
    }
    return true;
}

bool bp_spell_number(uint64_t number, bp_u8_vector *text) {
    do {
        if (!BP_PUSH(text, (uint8_t)number)) return false;
    } while (number >>= 8);
    return true;
}

bool bp_spell_symbol(const bp_code *code, uint64_t address, uint64_t addend, bp_u8_vector *text) {
    enum { ADD = 0 }; /* the number of LLVM's binary operator */
    bool anonymous = bp_function_containing(code->table, address) != BP_NONE ||
                     bp_function_entered_at(code->table, address) != BP_NONE || bp_table_containing(code, address);
    if (!anonymous && !bp_spell_number(address, text)) return false;
    return !addend || (bp_spell_number(ADD, text) && bp_spell_number(addend, text));
}

bool bp_spell_address(const bp_code *code, uint64_t address, uint64_t addend, bp_u8_vector *text) {
    bp_extent object = {address, 0};
    const bp_jump_table *table = bp_table_containing(code, address);
    if (!table || table->address != address) bp_object_containing(code->table, address, &object);
    return bp_spell_symbol(code, object.address, addend + address - object.address, text);
}

bool bp_spell_branch_target(const bp_body *body, const bp_instruction *branch, bp_u8_vector *text) {
    uint64_t target = bp_target_of(body, branch);
    return bp_body_holds(body, target) || bp_spell_symbol(body->code, target, 0, text);
}

static int compare_text(const void *left, const void *right) {
    const bp_bytes *a = left, *b = right;
    int order = memcmp(a->data, b->data, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

typedef BP_VECTOR(bp_bytes) word_vector;

static bool spell_loosely(bp_cfg *cfg, const bp_block *block, word_vector *words, bp_u8_vector *text) {
    static const bp_bytes any_condition = {(const uint8_t *)"JMP", 3};
    const bp_body *body = &cfg->body;
    size_t scope = bp_scope_table_begin(&cfg->block_at);
    words->count = 0;
    for (uint32_t i = block->first_instruction; i < block[1].first_instruction; i++) {
        const bp_instruction *instruction = &body->instructions.items[i];
        if (instruction->flow == BP_FLOW_NOP || instruction->flow == BP_FLOW_JUMP) continue;
        /* Keys above all offsets note the opcodes that this block has shown. */
        const uint32_t *first = bp_scope_table_add(&cfg->block_at, (uint64_t)1 << 32 | instruction->opcode, i);
        if (!first) return false;
        if (*first != i) continue;
        bool conditional = bp_flows(instruction, BP_CONDITIONAL_FLOWS);
        if (!BP_PUSH(words, conditional ? any_condition : body->code->architecture->mnemonic(instruction->opcode)))
            return false;
    }
    bp_scope_table_end(&cfg->block_at, scope);
    if (words->count > 1) qsort(words->items, words->count, sizeof *words->items, compare_text);
    for (size_t i = 0; i < words->count; i++)
        if ((i == 0 || compare_text(&words->items[i - 1], &words->items[i])) && !bp_append(text, words->items[i]))
            return false;
    return true;
}

static bool spell_strongly(const bp_body *body, const bp_relocation_range *relocations, const bp_block *block,
                           bp_u8_vector *text) {
    const bp_architecture *architecture = body->code->architecture;
    for (uint32_t i = block->first_instruction; i < block[1].first_instruction; i++) {
        const bp_instruction *instruction = &body->instructions.items[i];
        if (instruction->flow == BP_FLOW_JUMP) continue;
        if (!bp_append(text, architecture->opcode_name(instruction->opcode)) ||
            !architecture->spell_operands(body, relocations, i, text))
            return false;
    }
    return true;
}

bool bp_spell_blocks(bp_cfg *cfg, const uint8_t *wanted, bp_u8_vector *text, bp_u64_vector *ends) {
    const bp_body *body = &cfg->body;
    if (cfg->block_count == 0) return true;
    bp_relocation_range relocations =
        bp_relocations_within(&body->code->code_relocations, body->address, body->bytes.size);
    word_vector words = {0};
    bool spelt = true;
    for (const bp_block *block = cfg->blocks.items; spelt && block < cfg->blocks.items + cfg->block_count; block++)
        spelt = spell_loosely(cfg, block, &words, text) && BP_PUSH(ends, text->count) &&
                ((wanted && !wanted[block - cfg->blocks.items]) || spell_strongly(body, &relocations, block, text)) &&
                BP_PUSH(ends, text->count);
    BP_FREE(&words);
    return spelt;
}
