/* fdata records between arbitrary offsets must be placed on blocks and edges that exist, or not at all. */
#include "core/fdata/placing.h"

#include "fuzz.h"

enum { RECORDS = 24, ROW_FIELDS = 6, PLACEMENT_FIELDS = 4 };

/* The code's own bytes choose: a block's start, its last instruction, or any offset. */
static uint64_t choose_offset(const bp_cfg *cfg, size_t seed) {
    uint8_t byte = cfg->body.bytes.data[seed % cfg->body.bytes.size];
    uint32_t block = (uint32_t)((byte / 4 + seed) % cfg->block_count);
    if (byte % 4 == 3) return byte == UINT8_MAX ? UINT64_MAX : byte / 4;
    return byte % 4 == 2 ? bp_last_instruction(cfg, block)->offset : cfg->blocks.items[block].offset;
}

void check_placing(const bp_cfg *cfg) {
    uint32_t rows[RECORDS], targets[RECORDS];
    uint8_t kinds[RECORDS];
    uint64_t source_offsets[RECORDS], target_offsets[RECORDS];
    for (uint32_t row = 0; row < RECORDS; row++) {
        rows[row] = row, targets[row] = row % 4 == 3, kinds[row] = 0x11;
        source_offsets[row] = choose_offset(cfg, 2 * row), target_offsets[row] = choose_offset(cfg, 2 * row + 1);
    }
    uint8_t mode = cfg->body.bytes.data[cfg->body.bytes.size / 2];
    bool samples = mode % 8 == 7;
    uint32_t arrivals = samples ? 0 : 1;
    bp_placing_request request = {
        .functions = &cfg->body.function,
        .first_part = (uint32_t[]){0, 1},
        .parts = &(bp_fdata_part){0},
        .count = 1,
        .keep_placements = true,
    };
    request.records = (bp_fdata_view){
        .entry_count = 2,
        .row_count = RECORDS,
        .leaving_count = RECORDS,
        .arriving_count = arrivals,
        .leaving = rows,
        .first_leaving = (uint32_t[]){0, RECORDS, RECORDS},
        .arriving = rows,
        .first_arriving = (uint32_t[]){0, arrivals, arrivals},
        .target = targets,
        .kinds = kinds,
        .source_offset = source_offsets,
        .target_offset = target_offsets,
        .samples = samples,
        .bolted = mode / 8 % 2,
    };
    bp_placing placing = {0};
    REQUIRE(bp_fdata_entry_is_sound(&request.records, 0) && bp_place_records(cfg->body.code, &request, &placing));
    REQUIRE(placing.rows.count == ROW_FIELDS && placing.rows.items[1] == cfg->block_count);
    REQUIRE(placing.placements.count == PLACEMENT_FIELDS * (size_t)placing.rows.items[ROW_FIELDS - 1]);
    for (size_t at = 0; at < placing.placements.count; at += PLACEMENT_FIELDS) {
        bp_placement placed;
        memcpy(&placed, placing.placements.items + at, sizeof placed);
        REQUIRE(placed.row < RECORDS && placed.block < cfg->block_count);
        const bp_block *block = &cfg->blocks.items[placed.block];
        REQUIRE(placed.kind != BP_ON_EDGE || placed.detail < bp_successor_count(cfg, placed.block));
        REQUIRE(placed.kind != BP_ON_CALL || (block->offset <= placed.detail && placed.detail < block[1].offset));
    }
    BP_FREE(&placing.rows), BP_FREE(&placing.placements);
}
