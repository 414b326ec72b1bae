#include "core/counts/sheet.h"

void bp_sheet_deinit(bp_sheet *sheet) {
    bp_cfg_deinit(&sheet->cfg);
    BP_FREE(&sheet->blocks);
    BP_FREE(&sheet->taken);
    BP_FREE(&sheet->mispredicted);
    BP_FREE(&sheet->calls);
    BP_FREE(&sheet->placements);
}

bool bp_sheet_start(bp_sheet *sheet, const bp_code *code, uint32_t function, bool depth_first) {
    bp_cfg *cfg = &sheet->cfg;
    sheet->calls.count = sheet->placements.count = 0;
    if (!bp_build_cfg(cfg, code, function) || !bp_order_blocks(cfg, depth_first)) return false;
    size_t edges = cfg->block_count ? cfg->blocks.items[cfg->block_count].first_successor : 0;
    return bp_zero_counts(&sheet->blocks, cfg->block_count) && bp_zero_counts(&sheet->taken, edges) &&
           bp_zero_counts(&sheet->mispredicted, edges);
}

static uint64_t optional(const uint64_t *column, uint32_t row) { return column ? column[row] : 0; }

static void add_edge(bp_sheet *sheet, uint32_t block, uint32_t number, uint64_t count, uint64_t mispredicted) {
    uint32_t edge = sheet->cfg.blocks.items[block].first_successor + number;
    sheet->taken.items[edge] += count;
    sheet->mispredicted.items[edge] += mispredicted;
}

/* A call where the block has no call site is passed over. */
static bool add_call(bp_sheet *sheet, uint64_t offset, bp_counted_call call) {
    const bp_block *block = &sheet->cfg.blocks.items[call.block];
    uint32_t at = bp_instruction_at(&sheet->cfg.body, block->first_instruction, block[1].first_instruction, offset);
    if (at == BP_NONE) return true;
    call.site = &sheet->cfg.body.instructions.items[at];
    call.sequence = (uint32_t)sheet->calls.count;
    if (bp_is_direct(&call)) call.rank = 0;
    return !bp_flows(call.site, BP_CALL_SITE_FLOWS) || BP_PUSH(&sheet->calls, call);
}

static int compare_calls(const void *left, const void *right) {
    const bp_counted_call *a = left, *b = right;
    if (a->site != b->site) return a->site < b->site ? -1 : 1;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* The records of a direct call add up in fdata. In YAML the first one counts. */
static void settle_calls(bp_sheet *sheet, bool add_up) {
    bp_counted_call *calls = sheet->calls.items;
    if (sheet->calls.count > 1) qsort(calls, sheet->calls.count, sizeof *calls, compare_calls);
    size_t kept = 0;
    for (size_t i = 0; i < sheet->calls.count; i++) {
        if (!kept || calls[kept - 1].site != calls[i].site || !bp_is_direct(&calls[i])) {
            calls[kept++] = calls[i];
        } else if (add_up) {
            calls[kept - 1].count += calls[i].count;
            calls[kept - 1].mispredicted += calls[i].mispredicted;
        }
    }
    sheet->calls.count = kept;
}

bool bp_sheet_add_records(bp_sheet *sheet, const bp_placing_request *request, size_t claim, bp_record_counts counts) {
    if (!bp_place_claim(&sheet->cfg, request, claim, &sheet->placements)) return false;
    const bp_fdata_view *records = &request->records;
    for (size_t i = 0; i < sheet->placements.count; i += BP_PLACEMENT_FIELDS) {
        bp_placement at;
        memcpy(&at, sheet->placements.items + i, sizeof at);
        uint64_t count = counts.counts[at.row], mispredicted = optional(counts.mispredicted, at.row);
        if (at.kind == BP_ON_BLOCK) {
            sheet->blocks.items[at.block] += count;
        } else if (at.kind == BP_ON_EDGE) {
            add_edge(sheet, at.block, at.detail, count, count ? mispredicted : 0);
        } else {
            bp_counted_call call = {.count = count, .mispredicted = mispredicted, .block = at.block, .row = at.row};
            if (counts.rank_of_name && records->kinds[at.row] >> 4)
                call.rank = counts.rank_of_name[records->target[at.row]];
            if (!add_call(sheet, at.detail, call)) return false;
        }
    }
    settle_calls(sheet, true);
    for (size_t i = 0; i < sheet->calls.count; i++) /* as in llvm-bolt: these have nothing to predict */
        if (bp_flows(sheet->calls.items[i].site, BP_FLOW_BIT(CALL) | BP_FLOW_BIT(TAIL_CALL)))
            sheet->calls.items[i].mispredicted = 0;
    return true;
}

static void add_route(bp_sheet *sheet, uint32_t from, uint32_t to, uint64_t count, uint64_t mispredicted) {
    const bp_cfg *cfg = &sheet->cfg;
    if (bp_successor_number(cfg, from, to) == BP_NONE) {
        uint32_t between = bp_block_between(cfg, from, to);
        if (between == BP_NONE) return;
        add_edge(sheet, from, bp_successor_number(cfg, from, between), count, mispredicted);
        from = between;
    }
    add_edge(sheet, from, bp_successor_number(cfg, from, to), count, mispredicted);
}

static bool add_block(bp_sheet *sheet, const bp_profile_shape *profile, const bp_block_counts *counts, uint32_t row) {
    const bp_u32_vector *order = &sheet->cfg.order;
    if (profile->block_id[row] >= order->count) return true;
    uint32_t block = order->items[profile->block_id[row]];
    sheet->blocks.items[block] = optional(counts->exec, row);
    for (uint32_t i = profile->block_first_edge[row]; i < profile->block_first_edge[row + 1]; i++)
        if (profile->edge_target[i] < order->count)
            add_route(sheet, block, order->items[profile->edge_target[i]], counts->edge_count[i],
                      optional(counts->edge_mispredicted, i));
    for (uint32_t i = profile->block_first_call[row]; i < profile->block_first_call[row + 1]; i++) {
        bp_counted_call call = {counts->call_count[i], optional(counts->call_mispredicted, i), .block = block,
                                .row = i};
        if (!add_call(sheet, (uint64_t)sheet->cfg.blocks.items[block].offset + profile->call_offset[i], call))
            return false;
    }
    return true;
}

bool bp_sheet_add_entries(bp_sheet *sheet, const bp_profile_shape *profile, const bp_block_counts *counts,
                          const uint32_t *entries, size_t entry_count) {
    for (const uint32_t *entry = entries; entry < entries + entry_count; entry++)
        for (uint32_t row = profile->entry_first_block[*entry]; row < profile->entry_first_block[*entry + 1]; row++)
            if (!add_block(sheet, profile, counts, row)) return false;
    settle_calls(sheet, false);
    return true;
}
