#include "core/cfg/survey.h"

#include "core/cfg/std_hash.h"
#include "core/cfg/xxh3.h"

static bool add_row(const bp_cfg *cfg, const bp_misfit *misfit, uint64_t hash, bp_survey *survey) {
    uint32_t row[] = {cfg->obstacle, cfg->block_count, misfit->count, misfit->kind, misfit->block_id, misfit->detail};
    for (size_t i = 0; i < BP_LENGTH(row); i++)
        if (!BP_PUSH(&survey->rows, row[i])) return false;
    return BP_PUSH(&survey->hashes, cfg->block_count ? hash : 0);
}

static bool add_place(bp_u64_vector *places, uint64_t high, uint32_t low, uint32_t row) {
    return BP_PUSH(places, high << 32 | low) && BP_PUSH(places, row);
}

static bool place_edges(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t row, bp_u64_vector *places) {
    const bp_block *blocks = cfg->blocks.items;
    for (uint32_t edge = profile->block_first_edge[row]; edge < profile->block_first_edge[row + 1]; edge++) {
        if (profile->edge_target[edge] >= cfg->order.count) continue;
        uint32_t from = cfg->order.items[profile->block_id[row]], to = cfg->order.items[profile->edge_target[edge]];
        if (bp_successor_number(cfg, from, to) == BP_NONE) {
            uint32_t between = bp_block_between(cfg, from, to);
            if (between == BP_NONE) continue;
            if (!add_place(places, blocks[from].offset, blocks[between].offset, edge)) return false;
            from = between;
        }
        if (!add_place(places, blocks[from].offset, blocks[to].offset, edge)) return false;
    }
    return true;
}

static bool place_calls(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t row, bp_u64_vector *places) {
    const bp_block *block = &cfg->blocks.items[cfg->order.items[profile->block_id[row]]];
    for (uint32_t call = profile->block_first_call[row]; call < profile->block_first_call[row + 1]; call++) {
        if (profile->call_offset[call] >= block[1].offset - block->offset) continue;
        uint32_t offset = block->offset + profile->call_offset[call];
        uint32_t at = bp_instruction_at(&cfg->body, block->first_instruction, block[1].first_instruction, offset);
        if (at == BP_NONE || !bp_flows(&cfg->body.instructions.items[at], BP_CALL_SITE_FLOWS)) continue;
        if (!add_place(places, offset, !bp_flows(&cfg->body.instructions.items[at], BP_DIRECT_FLOWS), call))
            return false;
    }
    return true;
}

static bool place_entry(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t entry, bp_survey *survey) {
    for (uint32_t row = profile->entry_first_block[entry]; row < profile->entry_first_block[entry + 1]; row++) {
        if (!cfg->block_count || profile->block_id[row] >= cfg->order.count) continue;
        uint32_t offset = cfg->blocks.items[cfg->order.items[profile->block_id[row]]].offset;
        if (profile->samples_only
                ? !add_place(&survey->inside, 0, offset, row)
                : !place_edges(cfg, profile, row, &survey->inside) || !place_calls(cfg, profile, row, &survey->calls))
            return false;
    }
    return BP_PUSH(&survey->ends, survey->inside.count) && BP_PUSH(&survey->ends, survey->calls.count);
}

bool bp_surveyor_init(bp_surveyor *surveyor, const bp_code *code, const bp_survey_request *request, bp_survey *survey) {
    *surveyor = (bp_surveyor){.request = request, .survey = survey, .cfg.dialect = request->dialect};
    return bp_old_speller_init(&surveyor->old, code->architecture, request->dialect.release);
}

void bp_surveyor_deinit(bp_surveyor *surveyor) {
    bp_cfg_deinit(&surveyor->cfg);
    BP_FREE(&surveyor->text);
    free(surveyor->old.rows);
}

bool bp_survey_next(bp_surveyor *surveyor) {
    const bp_survey_request *request = surveyor->request;
    bp_cfg *cfg = &surveyor->cfg;
    bp_u8_vector *text = &surveyor->text;
    size_t i = surveyor->next++;
    bp_misfit misfit = {0};
    if (!bp_order_blocks(cfg, request->depth_first)) return false;
    if (request->entries && cfg->block_count) misfit = bp_check_fit(cfg, &request->profile, request->entries[i]);
    if (request->with_places && !place_entry(cfg, &request->profile, request->entries[i], surveyor->survey))
        return false;
    text->count = 0;
    uint64_t (*hash)(bp_bytes) = request->std_hash ? bp_std_hash : bp_xxh3;
    return bp_spell_function(cfg, &surveyor->old, text) &&
           add_row(cfg, &misfit, hash((bp_bytes){text->items, text->count}), surveyor->survey);
}

bool bp_run_survey(const bp_code *code, const bp_survey_request *request, bp_survey *survey) {
    bp_surveyor surveyor;
    bool done = bp_surveyor_init(&surveyor, code, request, survey);
    while (done && surveyor.next < request->count)
        done = bp_build_cfg(&surveyor.cfg, code, request->functions[surveyor.next]) && bp_survey_next(&surveyor);
    bp_surveyor_deinit(&surveyor);
    bp_drop_pages(&code->table->image);
    return done;
}

bool bp_list_sites(const bp_cfg *cfg, bp_u64_vector *sites) {
    const bp_body *body = &cfg->body;
    for (size_t n = 0; cfg->block_count && n < body->notable.count; n++) {
        const bp_instruction *site = &body->instructions.items[body->notable.items[n]];
        if (!bp_flows(site, BP_CALL_SITE_FLOWS)) continue;
        uint64_t target = bp_flows(site, BP_DIRECT_FLOWS) ? bp_target_of(body, site) : 0;
        if (!BP_PUSH(sites, site->offset) || !BP_PUSH(sites, site->flow) || !BP_PUSH(sites, target)) return false;
    }
    return true;
}

/* A fall-through leaves by the block's last real instruction, and the first edge of `jcc; jmp` by the `jcc`. */
bool bp_list_exits(const bp_cfg *cfg, bp_u32_vector *exits) {
    if (!BP_RESERVE(exits, 2 * (size_t)cfg->block_count)) return false;
    for (uint32_t block = 0; block < cfg->block_count; block++) {
        const bp_instruction *first = &cfg->body.instructions.items[cfg->blocks.items[block].first_instruction];
        const bp_instruction *last = bp_last_instruction(cfg, block);
        while (last > first && last->flow == BP_FLOW_NOP) last--;
        bool joined = last > first && last->flow == BP_FLOW_JUMP && last[-1].flow == BP_FLOW_CONDITIONAL_JUMP;
        /* BOLT ignores what falls through a dead conditional jump, so a block of nothing else has no exit. */
        bool is_dead = last->was_conditional && last == bp_last_instruction(cfg, block);
        uint32_t end = cfg->blocks.items[block + 1].offset;
        exits->items[exits->count++] = is_dead ? end : (last - joined)->offset;
        exits->items[exits->count++] = is_dead ? end : last->offset;
    }
    return true;
}
