/* The two orders that a profile may number blocks in. */
#include "core/arch/architecture.h"
#include "core/cfg/cfg.h"

static bool takes_branch_first(const bp_cfg *cfg, uint32_t block) {
    if (!(cfg->blocks.items[block].flags & BP_BLOCK_CONDITIONAL) || bp_successor_count(cfg, block) != 2) return false;
    const bp_instruction *last = bp_last_instruction(cfg, block);
    return cfg->body.code->architecture->visits_taken_first(&cfg->body, last->flow == BP_FLOW_JUMP ? last - 1 : last);
}

/* Unreachable blocks get no number. */
static bool order_depth_first(bp_cfg *cfg) {
    /* Each block is pushed once as an entry and once per edge, at most. */
    if (!BP_RESERVE(&cfg->work, cfg->block_count + cfg->successors.count + cfg->pads.count)) return false;
    uint32_t *stack = cfg->work.items, *top = stack;
    uint8_t *visited = memset(cfg->labels.items, 0, cfg->block_count); /* no block is shorter than a byte */
    for (uint32_t b = cfg->block_count; b--;)
        if (cfg->blocks.items[b].flags & BP_BLOCK_ENTRY) *top++ = b;
    while (top > stack) {
        uint32_t b = *--top;
        if (visited[b]) continue;
        visited[b] = true;
        cfg->order.items[cfg->order.count++] = b;
        const bp_block *block = &cfg->blocks.items[b];
        for (uint32_t p = block->first_pad; p < block[1].first_pad; p++) *top++ = cfg->pads.items[p];
        bool reversed = takes_branch_first(cfg, b);
        for (uint32_t s = 0; s < bp_successor_count(cfg, b); s++) *top++ = bp_successor(cfg, b, reversed ? 1 - s : s);
    }
    return true;
}

bool bp_order_blocks(bp_cfg *cfg, bool depth_first) {
    cfg->order.count = 0;
    if (cfg->block_count == 0) return true;
    if (!BP_RESERVE(&cfg->order, cfg->block_count)) return false;
    if (depth_first) return order_depth_first(cfg);
    for (uint32_t b = 0; b < cfg->block_count; b++) cfg->order.items[cfg->order.count++] = b;
    return true;
}
