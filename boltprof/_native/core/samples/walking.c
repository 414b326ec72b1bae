#include "core/samples/walking.h"

void bp_walker_deinit(bp_walker *walker) {
    bp_cfg_deinit(&walker->cfg);
    BP_FREE(&walker->blocks);
}

static bool leads_to_next(const bp_cfg *cfg, uint32_t block) {
    return bp_successor_number(cfg, block, block + 1) != BP_NONE;
}

bool bp_begin_walks(bp_walker *walker, const bp_code *code, uint32_t function) {
    bp_cfg *cfg = &walker->cfg;
    cfg->dialect = (bp_dialect){.release = code->release, .strict = code->has_relocations}; /* as perf2bolt */
    if (!bp_build_cfg(cfg, code, function) || !BP_RESERVE(&walker->blocks, cfg->block_count)) return false;
    for (uint32_t block = 0, gaps = 0; block < cfg->block_count; block++) {
        walker->blocks.items[block] = (bp_walked_block){.gaps = gaps};
        gaps += !leads_to_next(cfg, block);
    }
    return true;
}

static uint32_t block_holding(const bp_cfg *cfg, uint64_t address) {
    uint64_t offset = address - cfg->body.address;
    uint32_t low = 0, high = cfg->block_count;
    if (!high || offset < cfg->blocks.items[0].offset || offset >= cfg->blocks.items[high].offset) return BP_NONE;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (cfg->blocks.items[middle].offset <= offset) low = middle;
        else high = middle;
    }
    return low;
}

/* Whether the run goes on after a call that ends the block before, so that it stands for the edge between the two. */
static bool continues_call(const bp_cfg *cfg, const bp_run *run, uint32_t block) {
    const bp_block *start = &cfg->blocks.items[block];
    if (block == 0 || run->target - cfg->body.address != start->offset || bp_body_holds(&cfg->body, run->source))
        return false;
    if (!(run->flags & BP_RUN_FROM_RETURN)) {
        if (run->source == BP_ADDRESS_NO_BRANCH && !(run->flags & BP_RUN_FROM_OUTSIDE)) return false;
        if (start->flags & (BP_BLOCK_ENTRY | BP_BLOCK_LANDING_PAD)) return false;
    }
    return leads_to_next(cfg, block - 1) &&
           bp_flows(bp_last_instruction(cfg, block - 1), BP_THROWING_FLOWS | BP_FLOW_BIT(CONDITIONAL_TAIL_CALL));
}

bp_fate bp_walk(bp_walker *walker, const bp_run *run) {
    const bp_cfg *cfg = &walker->cfg;
    if (run->target > run->end) return BP_FATE_TRACE_MISMATCHING;
    if (cfg->obstacle == BP_OBSTACLE_PSEUDO) return BP_FATE_TRACE_COUNTED;
    if (!cfg->block_count) return BP_FATE_TRACE_WITHOUT_CFG;
    uint32_t first = block_holding(cfg, run->target), last = block_holding(cfg, run->end);
    if (first == BP_NONE || last == BP_NONE) return BP_FATE_TRACE_MISMATCHING;
    first -= continues_call(cfg, run, first);
    bp_walked_block *from = &walker->blocks.items[first], *to = &walker->blocks.items[last];
    if (from->gaps != to->gaps) return BP_FATE_TRACE_MISMATCHING;
    from->count += run->count, from->runs++;
    to->count -= run->count, to->runs--;
    return BP_FATE_TRACE_COUNTED;
}

bool bp_end_walks(bp_walker *walker, bp_counted *counted) {
    const bp_cfg *cfg = &walker->cfg;
    bp_walked_block open = {0};
    for (uint32_t block = 0; block < cfg->block_count; block++) {
        open.count += walker->blocks.items[block].count;
        open.runs += walker->blocks.items[block].runs;
        if (!open.runs) continue;
        bp_code_place source = {cfg->body.function, bp_last_instruction(cfg, block)->offset};
        bp_code_place target = {cfg->body.function, cfg->blocks.items[block + 1].offset};
        if (!bp_count_record(counted, source, target, open.count > UINT64_MAX ? UINT64_MAX : (uint64_t)open.count, 0))
            return false;
    }
    return true;
}
