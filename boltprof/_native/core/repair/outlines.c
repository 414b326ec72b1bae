#include "core/repair/outlines.h"

#include "core/cfg/blending.h"
#include "core/sorted.h"

static int compare_contents(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int compare_calls(const void *left, const void *right) {
    const bp_outlined_call *a = left, *b = right;
    return a->place != b->place ? bp_compare_keys(a, b) : bp_compare_keys(&a->target, &b->target);
}

static uint64_t field(uint32_t number) {
    const uint32_t most = (1u << BP_SITE_FIELD_BITS) - 1;
    return number < most ? number : most;
}

static bool add_block(const bp_cfg *cfg, uint32_t bid, uint32_t content, bp_outlines *out) {
    const bp_body *body = &cfg->body;
    const bp_block *block = &cfg->blocks.items[cfg->order.items[bid]];
    for (uint32_t i = block->first_instruction; i < block[1].first_instruction; i++) {
        const bp_instruction *site = &body->instructions.items[i];
        if (!bp_flows(site, BP_CALL_SITE_FLOWS & BP_DIRECT_FLOWS)) continue;
        uint32_t callee = bp_function_containing(body->code->table, bp_target_of(body, site));
        uint64_t place = ((uint64_t)(content >> 16) << BP_SITE_FIELD_BITS | field(bid)) << BP_SITE_FIELD_BITS;
        bp_outlined_call call = {place | field(site->offset - block->offset),
                                 (uint64_t)(content & 0xFFFF) << 32 | callee};
        if (callee != BP_NONE && !BP_PUSH(&out->calls, call)) return false;
    }
    return BP_PUSH(&out->contents, content);
}

static bool add_function(const bp_cfg *cfg, const uint64_t *hashes, bp_outlines *out) {
    size_t first_content = out->contents.count, first_call = out->calls.count;
    for (uint32_t bid = 0; bid < cfg->order.count; bid++)
        if (!add_block(cfg, bid, bp_content_of(hashes[cfg->order.items[bid]]), out)) return false;
    size_t contents = out->contents.count - first_content, calls = out->calls.count - first_call;
    if (contents) qsort(out->contents.items + first_content, contents, sizeof(uint32_t), compare_contents);
    if (calls) qsort(out->calls.items + first_call, calls, sizeof(bp_outlined_call), compare_calls);
    return true;
}

bool bp_outline(const bp_code *code, const uint32_t *functions, size_t count, bool depth_first, bp_outlines *out) {
    bp_cfg cfg = {0};
    bp_u8_vector scratch = {0};
    bp_u64_vector hashes = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        done = bp_build_cfg(&cfg, code, functions[i]);
        if (done && cfg.block_count)
            done = bp_order_blocks(&cfg, depth_first) && bp_hash_blocks(&cfg, &scratch, &hashes) &&
                   add_function(&cfg, hashes.items, out);
        done = done && BP_PUSH(&out->ends, (uint32_t)out->contents.count) &&
               BP_PUSH(&out->ends, (uint32_t)out->calls.count);
    }
    BP_FREE(&scratch);
    BP_FREE(&hashes);
    bp_cfg_deinit(&cfg);
    bp_drop_pages(&code->table->image);
    return done;
}

bp_blocks_found bp_find_blocks(const uint32_t *contents, size_t content_count, const uint64_t *hashes,
                               const uint32_t *lengths, size_t count, uint32_t cap) {
    bp_blocks_found found = {0};
    for (size_t block = 0; block < count; block++) {
        uint32_t content = bp_content_of(hashes[block]), length = lengths[block] < cap ? lengths[block] : cap;
        size_t low = 0, high = content_count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (contents[middle] < content) low = middle + 1;
            else high = middle;
        }
        bool after = low < content_count && contents[low] >> 16 == content >> 16;
        bool before = low && contents[low - 1] >> 16 == content >> 16;
        found.all += length;
        if (before || after) found.loose += length;
        if (after && contents[low] == content) found.exact += length;
    }
    return found;
}
