/* A profile's columns, as repair reads them and as it writes them. */
#pragma once

#include "core/base.h"

/* Each column's name in Python's `Columns`, its width in bits, and the column whose length it has. A `first` column
 * has one more item. One that is marked optional may be empty, and then reads as 0. */
#define BP_ROW_COLUMNS(X)                                                                                          \
    X(entry_nblocks, 32, entry_nblocks, PLAIN)                                                                     \
    X(entry_exec, 64, entry_nblocks, PLAIN) X(entry_first_block, 32, entry_nblocks, FIRST)                         \
        X(block_id, 32, block_id, PLAIN) X(block_insns, 32, block_id, PLAIN) X(block_hash, 64, block_id, OPTIONAL) \
            X(block_exec, 64, block_id, OPTIONAL) X(block_events, 64, block_id, OPTIONAL)                          \
                X(block_first_edge, 32, block_id, FIRST) X(block_first_call, 32, block_id, FIRST)                  \
                    X(edge_target, 32, edge_target, PLAIN) X(edge_count, 64, edge_target, PLAIN)                   \
                        X(edge_mispredicted, 64, edge_target, OPTIONAL) X(call_offset, 32, call_offset, PLAIN)     \
                            X(call_fid, 32, call_offset, PLAIN) X(call_entry, 32, call_offset, OPTIONAL)           \
                                X(call_count, 64, call_offset, PLAIN) X(call_mispredicted, 64, call_offset, OPTIONAL)

typedef enum { BP_COLUMN_PLAIN, BP_COLUMN_FIRST, BP_COLUMN_OPTIONAL } bp_column_shape;

/* When they are only read, the vectors borrow their items and have no capacity. */
typedef struct {
#define BP_DECLARE(name, bits, ...) bp_u##bits##_vector name;
    BP_ROW_COLUMNS(BP_DECLARE)
#undef BP_DECLARE
    uint64_t capped; /* how many counts did not fit in 64 bits */
} bp_rows;

#define BP_VALUE(column, row) ((column).count ? (column).items[row] : 0)

typedef struct {
    uint32_t offset, fid, entry;
    uint64_t count, missed;
} bp_call_row;

/* Whether the lengths agree, and each `first` column rises within its children. */
bool bp_rows_are_sound(const bp_rows *rows);
void bp_rows_deinit(bp_rows *rows);

/* A row belongs to the latest parent. `bp_end_rows` comes after the last. All are false when memory runs out. */
bool bp_add_entry(bp_rows *rows, uint32_t nblocks, uint64_t exec);
bool bp_add_block(bp_rows *rows, uint32_t bid, uint32_t insns, uint64_t hash, uint64_t exec, uint64_t events);
bool bp_add_edge(bp_rows *rows, uint32_t target, uint64_t count, uint64_t missed);
bool bp_add_call(bp_rows *rows, bp_call_row call);
bool bp_end_rows(bp_rows *rows);

static inline bp_call_row bp_call_at(const bp_rows *rows, uint32_t row) {
    return (bp_call_row){rows->call_offset.items[row], rows->call_fid.items[row], BP_VALUE(rows->call_entry, row),
                         rows->call_count.items[row], BP_VALUE(rows->call_mispredicted, row)};
}

/* The nearest count. */
static inline uint64_t bp_rounded(bp_rows *rows, double count) {
    rows->capped += count > 0x1p64;
    return count >= 0x1p64 ? UINT64_MAX : count > 0 ? (uint64_t)(count + (count < 0x1p52) * 0.5) : 0;
}

/* One entry of one batch of rows, as a term of a sum. */
typedef struct {
    uint32_t batch, entry;
    double scale;
} bp_term;

/* Adds an entry that is the sum of the terms, which must be of one CFG. A lone term of scale 1 is copied exactly.
 * Otherwise blocks are sorted, edges keep the order in which they first came, and calls are sorted by offset. */
bool bp_add_sum(bp_rows *out, const bp_rows *batches, const bp_term *terms, size_t count);
