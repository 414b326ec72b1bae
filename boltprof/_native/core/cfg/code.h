/* What must be known about all of a binary's code before any one CFG can be built.
 *
 * A function's blocks depend on the rest of the binary: a branch from elsewhere splits a block, and a jump table ends
 * where the next one starts. So every function is scanned once (`bp_scan`, on any number of threads), the findings
 * are collected and settled, and from then on a bp_code is read-only. */
#pragma once

#include "core/elf/functions.h"
#include "core/elf/relocations.h"
#include "core/releases.h"

/* Why BOLT does not optimise a function. */
BP_SHARED_ENUM(bp_obstacle,
    BP_OBSTACLE_NONE,
    /* These leave it without a CFG. */
    BP_OBSTACLE_NOT_SELECTED,
    BP_OBSTACLE_STATIC_INIT,
    BP_OBSTACLE_PSEUDO,
    BP_OBSTACLE_EMPTY,
    BP_OBSTACLE_HOLDS_OBJECT,
    BP_OBSTACLE_OVERLAPS,
    BP_OBSTACLE_UNDECODABLE,
    BP_OBSTACLE_REENCODED,
    BP_OBSTACLE_UNSUPPORTED_BRANCH,
    BP_OBSTACLE_BAD_TARGET,
    BP_OBSTACLE_BAD_PADDING,
    BP_OBSTACLE_SPLIT_WITHOUT_RELOCATIONS,
    BP_OBSTACLE_ENTRIES_WITHOUT_RELOCATIONS,
    BP_OBSTACLE_UNREADABLE_LSDA,
    /* With these it has a CFG. */
    BP_OBSTACLE_UNKNOWN_JUMP,
    BP_OBSTACLE_TAKES_OWN_ADDRESS,
    BP_OBSTACLE_UNCLAIMED_POINTER,
    /* Only Python gives this one. */
    BP_OBSTACLE_NO_DECODER = 255
);

static inline bool bp_allows_cfg(bp_obstacle obstacle) {
    return obstacle == BP_OBSTACLE_NONE || obstacle >= BP_OBSTACLE_UNKNOWN_JUMP;
}

typedef enum {
    BP_REFERENCE_ENTRY,       /* makes a secondary entry point */
    BP_REFERENCE_BRANCH,      /* the same, from a decoded function, which is lost too if the target is no instruction */
    BP_REFERENCE_OWN_ADDRESS, /* the same, where a function takes the address of its own middle */
    BP_REFERENCE_DYNAMIC,     /* the same, from a dynamic relocation, which not all releases read */
    BP_REFERENCE_POINTER,     /* from data: a plain label */
    BP_REFERENCE_LABEL,       /* from a relocation in the same function: a plain label too */
    BP_REFERENCE_UNSUPPORTED, /* from a branch that BOLT cannot rewrite, so the target must stay as it is */
    /* From a function that BOLT only scans. Settling drops those past the scan's end, and makes entries of the rest. */
    BP_REFERENCE_SCANNED,
    BP_REFERENCE_SCANNED_SHORT,
} bp_reference_kind;

typedef struct {
    uint64_t target;
    uint64_t source; /* a function index for a branch, an address for a pointer */
    bp_reference_kind kind;
} bp_reference;

static inline bool bp_makes_entry(const bp_reference *reference) {
    return reference->kind != BP_REFERENCE_POINTER && reference->kind != BP_REFERENCE_LABEL;
}

typedef struct {
    uint64_t address;
    uint32_t owner;  /* fragments of one function may each own a copy */
    uint32_t length; /* in entries; known once settled */
    bool relative;   /* 32-bit distances from the table's start, not 64-bit addresses */
    bool spans_fragments;
} bp_jump_table;

typedef struct {
    BP_VECTOR(bp_reference) references;
    BP_VECTOR(bp_jump_table) tables;
} bp_findings;

typedef struct bp_architecture bp_architecture;

typedef struct {
    const bp_function_table *table;
    const bp_architecture *architecture;
    const uint32_t *families; /* per function: a number shared with its fragments and parents, or 0 */
    bool has_relocations;
    bool aggregates; /* set before the scan: as in perf2bolt, a second entry point needs no relocations */
    uint8_t release; /* set before the scan, for one that finds other tables and pointers */

    uint8_t *obstacles;  /* per function; once settled, BP_OBSTACLE_NONE promises a CFG unless the LSDA is unreadable */
    bp_findings found;   /* once settled, references are sorted by target and tables by address */
    bp_u64_vector owned; /* owner << 32 | position in found.tables, sorted */

    /* Only until settled. */
    uint64_t text_start, text_size;
    bp_u8_vector function_starts;    /* a bit per 16 bytes, so that most calls need no search */
    bp_u8_vector selected_text;      /* a bit per 16 bytes: whether a function that may get a CFG has any of them */
    bp_u8_vector instruction_starts; /* a bit per byte of each function that may get a CFG */
    bp_u64_vector first_start_byte;  /* per function, into instruction_starts */

    bp_relocation_index code_relocations; /* only for block hashes */
    bool code_relocations_indexed;
} bp_code;

/* `skipped` has an obstacle per function: why it is not to be decoded, if so. These are false when memory runs out. */
bool bp_code_init(bp_code *code, const bp_function_table *table, const bp_architecture *architecture,
                  const uint8_t *skipped, const uint32_t *families, bool has_relocations);
void bp_code_deinit(bp_code *code);

/* Each of these two fills `findings` of its own, and may run beside the other. */
bool bp_scan_relocations(const bp_code *code, bp_findings *findings);
bool bp_scan(bp_code *code, uint32_t first, uint32_t end, bp_findings *findings);

bool bp_code_collect(bp_code *code, const bp_findings *findings);
void bp_findings_deinit(bp_findings *findings);
bool bp_code_settle(bp_code *code);

static inline const bp_function *bp_function_of(const bp_code *code, uint32_t function) {
    return &code->table->functions.items[function];
}

static inline bool bp_same_family(const bp_code *code, uint32_t a, uint32_t b) {
    return a == b || (code->families[a] && code->families[a] == code->families[b]);
}

static inline bool bp_text_bit(const bp_u8_vector *bits, uint64_t offset, bool beyond) {
    return offset / 128 < bits->count ? bits->items[offset / 128] >> offset / 16 % 8 & 1 : beyond;
}

/* Until settled: false if `address` is sure not to lie in the middle of a function that may get a CFG. */
static inline bool bp_may_enter_cfg(const bp_code *code, uint64_t address) {
    uint64_t offset = address - code->text_start;
    return offset < code->text_size && !(offset % 16 == 0 && bp_text_bit(&code->function_starts, offset, false)) &&
           bp_text_bit(&code->selected_text, offset, true);
}

/* Only between the scan and the end of settling, for a function that was decoded. */
static inline bool bp_starts_instruction(const bp_code *code, uint32_t function, uint64_t offset) {
    return code->instruction_starts.items[code->first_start_byte.items[function] + offset / 8] >> offset % 8 & 1;
}
