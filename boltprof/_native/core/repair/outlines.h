/* Functions reduced to what pairing them with a profile's entries compares: block hashes and direct calls. */
#pragma once

#include "core/cfg/cfg.h"

/* A block's content is its loose hash above its strong one, so that sorting keeps like mnemonics together. */
static inline uint32_t bp_content_of(uint64_t blended) {
    return (uint32_t)(blended & 0xFFFF0000) | (uint32_t)(blended >> 32 & 0xFFFF);
}

enum { BP_SITE_FIELD_BITS = 24 };

typedef struct {
    uint64_t place;  /* from the top: the block's loose hash, its id, and the offset in it */
    uint64_t target; /* the block's strong hash << 32 | the callee */
} bp_outlined_call;

/* Each function's contents and calls are sorted. `ends` has two numbers for each: where those two runs end. */
typedef struct {
    bp_u32_vector contents, ends;
    BP_VECTOR(bp_outlined_call) calls;
} bp_outlines;

/* False when memory runs out. The code's relocations must be indexed. */
bool bp_outline(const bp_code *code, const uint32_t *functions, size_t count, bool depth_first, bp_outlines *out);

/* Instructions of old blocks, at most `cap` for each: all, those whose mnemonics are among `contents`, and those whose
 * operands are too. */
typedef struct {
    uint64_t all, loose, exact;
} bp_blocks_found;

bp_blocks_found bp_find_blocks(const uint32_t *contents, size_t content_count, const uint64_t *hashes,
                               const uint32_t *lengths, size_t count, uint32_t cap);
