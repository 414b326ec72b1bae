/* Spreads the counts of blocks over their instructions, with the jumps and calls between them. */
#pragma once

#include "core/counts/sheet.h"

/* How often a block ran: as the profile says, as llvm-bolt derives it, or at least as often as its edges. */
BP_SHARED_ENUM(bp_derivation, BP_DERIVED_NOT, BP_DERIVED_AS_BOLT, BP_DERIVED_BY_FLOW);

/* A function's lines go by address. A jump or a call leaves from the address of the last cost. */
BP_SHARED_ENUM(bp_line_kind,
    BP_LINE_START,  /* first: the function */
    BP_LINE_COST,   /* first: executions; second: mispredictions */
    BP_LINE_JUMP,   /* the address is the target; first: how often it is taken */
    BP_LINE_BRANCH, /* a conditional jump; second: how often it is executed */
    BP_LINE_CALL,   /* first: how often; second: the callee, or BP_NONE */
    BP_LINE_END
);

enum { BP_LINE_NUMBERS = 4 };

/* Each count is a low and a high half. A function with neither costs nor calls is left out. */
typedef struct {
    bp_u8_vector kinds;
    bp_u64_vector addresses, numbers; /* by line; a line's numbers are its two counts */
    bp_u64_vector totals;             /* by function: its index, its number of calls, and the counts of its two costs */
    bp_u64_vector calls;              /* the callee, and the count */
} bp_costs;

typedef struct {
    const uint32_t *functions;
    const uint8_t *derivations;
    size_t count;
    const uint32_t *callees; /* functions or BP_NONE: by name for records, by call for entries */

    const bp_placing_request *claims; /* NULL for a profile of entries */
    bp_record_counts record_counts;

    const uint32_t *entries, *first_entry; /* those that go to each function */
    bp_profile_shape shape;
    bp_block_counts block_counts;
    bool depth_first;
} bp_costs_request;

/* False when memory runs out. */
bool bp_find_costs(const bp_code *code, const bp_costs_request *request, bp_costs *out);
