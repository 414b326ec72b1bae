/* Sorting and searching arrays of records that begin with a 64-bit key, which is mostly an address. */
#pragma once

#include "core/base.h"

static inline uint64_t bp_key_at(const void *items, size_t item_size, size_t index) {
    return bp_load((const uint8_t *)items + index * item_size, sizeof(uint64_t));
}

/* The position of the first record whose key is not below `key`. */
static inline size_t bp_lower_bound(const void *items, size_t count, size_t item_size, uint64_t key) {
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool below = bp_key_at(items, item_size, low + half) < key;
        low = below ? low + half + 1 : low;
        count = below ? count - half - 1 : half;
    }
    return low;
}

/* How many records have a key at or below `key`. */
static inline size_t bp_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key) {
    return key == UINT64_MAX ? count : bp_lower_bound(items, count, item_size, key + 1);
}

#define BP_LOWER_BOUND(vector, key) bp_lower_bound((vector)->items, (vector)->count, sizeof *(vector)->items, key)
#define BP_COUNT_UP_TO(vector, key) bp_count_up_to((vector)->items, (vector)->count, sizeof *(vector)->items, key)

/* A radix sort, for long arrays. Both are stable, and false when memory runs out. `merge` is for items whose first
 * `sorted` are in order already. */
bool bp_sort_by_address(void *items, size_t count, size_t item_size);
bool bp_merge_by_address(void *items, size_t sorted, size_t count, size_t item_size);

#define BP_SORT_BY_ADDRESS(vector) bp_sort_by_address((vector)->items, (vector)->count, sizeof *(vector)->items)
#define BP_MERGE_BY_ADDRESS(vector, sorted) \
    bp_merge_by_address((vector)->items, (sorted), (vector)->count, sizeof *(vector)->items)

static inline int bp_compare_keys(const void *left, const void *right) {
    uint64_t a = bp_key_at(left, 0, 0), b = bp_key_at(right, 0, 0);
    return (a > b) - (a < b);
}

/* For short arrays, and for orders that the key alone does not decide. It cannot fail. */
#define BP_SORT(vector, compare) \
    ((vector)->count > 1 ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) : (void)0)
