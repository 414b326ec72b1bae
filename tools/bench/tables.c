/* The loops that tables.py times. Each choice is the product's own code; only the alternatives are written here. */
#include "core/tables/id_map.h"
#include "core/tables/name_table.h"
#include "core/tables/scope_table.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The id map's probe loop, with the mixing or the mask taken out. Callers pass constants, so no flag is tested. */
ALWAYS_INLINE size_t home_of(const bp_id_map *map, uint32_t id, bool mixed, bool masked) {
    uint32_t hash = mixed ? (uint32_t)bp_mix(id) : id;
    return masked ? hash & (map->capacity - 1) : hash % (uint32_t)map->capacity;
}

ALWAYS_INLINE bp_id_slot *slot_of(const bp_id_map *map, uint32_t id, bool mixed, bool masked) {
    if (mixed && masked) return bp_id_map_slot(map, id);
    size_t at = home_of(map, id, mixed, masked);
    while (map->slots[at].index != BP_NONE && map->slots[at].id != id)
        at = masked ? (at + 1) & (map->capacity - 1) : at + 1 == map->capacity ? 0 : at + 1;
    return &map->slots[at];
}

static bool is_prime(size_t number) {
    for (size_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) return false;
    return true;
}

/* Maps each id to its position, and gives the probes that this took. Modulo gets the nearest smaller prime. */
uint64_t fill_ids(bp_id_map *map, const uint32_t *ids, size_t count, bool mixed, bool masked) {
    if (!bp_id_map_reserve(map, count)) abort();
    while (!masked && !is_prime(map->capacity)) map->capacity--;
    uint64_t probes = 0;
    for (size_t i = 0; i < count; i++) {
        bp_id_slot *slot = slot_of(map, ids[i], mixed, masked);
        *slot = (bp_id_slot){ids[i], (uint32_t)i};
        probes +=
            ((size_t)(slot - map->slots) + map->capacity - home_of(map, ids[i], mixed, masked)) % map->capacity + 1;
    }
    return probes;
}

ALWAYS_INLINE uint64_t sum_indexes(const bp_id_map *map, const uint32_t *ids, size_t count, bool mixed, bool masked) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += slot_of(map, ids[i], mixed, masked)->index;
    return sum;
}

uint64_t look_up_ids(const bp_id_map *map, const uint32_t *ids, size_t count, bool mixed, bool masked) {
    if (mixed) return masked ? sum_indexes(map, ids, count, true, true) : sum_indexes(map, ids, count, true, false);
    return masked ? sum_indexes(map, ids, count, false, true) : sum_indexes(map, ids, count, false, false);
}

void hash_names(const uint8_t *names, size_t size, size_t count, uint32_t *hashes) {
    for (size_t i = 0; i < count; i++) hashes[i] = bp_name_hash(names + i * size, size);
}

/* OpenSSL's MD5 comes as pointers, so that its headers are not needed. Its one-call form adds a costly wipe. */
void md5_names(const uint8_t *names, size_t size, size_t count, uint32_t *hashes, int (*begin)(void *),
               int (*update)(void *, const void *, size_t), int (*finish)(void *, void *)) {
    uint32_t context[64], digest[4];
    for (size_t i = 0; i < count; i++) {
        begin(context);
        update(context, names + i * size, size);
        finish(digest, context);
        hashes[i] = digest[0];
    }
}

typedef enum { END_SCOPE, WIPE_TABLE, FREE_TABLE } clearing;

/* Adds and finds `blocks[f]` offsets for each function in turn, and gives the number that were new and then found. */
uint64_t visit_functions(const uint32_t *blocks, size_t count, clearing how) {
    bp_scope_table table = {0};
    uint64_t found = 0;
    for (size_t function = 0; function < count; function++) {
        for (uint32_t block = 0; block < blocks[function]; block++)
            if (!bp_scope_table_add(&table, block * 12, (uint32_t)function)) abort();
        for (uint32_t block = 0; block < blocks[function]; block++)
            found += bp_scope_table_get(&table, block * 12) == function;
        if (how == END_SCOPE) {
            bp_scope_table_end(&table, 0);
        } else if (how == WIPE_TABLE) {
            memset(table.slots, 0xFF, table.capacity * sizeof *table.slots);
            table.count = 0;
        } else {
            bp_scope_table_deinit(&table);
        }
    }
    bp_scope_table_deinit(&table);
    return found;
}
