#include "core/cfg/call_graph.h"

#include "core/sorted.h"

static bool add_calls(const bp_cfg *cfg, bp_u64_vector *calls) {
    const bp_body *body = &cfg->body;
    size_t first = calls->count, kept = first;
    for (size_t n = 0; n < body->notable.count; n++) {
        const bp_instruction *site = &body->instructions.items[body->notable.items[n]];
        if (!bp_flows(site, BP_CALL_SITE_FLOWS & BP_DIRECT_FLOWS)) continue;
        uint64_t target = bp_target_of(body, site);
        if (target != body->address && bp_body_holds(body, target)) continue; /* a label, and no function's symbol */
        uint32_t callee = bp_function_containing(body->code->table, target);
        if (callee != BP_NONE && !BP_PUSH(calls, (uint64_t)body->function << 32 | callee)) return false;
    }
    if (calls->count > first) qsort(calls->items + first, calls->count - first, sizeof *calls->items, bp_compare_keys);
    for (size_t i = first; i < calls->count; i++)
        if (i == first || calls->items[i] != calls->items[kept - 1]) calls->items[kept++] = calls->items[i];
    calls->count = kept;
    return true;
}

bool bp_list_calls(const bp_code *code, uint32_t first, uint32_t end, bp_u64_vector *calls) {
    bp_cfg cfg = {0};
    bool done = true;
    for (uint32_t function = first; done && function < end; function++)
        done = bp_build_cfg(&cfg, code, function) && (!cfg.block_count || add_calls(&cfg, calls));
    bp_cfg_deinit(&cfg);
    bp_drop_pages(&code->table->image);
    return done;
}

static int compare_fids(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Sorts each function's run, and closes the gaps that repeats leave. */
static void sort_runs(bp_neighbours *found, size_t functions) {
    uint64_t *starts = found->starts.items;
    uint32_t *fids = found->fids.items;
    size_t kept = 0;
    for (size_t function = 0; function < functions; function++) {
        size_t first = starts[function], end = starts[function + 1];
        if (end - first > 1) qsort(fids + first, end - first, sizeof *fids, compare_fids);
        starts[function] = kept;
        for (size_t i = first; i < end; i++)
            if (i == first || fids[i] != fids[kept - 1]) fids[kept++] = fids[i];
    }
    starts[functions] = found->fids.count = kept;
}

bool bp_find_neighbours(const bp_function_table *table, const uint64_t *calls, size_t count, bp_neighbours *found) {
    size_t functions = table->functions.count;
    if (!BP_RESERVE(&found->starts, functions + 1) || !BP_RESERVE(&found->fids, 2 * count + 1)) return false;
    found->starts.count = functions + 1;
    uint64_t *starts = memset(found->starts.items, 0, found->starts.count * sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        starts[calls[i] >> 32]++;
        starts[(uint32_t)calls[i]]++;
    }
    /* Each run is filled from its end, which leaves `starts` at its start. */
    for (size_t function = 0; function < functions; function++) starts[function + 1] += starts[function];
    for (size_t i = 0; i < count; i++) {
        uint32_t caller = (uint32_t)(calls[i] >> 32), callee = (uint32_t)calls[i];
        found->fids.items[--starts[caller]] = table->functions.items[callee].fid;
        found->fids.items[--starts[callee]] = table->functions.items[caller].fid;
    }
    sort_runs(found, functions);
    return true;
}
