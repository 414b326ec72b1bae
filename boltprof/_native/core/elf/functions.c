/* Look-ups in a finished table. discovery.c builds it. */
#include "core/elf/functions.h"

#include "core/sorted.h"

void bp_function_table_deinit(bp_function_table *table) {
    BP_FREE(&table->functions);
    BP_FREE(&table->symbol_entries);
    BP_FREE(&table->objects);
    BP_FREE(&table->islands);
    BP_FREE(&table->relative_data);
    BP_FREE(&table->repeated_globals);
    bp_names_deinit(&table->names);
    bp_image_deinit(&table->image);
}

uint32_t bp_function_before(const bp_function_table *table, uint64_t address) {
    size_t after = BP_COUNT_UP_TO(&table->functions, address);
    return after ? (uint32_t)(after - 1) : BP_NONE;
}

uint32_t bp_function_containing(const bp_function_table *table, uint64_t address) {
    uint32_t index = bp_function_before(table, address);
    if (index == BP_NONE) return BP_NONE;
    const bp_function *function = &table->functions.items[index];
    return address - function->address < function->size ? index : BP_NONE;
}

uint32_t bp_function_entered_at(const bp_function_table *table, uint64_t address) {
    uint32_t index = bp_function_before(table, address);
    if (index == BP_NONE || table->functions.items[index].address == address) return index;
    size_t after = BP_COUNT_UP_TO(&table->symbol_entries, address);
    return after && table->symbol_entries.items[after - 1] == address ? index : BP_NONE;
}

bool bp_object_containing(const bp_function_table *table, uint64_t address, bp_extent *object) {
    size_t after = BP_COUNT_UP_TO(&table->objects, address);
    const bp_object *inner = after ? &table->objects.items[after - 1] : NULL;
    while (inner && address != inner->address && address - inner->address >= inner->size)
        inner = inner->outer == BP_NONE ? NULL : &table->objects.items[inner->outer];

    uint32_t index = bp_function_containing(table, address);
    const bp_function *function = index == BP_NONE ? NULL : &table->functions.items[index];
    if (function && (!inner || inner->address <= function->address))
        *object = (bp_extent){function->address, function->size};
    else if (inner) *object = (bp_extent){inner->address, inner->size};
    return function || inner;
}

uint32_t bp_function_linked(const bp_function_table *table, bp_bytes name, bp_page_meter *meter, bool *own) {
    /* Older releases add `(*2)` to a function with two names. */
    const uint8_t *end = name.data + name.size;
    for (const uint8_t *at = name.data; at < end && (at = memchr(at, '(', (size_t)(end - at))); at++)
        if (at + 1 < end && at[1] == '*') end = at;
    const bp_name *found = bp_names_find(&table->names, (bp_bytes){name.data, (size_t)(end - name.data)}, meter);
    *own = found && found->own;
    return found ? bp_function_entered_at(table, found->address) : BP_NONE;
}

const bp_extent *bp_island_from(const bp_function_table *table, uint64_t address) {
    size_t at = BP_COUNT_UP_TO(&table->islands, address);
    if (at && address - table->islands.items[at - 1].address < table->islands.items[at - 1].size) at--;
    return at < table->islands.count ? &table->islands.items[at] : NULL;
}
