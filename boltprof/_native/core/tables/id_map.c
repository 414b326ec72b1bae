#include "core/tables/id_map.h"

void bp_id_map_deinit(bp_id_map *map) {
    free(map->slots);
    *map = (bp_id_map){0};
}

bool bp_id_map_reserve(bp_id_map *map, size_t count) {
    if (bp_has_room(map->capacity, count)) return true;
    bp_id_map grown = {.count = map->count};
    if (!(grown.slots = bp_empty_slots(count, sizeof *grown.slots, &grown.capacity))) return false;
    for (size_t at = 0; at < map->capacity; at++)
        if (map->slots[at].index != BP_NONE) *bp_id_map_slot(&grown, map->slots[at].id) = map->slots[at];
    free(map->slots);
    *map = grown;
    return true;
}

bool bp_id_map_put(bp_id_map *map, uint32_t id, uint32_t index) {
    bp_id_slot *slot = map->capacity ? bp_id_map_slot(map, id) : NULL;
    if (!slot || slot->index == BP_NONE) {
        if (!bp_has_room(map->capacity, map->count + 1)) {
            if (!bp_id_map_reserve(map, map->count + 1)) return false;
            slot = bp_id_map_slot(map, id);
        }
        map->count++;
    }
    *slot = (bp_id_slot){id, index};
    return true;
}

bp_probe_counts bp_id_map_probes(const bp_id_map *map) {
    bp_probe_counts counts = {0};
    for (size_t at = 0; at < map->capacity; at++) {
        if (map->slots[at].index == BP_NONE) continue;
        uint64_t probes = ((at - bp_mix(map->slots[at].id)) & (map->capacity - 1)) + 1;
        counts.total += probes;
        if (probes > counts.longest) counts.longest = probes;
    }
    return counts;
}
