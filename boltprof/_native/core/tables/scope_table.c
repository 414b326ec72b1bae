#include "core/tables/scope_table.h"

void bp_scope_table_deinit(bp_scope_table *table) {
    free(table->slots);
    free(table->filled);
    *table = (bp_scope_table){0};
}

static void fill(bp_scope_table *table, bp_scope_slot *slot, bp_scope_slot entry) {
    *slot = entry;
    table->filled[table->count++] = (uint32_t)(slot - table->slots);
}

bool bp_scope_table_reserve(bp_scope_table *table, size_t count) {
    if (bp_has_room(table->capacity, count)) return true;
    bp_scope_table grown = {0};
    if (!(grown.slots = bp_empty_slots(count, sizeof *grown.slots, &grown.capacity)) ||
        !(grown.filled = malloc(grown.capacity / 4 * 3 * sizeof *grown.filled))) {
        bp_scope_table_deinit(&grown);
        return false;
    }
    /* Oldest first: in slot order, an outer scope's key could land behind an inner one's and be lost with it. */
    for (size_t i = 0; i < table->count; i++) {
        bp_scope_slot entry = table->slots[table->filled[i]];
        fill(&grown, bp_scope_table_slot(&grown, entry.key), entry);
    }
    bp_scope_table_deinit(table);
    *table = grown;
    return true;
}

uint32_t *bp_scope_table_add(bp_scope_table *table, uint64_t key, uint32_t value) {
    bp_scope_slot *slot = table->capacity ? bp_scope_table_slot(table, key) : NULL;
    if (slot && slot->value != BP_NONE) return &slot->value;
    if (!bp_has_room(table->capacity, table->count + 1)) {
        if (!bp_scope_table_reserve(table, table->count + 1)) return NULL;
        slot = bp_scope_table_slot(table, key);
    }
    fill(table, slot, (bp_scope_slot){key, value});
    return &slot->value;
}
