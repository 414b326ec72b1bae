/* Picks rows out of a profile's columns. A row that a column lacks, such as BP_NONE, is 0 and has no children. */
#pragma once

#include "core/base.h"

/* Copies the `width`-byte item of each of the rows to `picked`, which starts as zeros. */
void bp_pick(const uint8_t *items, size_t item_count, size_t width, const uint32_t *rows, size_t row_count,
             uint8_t *picked);

/* The reverse: copies one `width`-byte item after another to each of the rows. False if `items` lacks a row. */
bool bp_put(uint8_t *items, size_t item_count, size_t width, const uint32_t *rows, size_t row_count,
            const uint8_t *given);

/* Appends the rows in which two columns of `count` items differ. False when memory runs out. */
bool bp_differing_rows(const uint8_t *one, const uint8_t *other, size_t count, size_t width, bp_u32_vector *rows);

/* Appends the children of each of the rows, and the `first` column that divides them. False when memory runs out. */
bool bp_pick_children(const uint32_t *first, size_t first_count, const uint32_t *rows, size_t row_count,
                      bp_u32_vector *new_first, bp_u32_vector *children);

typedef struct {
    const uint8_t *kinds;
    const uint32_t *source, *target; /* `target` is NULL if only the source is a function */
    size_t count;
} bp_record_ends;

/* By record that stays: its row, and the row that has each end, or BP_NONE if that end is now unknown. */
typedef struct {
    bp_u32_vector rows, source_rows, target_rows;
    bp_u8_vector kinds;
} bp_picked_records;

/* Leaves out the records that touch a dropped name and no other function. False when memory runs out. */
bool bp_pick_records(bp_record_ends records, bp_bytes is_dropped, bp_picked_records *picked);
