/* A table from names to values below BP_NONE that holds no names, so they can stay in an arena or a mapped file.
 * A name is hashed once and the hash is stored. The hash only selects candidates: the caller compares the names.
 *
 *     bp_name_search search = bp_name_table_search(&table, bp_name_hash(name, size));
 *     for (uint32_t *value; (value = bp_name_table_next(&table, &search));)
 *         if (is_named(*value, name, size)) return *value;
 */
#pragma once

#include "core/tables/probing.h"

typedef struct {
    uint32_t hash, value;
} bp_name_slot;

typedef struct {
    bp_name_slot *slots;
    size_t count, capacity;
} bp_name_table;

typedef struct {
    uint32_t hash;
    size_t at;
} bp_name_search;

void bp_name_table_deinit(bp_name_table *table);

/* Both are false when memory runs out. `add` always adds: search first to keep one value per name. */
bool bp_name_table_reserve(bp_name_table *table, size_t count);
bool bp_name_table_add(bp_name_table *table, uint32_t hash, uint32_t value);

/* Eight bytes a step. It reads nothing beyond `size`. */
static inline uint32_t bp_name_hash(const void *name, size_t size) {
    const uint8_t *bytes = name;
    uint64_t hash = size * BP_GOLDEN_RATIO, tail = 0;
    for (size_t at = 0; at + 8 < size; at += 8) {
        hash = (hash ^ bp_load(bytes + at, 8)) * BP_GOLDEN_RATIO;
        hash ^= hash >> 29;
    }
    if (size >= 8) tail = bp_load(bytes + size - 8, 8);
    else
        for (size_t at = 0; at < size; at++) tail = tail << 8 | bytes[at];
    return (uint32_t)bp_mix(hash ^ tail);
}

static inline bp_name_search bp_name_table_search(const bp_name_table *table, uint32_t hash) {
    return (bp_name_search){hash, hash & (table->capacity - 1)};
}

/* The next value stored under the hash, in no particular order, or NULL. The caller may overwrite it. Adding to the
 * table ends a search. */
static inline uint32_t *bp_name_table_next(const bp_name_table *table, bp_name_search *search) {
    if (!table->capacity) return NULL;
    for (bp_name_slot *slot; (slot = &table->slots[search->at])->value != BP_NONE;) {
        search->at = (search->at + 1) & (table->capacity - 1);
        if (slot->hash == search->hash) return &slot->value;
    }
    return NULL;
}
