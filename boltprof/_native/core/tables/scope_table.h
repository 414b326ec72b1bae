/* A scratch table from any 64-bit key to a value below BP_NONE, reused from function to function.
 *
 * Ending a scope empties only the slots that the scope filled, so one giant function does not tax the small ones.
 * A probe chain only ever passes older entries, also after growth, so forgetting the newest leaves no hole in one.
 * Scopes nest. */
#pragma once

#include "core/tables/probing.h"

typedef struct {
    uint64_t key;
    uint32_t value;
} bp_scope_slot;

typedef struct {
    bp_scope_slot *slots;
    uint32_t *filled; /* the `count` slots in use, oldest first */
    size_t count, capacity;
} bp_scope_table;

void bp_scope_table_deinit(bp_scope_table *table);

/* False when memory runs out. */
bool bp_scope_table_reserve(bp_scope_table *table, size_t count);

/* The key's value, after adding `value` if the key was absent; NULL when memory runs out. The caller may overwrite
 * it until the next addition. Ending a scope does not undo that for an outer scope's key. */
uint32_t *bp_scope_table_add(bp_scope_table *table, uint64_t key, uint32_t value);

/* Adds or replaces. False when memory runs out. */
static inline bool bp_scope_table_put(bp_scope_table *table, uint64_t key, uint32_t value) {
    uint32_t *stored = bp_scope_table_add(table, key, value);
    if (stored) *stored = value;
    return stored != NULL;
}

/* `begin` gives the mark that `end` takes. */
static inline size_t bp_scope_table_begin(const bp_scope_table *table) { return table->count; }

static inline void bp_scope_table_end(bp_scope_table *table, size_t mark) {
    while (table->count > mark) table->slots[table->filled[--table->count]].value = BP_NONE;
}

/* The slot that holds `key`, or the empty one where it belongs. The table must have slots. */
static inline bp_scope_slot *bp_scope_table_slot(const bp_scope_table *table, uint64_t key) {
    size_t mask = table->capacity - 1, at = bp_mix(key) & mask;
    while (table->slots[at].value != BP_NONE && table->slots[at].key != key) at = (at + 1) & mask;
    return &table->slots[at];
}

/* BP_NONE when the key is absent. */
static inline uint32_t bp_scope_table_get(const bp_scope_table *table, uint64_t key) {
    return table->capacity ? bp_scope_table_slot(table, key)->value : BP_NONE;
}
