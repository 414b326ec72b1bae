/* Blends the hashes of a block and of its neighbours into the one that a profile holds. */
#pragma once

#include "core/cfg/cfg.h"

typedef struct {
    const bp_block *blocks; /* one more than `block_count` */
    const uint32_t *successors;
    const uint64_t *hashes; /* each block's loose hash, then its strong one */
    size_t block_count, successor_count;
} bp_hashed_graph;

/* From the low bits up: offset, loose and strong hash (16 bits each), predecessors and successors (8 each).
 * False if an edge leads outside the graph. */
bool bp_blend_block_hashes(const bp_hashed_graph *graph, uint64_t *blended);
