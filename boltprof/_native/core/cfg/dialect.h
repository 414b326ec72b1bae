/* How the program that wrote a profile saw code, where that is not as llvm-bolt 22 does. */
#ifndef BP_DIALECT_H
#define BP_DIALECT_H

#include "core/cfg/body.h"

typedef enum { BP_RELEASE_22, BP_RELEASE_19, BP_RELEASE_16, BP_RELEASE_COUNT } bp_release;

/* All zero is llvm-bolt 22. */
typedef struct {
    bp_release release;
    bool strict;
} bp_dialect;

/* Spells opcodes as an earlier release hashes them. */
typedef struct {
    bp_release release;
    uint16_t *rows; /* by opcode: 1 + its row in the release's table, or 0; filled on first use */
} bp_old_speller;

void bp_old_speller_deinit(bp_old_speller *speller);

/* Appends instructions [first, end) to `text`. False when memory runs out. */
bool bp_spell_old_opcodes(bp_old_speller *speller, const bp_body *body, uint32_t first, uint32_t end,
                          bp_u8_vector *text);

/* Undoes, in a freshly decoded body, what only later releases know of control flow. */
void bp_restore_old_flows(bp_body *body, bp_release release);

#endif
