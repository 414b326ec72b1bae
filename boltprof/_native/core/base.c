#include "core/base.h"

#include <sys/mman.h>
#include <unistd.h>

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

void bp_will_fill(void *items, size_t size) {
#ifdef MADV_POPULATE_WRITE
    if (size < 1 << 18) return;
    size_t before_page = -(uintptr_t)items % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((uint8_t *)items + before_page, size - before_page, MADV_POPULATE_WRITE); /* only advice */
#else
    (void)items, (void)size;
#endif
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
