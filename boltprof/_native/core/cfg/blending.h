/* Blends the hashes of a block and of its neighbours into the one that a profile holds. */
#pragma once

#include "core/cfg/cfg.h"

/* Replaces `hashes` by one for each block, by address. From the low bits up: offset, loose and strong hash (16 bits
 * each), predecessors and successors (8 each). The code's relocations must be indexed. False when memory runs out. */
bool bp_hash_blocks(bp_cfg *cfg, bp_u8_vector *scratch, bp_u64_vector *hashes);

/* The same, but sooner: only the hashes of the blocks with a byte set in `wanted` are right. */
bool bp_hash_wanted_blocks(bp_cfg *cfg, const uint8_t *wanted, bp_u8_vector *scratch, bp_u64_vector *hashes);
