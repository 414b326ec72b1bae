/* Sorting and searching vectors whose items begin with a 64-bit address. */
#ifndef BP_BY_ADDRESS_H
#define BP_BY_ADDRESS_H

#include "core/base.h"

/* Both are stable, and false when memory runs out. `merge` is for items whose first `sorted` are in order already. */
bool bp_sort_by_address(void *items, size_t count, size_t item_size);
bool bp_merge_by_address(void *items, size_t sorted, size_t count, size_t item_size);

/* How many of the sorted items lie at or below `address`. */
static inline size_t bp_count_up_to(const void *items, size_t count, size_t item_size, uint64_t address) {
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool within = bp_load((const uint8_t *)items + (low + half) * item_size, 8) <= address;
        low = within ? low + count - half : low;
        count = half;
    }
    return low;
}

#define BP_SORT_BY_ADDRESS(vector) bp_sort_by_address((vector)->items, (vector)->count, sizeof *(vector)->items)
#define BP_MERGE_BY_ADDRESS(vector, sorted) \
    bp_merge_by_address((vector)->items, (sorted), (vector)->count, sizeof *(vector)->items)
#define BP_COUNT_UP_TO(vector, address) \
    bp_count_up_to((vector)->items, (vector)->count, sizeof *(vector)->items, (address))

#endif
