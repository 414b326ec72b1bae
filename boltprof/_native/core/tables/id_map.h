/* A sparse map from any 32-bit id to an index below BP_NONE. Its memory follows the number of ids, never their size.
 * Nothing is deleted. */
#pragma once

#include "core/tables/probing.h"

typedef struct {
    uint32_t id, index;
} bp_id_slot;

typedef struct {
    bp_id_slot *slots;
    size_t count, capacity;
} bp_id_map;

/* The slots that looking up every id once examines. */
typedef struct {
    uint64_t total, longest;
} bp_probe_counts;

void bp_id_map_deinit(bp_id_map *map);

/* Both are false when memory runs out, and leave the map as it was. `put` replaces an id's index. */
bool bp_id_map_reserve(bp_id_map *map, size_t count);
bool bp_id_map_put(bp_id_map *map, uint32_t id, uint32_t index);

bp_probe_counts bp_id_map_probes(const bp_id_map *map);

/* The slot that holds `id`, or the empty one where it belongs. The map must have slots. */
static inline bp_id_slot *bp_id_map_slot(const bp_id_map *map, uint32_t id) {
    size_t mask = map->capacity - 1, at = bp_mix(id) & mask;
    while (map->slots[at].index != BP_NONE && map->slots[at].id != id) at = (at + 1) & mask;
    return &map->slots[at];
}

/* BP_NONE when the id is absent. */
static inline uint32_t bp_id_map_get(const bp_id_map *map, uint32_t id) {
    return map->capacity ? bp_id_map_slot(map, id)->index : BP_NONE;
}
