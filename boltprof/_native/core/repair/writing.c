/* Writes drafts: inferred counts for each piece of a graph, or the counts of unchanged code under the new ids. */
#include "core/cfg/blending.h"
#include "core/repair/graph.h"

enum { MOST_SITES_TRIED = 64, MOST_COPIES = 64 };

typedef struct {
    bp_drafter *d;
    const bp_pairing *pairing;
    const bp_counts *counts;
    bp_rows *rows;
    bool *is_indirect, *is_used; /* by old call */
    bp_u32_vector indirect;
    size_t records_left;        /* or else each of many new sites could list all the targets of one old site */
    uint32_t *spliced;          /* by new call: its function */
    bp_numbering inner_targets; /* into `entry_points` */
    bp_u32_vector entry_points;
} writer;

static uint32_t fid_of(const bp_drafter *d, uint32_t function) {
    return function == BP_NONE ? 0 : bp_function_of(d->repair->code, function)->fid;
}

static void put_call(bp_drafter *d, bp_call_row call) { bp_require(&d->arena, bp_add_call(&d->out->rows, call)); }

static uint32_t find_entry_point(bp_drafter *d, uint32_t function, uint64_t offset) {
    d->cfg.dialect = d->repair->dialect;
    bp_require(&d->arena, bp_build_cfg(&d->cfg, d->repair->code, function));
    for (uint32_t block = 0, number = 0; block < d->cfg.block_count; block++) {
        if (!(d->cfg.blocks.items[block].flags & BP_BLOCK_ENTRY)) continue;
        if (d->cfg.blocks.items[block].offset == offset) return number;
        number++;
    }
    return 0;
}

/* The `disc` of a call to this address. It spoils the CFG at hand. */
static uint32_t entry_point(writer *self, uint32_t function, uint64_t address) {
    bp_drafter *d = self->d;
    uint64_t offset = function == BP_NONE ? 0 : address - bp_function_of(d->repair->code, function)->address;
    if (!offset) return 0;
    uint32_t number = bp_number(&d->arena, &self->inner_targets, address);
    if (number == self->entry_points.count)
        BP_ADD(&d->arena, &self->entry_points, find_entry_point(d, function, offset));
    return self->entry_points.items[number];
}

/* The old sites that no direct call of the new graph explains. A profile does not say which were indirect. */
static void find_indirect(writer *self) {
    const bp_graph *old = self->pairing->old;
    self->is_indirect = BP_NEW(&self->d->arena, bool, old->calls.count),
    self->is_used = BP_NEW(&self->d->arena, bool, old->calls.count);
    for (uint32_t at = 0; at < old->calls.count; at++) {
        const bp_site *site = old->calls.items[at].site;
        bool is_explained =
            site->flow == BP_FLOW_PLAIN ? bp_has(&self->pairing->new->called, site->callee) : bp_is_direct(site);
        self->is_indirect[at] = site->count > 0 && !is_explained;
        self->records_left += MOST_COPIES * (size_t)(site->end_record - site->first_record);
        if (self->is_indirect[at] && !old->calls.items[at].is_spliced) BP_ADD(&self->d->arena, &self->indirect, at);
    }
}

/* For the node's indirect site number `rank`: the site of its partner, or else one that ran about as often. */
static uint32_t choose_old_site(const writer *self, uint32_t node, uint32_t rank, double count) {
    const bp_graph *old = self->pairing->old;
    uint32_t best = BP_NONE;
    double most = 0;
    BP_EACH_IN(const bp_cell, cell, &self->pairing->by_new.cells, self->pairing->by_new.first, node) {
        uint32_t found = BP_NONE, passed = 0;
        for (int has_several = 1; has_several >= 0 && found == BP_NONE; has_several--)
            for (uint32_t at = old->first_call[cell->column]; at < old->first_call[cell->column + 1] && passed <= rank;
                 at++) {
                const bp_site *site = old->calls.items[at].site;
                if (self->is_indirect[at] && (!has_several || site->flow != BP_FLOW_PLAIN || site->callee == BP_NONE))
                    found = at, passed++;
            }
        if (found != BP_NONE && cell->belief > most) most = cell->belief, best = found;
    }
    for (size_t i = 0; i < self->indirect.count && i < MOST_SITES_TRIED && most < 0.1; i++) {
        const bp_call *call = &old->calls.items[self->indirect.items[i]];
        double theirs = call->site->count * call->scale,
               alike = 0.0999 * bp_least(theirs, count) / bp_most(theirs, count);
        if (alike > most) most = alike, best = self->indirect.items[i];
    }
    return best;
}

/* Keeps the old targets' shares. It rounds their running sum, so that the records add up to the count. */
static void put_indirect(writer *self, const bp_call *call, uint32_t rank, double count) {
    bp_drafter *d = self->d;
    uint32_t chosen = choose_old_site(self, call->node, rank, count);
    const bp_site *site = chosen == BP_NONE ? NULL : self->pairing->old->calls.items[chosen].site;
    if (!site || site->end_record - site->first_record > self->records_left) {
        if (call->site->flow != BP_FLOW_INDIRECT_JUMP)
            put_call(d, (bp_call_row){call->site->offset, .count = bp_rounded(self->rows, count)});
        return;
    }
    self->records_left -= site->end_record - site->first_record;
    double seen = 0;
    uint64_t given = 0;
    self->is_used[chosen] = true;
    for (uint32_t record = site->first_record; record < site->end_record; record++) {
        bp_call_row old = bp_call_at(&d->repair->profile, record);
        uint32_t function = d->repair->call_functions[record];
        uint64_t share = bp_rounded(self->rows, count * (seen += (double)old.count) / site->count) - given;
        if (!share) continue;
        given += share;
        uint64_t missed = bp_rounded(self->rows, (double)share * bp_least((double)old.missed / (double)old.count, 1));
        put_call(d, (bp_call_row){call->site->offset, fid_of(d, function), function == BP_NONE ? 0 : old.entry, share,
                                  missed});
        if (function != BP_NONE && d->repair->holders[function] == BP_NONE)
            bp_take_note(d, BP_NOTE_INDIRECT, function, 0);
    }
}

static void put_calls(writer *self, const bp_piece *piece, uint32_t block) {
    bp_drafter *d = self->d;
    const bp_routine *routine = piece->routine;
    for (uint32_t at = routine->first_site[block], rank = 0; at < routine->first_site[block + 1]; at++) {
        const bp_call *call = &self->pairing->new->calls.items[piece->calls[at]];
        const bp_site *site = call->site;
        double count = self->counts->nodes[call->node];
        if (count < 0.5) continue;
        if (!call->is_spliced && !bp_is_direct(site)) {
            if (self->pairing->old) put_indirect(self, call, rank++, count);
            continue;
        }
        uint32_t callee = call->is_spliced ? self->spliced[piece->calls[at]] : site->function;
        put_call(d, (bp_call_row){site->offset, fid_of(d, callee),
                                  call->is_spliced ? 0 : entry_point(self, callee, site->target),
                                  .count = bp_rounded(self->rows, count)});
        if (!call->is_spliced && callee != BP_NONE && d->repair->holders[callee] == BP_NONE)
            bp_take_note(d, BP_NOTE_CALLED, callee, count);
    }
}

static void put_piece(writer *self, const bp_piece *piece) {
    const bp_routine *routine = piece->routine;
    const bp_counts *counts = self->counts;
    bp_arena *arena = &self->d->arena;
    bp_rows *rows = self->rows;
    double entered = piece->gate == BP_NONE ? counts->entering[0] : counts->nodes[piece->gate];
    if (piece->gate != BP_NONE && !entered) return;
    bp_take_note(self->d, BP_NOTE_DRAFT, routine->function, 0);
    bp_require(arena, bp_add_entry(rows, routine->size, bp_rounded(rows, entered)));
    for (uint32_t block = 0; block < routine->size; block++) {
        uint32_t node = piece->nodes[block];
        if (!counts->nodes[node]) continue;
        uint64_t exec = bp_rounded(rows, block ? counts->entering[node] : entered);
        bp_require(arena,
                   bp_add_block(rows, block, routine->blocks[block].insns, routine->blocks[block].hash, exec, 0));
        for (uint32_t e = routine->first_edge[block]; e < routine->first_edge[block + 1]; e++) {
            double count = counts->edges[piece->edges[e]], missed = count * counts->miss_rates[piece->edges[e]];
            bp_require(arena, bp_add_edge(rows, routine->edges.items[e].to, bp_rounded(rows, count),
                                          bp_rounded(rows, missed)));
        }
        put_calls(self, piece, block);
    }
}

/* Blocks that share a node share its samples by their lengths. */
static void put_samples(writer *self, const bp_piece *piece, const double *lengths) {
    const bp_routine *routine = piece->routine;
    double seen = 0, sum = 0;
    for (uint32_t block = 0; block < routine->size; block++)
        sum += self->counts->nodes[piece->nodes[block]] * routine->blocks[block].insns / lengths[piece->nodes[block]];
    if (piece->gate != BP_NONE && sum < 0.5) return;
    bp_take_note(self->d, BP_NOTE_DRAFT, routine->function, 0);
    bp_require(&self->d->arena, bp_add_entry(self->rows, routine->size, 0));
    for (uint32_t block = 0; block < routine->size; block++) {
        const bp_routine_block *own = &routine->blocks[block];
        uint64_t given = bp_rounded(self->rows, seen);
        seen += self->counts->nodes[piece->nodes[block]] * own->insns / lengths[piece->nodes[block]];
        uint64_t events = bp_rounded(self->rows, seen) - given;
        if (events) bp_require(&self->d->arena, bp_add_block(self->rows, block, own->insns, own->hash, 0, events));
    }
}

void bp_write_pieces(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    writer self = {d, pairing, counts, &d->out->rows, .spliced = BP_NEW(&d->arena, uint32_t, new->calls.count)};
    double *lengths = BP_NEW(&d->arena, double, new->size);
    self.records_left = MOST_COPIES * new->calls.count;
    if (old) find_indirect(&self);
    BP_EACH(const bp_piece, piece, &new->pieces) {
        if (piece->call != BP_NONE) self.spliced[piece->call] = piece->routine->function;
        for (uint32_t block = 0; block < piece->routine->size; block++)
            lengths[piece->nodes[block]] += piece->routine->blocks[block].insns + 1e-9;
    }
    BP_EACH(const bp_piece, piece, &new->pieces) {
        if (d->repair->samples) put_samples(&self, piece, lengths);
        else put_piece(&self, piece);
    }
    if (old) BP_EACH(const bp_piece, piece, &old->pieces)
    if (piece->call != BP_NONE && !self.is_used[piece->call])
        bp_take_note(d, BP_NOTE_INLINED, piece->routine->entry, piece->scale);
}

/* A direct call's instruction names its callee, whatever the record says. */
static void carry_call(bp_drafter *d, const bp_task *task, const bp_block *block, uint32_t record) {
    const bp_repair *repair = d->repair;
    const bp_body *body = &d->cfg.body;
    bp_call_row call = bp_call_at(&repair->profile, record);
    uint32_t at = bp_instruction_at(body, block->first_instruction, block[1].first_instruction,
                                    (uint64_t)block->offset + call.offset);
    uint32_t recorded = repair->call_functions[record], callee = recorded;
    if (at != BP_NONE && bp_flows(&body->instructions.items[at], BP_DIRECT_FLOWS)) {
        uint64_t target = bp_target_of(body, &body->instructions.items[at]);
        callee = bp_function_containing(repair->code->table, target);
        if (callee != BP_NONE && bp_function_of(repair->code, callee)->address == target) call.entry = 0;
        /* A hash leaves out operands. Only an id with an entry tells which function the call went to. */
        if (task->kind == BP_TASK_CARRY && callee != BP_NONE && callee != recorded && call.count &&
            repair->call_entries[record] != BP_NONE) {
            bp_take_note(d, repair->holders[callee] == BP_NONE ? BP_NOTE_CALLED : BP_NOTE_GAINED, callee,
                         (double)call.count);
            if (recorded != BP_NONE) bp_take_note(d, BP_NOTE_GAINED, recorded, -(double)call.count);
        }
    } else if (callee != BP_NONE && repair->holders[callee] == BP_NONE) bp_take_note(d, BP_NOTE_INDIRECT, callee, 0);
    call.fid = fid_of(d, callee), call.entry = callee == BP_NONE ? 0 : call.entry;
    put_call(d, call);
}

void bp_carry(bp_drafter *d, const bp_task *task) {
    const bp_rows *in = &d->repair->profile;
    bp_rows *out = &d->out->rows;
    bp_cfg *cfg = &d->cfg;
    bool is_hashed = false;
    cfg->dialect = d->repair->dialect;
    bp_require(&d->arena, bp_build_cfg(cfg, d->repair->code, (uint32_t)task->function) &&
                              bp_add_entry(out, cfg->block_count, in->entry_exec.items[task->entry]));
    bp_take_note(d, BP_NOTE_DRAFT, (uint32_t)task->function, 0);
    for (uint32_t row = in->entry_first_block.items[task->entry]; row < in->entry_first_block.items[task->entry + 1];
         row++) {
        uint32_t bid = in->block_id.items[row], insns = in->block_insns.items[row];
        uint64_t hash = BP_VALUE(in->block_hash, row);
        if (bid >= cfg->block_count) continue;
        const bp_block *block = &cfg->blocks.items[bid];
        if (task->kind == BP_TASK_CARRY || !hash || !insns) {
            bp_require(&d->arena, is_hashed = is_hashed || bp_hash_blocks(cfg, &d->text, &d->hashes));
            hash = d->hashes.items[bid], insns = block[1].first_instruction - block->first_instruction;
        }
        bp_require(&d->arena,
                   bp_add_block(out, bid, insns, hash, BP_VALUE(in->block_exec, row), BP_VALUE(in->block_events, row)));
        if (d->repair->samples) continue; /* llvm-bolt neither uses nor checks the rest, so it may lead anywhere */
        for (uint32_t e = in->block_first_edge.items[row]; e < in->block_first_edge.items[row + 1]; e++)
            bp_require(&d->arena, bp_add_edge(out, in->edge_target.items[e], in->edge_count.items[e],
                                              BP_VALUE(in->edge_mispredicted, e)));
        for (uint32_t c = in->block_first_call.items[row]; c < in->block_first_call.items[row + 1]; c++)
            carry_call(d, task, block, c);
    }
}
