#include "core/counts/to_blocks.h"

#include "core/cfg/blending.h"
#include "core/cfg/spelling.h"
#include "core/cfg/xxh3.h"

enum { SAMPLE_SCALE = 1000 };

typedef struct {
    bp_sheet sheet;
    bp_converted *out;
    bp_u8_vector text, touched;
    bp_u64_vector hashes;
} converter;

static bool put_count(bp_converted *out, bp_u64_vector *column, bp_count count) {
    out->capped += count > UINT64_MAX;
    return BP_PUSH(column, count > UINT64_MAX ? UINT64_MAX : (uint64_t)count);
}

static bool put_three(bp_u64_vector *column, uint64_t first, uint64_t second, uint64_t third) {
    return BP_PUSH(column, first) && BP_PUSH(column, second) && BP_PUSH(column, third);
}

static bool is_written(const bp_counted_call *call) { return call->count || !bp_is_direct(call); }

/* llvm-bolt writes the entry blocks, and those that a count touches. */
static bool mark_touched(converter *self, bool samples) {
    const bp_sheet *sheet = &self->sheet;
    const bp_cfg *cfg = &sheet->cfg;
    if (!BP_RESERVE(&self->touched, cfg->block_count)) return false;
    uint8_t *touched = self->touched.items;
    for (uint32_t block = 0; block < cfg->block_count; block++)
        touched[block] = sheet->blocks.items[block] || (!samples && cfg->blocks.items[block].flags & BP_BLOCK_ENTRY);
    for (uint32_t block = 0, edge = 0; block < cfg->block_count; block++)
        for (; edge < cfg->blocks.items[block + 1].first_successor; edge++)
            if (sheet->taken.items[edge]) touched[block] = touched[cfg->successors.items[edge]] = true;
    for (size_t i = 0; i < sheet->calls.count; i++)
        touched[sheet->calls.items[i].block] |= is_written(&sheet->calls.items[i]);
    return true;
}

static bool put_call(converter *self, const bp_counted_call *call, size_t first_of_site) {
    const bp_cfg *cfg = &self->sheet.cfg;
    const bp_function_table *table = cfg->body.code->table;
    bp_converted *out = self->out;
    size_t position = out->call_fid.count;
    uint32_t fid = 0;
    if (bp_is_direct(call)) {
        uint64_t target = bp_target_of(&cfg->body, call->site);
        uint32_t callee = bp_function_containing(table, target);
        if (callee != BP_NONE) {
            fid = table->functions.items[callee].fid;
            if (table->functions.items[callee].address != target &&
                !put_three(&out->side_calls, position, callee, target))
                return false;
        }
    } else if (!BP_PUSH(&out->indirect_calls, first_of_site) || !BP_PUSH(&out->indirect_calls, call->row)) {
        return false;
    }
    return BP_PUSH(&out->call_offset, call->site->offset - cfg->blocks.items[call->block].offset) &&
           BP_PUSH(&out->call_fid, fid) && put_count(out, &out->call_count, call->count) &&
           put_count(out, &out->call_mispredicted, call->mispredicted);
}

/* `*next` is the first call that no earlier block has taken. */
static bool put_calls(converter *self, uint32_t block, size_t *next) {
    const bp_counted_call *calls = self->sheet.calls.items;
    bp_converted *out = self->out;
    size_t before = out->call_fid.count, first_of_site = before;
    for (; *next < self->sheet.calls.count && calls[*next].block <= block; ++*next) {
        if (*next && calls[*next - 1].site != calls[*next].site) first_of_site = out->call_fid.count;
        if (is_written(&calls[*next]) && !put_call(self, &calls[*next], first_of_site)) return false;
    }
    return BP_PUSH(&out->block_first_call, (uint32_t)(out->call_fid.count - before));
}

static bool put_block(converter *self, uint32_t block, bool samples) {
    const bp_sheet *sheet = &self->sheet;
    const bp_block *bounds = &sheet->cfg.blocks.items[block];
    bp_converted *out = self->out;
    uint32_t edges = samples ? 0 : bp_successor_count(&sheet->cfg, block);
    for (uint32_t edge = bounds->first_successor; edge < bounds->first_successor + edges; edge++)
        if (!BP_PUSH(&out->edge_target, sheet->cfg.successors.items[edge]) ||
            !put_count(out, &out->edge_count, sheet->taken.items[edge]) ||
            !put_count(out, &out->edge_mispredicted, sheet->mispredicted.items[edge]))
            return false;
    return BP_PUSH(&out->block_id, block) && BP_PUSH(&out->block_first_edge, edges) &&
           BP_PUSH(&out->block_insns, bounds[1].first_instruction - bounds->first_instruction) &&
           BP_PUSH(&out->block_hash, self->hashes.items[block]) &&
           put_count(out, samples ? &out->block_events : &out->block_exec, sheet->blocks.items[block]);
}

static uint32_t sample_divisor(const bp_cfg *cfg, const bp_block *block, bp_sample_unit unit) {
    uint32_t first = block->first_instruction, end = block[1].first_instruction, divisor = 1;
    if (unit == BP_PER_INSTRUCTION && end > first) return end - first;
    for (uint32_t i = first; unit == BP_PER_BRANCH && i < end; i++)
        divisor += bp_flows(&cfg->body.instructions.items[i], BP_CALL_SITE_FLOWS & ~BP_FLOW_BIT(INDIRECT_JUMP));
    return divisor;
}

static bool put_sampled_exec(converter *self, bp_sample_unit unit) {
    const bp_cfg *cfg = &self->sheet.cfg;
    bp_count exec = 0;
    for (uint32_t block = 0; block < cfg->block_count; block++)
        if (cfg->blocks.items[block].flags & BP_BLOCK_ENTRY)
            exec +=
                self->sheet.blocks.items[block] * SAMPLE_SCALE / sample_divisor(cfg, &cfg->blocks.items[block], unit);
    return BP_PUSH(&self->out->sampled_exec, (uint64_t)exec) &&
           BP_PUSH(&self->out->sampled_exec, (uint64_t)(exec >> 64));
}

static bool put_function(converter *self, bp_old_speller *speller, bool samples) {
    bp_cfg *cfg = &self->sheet.cfg;
    bp_converted *out = self->out;
    self->text.count = 0;
    if (!bp_spell_function(cfg, speller, &self->text)) return false;
    uint64_t hash = cfg->block_count ? bp_xxh3((bp_bytes){self->text.items, self->text.count}) : 0;
    if (!mark_touched(self, samples) || !bp_hash_wanted_blocks(cfg, self->touched.items, &self->text, &self->hashes))
        return false;
    size_t before = out->block_id.count, next_call = 0;
    for (uint32_t block = 0; block < cfg->block_count; block++)
        if (self->touched.items[block] && !(put_block(self, block, samples) && put_calls(self, block, &next_call)))
            return false;
    return BP_PUSH(&out->entry_hash, hash) && BP_PUSH(&out->entry_nblocks, cfg->block_count) &&
           BP_PUSH(&out->entry_first_block, (uint32_t)(out->block_id.count - before));
}

bool bp_records_to_blocks(const bp_code *code, const bp_placing_request *request, bp_record_counts counts,
                          bp_sample_unit unit, uint8_t *placed, bp_converted *out) {
    converter self = {.out = out};
    bp_sheet *sheet = &self.sheet;
    bp_old_speller speller;
    bool samples = request->records.samples, done = bp_old_speller_init(&speller, code->architecture, 0);
    for (size_t i = 0; done && i < request->count; i++) {
        done = bp_sheet_start(sheet, code, request->functions[i], false) &&
               (!sheet->cfg.block_count || bp_sheet_add_records(sheet, request, i, counts)) &&
               put_function(&self, &speller, samples) && (!samples || put_sampled_exec(&self, unit));
        /* A call has a place in two functions, which two threads may have. */
        for (size_t at = 0; done && at < sheet->placements.count; at += BP_PLACEMENT_FIELDS)
            __atomic_store_n(&placed[sheet->placements.items[at + 1]], 1, __ATOMIC_RELAXED);
    }
    bp_sheet_deinit(sheet);
    BP_FREE(&self.text);
    BP_FREE(&self.touched);
    BP_FREE(&self.hashes);
    free(speller.rows);
    bp_drop_pages(&code->table->image);
    return done;
}
