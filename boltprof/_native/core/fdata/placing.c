#include "core/fdata/placing.h"

#include "core/arch/architecture.h"

enum { LEAVING_FLOWS = BP_CALL_SITE_FLOWS | BP_LOCAL_JUMP_FLOWS | BP_FLOW_BIT(RETURN) };

/* One function's work. */
typedef struct {
    const bp_cfg *cfg;
    const bp_fdata_view *records;
    const bp_fdata_part *parts;
    size_t part_count;
    bp_scope_table part_of;    /* by entry */
    bp_u32_vector *placements; /* NULL when only the fit is wanted */
    bool out_of_memory;
    uint32_t row; /* the record at hand */
    uint32_t misfits, first_fault, first_misfit;
} placer;

static bool rows_are_sound(const bp_fdata_view *records, const uint32_t *first, const uint32_t *rows, size_t count) {
    if (first[0] > first[1] || first[1] > count) return false;
    for (uint32_t i = first[0]; i < first[1]; i++)
        if (rows[i] >= records->row_count) return false;
    return true;
}

bool bp_fdata_entry_is_sound(const bp_fdata_view *records, uint32_t entry) {
    return entry < records->entry_count &&
           rows_are_sound(records, records->first_leaving + entry, records->leaving, records->leaving_count) &&
           rows_are_sound(records, records->first_arriving + entry, records->arriving,
                          records->samples ? 0 : records->arriving_count);
}

static void place(placer *self, bp_placement_kind kind, uint32_t block, uint32_t detail) {
    bp_u32_vector *out = self->placements;
    if (out && !(BP_PUSH(out, kind) && BP_PUSH(out, self->row) && BP_PUSH(out, block) && BP_PUSH(out, detail)))
        self->out_of_memory = true;
}

static uint64_t rebased(uint64_t offset, uint32_t base) { return offset > UINT32_MAX ? offset : offset + base; }

static uint32_t block_holding(const bp_cfg *cfg, uint64_t offset) {
    const bp_block *blocks = cfg->blocks.items;
    uint32_t low = 0, count = cfg->block_count;
    if (offset < blocks[0].offset || offset >= blocks[count].offset) return BP_NONE;
    for (uint32_t half; (half = count / 2); count -= half) low += blocks[low + half].offset <= offset ? half : 0;
    return low;
}

/* BOLT remembers the offsets of only some instructions, and a record can name no other: branches, prefixes, nops, and
 * the last real instruction of a block that another follows. */
static bool has_known_offset(const bp_cfg *cfg, uint32_t block, const bp_instruction *instruction) {
    if (bp_flows(instruction, LEAVING_FLOWS | BP_FLOW_BIT(PREFIX) | BP_FLOW_BIT(NOP))) return true;
    const bp_instruction *last = bp_last_instruction(cfg, block);
    while (instruction < last && instruction[1].flow == BP_FLOW_NOP) instruction++;
    return instruction == last && block + 1 < cfg->block_count;
}

static const bp_instruction *instruction_at(const bp_cfg *cfg, uint32_t block, uint64_t offset) {
    if (block == BP_NONE) return NULL;
    const bp_block *bounds = &cfg->blocks.items[block];
    uint32_t at = bp_instruction_at(&cfg->body, bounds[0].first_instruction, bounds[1].first_instruction, offset);
    const bp_instruction *instruction = at == BP_NONE ? NULL : &cfg->body.instructions.items[at];
    return instruction && has_known_offset(cfg, block, instruction) ? instruction : NULL;
}

/* Whether `offset` is the block's start, or else the end of the nops that open it. */
static bool opens_block(const bp_cfg *cfg, uint32_t block, uint64_t offset) {
    const bp_block *bounds = &cfg->blocks.items[block];
    if (offset == bounds->offset || !cfg->body.code->architecture->keeps_nop_sizes) return offset == bounds->offset;
    const bp_instruction *instruction = &cfg->body.instructions.items[bounds->first_instruction];
    while (instruction < bp_last_instruction(cfg, block) && instruction->flow == BP_FLOW_NOP) instruction++;
    return instruction->flow != BP_FLOW_NOP && offset == instruction->offset;
}

/* A conditional jump just past the function became a nop, but the record of its falling through remains. */
static bool falls_past_dead_branch(const bp_instruction *from, uint64_t to) {
    return from && from->was_conditional && to == from->offset + from->size;
}

static bp_record_fault place_edge(placer *self, uint32_t source, const bp_instruction *branch, uint32_t target) {
    const bp_cfg *cfg = self->cfg;
    uint32_t number = bp_successor_number(cfg, source, target);
    if (number != BP_NONE) {
        place(self, BP_ON_EDGE, source, number);
        return BP_RECORD_FITS;
    }
    bool is_recursion =
        branch && bp_flows(branch, BP_CALL_SITE_FLOWS) && cfg->blocks.items[target].flags & BP_BLOCK_ENTRY;
    if (is_recursion || (self->records->bolted && source == target)) return BP_RECORD_FITS;

    uint32_t between = bp_block_between(cfg, source, target);
    if (between == BP_NONE) return BP_RECORD_NO_EDGE;
    place(self, BP_ON_EDGE, source, bp_successor_number(cfg, source, between));
    place(self, BP_ON_EDGE, between, 0);
    return BP_RECORD_FITS;
}

/* `source` is the block that holds `from`, and `branch` the instruction there. */
static bp_record_fault place_inner(placer *self, uint32_t source, const bp_instruction *branch, uint64_t from,
                                   uint64_t to) {
    const bp_cfg *cfg = self->cfg;
    uint32_t target = block_holding(cfg, to);
    if (source == BP_NONE || target == BP_NONE) return BP_RECORD_OUTSIDE;
    /* A block without successors is taken to return from a recursive call. */
    if (from == to || !bp_successor_count(cfg, source) || falls_past_dead_branch(branch, to)) return BP_RECORD_FITS;

    if (!opens_block(cfg, target, to)) {
        const bp_instruction *last = bp_last_instruction(cfg, target);
        if (to == last->offset && last->flow == BP_FLOW_JUMP) return BP_RECORD_FITS; /* from `jcc` on to `jmp` */
        /* Anywhere after the start of a block's last instruction stands for the next block. */
        if (to <= last->offset || ++target == cfg->block_count) return BP_RECORD_MID_BLOCK;
    }
    /* A branch that BOLT itself had added is recorded at the start of its block. */
    if (!branch && !(self->records->bolted && from == cfg->blocks.items[source].offset)) return BP_RECORD_NOT_A_BRANCH;
    return place_edge(self, source, branch, target);
}

static bp_record_fault check_outgoing(const placer *self, uint32_t block, const bp_instruction *branch) {
    if (self->records->bolted) return BP_RECORD_FITS;
    if (block == BP_NONE) return BP_RECORD_OUTSIDE;
    if (branch && branch->flow == BP_FLOW_PREFIX)
        branch = instruction_at(self->cfg, block_holding(self->cfg, branch->offset + 1), branch->offset + 1);
    return branch && bp_flows(branch, LEAVING_FLOWS) ? BP_RECORD_FITS : BP_RECORD_NOT_A_BRANCH;
}

/* The part that a record of `part` leads to, or BP_NONE. BOLT joins the parts one by one, so to a later part's records
 * an earlier secondary entry point still looks like another function. */
static uint32_t target_part(const placer *self, uint32_t part) {
    uint32_t entry = self->records->target[self->row];
    if (entry == self->parts[0].entry) return 0;
    uint32_t found = self->part_count > 1 ? bp_scope_table_get(&self->part_of, entry) : BP_NONE;
    return found >= part ? found : BP_NONE;
}

/* BOLT takes any sample, so one where no instruction starts has a fault but is no misfit. Translating the samples of
 * an optimised binary back makes such offsets too. */
static void place_sample(placer *self, uint32_t block, uint64_t offset) {
    const bp_body *body = &self->cfg->body;
    if (block != BP_NONE) place(self, BP_ON_BLOCK, block, 0);
    if (self->first_fault || self->records->bolted ||
        bp_instruction_at(body, 0, (uint32_t)body->instructions.count, offset) != BP_NONE)
        return;
    self->first_fault = block == BP_NONE ? BP_RECORD_OUTSIDE : BP_RECORD_MID_INSTRUCTION;
    self->first_misfit = self->row;
}

static bp_record_fault place_leaving(placer *self, uint32_t part) {
    const bp_fdata_view *records = self->records;
    uint64_t from = rebased(records->source_offset[self->row], self->parts[part].base);
    uint32_t block = block_holding(self->cfg, from);
    if (records->samples) {
        place_sample(self, block, from);
        return BP_RECORD_FITS;
    }
    const bp_instruction *branch = instruction_at(self->cfg, block, from);
    uint32_t inner = target_part(self, part);
    uint64_t to = inner == BP_NONE ? 0 : rebased(records->target_offset[self->row], self->parts[inner].base);
    if (branch && bp_flows(branch, BP_CALL_SITE_FLOWS) && (to == 0 || !(records->kinds[self->row] >> 4)))
        place(self, BP_ON_CALL, block, branch->offset);
    return inner == BP_NONE ? check_outgoing(self, block, branch) : place_inner(self, block, branch, from, to);
}

static void place_arriving(placer *self, uint32_t part) {
    uint64_t to = rebased(self->records->target_offset[self->row], self->parts[part].base);
    uint32_t block = block_holding(self->cfg, to);
    if (block == BP_NONE) return;
    const bp_block *found = &self->cfg->blocks.items[block];
    if (found->offset == to && found->flags & (BP_BLOCK_ENTRY | BP_BLOCK_LANDING_PAD))
        place(self, BP_ON_BLOCK, block, 0);
}

static void place_function(placer *self) {
    const bp_fdata_view *records = self->records;
    bp_scope_table_end(&self->part_of, 0);
    for (uint32_t part = 1; part < self->part_count; part++)
        self->out_of_memory |= !bp_scope_table_put(&self->part_of, self->parts[part].entry, part);
    for (uint32_t part = 0; part < self->part_count; part++) {
        uint32_t entry = self->parts[part].entry;
        for (uint32_t i = records->first_leaving[entry]; i < records->first_leaving[entry + 1]; i++) {
            self->row = records->leaving[i];
            bp_record_fault fault = place_leaving(self, part);
            if (fault && self->misfits++ == 0) self->first_fault = fault, self->first_misfit = self->row;
        }
        for (uint32_t i = records->first_arriving[entry]; self->placements && i < records->first_arriving[entry + 1];
             i++) {
            self->row = records->arriving[i];
            place_arriving(self, part);
        }
    }
}

bool bp_place_claim(const bp_cfg *cfg, const bp_placing_request *request, size_t claim, bp_u32_vector *placements) {
    placer self = {.cfg = cfg, .records = &request->records, .placements = placements};
    self.parts = request->parts + request->first_part[claim];
    self.part_count = request->first_part[claim + 1] - request->first_part[claim];
    place_function(&self);
    bp_scope_table_deinit(&self.part_of);
    return !self.out_of_memory;
}

bool bp_place_records(const bp_code *code, const bp_placing_request *request, bp_placing *placing) {
    bp_cfg cfg = {0};
    placer self = {.cfg = &cfg, .records = &request->records};
    if (request->keep_placements) self.placements = &placing->placements;
    bool done = true;
    for (size_t i = 0; done && i < request->count; i++) {
        size_t placed_before = placing->placements.count;
        self.parts = request->parts + request->first_part[i];
        self.part_count = request->first_part[i + 1] - request->first_part[i];
        self.misfits = self.first_fault = self.first_misfit = 0;
        if (i == 0 || request->functions[i] != request->functions[i - 1])
            done = bp_build_cfg(&cfg, code, request->functions[i]);
        if (done && cfg.block_count) place_function(&self);
        uint32_t placed = (uint32_t)((placing->placements.count - placed_before) * 4 / sizeof(bp_placement));
        uint32_t row[] = {cfg.obstacle, cfg.block_count, self.misfits, self.first_fault, self.first_misfit, placed};
        for (size_t field = 0; done && field < BP_LENGTH(row); field++) done = BP_PUSH(&placing->rows, row[field]);
    }
    bp_scope_table_deinit(&self.part_of);
    bp_cfg_deinit(&cfg);
    bp_drop_pages(&code->table->image);
    return done && !self.out_of_memory;
}
