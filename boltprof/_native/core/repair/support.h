/* The inner loop of pairing blocks: how well the neighbours of two blocks are paired with each other. */
#ifndef BP_SUPPORT_H
#define BP_SUPPORT_H

#include "core/base.h"

typedef struct {
    uint32_t block, neighbour;
    float weight;
} bp_link;

typedef struct {
    const bp_link *items;
    size_t count;
    size_t blocks; /* every link lies among this many */
} bp_links;

/* Both matrices have a row for each new block and a column for each old one. To each cell of `scores` it adds, over the
 * old block's links, the link's weight times the best weighted belief among the new block's links. `new_links` are
 * grouped by block. False when memory runs out. */
bool bp_add_support(const float *beliefs, bp_links old_links, bp_links new_links, float *scores);

#endif
