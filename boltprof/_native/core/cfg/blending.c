#include "core/cfg/blending.h"

#include "core/cfg/spelling.h"
#include "core/cfg/xxh3.h"

/* CityHash's step from 128 bits to 64. */
static uint64_t fold(uint64_t state, uint64_t hash) {
    const uint64_t multiplier = 0x9DDFEA08EB382D69;
    uint64_t first = (state ^ hash) * multiplier;
    uint64_t second = (hash ^ first ^ first >> 47) * multiplier;
    return (second ^ second >> 47) * multiplier;
}

static bool falls_through(const bp_block *block) { return block->flags & BP_BLOCK_FALLS_THROUGH; }

/* `hashes` has each block's loose hash, then its strong one. */
static void blend(const bp_cfg *cfg, const uint64_t *hashes, uint64_t *blended) {
    const bp_block *blocks = cfg->blocks.items;
    for (size_t block = 0; block < cfg->block_count; block++) blended[block] = 0;

    /* `blended` first gathers the predecessors that branch to each block. The one that falls through comes last. */
    for (size_t block = 0; block < cfg->block_count; block++) {
        size_t end = blocks[block + 1].first_successor;
        for (size_t edge = blocks[block].first_successor; edge < end; edge++) {
            uint32_t target = cfg->successors.items[edge];
            if (edge + 1 < end || !falls_through(&blocks[block]))
                blended[target] = fold(blended[target], hashes[2 * block]);
        }
    }
    for (size_t block = 0; block < cfg->block_count; block++) {
        uint64_t before = blended[block], after = 0;
        if (block && falls_through(&blocks[block - 1])) before = fold(before, hashes[2 * (block - 1)]);
        for (size_t edge = blocks[block].first_successor; edge < blocks[block + 1].first_successor; edge++)
            after = fold(after, hashes[2 * (size_t)cfg->successors.items[edge]]);
        blended[block] = (blocks[block].offset & 0xFFFF) | (hashes[2 * block] & 0xFFFF) << 16 |
                         (hashes[2 * block + 1] & 0xFFFF) << 32 | (before & 0xFF) << 48 | after << 56;
    }
}

bool bp_hash_wanted_blocks(bp_cfg *cfg, const uint8_t *wanted, bp_u8_vector *scratch, bp_u64_vector *hashes) {
    size_t count = cfg->block_count;
    scratch->count = hashes->count = 0;
    if (!count) return true;
    if (!BP_RESERVE(scratch, 1) || !BP_RESERVE(hashes, 3 * count)) return false;
    hashes->count = count; /* the strings' ends follow the results, and give way to their hashes */
    if (!bp_spell_blocks(cfg, wanted, scratch, hashes)) return false;
    for (size_t i = count, start = 0; i < 3 * count; i++) {
        size_t end = hashes->items[i];
        hashes->items[i] = bp_xxh3((bp_bytes){scratch->items + start, end - start});
        start = end;
    }
    blend(cfg, hashes->items + count, hashes->items);
    hashes->count = count;
    return true;
}

bool bp_hash_blocks(bp_cfg *cfg, bp_u8_vector *scratch, bp_u64_vector *hashes) {
    return bp_hash_wanted_blocks(cfg, NULL, scratch, hashes);
}
