/* The inner loop of pairing blocks: paired blocks speak for their neighbours, and rivals weaken each other.
 * boltprof.repairing.blocks decides what is alike, what counts as a neighbour, and every weight. */
#pragma once

#include "core/base.h"

enum { BP_LINK_KINDS = 4 }; /* such as successor; only links of one kind are compared */

typedef struct {
    uint32_t block, neighbour, kind;
    float weight;
} bp_link;

typedef struct {
    const bp_link *items; /* in any order */
    size_t count;
    size_t blocks; /* every link lies among this many */
} bp_links;

/* Both matrices have a row for each new block and a column for each old one. In each round, a pair's prior odds are
 * multiplied by e to the sum, over the old block's links, of the link's weight times the best weighted belief between
 * its neighbour and one of the new block's. Rows and columns are then scaled in turn (Sinkhorn's method), with odds of
 * 1 for having no partner. False when memory runs out. */
bool bp_settle_beliefs(const float *prior_odds, bp_links old_links, bp_links new_links, unsigned rounds,
                       float *beliefs);
