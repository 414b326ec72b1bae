#include "core/counts/to_records.h"

#include "core/cfg/survey.h"

static bool put_four(bp_u64_vector *column, uint64_t first, uint64_t second, uint64_t third, uint64_t fourth) {
    return BP_PUSH(column, first) && BP_PUSH(column, second) && BP_PUSH(column, third) && BP_PUSH(column, fourth);
}

static bool list_edges(const bp_cfg *cfg, const bp_costs_request *request, const uint32_t *exits, uint32_t row,
                       bp_transfers *out) {
    const bp_profile_shape *profile = &request->shape;
    const bp_block_counts *counts = &request->block_counts;
    uint32_t block = cfg->order.items[profile->block_id[row]];
    for (uint32_t edge = profile->block_first_edge[row]; edge < profile->block_first_edge[row + 1]; edge++) {
        if (!counts->edge_count[edge] || profile->edge_target[edge] >= cfg->order.count) continue;
        uint32_t target = cfg->order.items[profile->edge_target[edge]];
        bool is_later = !bp_successor_count(cfg, block) || bp_successor(cfg, block, 0) != target;
        if (!put_four(&out->edges, exits[2 * (size_t)block + is_later], cfg->blocks.items[target].offset,
                      counts->edge_mispredicted ? counts->edge_mispredicted[edge] : 0, counts->edge_count[edge]))
            return false;
    }
    return true;
}

static bool list_calls(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t row, bp_transfers *out) {
    uint32_t block = cfg->order.items[profile->block_id[row]];
    const bp_block *bounds = &cfg->blocks.items[block];
    for (uint32_t call = profile->block_first_call[row]; call < profile->block_first_call[row + 1]; call++) {
        uint64_t offset = (uint64_t)bounds->offset + profile->call_offset[call];
        uint32_t at = bp_instruction_at(&cfg->body, bounds->first_instruction, bounds[1].first_instruction, offset);
        if (at == BP_NONE) continue;
        const bp_instruction *site = &cfg->body.instructions.items[at];
        bool is_direct = bp_flows(site, BP_DIRECT_FLOWS);
        if (!put_four(&out->calls, block, offset, is_direct ? bp_target_of(&cfg->body, site) : 0,
                      2 * (uint64_t)call + is_direct))
            return false;
    }
    return true;
}

static bool list_entry(const bp_cfg *cfg, const bp_costs_request *request, const uint32_t *exits, uint32_t entry,
                       bp_transfers *out) {
    const bp_profile_shape *profile = &request->shape;
    for (uint32_t row = profile->entry_first_block[entry]; row < profile->entry_first_block[entry + 1]; row++) {
        if (profile->block_id[row] >= cfg->order.count) continue;
        uint32_t block = cfg->order.items[profile->block_id[row]];
        uint64_t exec = request->block_counts.exec ? request->block_counts.exec[row] : 0;
        if (block && exec && cfg->blocks.items[block].flags & (BP_BLOCK_ENTRY | BP_BLOCK_LANDING_PAD) &&
            !(BP_PUSH(&out->entrances, cfg->blocks.items[block].offset) && BP_PUSH(&out->entrances, exec)))
            return false;
        if (!list_edges(cfg, request, exits, row, out) || !list_calls(cfg, profile, row, out)) return false;
    }
    return true;
}

bool bp_list_transfers(const bp_code *code, const bp_costs_request *request, bp_dialect dialect, bp_transfers *out) {
    bp_cfg cfg = {.dialect = dialect};
    bp_u32_vector exits = {0};
    bool done = true;
    for (size_t at = 0; done && at < request->count; at++) {
        exits.count = 0;
        done = bp_build_cfg(&cfg, code, request->functions[at]) && bp_order_blocks(&cfg, request->depth_first) &&
               bp_list_exits(&cfg, &exits);
        for (uint32_t i = request->first_entry[at]; done && cfg.block_count && i < request->first_entry[at + 1]; i++)
            done = list_entry(&cfg, request, exits.items, request->entries[i], out);
        done = done && BP_PUSH(&out->ends, out->edges.count) && BP_PUSH(&out->ends, out->calls.count) &&
               BP_PUSH(&out->ends, out->entrances.count);
    }
    bp_cfg_deinit(&cfg);
    BP_FREE(&exits);
    bp_drop_pages(&code->table->image);
    return done;
}
