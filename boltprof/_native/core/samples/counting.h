/* From a recording's sums by address to fdata's records, by perf2bolt's rules. */
#pragma once

#include "core/cfg/cfg.h"
#include "core/elf/bat.h"

/* What perf_io/recording.py calls OUTSIDE, NO_END and NO_BRANCH. No function lies there. */
static const uint64_t BP_ADDRESS_OUTSIDE = UINT64_MAX - 1, BP_ADDRESS_NO_END = UINT64_MAX,
                      BP_ADDRESS_NO_BRANCH = UINT64_MAX - 2;
enum { BP_RUN_FROM_RETURN = 1, BP_RUN_AMONG_NEWEST = 2, BP_RUN_ENDS_AMONG_NEWEST = 4, BP_RUN_FROM_OUTSIDE = 8 };

/* A branch, and the straight run from its target to `end`. */
typedef struct {
    uint64_t target; /* first, because it is the sort key */
    uint64_t source, end, flags, count, mispredicted;
} bp_run;

typedef struct {
    uint32_t function; /* or BP_NONE, with an offset of 0 */
    uint64_t offset;
} bp_code_place;

/* What became of the counts. A branch and its trace are judged apart. */
BP_SHARED_ENUM(bp_fate,
    BP_FATE_COUNTED,
    BP_FATE_RETURN,
    BP_FATE_NO_FUNCTION,
    BP_FATE_TRACE_COUNTED,
    BP_FATE_TRACE_OUT_OF_RANGE,
    BP_FATE_TRACE_MISMATCHING,
    BP_FATE_TRACE_WITHOUT_CFG
);

/* Records, among which equal ones are still to be added up. A function is its index plus 1, or 0 for none. */
typedef struct {
    bp_u32_vector owner;   /* the function that fdata lists it under: the source, or else the target */
    bp_u8_vector arriving; /* 1 if that is the target */
    bp_u32_vector source, target;
    bp_u64_vector source_offset, target_offset, count, mispredicted;
    bp_u8_vector kinds;
    uint64_t fates[BP_FATE_TRACE_WITHOUT_CFG + 1];
} bp_counted;

void bp_counted_deinit(bp_counted *counted);

/* A function's padding belongs to it. */
bp_code_place bp_code_place_of(const bp_function_table *table, uint64_t address);

/* These three are false when memory runs out. Counting sorts and changes `runs`. `bat` is NULL unless BOLT has
 * rewritten the binary. */
bool bp_count_record(bp_counted *counted, bp_code_place source, bp_code_place target, uint64_t count,
                     uint64_t mispredicted);
bool bp_count_runs(const bp_code *code, const bp_bat *bat, bp_run *runs, size_t count, bp_counted *counted);
bool bp_count_samples(const bp_function_table *table, const bp_bat *bat, const uint64_t *addresses,
                      const uint64_t *counts, size_t count, bp_counted *counted);

static inline void bp_note_fate(bp_counted *counted, bp_fate fate, uint64_t count) {
    if (__builtin_add_overflow(counted->fates[fate], count, &counted->fates[fate])) counted->fates[fate] = UINT64_MAX;
}

/* A part of the file that is loaded. */
typedef struct {
    uint64_t offset, size, address;
} bp_loaded_range;

/* Turns file offsets into link-time addresses, in place. `ranges` are sorted. */
void bp_link_offsets(const bp_loaded_range *ranges, size_t range_count, uint64_t *offsets, size_t count);
