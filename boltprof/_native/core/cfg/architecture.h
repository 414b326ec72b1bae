/* What differs between architectures on the way from bytes to a CFG and its hashes. */
#ifndef BP_ARCHITECTURE_H
#define BP_ARCHITECTURE_H

#include "core/cfg/body.h"

typedef enum {
    BP_OTHER_RELOCATION,
    BP_ABSOLUTE_RELOCATION,
    BP_RELATIVE32_RELOCATION,
    BP_RELAXABLE_RELOCATION, /* a load from the GOT, which the linker may have turned into the address itself */
} bp_relocation_class;

struct bp_architecture {
    uint16_t machine;
    uint32_t load_address_relocation; /* R_*_RELATIVE */
    /* BOLT takes addresses from all static relocations, also in a PIE, and one within its own function only labels. */
    bool trusts_relocations;
    bp_relocation_class (*classify_relocation)(uint32_t type);

    /* Fills `body->instructions`. `*end` is where decoding stopped. */
    bool (*decode)(bp_body *body, size_t *end);
    /* Optional, and much cheaper than decoding: false if no branch in these bytes can be to bp_may_enter_cfg(). */
    bool (*may_enter_others)(const bp_code *code, uint64_t address, bp_bytes bytes);
    bool (*padding_is_valid)(bp_body *body, bp_bytes padding);

    /* Gives a branch the flow and the opcode that BOLT hashes it under. */
    void (*rewrite_branch)(bp_instruction *branch, bp_flow flow);

    /* Works out `jump`, which is `body->jumps`' newest, from the instructions before it. */
    void (*explain_jump)(bp_body *body, bp_indirect_jump *jump);
    bool (*is_epilogue)(const bp_body *body, uint32_t first, uint32_t end);

    /* Whether the depth-first order visits the taken successor before the other. */
    bool (*visits_taken_first)(const bp_body *body, const bp_instruction *branch);

    bp_bytes (*name)(uint16_t opcode); /* at least BP_NAME_SLACK bytes can be read */
    bp_bytes (*mnemonic)(uint16_t opcode);
    bool (*spell_operands)(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                           bp_u8_vector *text);
};

enum { BP_NAME_SLACK = 64 };

extern const bp_architecture bp_x86_architecture, bp_aarch64_architecture;

/* NULL if its code cannot be decoded. */
const bp_architecture *bp_architecture_for(uint16_t machine);

#endif
