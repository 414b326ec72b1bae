/* One function's counts on the blocks, edges and call sites of its CFG. Its arrays are reused from function to
 * function. Whatever can fail is false when memory runs out. */
#pragma once

#include "core/cfg/fit.h"
#include "core/fdata/placing.h"

__extension__ typedef unsigned __int128 bp_count; /* no sum of a profile's 64-bit counts overflows it */
typedef BP_VECTOR(bp_count) bp_count_vector;

typedef struct {
    bp_count count, mispredicted;
    const bp_instruction *site;
    uint32_t block;
    uint32_t row;            /* of its first record, among the profile's records or calls */
    uint32_t rank, sequence; /* the order within a site */
} bp_counted_call;

typedef struct {
    bp_cfg cfg;
    bp_count_vector blocks;              /* what enters each from outside, or its samples */
    bp_count_vector taken, mispredicted; /* by position in `cfg.successors` */
    BP_VECTOR(bp_counted_call) calls;    /* by offset: one for a direct site, one per record for an indirect one */
    bp_u32_vector placements;            /* of the records that were added */
} bp_sheet;

/* The counts that go with a profile's rows. `mispredicted` and `exec` are NULL if they are all 0. */
typedef struct {
    const uint64_t *counts, *mispredicted;
    const uint32_t *rank_of_name; /* orders an indirect call's targets; NULL leaves them as they come */
} bp_record_counts;

typedef struct {
    const uint64_t *exec, *edge_count, *edge_mispredicted, *call_count, *call_mispredicted;
} bp_block_counts;

void bp_sheet_deinit(bp_sheet *sheet);

/* Builds the function's CFG, with no counts on it. */
bool bp_sheet_start(bp_sheet *sheet, const bp_code *code, uint32_t function, bool depth_first);

/* Each is called once after the start, for a function that has a CFG. */
bool bp_sheet_add_records(bp_sheet *sheet, const bp_placing_request *request, size_t claim, bp_record_counts counts);
bool bp_sheet_add_entries(bp_sheet *sheet, const bp_profile_shape *profile, const bp_block_counts *counts,
                          const uint32_t *entries, size_t entry_count);

static inline bool bp_is_direct(const bp_counted_call *call) { return bp_flows(call->site, BP_DIRECT_FLOWS); }
static inline bp_count bp_larger(bp_count a, bp_count b) { return a > b ? a : b; }

static inline bool bp_zero_counts(bp_count_vector *counts, size_t count) {
    if (!BP_RESERVE(counts, count + 1)) return false;
    memset(counts->items, 0, count * sizeof *counts->items);
    counts->count = count;
    return true;
}
