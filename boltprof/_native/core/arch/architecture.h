/* All that differs between architectures. Each has a folder here, and nothing outside it tests the machine. */
#pragma once

#include "core/cfg/dialect.h"
#include "core/elf/plt.h"

typedef enum {
    BP_OTHER_RELOCATION,
    BP_ABSOLUTE_RELOCATION,
    BP_RELATIVE32_RELOCATION,
    BP_RELAXABLE_RELOCATION, /* a load from the GOT, which the linker may have turned into the address itself */
} bp_relocation_class;

typedef struct {
    const char *name; /* of the section */
    size_t stub_size;
} bp_plt_kind;

struct bp_architecture {
    uint16_t machine; /* ELF's e_machine */
    const char *name;
    bool lite_by_default;
    bool may_repeat_newest_branch; /* in a recorded stack */
    bool keeps_nop_sizes;          /* so an fdata record may lead to the end of the nops that open a block */

    bool (*is_mapping_symbol)(const char *name); /* optional; `name` starts with `$` */
    const bp_plt_kind *plt_kinds;                /* optional; the last has no name */
    bool (*find_stubs)(const bp_section *section, size_t stub_size, bp_stubs *stubs);

    /* Optional: whether that many bytes are the one kind of linker veneer that BOLT knows by sight. */
    bool (*is_veneer)(const uint8_t *bytes);
    size_t veneer_size;

    uint32_t resolver_relocation;     /* R_*_IRELATIVE */
    uint32_t load_address_relocation; /* R_*_RELATIVE */
    /* BOLT takes addresses from all static relocations, also in a PIE, and one within its own function only labels. */
    bool trusts_relocations;
    bp_relocation_class (*classify_relocation)(uint32_t type);

    /* Appends the instructions of `code` from offset `*position` on, up to the end or to the first bytes that are no
     * whole instruction; `*position` is left there. Reads nothing outside `code`. False when memory runs out. */
    bool (*sweep)(bp_bytes code, size_t *position, bp_instruction_vector *instructions);
    /* `instruction` must come from a sweep of `code`. */
    void (*operands)(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);
    /* Whether it writes, explicitly or implicitly, to `reg` or to a register that overlaps it. */
    bool (*writes)(uint16_t opcode, const bp_operands *operands, unsigned reg);

    /* Fills `body->instructions`. `*end` is where decoding stopped. NULL if the architecture is not decoded. */
    bool (*decode)(bp_body *body, size_t *end);
    /* Optional, and much cheaper than decoding: false if no branch in these bytes can be to bp_may_enter_cfg().
     * They are a function's `body_size` bytes and its padding. */
    bool (*may_enter_others)(const bp_code *code, uint64_t address, bp_bytes bytes, size_t body_size);
    /* Optional: whether a direct branch's distance has too few bytes for BOLT to point it at a moved function. */
    bool (*is_short_branch)(const bp_body *body, const bp_instruction *branch);
    bool (*padding_is_valid)(bp_body *body, bp_bytes padding);

    /* Gives a branch the flow and the opcode that BOLT hashes it under. */
    void (*rewrite_branch)(bp_instruction *branch, bp_flow flow);

    /* Works out `jump`, which is `body->jumps`' newest, from the instructions before it. */
    void (*explain_jump)(bp_body *body, bp_indirect_jump *jump);
    bool (*is_epilogue)(const bp_body *body, uint32_t first, uint32_t end);

    /* Whether the depth-first order visits the taken successor before the other. */
    bool (*visits_taken_first)(const bp_body *body, const bp_instruction *branch);
    /* Optional: what a conditional jump tests. The opposite test differs in the lowest bit. */
    uint8_t (*condition)(const bp_body *body, const bp_instruction *branch);

    int opcode_count;
    bp_bytes (*opcode_name)(uint16_t opcode); /* at least BP_NAME_SLACK bytes can be read */
    bp_bytes (*mnemonic)(uint16_t opcode);
    bool (*spell_operands)(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                           bp_u8_vector *text);

    const bp_old_opcodes *old_opcodes; /* the last has release 0 */
    /* Both are optional: the opcode before branches were shortened, and the traps that not all releases know. */
    uint16_t (*encoded_opcode)(const bp_body *body, const bp_instruction *instruction);
    bool (*is_late_trap)(uint16_t opcode);
};

enum { BP_NAME_SLACK = 64 };

/* All zeros for an unknown machine. */
const bp_architecture *bp_architecture_for(uint16_t machine);
