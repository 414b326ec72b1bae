/* An fdata file's records, in file order, with each name stored once. */
#pragma once

#include "core/profile/sums.h"
#include "core/tables/name_table.h"

typedef struct {
    uint64_t offset;
    uint32_t name;
    uint8_t kind; /* as written: 0 to 2, or 3 to 5 in a memory record */
} bp_fdata_place;

/* A sample has no target and no mispredictions; a memory record's target is the data that it read. */
typedef struct {
    bp_fdata_place source, target;
    uint64_t count, mispredicted;
} bp_fdata_record;

typedef struct {
    bp_u8_vector kinds; /* the source's, plus 16 times the target's */
    bp_u32_vector source, target;
    bp_u64_vector source_offset, target_offset, count;
    bp_u64_vector mispredicted; /* empty while all are 0 */
} bp_fdata_columns;

typedef struct {
    bool samples; /* `branches` holds samples, and its target columns stay empty */
    bp_u8_vector names;
    bp_u64_vector name_start;
    bp_name_table index;
    bp_fdata_columns branches, memory;

    /* Once finished, names are numbered anew: first the entries, which are the symbols of `branches`. */
    size_t entry_count;
    size_t outside_count;   /* other names that llvm-bolt files records under, such as `[unknown]` */
    bp_u32_vector leaving;  /* rows of `branches`, by the entry that they start in */
    bp_u32_vector arriving; /* by the entry that they enter: from elsewhere, or at its start */
    bp_u32_vector first_leaving, first_arriving;
    bp_u64_vector
        sums; /* per entry, three bp_sum: the counts that leave, that reach offset 0, and those from outside */
} bp_fdata_store;

void bp_fdata_store_deinit(bp_fdata_store *store);

static inline bp_bytes bp_fdata_name(const bp_fdata_store *store, uint32_t name) {
    const uint64_t *start = &store->name_start.items[name];
    return (bp_bytes){store->names.items + start[0], (size_t)(start[1] - start[0])};
}

/* All three are false when memory runs out. A name is not empty. Nothing is added to a finished store. */
bool bp_fdata_intern(bp_fdata_store *store, bp_bytes name, uint32_t *number);
bool bp_fdata_add(bp_fdata_store *store, const bp_fdata_record *record);
bool bp_fdata_finish(bp_fdata_store *store);
