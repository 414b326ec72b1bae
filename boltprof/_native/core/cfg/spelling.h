/* The strings that BOLT hashes. Each function appends to `text`, and is false when memory runs out. */
#pragma once

#include "core/cfg/cfg.h"

/* The opcode names of the blocks in `cfg->order`. `old` is used if it has opcodes. */
bool bp_spell_function(const bp_cfg *cfg, bp_old_speller *old, bp_u8_vector *text);

/* For each block by address, two strings: its distinct mnemonics (loose), and its instructions with their operands
 * (strong). `ends` gets the end of each. `wanted` is NULL, or says by block whether the strong one is needed.
 * The code's relocations must be indexed. */
bool bp_spell_blocks(bp_cfg *cfg, const uint8_t *wanted, bp_u8_vector *text, bp_u64_vector *ends);

/* For an architecture's `spell_operands`. */
bool bp_spell_number(uint64_t number, bp_u8_vector *text);
bool bp_spell_symbol(const bp_code *code, uint64_t address, uint64_t addend, bp_u8_vector *text);

/* An address with no symbol of its own is an offset into the object that holds it. */
bool bp_spell_address(const bp_code *code, uint64_t address, uint64_t addend, bp_u8_vector *text);
bool bp_spell_branch_target(const bp_body *body, const bp_instruction *branch, bp_u8_vector *text);
