/* Turns the fdata records of functions into the rows of a YAML profile. */
#pragma once

#include "core/counts/sheet.h"

/* What a block's samples gather in proportion to. */
BP_SHARED_ENUM(bp_sample_unit, BP_PER_BLOCK, BP_PER_INSTRUCTION, BP_PER_BRANCH);

/* The `_first_` columns hold how many children each row has, so that batches can be joined. */
#define BP_NARROW_COLUMNS(X)                                                                               \
    X(entry_nblocks)                                                                                       \
    X(entry_first_block) X(block_id) X(block_insns) X(block_first_edge) X(block_first_call) X(edge_target) \
        X(call_offset) X(call_fid)
#define BP_WIDE_COLUMNS(X)                                                                                            \
    X(entry_hash)                                                                                                     \
    X(block_hash) X(block_exec) X(block_events) X(edge_count) X(edge_mispredicted) X(call_count) X(call_mispredicted) \
        X(sampled_exec)   /* per function of a profile of samples: a low and a high half */                           \
        X(indirect_calls) /* per record of one: the position of the site's first call, and the row */                 \
        X(side_calls)     /* per direct call into a function's middle: its position, the function, the address */

#define BP_NARROW_FIELD(name) bp_u32_vector name;
#define BP_WIDE_FIELD(name) bp_u64_vector name;

/* An indirect call's `call_fid` is left at 0. */
typedef struct {
    BP_NARROW_COLUMNS(BP_NARROW_FIELD)
    BP_WIDE_COLUMNS(BP_WIDE_FIELD)
    size_t capped; /* counts that did not fit in 64 bits */
} bp_converted;

/* Marks in `placed` each record that has a place. The code's relocations must be indexed. False when memory runs out.
 */
bool bp_records_to_blocks(const bp_code *code, const bp_placing_request *request, bp_record_counts counts,
                          bp_sample_unit unit, uint8_t *placed, bp_converted *out);
