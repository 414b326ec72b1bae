/* Rows of 64-bit fields, one for each distinct key, that other rows are added into.
 *
 * A row is its key, then the fields that are summed, then those that keep their greatest value. Sums stop at a limit.
 * Both ways to combine are commutative and associative, so the order and grouping of additions leave no trace. */
#pragma once

#include "core/tables/name_table.h"

#define BP_TALLY_MAX_FIELDS 12

/* Items of 1, 4 or 8 bytes. It reads as 0 beyond its end, so an empty one is all zeros. */
typedef struct {
    const uint8_t *items;
    size_t count, width;
} bp_numbers;

static inline uint64_t bp_number(bp_numbers numbers, size_t at) {
    if (at >= numbers.count) return 0;
    if (numbers.width == 8) return bp_load(numbers.items + 8 * at, 8);
    return numbers.width == 4 ? bp_load(numbers.items + 4 * at, 4) : numbers.items[at];
}

typedef struct {
    size_t key_end, sum_end, field_count; /* the key has at least one field */
    uint64_t limit;
    bool saturated; /* a sum was cut to the limit */
    bp_u64_vector fields;
    bp_name_table index; /* from a key's hash to its row */
} bp_tally;

void bp_tally_deinit(bp_tally *tally);

static inline size_t bp_tally_count(const bp_tally *tally) { return tally->fields.count / tally->field_count; }

/* Adds `count` rows, given as a column for each field, with their summed fields multiplied by `weight`. `rows` gets
 * the row that each went into. False when memory runs out. */
bool bp_tally_add(bp_tally *tally, const bp_numbers *columns, size_t count, uint64_t weight, uint32_t *rows);

/* The steps that end a tally; nothing is added after them. */

/* Replaces each value of a field by the item of `numbers` that it indexes. Keys may become equal. */
void bp_tally_translate(bp_tally *tally, size_t field, bp_numbers numbers);

/* Lists the rows by ascending key in `order`, after adding those of one key into the first. `ranks` gets each row's
 * position there. Both have room for all rows. Returns the number of distinct keys. */
size_t bp_tally_sort(bp_tally *tally, uint32_t *order, uint32_t *ranks);

/* Copies a field of the listed rows into items of `width` bytes. False if all are 0. */
bool bp_tally_read(const bp_tally *tally, size_t field, const uint32_t *order, size_t count, size_t width,
                   uint8_t *items);
