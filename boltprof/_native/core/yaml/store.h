/* The columns that a scan fills: for each field of the schema, its values and, for a range, where each row's begins.
 *
 * A column ends at its last value that is not 0 until it is taken, so an unused field costs neither time nor memory. */
#pragma once

#include "core/yaml/schema.h"

typedef struct {
    bp_u8_vector values[BP_YAML_MAX_FIELDS], firsts[BP_YAML_MAX_FIELDS], keys;
} bp_yaml_table;

typedef struct {
    size_t of[BP_YAML_RECORD_TYPES];
} bp_yaml_row_counts;

/* All zeros is an empty store. */
typedef struct {
    bp_yaml_table tables[BP_YAML_RECORD_TYPES];
    bp_yaml_row_counts rows; /* finished ones */
} bp_yaml_store;

void bp_yaml_store_deinit(bp_yaml_store *store);

/* Forgets everything that was stored since `rows` were the store's counts. */
void bp_yaml_store_roll_back(bp_yaml_store *store, const bp_yaml_row_counts *rows);

/* Takes over the malloc'd `items`, also when it fails. `name` is not terminated. */
typedef bool bp_yaml_receiver(void *context, const char *name, size_t name_size, void *items, size_t count,
                              size_t width);

/* Pads and trims each named column and hands it over. False when the receiver is, or when memory runs out. */
bool bp_yaml_store_take(bp_yaml_store *store, bp_yaml_receiver *receive, void *context);

/* Lengthens a column with zeros to `size` bytes. */
bool bp_yaml_pad(bp_u8_vector *column, size_t size);

/* Rows are set in ascending order. False when memory runs out. */
static inline __attribute__((always_inline)) bool bp_yaml_set(bp_u8_vector *column, size_t row, size_t width,
                                                              uint64_t value) {
    size_t offset = row * width;
    if (column->count != offset && !bp_yaml_pad(column, offset)) return false;
    if (!BP_RESERVE(column, offset + sizeof value)) return false;
    memcpy(column->items + offset, &value, sizeof value); /* the bytes beyond `width` land in spare room */
    column->count = offset + width;
    return true;
}
