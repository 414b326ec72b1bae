/* One function's control-flow graph as a profile describes it: before BOLT drops nops or unreachable blocks.
 * Blocks are numbered by address. Its arrays are reused from function to function. */
#pragma once

#include "core/cfg/dialect.h"
#include "core/elf/lsda.h"
#include "core/tables/scope_table.h"

/* A block is held when a jump table or a pointer in data has its address. */
BP_SHARED_ENUM(bp_block_flag, BP_BLOCK_ENTRY = 1, BP_BLOCK_LANDING_PAD = 2, BP_BLOCK_FALLS_THROUGH = 4,
               BP_BLOCK_CONDITIONAL = 8, BP_BLOCK_HELD = 16);

typedef struct {
    uint32_t offset, first_instruction, first_successor, first_pad, flags;
} bp_block;

typedef struct {
    bp_dialect dialect; /* set before building */
    bp_body body;
    bp_obstacle obstacle;
    uint32_t block_count;
    BP_VECTOR(bp_block) blocks; /* with one more after the last, where its ranges end */
    bp_u32_vector successors;   /* taken ones by source and target, then the fall-through */
    bp_u32_vector pads;
    bp_u32_vector order; /* block ids to blocks, after bp_order_blocks */

    bp_u8_vector labels;     /* per byte: BP_BLOCK_ flags, and whether a block must start there */
    bp_scope_table block_at; /* by offset, for blocks that have a label */
    BP_VECTOR(bp_try_range) try_ranges;
    bp_u32_vector work;
    bp_u32_vector held; /* the BP_BLOCK_HELD blocks, in strict mode */
} bp_cfg;

void bp_cfg_deinit(bp_cfg *cfg);

/* A function without a CFG gets no blocks. Both are false when memory runs out. */
bool bp_build_cfg(bp_cfg *cfg, const bp_code *code, uint32_t function);
bool bp_order_blocks(bp_cfg *cfg, bool depth_first);

/* Most functions are isolated: they have no obstacle and no jump table, and nothing points into them. That is known
 * only once the code is settled, but their CFG needs no more than `cfg->body`, decoded and classified. */
bool bp_is_isolated(const bp_code *code, uint32_t function);
bool bp_build_isolated_cfg(bp_cfg *cfg);
void bp_clear_cfg(bp_cfg *cfg);

/* A step of bp_build_cfg, between splitting and connecting blocks. False when memory runs out. */
bool bp_decide_jumps_strictly(bp_cfg *cfg, bool *explained);

static inline const bp_instruction *bp_last_instruction(const bp_cfg *cfg, uint32_t block) {
    return &cfg->body.instructions.items[cfg->blocks.items[block + 1].first_instruction - 1];
}

static inline uint32_t bp_successor_count(const bp_cfg *cfg, uint32_t block) {
    return cfg->blocks.items[block + 1].first_successor - cfg->blocks.items[block].first_successor;
}

static inline uint32_t bp_successor(const bp_cfg *cfg, uint32_t block, uint32_t index) {
    return cfg->successors.items[cfg->blocks.items[block].first_successor + index];
}

/* The index of `to` among the successors of `from`, or BP_NONE. */
static inline uint32_t bp_successor_number(const bp_cfg *cfg, uint32_t from, uint32_t to) {
    uint32_t low = 0, high = bp_successor_count(cfg, from);
    while (high - low > 2) { /* only a jump table has more than two successors, and they are sorted */
        uint32_t middle = low + (high - low) / 2;
        if (bp_successor(cfg, from, middle) <= to) low = middle;
        else high = middle;
    }
    while (low < high && bp_successor(cfg, from, low) != to) low++;
    return low < high ? low : BP_NONE;
}

/* BOLT forgives an edge that skips the second successor, if that one leads nowhere else. This is it, or BP_NONE. */
static inline uint32_t bp_block_between(const bp_cfg *cfg, uint32_t from, uint32_t to) {
    if (bp_successor_count(cfg, from) != 2) return BP_NONE;
    uint32_t between = bp_successor(cfg, from, 1);
    return bp_successor_count(cfg, between) == 1 && bp_successor(cfg, between, 0) == to ? between : BP_NONE;
}

/* The position of the instruction at `offset` among instructions [first, end), or BP_NONE. */
uint32_t bp_instruction_at(const bp_body *body, uint32_t first, uint32_t end, uint64_t offset);
