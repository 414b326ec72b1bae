#include "core/counts/costs.h"

#include "core/arch/architecture.h"

enum {
    BLOCK_ENDING_FLOWS = BP_FLOW_BIT(JUMP) | BP_FLOW_BIT(INDIRECT_JUMP) | BP_FLOW_BIT(RETURN) | BP_FLOW_BIT(TRAP),
};

/* What happens at an offset. A cost's counts add up with those of the others there. */
typedef struct {
    bp_count first, second;
    uint32_t offset, target, kind, sequence;
} event;

typedef BP_VECTOR(event) event_vector;

typedef struct {
    const bp_costs_request *request;
    bp_costs *out;
    bp_sheet sheet;
    bp_count_vector arriving;
    bp_instruction_vector decoded;
    event_vector executions; /* these come in order, so only the few others need sorting */
    event_vector others;
    bool out_of_memory;
} finder;

static void derive_as_bolt(bp_sheet *sheet) {
    const bp_cfg *cfg = &sheet->cfg;
    bp_count *counts = sheet->blocks.items, *taken = sheet->taken.items;
    const uint32_t *targets = cfg->successors.items;
    for (uint32_t block = 0; block < cfg->block_count; block++)
        if (!(cfg->blocks.items[block].flags & (BP_BLOCK_ENTRY | BP_BLOCK_LANDING_PAD))) counts[block] = 0;
    for (size_t edge = 0; edge < sheet->taken.count; edge++)
        if (targets[edge]) counts[targets[edge]] += taken[edge]; /* the first block's count includes jumps back */
    for (uint32_t block = 0, edge = 0; block < cfg->block_count; block++)
        for (; edge < cfg->blocks.items[block + 1].first_successor; edge++) {
            counts[block] = bp_larger(counts[block], taken[edge]);
            counts[targets[edge]] = bp_larger(counts[targets[edge]], taken[edge]);
        }
    for (size_t i = 0; i < sheet->calls.count; i++) {
        const bp_counted_call *call = &sheet->calls.items[i];
        if (bp_is_direct(call)) counts[call->block] = bp_larger(counts[call->block], call->count);
    }
}

static bool derive_by_flow(bp_sheet *sheet, bp_count_vector *arriving) {
    const bp_cfg *cfg = &sheet->cfg;
    bp_count *counts = sheet->blocks.items;
    if (!bp_zero_counts(arriving, cfg->block_count)) return false;
    for (size_t edge = 0; edge < sheet->taken.count; edge++)
        arriving->items[cfg->successors.items[edge]] += sheet->taken.items[edge];
    for (uint32_t block = 0, edge = 0; block < cfg->block_count; block++) {
        bp_count leaving = 0;
        for (; edge < cfg->blocks.items[block + 1].first_successor; edge++) leaving += sheet->taken.items[edge];
        counts[block] = bp_larger(counts[block], bp_larger(leaving, arriving->items[block]));
    }
    return true;
}

static void note(finder *self, event added) {
    added.sequence = (uint32_t)self->others.count;
    self->out_of_memory |= !BP_PUSH(&self->others, added);
}

static void note_mispredicted(finder *self, uint32_t offset, bp_count count) {
    if (count) note(self, (event){.kind = BP_LINE_COST, .offset = offset, .second = count});
}

static void note_jump(finder *self, bp_line_kind kind, uint32_t offset, uint32_t edge, bp_count executed) {
    const bp_cfg *cfg = &self->sheet.cfg;
    uint32_t target = cfg->blocks.items[cfg->successors.items[edge]].offset;
    bp_count taken = self->sheet.taken.items[edge];
    if (taken) note(self, (event){taken, executed, .offset = offset, .target = target, .kind = kind});
}

/* The block is decoded again, because its CFG has turned some branches into nops and tail calls. */
static void add_block(finder *self, uint32_t block) {
    const bp_body *body = &self->sheet.cfg.body;
    const bp_block *bounds = &self->sheet.cfg.blocks.items[block];
    const bp_count *taken = self->sheet.taken.items, *mispredicted = self->sheet.mispredicted.items;
    size_t position = bounds->offset, end = bounds[1].offset < body->bytes.size ? bounds[1].offset : body->bytes.size;
    self->decoded.count = 0;
    if (position < end &&
        !body->code->architecture->sweep((bp_bytes){body->bytes.data, end}, &position, &self->decoded))
        self->out_of_memory = true;

    bp_count count = self->sheet.blocks.items[block];
    uint32_t edge = bounds->first_successor, end_edge = bounds[1].first_successor;
    bp_instruction last = {.offset = bounds->offset, .flow = BP_FLOW_NOP};
    bool has_branched = false;
    for (size_t i = 0; count && i < self->decoded.count; i++) {
        const bp_instruction *instruction = &self->decoded.items[i];
        if (instruction->flow != BP_FLOW_PREFIX)
            self->out_of_memory |= !BP_PUSH(&self->executions, (event){count, .offset = instruction->offset});
        if (instruction->flow != BP_FLOW_NOP) last = *instruction;
        if (bp_flows(instruction, BLOCK_ENDING_FLOWS)) break; /* the rest is padding */
        if (instruction->flow == BP_FLOW_CONDITIONAL_JUMP && end_edge - edge == 2) {
            note_jump(self, BP_LINE_BRANCH, last.offset, edge, taken[edge] + taken[edge + 1]);
            note_mispredicted(self, last.offset, mispredicted[edge] + mispredicted[edge + 1]);
            /* Only the falls reach what follows: padding, or the jump that BOLT takes as this block's second. */
            count = taken[++edge];
            has_branched = true;
        }
    }
    for (; edge < end_edge; edge++) {
        if (bp_flows(&last, BP_FLOW_BIT(JUMP) | BP_FLOW_BIT(INDIRECT_JUMP)))
            note_jump(self, BP_LINE_JUMP, last.offset, edge, 0);
        if (!has_branched) note_mispredicted(self, last.offset, mispredicted[edge]);
    }
}

/* To fdata a direct call's instruction names the callee. To YAML it does so only if the record names none. */
static uint32_t callee_of(const finder *self, const bp_counted_call *call) {
    const bp_costs_request *request = self->request;
    const bp_body *body = &self->sheet.cfg.body;
    uint32_t callee = BP_NONE;
    if (!request->claims) callee = request->callees[call->row];
    else if (!bp_is_direct(call) && request->claims->records.kinds[call->row] >> 4)
        callee = request->callees[request->claims->records.target[call->row]];
    if (callee != BP_NONE || !bp_is_direct(call)) return callee;
    return bp_function_containing(body->code->table, bp_target_of(body, call->site));
}

static size_t add_calls(finder *self) {
    size_t made = 0;
    for (size_t i = 0; i < self->sheet.calls.count; i++) {
        const bp_counted_call *call = &self->sheet.calls.items[i];
        note_mispredicted(self, call->site->offset, call->mispredicted);
        if (!call->count) continue;
        note(self, (event){call->count, callee_of(self, call), .offset = call->site->offset, .kind = BP_LINE_CALL});
        made++;
    }
    return made;
}

static int compare_events(const void *left, const void *right) {
    const event *a = left, *b = right;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    if ((a->kind == BP_LINE_COST) != (b->kind == BP_LINE_COST)) return a->kind == BP_LINE_COST ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void put_count(finder *self, bp_u64_vector *column, bp_count count) {
    self->out_of_memory |= !BP_PUSH(column, (uint64_t)count) || !BP_PUSH(column, (uint64_t)(count >> 64));
}

static void put_line(finder *self, uint32_t kind, uint32_t offset, bp_count first, bp_count second) {
    bp_costs *out = self->out;
    self->out_of_memory |=
        !BP_PUSH(&out->kinds, (uint8_t)kind) || !BP_PUSH(&out->addresses, self->sheet.cfg.body.address + offset);
    put_count(self, &out->numbers, first);
    put_count(self, &out->numbers, second);
    if (kind != BP_LINE_CALL) return;
    self->out_of_memory |= !BP_PUSH(&out->calls, (uint64_t)second);
    put_count(self, &out->calls, first);
}

static void put_function(finder *self, uint32_t function, size_t call_count) {
    if (self->others.count > 1) qsort(self->others.items, self->others.count, sizeof(event), compare_events);
    const event end = {.offset = BP_NONE};
    if (!BP_PUSH(&self->executions, end) || !BP_PUSH(&self->others, end)) {
        self->out_of_memory = true;
        return;
    }
    bp_count all_executed = 0, all_mispredicted = 0;
    put_line(self, BP_LINE_START, 0, function, 0);
    const event *execution = self->executions.items, *other = self->others.items;
    while (execution->offset != BP_NONE || other->offset != BP_NONE) {
        uint32_t offset = execution->offset < other->offset ? execution->offset : other->offset;
        bp_count executed = execution->offset == offset ? execution++->first : 0, mispredicted = 0;
        for (; other->offset == offset && other->kind == BP_LINE_COST; other++) mispredicted += other->second;
        put_line(self, BP_LINE_COST, offset, executed, mispredicted);
        for (; other->offset == offset; other++)
            put_line(self, other->kind, other->target, other->first, other->second);
        all_executed += executed;
        all_mispredicted += mispredicted;
    }
    put_line(self, BP_LINE_END, 0, 0, 0);
    self->out_of_memory |= !BP_PUSH(&self->out->totals, function) || !BP_PUSH(&self->out->totals, call_count);
    put_count(self, &self->out->totals, all_executed);
    put_count(self, &self->out->totals, all_mispredicted);
}

static bool fill_sheet(finder *self, size_t at) {
    const bp_costs_request *request = self->request;
    bp_sheet *sheet = &self->sheet;
    if (request->claims) return bp_sheet_add_records(sheet, request->claims, at, request->record_counts);
    const uint32_t *first = request->first_entry + at;
    return bp_sheet_add_entries(sheet, &request->shape, &request->block_counts, request->entries + first[0],
                                first[1] - first[0]);
}

static bool add_function(finder *self, const bp_code *code, size_t at) {
    const bp_costs_request *request = self->request;
    bp_sheet *sheet = &self->sheet;
    if (!bp_sheet_start(sheet, code, request->functions[at], request->depth_first)) return false;
    if (!sheet->cfg.block_count) return true;
    if (!fill_sheet(self, at)) return false;
    if (request->derivations[at] == BP_DERIVED_AS_BOLT) derive_as_bolt(sheet);
    if (request->derivations[at] == BP_DERIVED_BY_FLOW && !derive_by_flow(sheet, &self->arriving)) return false;

    self->executions.count = self->others.count = 0;
    for (uint32_t block = 0; block < sheet->cfg.block_count; block++)
        if (sheet->blocks.items[block]) add_block(self, block);
    size_t call_count = add_calls(self);
    if (self->executions.count || call_count) put_function(self, request->functions[at], call_count);
    return !self->out_of_memory;
}

bool bp_find_costs(const bp_code *code, const bp_costs_request *request, bp_costs *out) {
    finder self = {.request = request, .out = out};
    bool done = true;
    for (size_t at = 0; done && at < request->count; at++) done = add_function(&self, code, at);
    bp_sheet_deinit(&self.sheet);
    BP_FREE(&self.arriving);
    BP_FREE(&self.decoded);
    BP_FREE(&self.executions);
    BP_FREE(&self.others);
    bp_drop_pages(&code->table->image);
    return done;
}
