/* What all readers of recordings fill: sums by file and offset. boltprof/perf_io/recording.py has their meaning.
 *
 * Samples are first added up by their raw addresses, in a batch of fixed size. The batch is translated when it is full,
 * and before a process in it changes its mappings. So each distinct key is looked up once, not each branch. */
#pragma once

#include "core/perf/processes.h"
#include "core/tables/tally.h"

#define BP_OUTSIDE (UINT64_MAX - 1)
#define BP_NO_END UINT64_MAX
#define BP_NO_BRANCH (UINT64_MAX - 2)

enum { BP_FROM_RETURN = 1, BP_AMONG_NEWEST = 2, BP_ENDS_AMONG_NEWEST = 4, BP_FROM_OUTSIDE = 8 };

/* The fields of a row of sums. A plain sample's address is its source. */
enum {
    BP_ROW_FILE,
    BP_ROW_KIND,
    BP_ROW_SOURCE,
    BP_ROW_TARGET,
    BP_ROW_END,
    BP_ROW_FLAGS,
    BP_ROW_COUNT,
    BP_ROW_MISPREDICTED,
    BP_ROW_FIELDS
};
typedef enum { BP_TRACE, BP_PLAIN_SAMPLE, BP_SAMPLE_TOTAL } bp_row_kind;

typedef struct {
    uint64_t source, target, end;
    uint64_t tag; /* the process's index plus 1, the kind and the flags; 0 in an empty slot */
    uint64_t count, mispredicted;
} bp_raw_sum;

typedef struct {
    bp_processes processes;
    bp_tally sums;
    bp_raw_sum *batch;
    unsigned batch_bits;
    bp_u32_vector filled; /* slots of the batch */
    uint64_t batch_number;
    uint64_t sample_count, kernel_count, unmapped_count;
    uint64_t stranger_count; /* of the unmapped samples whose process is unknown */
    uint64_t lost_count;
    bool has_stacks, saw_stack_of_32;
} bp_recording;

/* As perf.data has it. */
typedef struct {
    uint64_t source, target, flags;
} bp_branch;
enum { BP_MISPREDICTED = 1 };

typedef struct {
    uint64_t address;
    uint32_t pid, branch_count;
    bool has_address;
    bool has_gaps; /* only some kinds of branch were recorded, so what ran between them is unknown */
} bp_sample;

typedef struct {
    uint32_t file; /* or BP_NONE, and then the offset is BP_OUTSIDE or its like */
    uint64_t offset;
} bp_file_place;

/* Those that return a bool are false when memory runs out, unless they take an error. */
bool bp_recording_init(bp_recording *recording, unsigned batch_bits);
void bp_recording_deinit(bp_recording *recording);

bool bp_record_change(bp_recording *recording, const bp_change *change, bp_error *error);

/* The branches are newest first, and may be overwritten. */
bool bp_record_sample(bp_recording *recording, const bp_sample *sample, bp_branch *branches);

/* For what is translated already. `bp_record_place` counts samples, and `is_exact` makes plain samples of them too. */
bool bp_record_place(bp_recording *recording, bp_file_place place, uint64_t count, bool is_exact);
bool bp_record_trace(bp_recording *recording, const bp_file_place places[3], uint64_t flags, uint64_t count,
                     uint64_t mispredicted);

/* As `bp_record_sample`, for a sample whose own place is counted apart. */
bool bp_record_stack(bp_recording *recording, const bp_sample *sample, bp_branch *branches);

/* Translates the batch. The sums are whole only after this. */
bool bp_settle_batch(bp_recording *recording);
