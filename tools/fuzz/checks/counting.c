/* Runs between arbitrary addresses must each meet one fate, and give records only of places in functions. */
#include "core/samples/addresses.h"
#include "fuzz.h"

enum { RUNS = 16 };

/* The code's own bytes choose: a block's start, any place in or near the function, or none. */
static uint64_t choose_address(const bp_cfg *cfg, size_t seed) {
    uint8_t byte = cfg->body.bytes.data[seed % cfg->body.bytes.size];
    if (byte % 8 == 7) return UINT64_MAX - byte / 8 % 3;
    uint64_t offset = byte % 2 ? byte / 2 - UINT64_C(8) : cfg->blocks.items[(byte + seed) % cfg->block_count].offset;
    return cfg->body.address + offset;
}

void check_counting(const bp_cfg *cfg) {
    const bp_code *code = cfg->body.code;
    uint64_t addresses[3 * RUNS], branches = 0, traces = 0;
    for (size_t i = 0; i < BP_LENGTH(addresses); i++) addresses[i] = choose_address(cfg, i);
    REQUIRE(bp_disown_padding(code, addresses, BP_LENGTH(addresses)));
    bp_run runs[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        runs[i] = (bp_run){addresses[3 * i], addresses[3 * i + 1], addresses[3 * i + 2], .flags = i, .count = 1};
        branches += runs[i].source != BP_ADDRESS_NO_BRANCH;
        traces += runs[i].end != BP_ADDRESS_NO_END;
    }
    bp_counted counted = {0};
    REQUIRE(bp_count_runs(code, NULL, runs, RUNS, &counted));
    for (size_t fate = 0; fate < BP_LENGTH(counted.fates); fate++)
        *(fate < BP_FATE_TRACE_COUNTED ? &branches : &traces) -= counted.fates[fate];
    REQUIRE(branches == 0 && traces == 0);
    for (size_t row = 0; row < counted.count.count; row++) {
        uint32_t source = counted.source.items[row], target = counted.target.items[row];
        REQUIRE((source || target) && counted.count.items[row] <= RUNS);
        REQUIRE(!source || counted.source_offset.items[row] < bp_function_of(code, source - 1)->max_size);
        REQUIRE(!target || counted.target_offset.items[row] < bp_function_of(code, target - 1)->max_size);
    }
    bp_counted_deinit(&counted);
}
