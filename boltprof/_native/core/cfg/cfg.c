#include "core/cfg/cfg.h"

#include "core/arch/architecture.h"
#include "core/cfg/jump_tables.h"
#include "core/sorted.h"

enum { LABEL = 0x80 };

void bp_cfg_deinit(bp_cfg *cfg) {
    bp_body_deinit(&cfg->body);
    BP_FREE(&cfg->blocks);
    BP_FREE(&cfg->successors);
    BP_FREE(&cfg->pads);
    BP_FREE(&cfg->order);
    BP_FREE(&cfg->labels);
    bp_scope_table_deinit(&cfg->block_at);
    BP_FREE(&cfg->try_ranges);
    BP_FREE(&cfg->work);
    BP_FREE(&cfg->held);
}

uint32_t bp_instruction_at(const bp_body *body, uint32_t first, uint32_t end, uint64_t offset) {
    while (first < end) {
        uint32_t middle = first + (end - first) / 2, found = body->instructions.items[middle].offset;
        if (found == offset) return middle;
        if (found < offset) first = middle + 1;
        else end = middle;
    }
    return BP_NONE;
}

static void label(bp_cfg *cfg, uint64_t address, uint8_t flags) {
    if (bp_body_holds(&cfg->body, address)) cfg->labels.items[address - cfg->body.address] |= LABEL | flags;
}

static void label_branch_targets(bp_cfg *cfg) {
    const bp_body *body = &cfg->body;
    for (size_t n = 0; n < body->notable.count; n++) {
        const bp_instruction *instruction = &body->instructions.items[body->notable.items[n]];
        if (bp_flows(instruction, BP_DIRECT_FLOWS)) label(cfg, bp_target_of(body, instruction), 0);
    }
}

/* Also notes what the references mean for the function, which counts only if its jumps are all explained. */
static bp_obstacle label_references(bp_cfg *cfg) {
    const bp_body *body = &cfg->body;
    const bp_code *code = body->code;
    bp_obstacle obstacle = BP_OBSTACLE_NONE;
    for (size_t i = BP_LOWER_BOUND(&code->found.references, body->address + 1); i < code->found.references.count; i++) {
        const bp_reference *reference = &code->found.references.items[i];
        if (reference->target - body->address > body->bytes.size) break;
        if (reference->kind == BP_REFERENCE_DYNAMIC && bp_releases[cfg->dialect.release].ignores_dynamic_entries)
            continue;
        uint8_t held = reference->kind == BP_REFERENCE_POINTER ? BP_BLOCK_HELD : 0;
        label(cfg, reference->target, bp_makes_entry(reference) ? BP_BLOCK_ENTRY : held);
        if (reference->kind == BP_REFERENCE_OWN_ADDRESS) obstacle = BP_OBSTACLE_TAKES_OWN_ADDRESS;
        if (reference->kind != BP_REFERENCE_POINTER || obstacle) continue;
        const bp_jump_table *table = bp_table_containing(code, reference->source), *first = code->found.tables.items;
        while (table && table->owner != body->function)
            table = table > first && table[-1].address == table->address ? table - 1 : NULL;
        if (!table) obstacle = BP_OBSTACLE_UNCLAIMED_POINTER;
    }
    return obstacle;
}

/* True if a table reaches another fragment. */
static bool label_table_targets(bp_cfg *cfg) {
    const bp_code *code = cfg->body.code;
    bool spans_fragments = false;
    size_t position = 0;
    for (const bp_jump_table *table; (table = bp_next_table_of(code, cfg->body.function, &position));) {
        bp_bytes entries = bp_bytes_at(&code->table->image, table->address);
        for (size_t i = 0; i < table->length; i++) label(cfg, bp_table_target(table, entries, i), BP_BLOCK_HELD);
        spans_fragments |= table->spans_fragments;
    }
    return spans_fragments;
}

static bool label_landing_pads(bp_cfg *cfg) {
    const bp_body *body = &cfg->body;
    const bp_function *function = bp_function_of(body->code, body->function);
    if (!function->lsda) return true;
    bp_lsda lsda = bp_lsda_of(&body->code->table->image, function);
    for (bp_try_range range; bp_next_try_range(&lsda, &range);) {
        uint64_t offset = range.landing_pad - body->address;
        if (!range.landing_pad) continue;
        if (offset > body->bytes.size) break; /* BOLT reads no further once a pad lies in another fragment */
        if (bp_instruction_at(body, 0, (uint32_t)body->instructions.count, offset) == BP_NONE) continue;
        label(cfg, range.landing_pad, 0);
        if (!BP_PUSH(&cfg->try_ranges, range)) return false;
    }
    if (lsda.ranges.failed) cfg->obstacle = BP_OBSTACLE_UNREADABLE_LSDA;
    BP_SORT(&cfg->try_ranges, bp_compare_keys);
    return true;
}

/* An architecture gives no name to an indirect jump that BOLT treats as it does a direct one, and so does not hash. */
static bool is_plain_jump(const bp_body *body, const bp_instruction *jump) {
    return jump->flow == BP_FLOW_JUMP ||
           (jump->flow == BP_FLOW_INDIRECT_JUMP && body->code->architecture->opcode_name(jump->opcode).size == 0);
}

/* A jump that nothing branches to stays in the block of the conditional jump, tail call or trap before it. */
static bool joins_previous(const bp_body *body, const bp_instruction *instruction) {
    unsigned open_ended = BP_FLOW_BIT(CONDITIONAL_JUMP) | BP_FLOW_BIT(TAIL_CALL) | BP_FLOW_BIT(TRAP);
    return is_plain_jump(body, instruction) && bp_flows(instruction - 1, open_ended);
}

static bool split_blocks(bp_cfg *cfg) {
    const bp_instruction *instructions = cfg->body.instructions.items;
    uint32_t count = (uint32_t)cfg->body.instructions.count;
    bool ended = false;
    cfg->labels.items[instructions[0].offset] |= LABEL | BP_BLOCK_ENTRY;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = instructions[i].offset;
        uint8_t marks = cfg->labels.items[offset];
        if (marks || (ended && !joins_previous(&cfg->body, &instructions[i]))) {
            if (marks && !bp_scope_table_put(&cfg->block_at, offset, (uint32_t)cfg->blocks.count)) return false;
            if (!BP_PUSH(&cfg->blocks, (bp_block){.offset = offset, .first_instruction = i, .flags = marks & ~LABEL}))
                return false;
        }
        ended = bp_flows(&instructions[i], BP_TERMINATOR_FLOWS);
    }
    cfg->block_count = (uint32_t)cfg->blocks.count;
    return BP_PUSH(&cfg->blocks, (bp_block){.offset = (uint32_t)cfg->body.bytes.size, .first_instruction = count});
}

static bool add_successor(bp_cfg *cfg, uint64_t address) {
    uint32_t block = bp_scope_table_get(&cfg->block_at, address - cfg->body.address);
    return block == BP_NONE || BP_PUSH(&cfg->successors, block);
}

static int compare_blocks(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool add_table_successors(bp_cfg *cfg, uint32_t instruction) {
    const bp_body *body = &cfg->body;
    const bp_indirect_jump *jump = &body->jumps.items[BP_LOWER_BOUND(&body->jumps, instruction)];
    for (size_t i = 0; jump->kind == BP_JUMP_TO_HELD && i < cfg->held.count; i++)
        if (!BP_PUSH(&cfg->successors, cfg->held.items[i])) return false;
    const bp_jump_table *table = jump->kind == BP_JUMP_TABLE ? bp_table_containing(body->code, jump->address) : NULL;
    if (!table) return true;
    bp_bytes entries = bp_bytes_at(&body->code->table->image, table->address);
    size_t first = cfg->successors.count, kept = first;
    for (size_t i = 0; i < table->length; i++) {
        uint64_t target = bp_table_target(table, entries, i);
        if ((i == 0 || target != bp_table_target(table, entries, i - 1)) && !add_successor(cfg, target)) return false;
    }
    uint32_t *successors = cfg->successors.items;
    if (cfg->successors.count > first)
        qsort(successors + first, cfg->successors.count - first, sizeof *successors, compare_blocks);
    for (size_t i = first; i < cfg->successors.count; i++)
        if (i == first || successors[i] != successors[kept - 1]) successors[kept++] = successors[i];
    cfg->successors.count = kept;
    return true;
}

static bool connect_blocks(bp_cfg *cfg) {
    const bp_body *body = &cfg->body;
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        bp_block *block = &cfg->blocks.items[b];
        const bp_instruction *last = bp_last_instruction(cfg, b);
        block->first_successor = (uint32_t)cfg->successors.count;
        bool joined =
            block[1].first_instruction - block->first_instruction > 1 && last[-1].flow == BP_FLOW_CONDITIONAL_JUMP;
        if (joined && !add_successor(cfg, bp_target_of(body, last - 1))) return false;
        if (bp_flows(last, BP_LOCAL_JUMP_FLOWS) && !add_successor(cfg, bp_target_of(body, last))) return false;
        if (last->flow == BP_FLOW_INDIRECT_JUMP && !add_table_successors(cfg, block[1].first_instruction - 1))
            return false;
        if ((joined && last->flow == BP_FLOW_JUMP) || last->flow == BP_FLOW_CONDITIONAL_JUMP)
            block->flags |= BP_BLOCK_CONDITIONAL;
        if (b + 1 < cfg->block_count &&
            (bp_flows(last, BP_CONDITIONAL_FLOWS) || !bp_flows(last, BP_TERMINATOR_FLOWS))) {
            block->flags |= BP_BLOCK_FALLS_THROUGH;
            if (!BP_PUSH(&cfg->successors, b + 1)) return false;
        }
    }
    cfg->blocks.items[cfg->block_count].first_successor = (uint32_t)cfg->successors.count;
    return true;
}

static bool connect_landing_pads(bp_cfg *cfg) {
    if (cfg->try_ranges.count == 0) return true;
    const bp_body *body = &cfg->body;
    const bp_try_range *range = cfg->try_ranges.items, *end = range + cfg->try_ranges.count;
    if (!BP_RESERVE(&cfg->work, cfg->block_count)) return false;
    uint32_t *last_thrower = memset(cfg->work.items, 0xff, cfg->block_count * sizeof *last_thrower);
    for (uint32_t b = 0; b < cfg->block_count; b++) {
        bp_block *block = &cfg->blocks.items[b];
        for (uint32_t i = block->first_instruction; i < block[1].first_instruction; i++) {
            const bp_instruction *call = &body->instructions.items[i];
            if (!bp_flows(call, BP_THROWING_FLOWS)) continue;
            while (range < end && range->start < call->offset && range->size <= call->offset - range->start) range++;
            if (range == end || range->start > call->offset) continue;
            uint32_t pad = bp_scope_table_get(&cfg->block_at, range->landing_pad - body->address);
            if (last_thrower[pad] == b) continue;
            last_thrower[pad] = b;
            cfg->blocks.items[pad].flags |= BP_BLOCK_LANDING_PAD;
            if (!BP_PUSH(&cfg->pads, pad)) return false;
        }
        block[1].first_pad = (uint32_t)cfg->pads.count;
    }
    return true;
}

/* Now that blocks are known, a pattern must lie within one, and an unexplained jump after an epilogue is a tail call.
 * BOLT stops at the first jump that it cannot explain, so later ones keep their opcode, which shows in the hash. */
static bool confirm_indirect_jumps(bp_cfg *cfg) {
    bp_body *body = &cfg->body;
    const bp_architecture *architecture = body->code->architecture;
    const bp_block *block = cfg->blocks.items;
    for (size_t j = 0; j < body->jumps.count; j++) {
        const bp_indirect_jump *jump = &body->jumps.items[j];
        bp_instruction *instruction = &body->instructions.items[jump->instruction];
        if (instruction->flow == BP_FLOW_JUMP) continue;
        while (block[1].first_instruction <= jump->instruction) block++;
        if (cfg->block_count > 1 && jump->kind != BP_JUMP_UNKNOWN) {
            if (jump->load < block->first_instruction) return false;
        } else if (cfg->block_count == 1 ||
                   architecture->is_epilogue(body, block->first_instruction, block[1].first_instruction)) {
            architecture->rewrite_branch(instruction, BP_FLOW_INDIRECT_TAIL_CALL);
        } else {
            return false;
        }
    }
    return true;
}

void bp_clear_cfg(bp_cfg *cfg) {
    cfg->obstacle = BP_OBSTACLE_NONE;
    cfg->block_count = 0;
    cfg->blocks.count = cfg->successors.count = cfg->pads.count = cfg->order.count = cfg->try_ranges.count = 0;
    bp_scope_table_end(&cfg->block_at, 0);
}

static bool build_from_body(bp_cfg *cfg, bool isolated) {
    bp_body *body = &cfg->body;
    if (!BP_RESERVE(&cfg->labels, body->bytes.size)) return false;
    memset(cfg->labels.items, 0, body->bytes.size);
    bp_restore_old_flows(body, cfg->dialect.release);
    label_branch_targets(cfg);
    bp_obstacle referenced = isolated ? BP_OBSTACLE_NONE : label_references(cfg);
    bool spans_fragments = !isolated && label_table_targets(cfg);
    if (!spans_fragments && !label_landing_pads(cfg)) return false;
    if (cfg->obstacle) return true;

    bool strict = cfg->dialect.strict, explained = false;
    if (!split_blocks(cfg) || (strict && !bp_decide_jumps_strictly(cfg, &explained))) return false;
    if (!connect_blocks(cfg) || !connect_landing_pads(cfg)) return false;
    cfg->obstacle = (strict ? explained : confirm_indirect_jumps(cfg)) ? referenced : BP_OBSTACLE_UNKNOWN_JUMP;
    return true;
}

bool bp_build_cfg(bp_cfg *cfg, const bp_code *code, uint32_t function) {
    bp_clear_cfg(cfg);
    if ((cfg->obstacle = code->obstacles[function])) return true;

    bp_body *body = &cfg->body;
    if (!bp_decode_body(body, code, function) || !bp_classify_branches(body)) return false;
    if (body->instructions.count == 0) { /* only if the file changed after the scan */
        cfg->obstacle = BP_OBSTACLE_UNDECODABLE;
        return true;
    }
    return build_from_body(cfg, false);
}

bool bp_build_isolated_cfg(bp_cfg *cfg) {
    bp_clear_cfg(cfg);
    return build_from_body(cfg, true);
}

bool bp_is_isolated(const bp_code *code, uint32_t function) {
    const bp_function *record = bp_function_of(code, function);
    size_t next = BP_LOWER_BOUND(&code->found.references, record->address + 1), position = 0;
    bool is_entered = next < code->found.references.count &&
                      code->found.references.items[next].target - record->address <= record->size;
    return code->obstacles[function] == BP_OBSTACLE_NONE && !is_entered && !bp_next_table_of(code, function, &position);
}
