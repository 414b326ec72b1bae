#include "core/base.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

const char bp_out_of_memory[] = "out of memory";

void *bp_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t wanted = *capacity + *capacity / 2 + 16;
    if (wanted < needed) wanted = needed;
    void *grown = wanted <= SIZE_MAX / 2 / item_size ? realloc(items, wanted * item_size) : NULL;
    if (!grown) return items;
    *capacity = wanted;
    return grown;
}

void *bp_shrink(void *items, size_t *capacity, size_t count, size_t item_size) {
    void *shrunk = NULL;
    if (count == 0) free(items);
    else if (!(shrunk = realloc(items, count * item_size))) return items;
#ifdef __GLIBC__
    if (count * item_size >> 21) malloc_trim(0); /* the places that a large array outgrew would stay resident */
#endif
    *capacity = count;
    return shrunk;
}
