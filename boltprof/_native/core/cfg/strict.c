/* Indirect jumps in strict mode, which perf2bolt turns on for a binary with relocations.
 *
 * It trusts the relocations to name every inner address that data holds. So where there is none, a jump can only leave
 * the function; and where there are some, an unexplained jump leads to any of them. */
#include "core/arch/architecture.h"
#include "core/cfg/cfg.h"
#include "core/cfg/jump_tables.h"

/* Each such jump has an edge to each such block. Past this bound, far above any interpreter's, it gets only one. */
static const uint64_t MAX_EDGES = 1 << 26;

/* When a function's only jump is a table's, BOLT gives it that table's edges after all. Old releases look them up by
 * local label, which the entry points that a split function's table leads to do not have. */
static void drop_entry_points(bp_cfg *cfg, const bp_indirect_jump *jump) {
    const bp_jump_table *table = bp_table_containing(cfg->body.code, jump->address);
    if (!bp_releases[cfg->dialect.release].tables_miss_entries || cfg->body.jumps.count != 1 || !table ||
        !table->spans_fragments)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < cfg->held.count; i++)
        if (!(cfg->blocks.items[cfg->held.items[i]].flags & BP_BLOCK_ENTRY))
            cfg->held.items[kept++] = cfg->held.items[i];
    cfg->held.count = kept;
}

static bool list_held_blocks(bp_cfg *cfg) {
    cfg->held.count = 0;
    for (uint32_t b = 0; b < cfg->block_count; b++)
        if (cfg->blocks.items[b].flags & BP_BLOCK_HELD && !BP_PUSH(&cfg->held, b)) return false;
    return true;
}

bool bp_decide_jumps_strictly(bp_cfg *cfg, bool *explained) {
    bp_body *body = &cfg->body;
    const bp_architecture *architecture = body->code->architecture;
    const bp_block *block = cfg->blocks.items;
    if (!list_held_blocks(cfg)) return false;
    if ((uint64_t)cfg->held.count * body->jumps.count > MAX_EDGES) cfg->held.count = 1;
    *explained = true;
    for (size_t j = 0; j < body->jumps.count; j++) {
        bp_indirect_jump *jump = &body->jumps.items[j];
        bp_instruction *instruction = &body->instructions.items[jump->instruction];
        if (instruction->flow == BP_FLOW_JUMP) continue;
        while (block[1].first_instruction <= jump->instruction) block++;
        bool unknown = jump->kind == BP_JUMP_UNKNOWN;
        if (!*explained) { /* BOLT has stopped, and the rest keep the edges that decoding gave them */
            if (unknown) jump->kind = BP_JUMP_TO_HELD;
        } else if (cfg->block_count == 1 || cfg->held.count == 0 ||
                   (unknown && architecture->is_epilogue(body, block->first_instruction, block[1].first_instruction))) {
            architecture->rewrite_branch(instruction, BP_FLOW_INDIRECT_TAIL_CALL);
        } else if (unknown || jump->load < block->first_instruction) {
            *explained = jump->kind != BP_JUMP_TABLE || jump->relative;
            if (jump->kind == BP_JUMP_TABLE) drop_entry_points(cfg, jump);
            if (*explained) jump->kind = BP_JUMP_TO_HELD;
            architecture->rewrite_branch(instruction, BP_FLOW_INDIRECT_JUMP);
        }
    }
    return true;
}
