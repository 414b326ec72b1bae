/* What must hold of the scan and of every CFG, on any architecture. */
#include "core/arch/architecture.h"
#include "core/cfg/spelling.h"
#include "core/cfg/survey.h"
#include "fuzz.h"

/* The blocks tile the instructions, and every edge leads to a block. */
static void check_shape(const bp_cfg *cfg) {
    const bp_block *blocks = cfg->blocks.items, *end = blocks + cfg->block_count;
    REQUIRE(cfg->blocks.count == cfg->block_count + 1);
    REQUIRE(blocks->first_instruction == 0 && (blocks->flags & BP_BLOCK_ENTRY));
    REQUIRE(end->first_instruction == cfg->body.instructions.count);
    REQUIRE(end->first_successor == cfg->successors.count && end->first_pad == cfg->pads.count);
    for (const bp_block *block = blocks; block < end; block++) {
        REQUIRE(block->offset < block[1].offset && block->first_instruction < block[1].first_instruction);
        REQUIRE(block->offset == cfg->body.instructions.items[block->first_instruction].offset);
        REQUIRE(block->first_successor <= block[1].first_successor && block->first_pad <= block[1].first_pad);
        if (block->flags & BP_BLOCK_FALLS_THROUGH)
            REQUIRE(cfg->successors.items[block[1].first_successor - 1] == block + 1 - blocks);
    }
    for (size_t i = 0; i < cfg->successors.count; i++) REQUIRE(cfg->successors.items[i] < cfg->block_count);
    for (size_t i = 0; i < cfg->pads.count; i++)
        REQUIRE(cfg->pads.items[i] < cfg->block_count && (blocks[cfg->pads.items[i]].flags & BP_BLOCK_LANDING_PAD));
}

/* The order has no block twice and leaves out no successor. A profile of every edge and call fits, and one more
 * record of each kind that cannot fit is counted. */
static void check_order_and_fit(const bp_cfg *cfg) {
    uint32_t count = (uint32_t)cfg->order.count, *id_of = malloc(cfg->block_count * sizeof *id_of);
    REQUIRE(id_of && count > 0 && cfg->order.items[0] == 0);
    memset(id_of, 0xff, cfg->block_count * sizeof *id_of);
    for (uint32_t id = 0; id < count; id++) {
        REQUIRE(cfg->order.items[id] < cfg->block_count && id_of[cfg->order.items[id]] == BP_NONE);
        id_of[cfg->order.items[id]] = id;
    }

    bp_u32_vector ids = {0}, first_edge = {0}, first_call = {0}, edges = {0}, calls = {0};
    for (uint32_t id = 0; id < count; id++) {
        uint32_t b = cfg->order.items[id];
        const bp_block *block = &cfg->blocks.items[b];
        REQUIRE(BP_PUSH(&ids, id) && BP_PUSH(&first_edge, edges.count) && BP_PUSH(&first_call, calls.count));
        for (uint32_t s = 0; s < bp_successor_count(cfg, b); s++)
            REQUIRE(BP_PUSH(&edges, id_of[bp_successor(cfg, b, s)]));
        for (uint32_t i = block->first_instruction; i < block[1].first_instruction; i++) {
            const bp_instruction *instruction = &cfg->body.instructions.items[i];
            if (bp_flows(instruction, BP_CALL_SITE_FLOWS))
                REQUIRE(BP_PUSH(&calls, instruction->offset - block->offset));
        }
    }
    REQUIRE(BP_PUSH(&ids, 0) && BP_PUSH(&first_edge, edges.count) && BP_PUSH(&first_call, calls.count));
    REQUIRE(BP_PUSH(&edges, count) && BP_PUSH(&calls, cfg->blocks.items[1].offset - cfg->blocks.items[0].offset));
    REQUIRE(BP_PUSH(&ids, count));
    for (int i = 0; i < 2; i++) REQUIRE(BP_PUSH(&first_edge, edges.count) && BP_PUSH(&first_call, calls.count));

    bp_profile_shape profile = {
        .entry_count = 2,
        .block_count = ids.count,
        .edge_count = edges.count,
        .call_count = calls.count,
        .entry_first_block = (uint32_t[]){0, count, count + 2},
        .block_id = ids.items,
        .block_first_edge = first_edge.items,
        .block_first_call = first_call.items,
        .edge_target = edges.items,
        .call_offset = calls.items,
    };
    REQUIRE(bp_entry_is_sound(&profile, 0) && bp_check_fit(cfg, &profile, 0).count == 0);
    REQUIRE(bp_entry_is_sound(&profile, 1) && bp_check_fit(cfg, &profile, 1).count == 3);
    free(id_of);
    BP_FREE(&ids), BP_FREE(&first_edge), BP_FREE(&first_call), BP_FREE(&edges), BP_FREE(&calls);
}

static void check_orders_and_spelling(bp_cfg *cfg) {
    bp_u8_vector text = {0};
    bp_u64_vector ends = {0}, sites = {0};
    REQUIRE(bp_spell_blocks(cfg, NULL, &text, &ends) && ends.count == 2 * (size_t)cfg->block_count);
    for (size_t i = 0; i < ends.count; i++)
        REQUIRE(ends.items[i] <= (i + 1 < ends.count ? ends.items[i + 1] : text.count));
    REQUIRE(bp_list_sites(cfg, &sites) && sites.count % 3 == 0);
    for (int depth_first = 0; depth_first <= 1; depth_first++) {
        REQUIRE(bp_order_blocks(cfg, depth_first) && (depth_first || cfg->order.count == cfg->block_count));
        check_order_and_fit(cfg);
    }
    BP_FREE(&text), BP_FREE(&ends), BP_FREE(&sites);
}

static void record_cfg(bp_cfg *cfg, const bp_code *code, uint32_t function, bp_old_speller *speller,
                       bp_u8_vector *transcript) {
    REQUIRE(bp_build_cfg(cfg, code, function));
    REQUIRE((cfg->block_count > 0) == bp_allows_cfg(cfg->obstacle));
    RECORD(transcript, cfg->obstacle);
    if (cfg->block_count == 0) return;
    check_shape(cfg);
    RECORD_ALL(transcript, &cfg->blocks);
    RECORD_ALL(transcript, &cfg->successors);
    RECORD_ALL(transcript, &cfg->pads);
    REQUIRE(bp_order_blocks(cfg, true) && bp_spell_function(cfg, speller, transcript));
}

static void scan_in_batches(bp_code *code, uint32_t batch) {
    for (uint32_t end = (uint32_t)code->table->functions.count; end > 0; end -= batch) {
        bp_findings findings = {0};
        REQUIRE(bp_scan(code, end - batch, end, &findings) && bp_code_collect(code, &findings));
        bp_findings_deinit(&findings);
    }
    bp_findings findings = {0};
    REQUIRE(bp_scan_relocations(code, &findings) && bp_code_collect(code, &findings) && bp_code_settle(code));
    bp_findings_deinit(&findings);
}

/* The shortcuts change no CFG: the filter that spares functions from decoding, reused arrays, and batches that finish
 * in any order. */
void check_code(const bp_function_table *table, scan_choices choices) {
    const bp_architecture *architecture = bp_architecture_for(table->image.machine);
    uint32_t count = (uint32_t)table->functions.count;
    if (!architecture->decode) return;
    bp_architecture unfiltered = *architecture;
    unfiltered.may_enter_others = NULL;

    uint8_t *skipped = malloc(count);
    uint32_t *families = malloc(count * sizeof *families);
    REQUIRE(skipped && families);
    for (uint32_t i = 0; i < count; i++) {
        skipped[i] = choices.skipped >> i % 8 & 1 ? BP_OBSTACLE_NOT_SELECTED : BP_OBSTACLE_NONE;
        families[i] = choices.in_family >> i % 8 & 1 ? 1 + i / 8 : 0;
    }
    bp_code quick, plain;
    REQUIRE(bp_code_init(&quick, table, architecture, skipped, families, choices.has_relocations));
    REQUIRE(bp_code_init(&plain, table, &unfiltered, skipped, families, choices.has_relocations));
    scan_in_batches(&quick, count);
    scan_in_batches(&plain, 1);
    if ((quick.code_relocations_indexed = choices.has_relocations))
        REQUIRE(bp_relocation_index_init(&quick.code_relocations, &table->image));

    bp_dialect dialect = {choices.dialect / 2 % BP_LENGTH(bp_releases), choices.dialect % 2};
    bp_old_speller speller;
    REQUIRE(bp_old_speller_init(&speller, architecture, dialect.release));
    bp_cfg reused = {.dialect = dialect};
    bp_u8_vector actual = {0}, expected = {0};
    for (uint32_t function = 0; function < count; function++) {
        bp_cfg fresh = {.dialect = dialect};
        actual.count = expected.count = 0;
        record_cfg(&reused, &quick, function, &speller, &actual);
        record_cfg(&fresh, &plain, function, &speller, &expected);
        REQUIRE(same_bytes(&actual, &expected));
        if (reused.block_count) check_orders_and_spelling(&reused);
        if (reused.block_count && choices.dialect == 0) check_placing(&reused);
        if (reused.block_count && choices.dialect == 0) check_counting(&reused);
        bp_cfg_deinit(&fresh);
    }
    bp_cfg_deinit(&reused);
    free(speller.rows);
    bp_code_deinit(&quick), bp_code_deinit(&plain);
    BP_FREE(&actual), BP_FREE(&expected);
    free(skipped), free(families);
}
