/* Reads one function: a new one from its binary, and an old one from its entry and, if that is given, its binary. */
#include "core/arch/architecture.h"
#include "core/cfg/blending.h"
#include "core/repair/graph.h"

static void add_hash_clues(bp_drafter *d, bp_routine *routine) {
    for (uint32_t block = 0; block < routine->size; block++) {
        uint64_t hash = routine->blocks[block].hash;
        const bp_clue clues[] = {{block, 0, BP_CLUE_STRONG_HASH, 0, hash >> 16 & UINT32_MAX},
                                 {block, 0, BP_CLUE_LOOSE_HASH, 0, hash >> 16 & UINT16_MAX},
                                 {block, 0, BP_CLUE_NEIGHBOURS, 0, hash >> 48 & UINT8_MAX},
                                 {block, 0, BP_CLUE_NEIGHBOURS, 0, hash >> 56 | 256}};
        for (size_t i = 0; hash && i < BP_LENGTH(clues); i++) BP_ADD(&d->arena, &routine->clues, clues[i]);
    }
}

static void read_sites(bp_drafter *d, bp_routine *routine, uint32_t block) {
    const bp_cfg *cfg = &d->cfg;
    const bp_block *bounds = &cfg->blocks.items[block];
    for (uint32_t i = bounds->first_instruction; i < bounds[1].first_instruction; i++) {
        const bp_instruction *call = &cfg->body.instructions.items[i];
        /* A jump table's counts are its edges'. */
        if (!bp_flows(call, BP_CALL_SITE_FLOWS) ||
            (call->flow == BP_FLOW_INDIRECT_JUMP && bp_successor_count(cfg, block)))
            continue;
        bp_site site = {block, call->offset - bounds->offset, call->flow, BP_NONE, BP_NONE, BP_NONE, .line = BP_NONE};
        if (bp_is_direct(&site)) site.target = bp_target_of(&cfg->body, call);
        if (bp_is_direct(&site) && routine->entry == BP_NONE)
            site.function = bp_function_containing(cfg->body.code->table, site.target);
        site.callee = site.function == BP_NONE ? BP_NONE : d->repair->kin[site.function];
        BP_ADD(&d->arena, &routine->sites, site);
    }
}

/* Where a jump has no edges, its targets are entered from outside the graph, as landing pads are. They are the blocks
 * that data points to, and those that nothing leads to. */
static void open_hidden_targets(bp_drafter *d, bp_routine *routine) {
    bool *is_reached = BP_NEW(&d->arena, bool, routine->size);
    BP_EACH(const bp_edge, edge, &routine->edges) is_reached[edge->to] = true;
    for (uint32_t block = 1; block < routine->size; block++)
        if (!is_reached[block] || routine->blocks[block].flags & BP_BLOCK_HELD)
            routine->blocks[block].flags |= BP_BLOCK_LANDING_PAD;
}

static void read_cfg(bp_drafter *d, bp_routine *routine, const bp_code *code, bp_dialect dialect, uint32_t function) {
    bp_cfg *cfg = &d->cfg;
    cfg->dialect = dialect;
    bp_require(&d->arena, bp_build_cfg(cfg, code, function) && bp_hash_blocks(cfg, &d->text, &d->hashes));
    routine->size = routine->nblocks = cfg->block_count, routine->has_cfg = true;
    routine->blocks = BP_NEW(&d->arena, bp_routine_block, routine->size);
    for (uint32_t block = 0; block < routine->size; block++) {
        const bp_block *bounds = &cfg->blocks.items[block];
        routine->blocks[block] = (bp_routine_block){block,
                                                    bounds[1].first_instruction - bounds->first_instruction,
                                                    bounds->flags,
                                                    BP_NO_CONDITION,
                                                    (float)block / (float)routine->size,
                                                    .hash = d->hashes.items[block]};
        for (uint32_t slot = 0; slot < bp_successor_count(cfg, block); slot++)
            BP_ADD(&d->arena, &routine->edges, (bp_edge){.from = block, .to = bp_successor(cfg, block, slot)});
        read_sites(d, routine, block);
    }
    if (cfg->obstacle == BP_OBSTACLE_UNKNOWN_JUMP) open_hidden_targets(d, routine);
    if (d->repair->old_code) bp_add_code_clues(d, routine);
}

/* The run of records from `first` on that share an offset. */
static bp_site recorded_site(const bp_repair *repair, uint32_t first, uint32_t end) {
    const bp_rows *rows = &repair->profile;
    bp_site site = {
        .offset = rows->call_offset.items[first], .first_record = first, .end_record = first, .line = BP_NONE};
    while (site.end_record < end && rows->call_offset.items[site.end_record] == site.offset)
        site.count += (double)rows->call_count.items[site.end_record++];
    bool is_lone = site.end_record == first + 1;
    site.callee = is_lone ? repair->call_functions[first] : BP_NONE;
    site.entry = is_lone ? repair->call_entries[first] : BP_NONE;
    return site;
}

static void add_own_counts(const bp_rows *rows, uint32_t row, bp_routine_block *block) {
    block->entered += (double)BP_VALUE(rows->block_exec, row);
    block->events += (double)BP_VALUE(rows->block_events, row);
}

/* The entry fits the CFG at hand, but its numbers are checked all the same. */
static void count_on_cfg(bp_drafter *d, bp_routine *routine, uint32_t row, uint32_t block) {
    const bp_rows *rows = &d->repair->profile;
    const bp_cfg *cfg = &d->cfg;
    add_own_counts(rows, row, &routine->blocks[block]);
    if (d->repair->samples) return;
    for (uint32_t e = rows->block_first_edge.items[row]; e < rows->block_first_edge.items[row + 1]; e++) {
        if (rows->edge_target.items[e] >= cfg->order.count) continue;
        uint32_t to = cfg->order.items[rows->edge_target.items[e]], slot = bp_successor_number(cfg, block, to);
        uint32_t between = slot == BP_NONE ? bp_block_between(cfg, block, to) : BP_NONE;
        if (slot == BP_NONE && between == BP_NONE) continue;
        bp_edge *edge = &routine->edges.items[cfg->blocks.items[block].first_successor + (slot == BP_NONE ? 1 : slot)];
        edge->count += (double)rows->edge_count.items[e], edge->missed += (double)BP_VALUE(rows->edge_mispredicted, e);
        if (between != BP_NONE)
            routine->edges.items[cfg->blocks.items[between].first_successor].count += (double)rows->edge_count.items[e];
    }
    bp_site *site = routine->sites.items + routine->first_site[block],
            *end = routine->sites.items + routine->first_site[block + 1];
    for (uint32_t c = rows->block_first_call.items[row], last = rows->block_first_call.items[row + 1]; c < last;) {
        bp_site recorded = recorded_site(d->repair, c, last);
        while (site < end && site->offset < recorded.offset) site++;
        if (site < end && site->offset == recorded.offset)
            recorded.block = block, recorded.flow = site->flow, *site = recorded;
        c = recorded.end_record;
    }
}

static int compare_keys(const void *left, const void *right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) - (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* The blocks that ran, in the order of their ids. Rows that repeat an id add up. */
static void read_listed(bp_drafter *d, bp_routine *routine, uint32_t first, uint32_t end, uint32_t *block_of_row) {
    const bp_rows *rows = &d->repair->profile;
    uint64_t *order = BP_NEW(&d->arena, uint64_t, end - first);
    for (uint32_t row = first; row < end; row++) order[row - first] = (uint64_t)rows->block_id.items[row] << 32 | row;
    qsort(order, end - first, sizeof *order, compare_keys);
    bp_numbering listed = {0};
    for (uint32_t i = 0; i < end - first; i++)
        block_of_row[(uint32_t)order[i] - first] = bp_number(&d->arena, &listed, order[i] >> 32);
    routine->size = listed.count, routine->nblocks = rows->entry_nblocks.items[routine->entry];
    routine->blocks = BP_NEW(&d->arena, bp_routine_block, routine->size);
    float span = first == end ? 1 : (float)bp_most(routine->nblocks, (double)(order[end - first - 1] >> 32) + 1);
    for (uint32_t row = first; row < end; row++) {
        uint32_t at = block_of_row[row - first], bid = rows->block_id.items[row];
        bp_routine_block *block = &routine->blocks[at];
        block->bid = bid, block->insns = rows->block_insns.items[row], block->hash = BP_VALUE(rows->block_hash, row);
        block->condition = BP_NO_CONDITION, block->place = (float)bid / span;
        add_own_counts(rows, row, block);
        if (d->repair->samples) continue;
        for (uint32_t e = rows->block_first_edge.items[row]; e < rows->block_first_edge.items[row + 1]; e++)
            BP_ADD(&d->arena, &routine->edges,
                   (bp_edge){at, bp_number_of(&listed, rows->edge_target.items[e]), (double)rows->edge_count.items[e],
                             (double)BP_VALUE(rows->edge_mispredicted, e)});
        for (uint32_t c = rows->block_first_call.items[row], last = rows->block_first_call.items[row + 1]; c < last;) {
            bp_site site = recorded_site(d->repair, c, last);
            site.block = at, c = site.end_record;
            BP_ADD(&d->arena, &routine->sites, site);
        }
    }
}

/* A block's own count is written only for entries, so it is the most that its edges and calls show. */
static void derive_counts(bp_drafter *d, bp_routine *routine) {
    double *arriving = BP_NEW(&d->arena, double, routine->size), *leaving = BP_NEW(&d->arena, double, routine->size);
    BP_EACH(const bp_edge, edge, &routine->edges) {
        leaving[edge->from] += edge->count;
        if (edge->to != BP_NONE) arriving[edge->to] += edge->count;
    }
    for (uint32_t at = 0; at < routine->size; at++)
        routine->blocks[at].count = bp_most(routine->blocks[at].entered, bp_most(arriving[at], leaving[at]));
    BP_EACH(const bp_site, site, &routine->sites)
    routine->blocks[site->block].count = bp_most(routine->blocks[site->block].count, site->count);
    /* `exec` misses calls from code that was not profiled, and counts jumps back to the start. */
    if (routine->size && routine->blocks->bid == 0) {
        double by_edges = routine->blocks->count - arriving[0];
        routine->entered = by_edges > 0 ? by_edges : routine->blocks->entered;
    }
}

static void group_rows(bp_drafter *d, bp_routine *routine) {
    routine->first_edge = BP_GROUP(&d->arena, &routine->edges, routine->size);
    routine->first_site = BP_GROUP(&d->arena, &routine->sites, routine->size);
}

static void finish(bp_drafter *d, bp_routine *routine, const bp_source *source, const uint32_t *block_of_row) {
    add_hash_clues(d, routine);
    if (source && routine->size && (block_of_row || routine->has_cfg)) {
        const bp_body *body = &d->cfg.body;
        bp_require(&d->arena, block_of_row
                                  ? source->find(source, routine->entry, 0, &d->positions)
                                  : source->find(source, body->address, (uint32_t)body->bytes.size, &d->positions));
        bp_add_source_clues(d, routine, block_of_row);
    }
    routine->first_clue = BP_GROUP(&d->arena, &routine->clues, routine->size);
}

/* NULL if it was read before; `*known` is set either way. */
static bp_routine *start(bp_drafter *d, uint32_t function, uint32_t entry, const bp_routine **known) {
    uint32_t number = bp_number(&d->arena, &d->read, (uint64_t)function << 32 | entry);
    bp_routine *routine = number < d->routines.count ? NULL : BP_NEW(&d->arena, bp_routine, 1);
    if (routine) {
        routine->function = function, routine->entry = entry;
        BP_ADD(&d->arena, &d->routines, routine);
    }
    *known = d->routines.items[number];
    return routine;
}

static bool has_old_cfg(const bp_repair *repair, uint32_t entry) {
    return repair->old_code && repair->old_functions[entry] != BP_NONE;
}

uint32_t bp_old_size(const bp_repair *repair, uint32_t entry) {
    const uint32_t *first = &repair->profile.entry_first_block.items[entry];
    return has_old_cfg(repair, entry) ? repair->profile.entry_nblocks.items[entry] : first[1] - first[0];
}

const bp_routine *bp_old_routine(bp_drafter *d, uint32_t entry) {
    const bp_repair *repair = d->repair;
    const bp_routine *known;
    bp_routine *routine = start(d, BP_NONE, entry, &known);
    if (!routine) return known;
    uint32_t first = repair->profile.entry_first_block.items[entry],
             end = repair->profile.entry_first_block.items[entry + 1];
    uint32_t *block_of_row = BP_NEW(&d->arena, uint32_t, end - first);
    if (has_old_cfg(repair, entry)) {
        read_cfg(d, routine, repair->old_code, repair->old_dialect, repair->old_functions[entry]);
        bp_require(&d->arena, bp_order_blocks(&d->cfg, repair->depth_first));
        group_rows(d, routine);
        for (uint32_t row = first; row < end; row++) {
            uint32_t bid = repair->profile.block_id.items[row];
            block_of_row[row - first] = bid < d->cfg.order.count ? d->cfg.order.items[bid] : BP_NONE;
            if (block_of_row[row - first] != BP_NONE) count_on_cfg(d, routine, row, block_of_row[row - first]);
        }
    } else {
        read_listed(d, routine, first, end, block_of_row);
        group_rows(d, routine);
    }
    if (repair->samples) bp_estimate_counts(d, routine);
    else derive_counts(d, routine);
    finish(d, routine, repair->old_source, repair->old_source && repair->old_source->is_probes ? block_of_row : NULL);
    return routine;
}

const bp_routine *bp_new_routine(bp_drafter *d, uint32_t function) {
    const bp_routine *known;
    bp_routine *routine = start(d, function, BP_NONE, &known);
    if (!routine) return known;
    read_cfg(d, routine, d->repair->code, d->repair->dialect, function);
    group_rows(d, routine);
    finish(d, routine, d->repair->source, NULL);
    return routine;
}
