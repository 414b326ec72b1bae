#include "core/cfg/survey.h"

#include "core/cfg/spelling.h"

static bool add_row(const bp_cfg *cfg, const bp_misfit *misfit, bp_old_speller *old, bp_survey *survey) {
    uint32_t row[] = {cfg->obstacle, cfg->block_count, misfit->count, misfit->kind, misfit->block_id, misfit->detail};
    for (size_t i = 0; i < BP_LENGTH(row); i++)
        if (!BP_PUSH(&survey->rows, row[i])) return false;
    return bp_spell_function(cfg, old, &survey->text) && BP_PUSH(&survey->ends, survey->text.count);
}

bool bp_run_survey(const bp_code *code, const bp_survey_request *request, bp_survey *survey) {
    bp_cfg cfg = {.dialect = request->dialect};
    bp_old_speller old = {.release = request->dialect.release};
    bool done = true;
    for (size_t i = 0; done && i < request->count; i++) {
        bp_misfit misfit = {0};
        done = bp_build_cfg(&cfg, code, request->functions[i]) && bp_order_blocks(&cfg, request->depth_first);
        if (done && request->entries && cfg.block_count)
            misfit = bp_check_fit(&cfg, &request->profile, request->entries[i]);
        done = done && add_row(&cfg, &misfit, &old, survey);
    }
    bp_cfg_deinit(&cfg);
    bp_old_speller_deinit(&old);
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
