/* What a block shows of itself beyond its hash: its instructions, where both binaries are at hand, and its source. */
#include "core/arch/architecture.h"
#include "core/cfg/jump_tables.h"
#include "core/cfg/xxh3.h"
#include "core/repair/graph.h"

enum { LARGEST_CONSTANT = 1 << 16, MOST_CASES = 4 }; /* a larger number may be an address; more cases are a default */

static void add_clue(bp_drafter *d, bp_routine *routine, uint32_t block, uint32_t offset, bp_clue_kind kind,
                     uint64_t key) {
    BP_ADD(&d->arena, &routine->clues, (bp_clue){block, offset, kind, 0, key});
}

static void add_instruction_clues(bp_drafter *d, bp_routine *routine, uint32_t block) {
    const bp_body *body = &d->cfg.body;
    const bp_architecture *architecture = body->code->architecture;
    const bp_block *bounds = &d->cfg.blocks.items[block];
    for (uint32_t i = bounds->first_instruction; i < bounds[1].first_instruction; i++) {
        const bp_instruction *instruction = &body->instructions.items[i];
        uint32_t offset = instruction->offset - bounds->offset;
        if (bp_flows(instruction, BP_CONDITIONAL_FLOWS) && architecture->condition)
            routine->blocks[block].condition = architecture->condition(body, instruction);
        if (instruction->flow == BP_FLOW_NOP || bp_flows(instruction, BP_LOCAL_JUMP_FLOWS)) continue;
        add_clue(d, routine, block, offset, BP_CLUE_MNEMONIC, bp_xxh3(architecture->mnemonic(instruction->opcode)));
        if (instruction->pc_relative || bp_flows(instruction, BP_DIRECT_FLOWS)) continue;
        bp_operands operands;
        architecture->operands(body->bytes, instruction, &operands);
        for (int at = 0; at < operands.count; at++) {
            int64_t value = operands.items[at].value;
            bool is_displacement = operands.memory >= 0 && at == operands.memory + 3;
            if (operands.items[at].is_register || (operands.memory >= 0 && at == operands.memory + 1) || !value)
                continue;
            if (value < LARGEST_CONSTANT || !is_displacement)
                add_clue(d, routine, block, offset, BP_CLUE_CONSTANT, 2 * (uint64_t)(uint32_t)value + is_displacement);
        }
    }
}

static void add_case_clues(bp_drafter *d, bp_routine *routine) {
    const bp_cfg *cfg = &d->cfg;
    const bp_code *code = cfg->body.code;
    uint8_t *cases = BP_NEW(&d->arena, uint8_t, routine->size);
    size_t position = 0;
    for (const bp_jump_table *table; (table = bp_next_table_of(code, cfg->body.function, &position));) {
        bp_bytes entries = bp_bytes_at(&code->table->image, table->address);
        for (uint32_t index = 0; index < table->length && index < entries.size / bp_table_entry_size(table); index++) {
            uint64_t offset = bp_table_target(table, entries, index) - cfg->body.address;
            uint32_t block = offset < cfg->body.bytes.size ? bp_scope_table_get(&cfg->block_at, offset) : BP_NONE;
            if (block < routine->size && cases[block] < MOST_CASES)
                cases[block]++, add_clue(d, routine, block, 0, BP_CLUE_CASE, index);
        }
    }
}

void bp_add_code_clues(bp_drafter *d, bp_routine *routine) {
    for (uint32_t block = 0; block < routine->size; block++) add_instruction_clues(d, routine, block);
    if (routine->size) add_case_clues(d, routine);
}

static void add_mark(bp_drafter *d, bp_routine *routine, uint32_t block, uint32_t offset, bp_clue_kind kind,
                     const bp_mark *mark) {
    if (mark->line == BP_NONE || mark->frame >= routine->frames.count) return;
    BP_ADD(&d->arena, &routine->clues,
           (bp_clue){block, offset, kind, mark->frame, (uint64_t)mark->column << 32 | mark->line});
}

static void place_site(bp_routine *routine, bp_site *site, const bp_mark *mark) {
    if (mark->frame < routine->frames.count) site->frame = mark->frame, site->line = mark->line;
}

static void add_recorded_probes(bp_drafter *d, bp_routine *routine, const uint32_t *block_of_row) {
    const bp_rows *rows = &d->repair->profile;
    const uint32_t *first = &rows->entry_first_block.items[routine->entry];
    bp_numbering records = {0};
    BP_EACH(const bp_site, site, &routine->sites)
    bp_number(&d->arena, &records, site->count ? site->first_record : (uint64_t)1 << 32 | records.count);
    BP_EACH(const bp_mark, mark, &d->positions.marks) {
        if (mark->offset >= first[1] - first[0] || block_of_row[mark->offset] == BP_NONE) continue;
        uint32_t record = rows->block_first_call.items[*first + mark->offset] + mark->column - 1;
        uint32_t site = mark->column ? bp_number_of(&records, record) : BP_NONE;
        if (site < routine->sites.count) place_site(routine, &routine->sites.items[site], mark);
        if (!mark->column) add_mark(d, routine, block_of_row[mark->offset], 0, BP_CLUE_COLUMN, mark);
    }
}

static void add_block_marks(bp_drafter *d, bp_routine *routine, uint32_t block, const bp_mark **next, bool are_probes) {
    const bp_mark *first = d->positions.marks.items, *end = first + d->positions.marks.count;
    const bp_block *bounds = &d->cfg.blocks.items[block];
    bp_site *site = routine->sites.items + routine->first_site[block];
    for (uint32_t i = bounds->first_instruction; i < bounds[1].first_instruction; i++) {
        const bp_instruction *instruction = &d->cfg.body.instructions.items[i];
        uint32_t offset = instruction->offset - bounds->offset;
        bool is_call = site < routine->sites.items + routine->first_site[block + 1] && site->offset == offset;
        const bp_mark *start = *next;
        for (; *next < end && (*next)->offset <= instruction->offset; ++*next) {
            if (are_probes && (*next)->column && is_call) place_site(routine, site, *next);
            if (are_probes ? !(*next)->column : instruction->flow != BP_FLOW_NOP)
                add_mark(d, routine, block, are_probes ? 0 : offset, BP_CLUE_COLUMN, *next);
        }
        if (!are_probes && *next > first) {
            const bp_mark *holding = *next - 1;
            bool opens =
                i == bounds->first_instruction && instruction->flow != BP_FLOW_NOP && instruction->flow != BP_FLOW_JUMP;
            if (opens && start == *next) add_mark(d, routine, block, offset, BP_CLUE_COLUMN, holding);
            if (bp_flows(instruction, BP_CONDITIONAL_FLOWS | BP_FLOW_BIT(INDIRECT_JUMP)))
                add_mark(d, routine, block, offset, BP_CLUE_BRANCH, holding);
            if (is_call) place_site(routine, site, holding);
        }
        site += is_call;
    }
}

void bp_add_source_clues(bp_drafter *d, bp_routine *routine, const uint32_t *block_of_row) {
    BP_EACH(const bp_frame, frame, &d->positions.frames) {
        if (routine->frames.count && frame->parent >= routine->frames.count) break;
        BP_ADD(&d->arena, &routine->frames, *frame);
    }
    if (!d->positions.marks.count) return;
    const bp_mark *next = d->positions.marks.items;
    if (block_of_row) add_recorded_probes(d, routine, block_of_row);
    else
        for (uint32_t block = 0; block < routine->size; block++)
            add_block_marks(d, routine, block, &next, d->repair->source->is_probes);
}
