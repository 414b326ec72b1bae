/* The design that the three tables share: open addressing with linear probing.
 *
 * A capacity is a power of two, so a slot's index is a mask and never a division. A table doubles at 3/4 full, where
 * a hit costs 2.5 probes on average. Every key is legal: a slot is empty when its value is BP_NONE. All zeros is an
 * empty table, and a miss allocates nothing. */
#pragma once

#include "core/base.h"

#define BP_GOLDEN_RATIO 0x9E3779B97F4A7C15u

/* A product's low bits depend only on the key's low bits, which strided ids and aligned addresses share. Folding the
 * high half down lets every bit reach the mask; the second round keeps strides from forming runs. */
static inline uint64_t bp_mix(uint64_t key) {
    key *= BP_GOLDEN_RATIO;
    key ^= key >> 32;
    key *= BP_GOLDEN_RATIO;
    return key ^ key >> 32;
}

static inline bool bp_has_room(size_t capacity, size_t count) { return count <= capacity / 4 * 3; }

/* Empty slots with room for `count` entries, or NULL. Slots stay below 2^32 so that a u32 can name one. */
static inline void *bp_empty_slots(size_t count, size_t slot_size, size_t *capacity) {
    uint64_t wanted = 8;
    while (wanted / 4 * 3 < count && wanted <= UINT32_MAX) wanted *= 2;
    if (wanted > UINT32_MAX || wanted > SIZE_MAX / slot_size) return NULL;
    void *slots = malloc((size_t)wanted * slot_size);
    if (slots) bp_will_fill(slots, (size_t)wanted * slot_size);
    if (slots) memset(slots, 0xFF, (size_t)wanted * slot_size);
    *capacity = (size_t)wanted;
    return slots;
}
