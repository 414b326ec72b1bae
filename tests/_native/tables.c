/* One name table and one scope table behind plain functions, for test_tables.py to call through ctypes. */
#include "core/tables/name_table.h"
#include "core/tables/scope_table.h"

static bp_name_table names;
static bp_scope_table scopes;

void reset(void) {
    bp_name_table_deinit(&names);
    bp_scope_table_deinit(&scopes);
}

uint32_t name_hash(const char *name, size_t size) { return bp_name_hash(name, size); }
bool name_reserve(size_t count) { return bp_name_table_reserve(&names, count); }
bool name_add(uint32_t hash, uint32_t value) { return bp_name_table_add(&names, hash, value); }

size_t name_candidates(uint32_t hash, uint32_t *values) {
    size_t count = 0;
    bp_name_search search = bp_name_table_search(&names, hash);
    for (uint32_t *value; (value = bp_name_table_next(&names, &search));) values[count++] = *value;
    return count;
}

size_t scope_begin(void) { return bp_scope_table_begin(&scopes); }
void scope_end(size_t mark) { bp_scope_table_end(&scopes, mark); }
uint32_t scope_add(uint64_t key, uint32_t value) { return *bp_scope_table_add(&scopes, key, value); }
bool scope_put(uint64_t key, uint32_t value) { return bp_scope_table_put(&scopes, key, value); }
uint32_t scope_get(uint64_t key) { return bp_scope_table_get(&scopes, key); }
