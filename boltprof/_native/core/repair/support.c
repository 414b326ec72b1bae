#include "core/repair/support.h"

/* In eights, which compilers turn into vector instructions without being asked. */
static void raise_to(float *restrict best, const float *restrict row, float weight, size_t count) {
    size_t at = 0;
    for (; at + 8 <= count; at += 8)
        for (size_t i = 0; i < 8; i++)
            best[at + i] = best[at + i] > weight * row[at + i] ? best[at + i] : weight * row[at + i];
    for (; at < count; at++) best[at] = best[at] > weight * row[at] ? best[at] : weight * row[at];
}

bool bp_add_support(const float *beliefs, bp_links old_links, bp_links new_links, float *scores) {
    size_t columns = old_links.blocks;
    float *best = malloc(columns * sizeof *best + 1);
    if (!best) return false;
    for (const bp_link *link = new_links.items, *end = link + new_links.count; link < end;) {
        uint32_t block = link->block;
        memset(best, 0, columns * sizeof *best);
        for (; link < end && link->block == block; link++)
            raise_to(best, beliefs + link->neighbour * columns, link->weight, columns);
        float *row = scores + block * columns;
        for (const bp_link *old = old_links.items; old < old_links.items + old_links.count; old++)
            row[old->block] += old->weight * best[old->neighbour];
    }
    free(best);
    return true;
}
