#include "core/tables/name_table.h"

void bp_name_table_deinit(bp_name_table *table) {
    free(table->slots);
    *table = (bp_name_table){0};
}

static void place(bp_name_table *table, bp_name_slot slot) {
    size_t mask = table->capacity - 1, at = slot.hash & mask;
    while (table->slots[at].value != BP_NONE) at = (at + 1) & mask;
    table->slots[at] = slot;
    table->count++;
}

bool bp_name_table_reserve(bp_name_table *table, size_t count) {
    if (bp_has_room(table->capacity, count)) return true;
    bp_name_table grown = {0};
    if (!(grown.slots = bp_empty_slots(count, sizeof *grown.slots, &grown.capacity))) return false;
    for (size_t at = 0; at < table->capacity; at++)
        if (table->slots[at].value != BP_NONE) place(&grown, table->slots[at]);
    free(table->slots);
    *table = grown;
    return true;
}

bool bp_name_table_add(bp_name_table *table, uint32_t hash, uint32_t value) {
    if (!bp_name_table_reserve(table, table->count + 1)) return false;
    place(table, (bp_name_slot){hash, value});
    return true;
}
