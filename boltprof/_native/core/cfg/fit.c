#include "core/cfg/fit.h"

static bool is_range(const uint32_t *firsts, size_t row, size_t count) {
    return firsts[row] <= firsts[row + 1] && firsts[row + 1] <= count;
}

bool bp_entry_is_sound(const bp_profile_shape *profile, uint32_t entry) {
    if (entry >= profile->entry_count || !is_range(profile->entry_first_block, entry, profile->block_count))
        return false;
    for (uint32_t row = profile->entry_first_block[entry]; row < profile->entry_first_block[entry + 1]; row++)
        if (!is_range(profile->block_first_edge, row, profile->edge_count) ||
            !is_range(profile->block_first_call, row, profile->call_count))
            return false;
    return true;
}

static void note(bp_misfit *misfit, bp_misfit_kind kind, uint32_t block_id, uint32_t detail) {
    if (misfit->count++ == 0) *misfit = (bp_misfit){1, kind, block_id, detail};
}

static bool can_take(const bp_cfg *cfg, uint32_t from, uint32_t to) {
    return bp_successor_number(cfg, from, to) != BP_NONE || bp_block_between(cfg, from, to) != BP_NONE;
}

static void check_calls(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t row, bp_misfit *misfit) {
    uint32_t id = profile->block_id[row];
    const bp_block *block = &cfg->blocks.items[cfg->order.items[id]];
    for (uint32_t call = profile->block_first_call[row]; call < profile->block_first_call[row + 1]; call++) {
        uint32_t offset = profile->call_offset[call];
        if (offset >= block[1].offset - block->offset) {
            note(misfit, BP_MISFIT_CALL_OFFSET, id, offset);
            continue;
        }
        uint32_t at =
            bp_instruction_at(&cfg->body, block->first_instruction, block[1].first_instruction, block->offset + offset);
        if (at == BP_NONE || !bp_flows(&cfg->body.instructions.items[at], BP_CALL_SITE_FLOWS))
            note(misfit, BP_MISFIT_NOT_A_CALL, id, offset);
    }
}

static void check_edges(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t row, bp_misfit *misfit) {
    uint32_t id = profile->block_id[row], from = cfg->order.items[id];
    for (uint32_t edge = profile->block_first_edge[row]; edge < profile->block_first_edge[row + 1]; edge++) {
        uint32_t target = profile->edge_target[edge];
        if (target >= cfg->order.count) note(misfit, BP_MISFIT_EDGE_TARGET, id, target);
        else if (!can_take(cfg, from, cfg->order.items[target])) note(misfit, BP_MISFIT_NO_EDGE, id, target);
    }
}

bp_misfit bp_check_fit(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t entry) {
    bp_misfit misfit = {0};
    for (uint32_t row = profile->entry_first_block[entry]; row < profile->entry_first_block[entry + 1]; row++) {
        if (profile->block_id[row] >= cfg->order.count) {
            note(&misfit, BP_MISFIT_BLOCK, profile->block_id[row], 0);
        } else if (!profile->samples_only) {
            check_calls(cfg, profile, row, &misfit);
            check_edges(cfg, profile, row, &misfit);
        }
    }
    return misfit;
}
