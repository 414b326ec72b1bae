/* Writes a profile's columns as YAML in llvm-bolt's layout, by the schema that the scanner reads them with. */
#pragma once

#include "core/yaml/schema.h"

/* The shape of a bp_yaml_store, borrowed. A column reads as zeros beyond its end, and an optional key
 * whose columns are empty is never written. */
typedef struct {
    struct {
        bp_bytes values[BP_YAML_MAX_FIELDS], firsts[BP_YAML_MAX_FIELDS], keys;
    } tables[BP_YAML_RECORD_TYPES];
    size_t entry_count;
} bp_yaml_columns;

/* Appends the entries from `*entry` on, until `text` has `enough` bytes, and moves `*entry` past them. The first entry
 * comes after the document's start, and the last one before its end. False when memory runs out. */
bool bp_yaml_write(const bp_yaml_columns *columns, size_t enough, size_t *entry, bp_u8_vector *text);
