/* How the program that wrote a profile saw code, where that is not as the current llvm-bolt does. */
#pragma once

#include "core/cfg/body.h"

/* All zero is the current llvm-bolt. */
typedef struct {
    uint8_t release;
    bool strict;
} bp_dialect;

typedef struct {
    uint16_t opcode;
    char name[46];
} bp_renamed_opcode;

typedef struct {
    uint16_t first, old_first, count;
} bp_renumbered_opcodes;

/* What an earlier release hashes for an architecture's opcodes: either names or numbers. */
typedef struct {
    int release; /* its number */
    size_t count;
    const bp_renamed_opcode *names;
    const bp_renumbered_opcodes *numbers;
} bp_old_opcodes;

typedef struct {
    const bp_old_opcodes *opcodes; /* NULL if the release has the current ones */
    uint16_t *rows;                /* by opcode: 1 + its row in `opcodes`, or 0 */
} bp_old_speller;

/* False when memory runs out. The caller frees `rows`. */
bool bp_old_speller_init(bp_old_speller *speller, const bp_architecture *architecture, uint8_t release);

/* Appends instructions [first, end) to `text`. False when memory runs out. */
bool bp_spell_old_opcodes(bp_old_speller *speller, const bp_body *body, uint32_t first, uint32_t end,
                          bp_u8_vector *text);

/* Undoes, in a freshly decoded body, what only later releases know of control flow. */
void bp_restore_old_flows(bp_body *body, uint8_t release);
