#include "core/cfg/blending.h"

/* CityHash's step from 128 bits to 64. */
static uint64_t fold(uint64_t state, uint64_t hash) {
    const uint64_t multiplier = 0x9DDFEA08EB382D69;
    uint64_t first = (state ^ hash) * multiplier;
    uint64_t second = (hash ^ first ^ first >> 47) * multiplier;
    return (second ^ second >> 47) * multiplier;
}

static bool falls_through(const bp_block *block) { return block->flags & BP_BLOCK_FALLS_THROUGH; }

bool bp_blend_block_hashes(const bp_hashed_graph *graph, uint64_t *blended) {
    const bp_block *blocks = graph->blocks;
    const uint64_t *hashes = graph->hashes;
    for (size_t block = 0; block < graph->block_count; block++) blended[block] = 0;

    /* `blended` first gathers the predecessors that branch to each block. The one that falls through comes last. */
    for (size_t block = 0; block < graph->block_count; block++) {
        size_t end = blocks[block + 1].first_successor;
        if (end > graph->successor_count) return false;
        for (size_t edge = blocks[block].first_successor; edge < end; edge++) {
            uint32_t target = graph->successors[edge];
            if (target >= graph->block_count) return false;
            if (edge + 1 < end || !falls_through(&blocks[block]))
                blended[target] = fold(blended[target], hashes[2 * block]);
        }
    }
    for (size_t block = 0; block < graph->block_count; block++) {
        uint64_t before = blended[block], after = 0;
        if (block && falls_through(&blocks[block - 1])) before = fold(before, hashes[2 * (block - 1)]);
        for (size_t edge = blocks[block].first_successor; edge < blocks[block + 1].first_successor; edge++)
            after = fold(after, hashes[2 * (size_t)graph->successors[edge]]);
        blended[block] = (blocks[block].offset & 0xFFFF) | (hashes[2 * block] & 0xFFFF) << 16 |
                         (hashes[2 * block + 1] & 0xFFFF) << 32 | (before & 0xFF) << 48 | after << 56;
    }
    return true;
}
