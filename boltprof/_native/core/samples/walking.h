/* The edges that straight runs cross in one function's CFG. A run costs the same however many blocks it covers. */
#pragma once

#include "core/counts/sheet.h"
#include "core/samples/counting.h"

typedef struct {
    bp_count count; /* of the runs that start in the block, less those that end there, modulo 2^128 */
    size_t runs;    /* the same of their number, since a count of 0 gives a record too */
    uint32_t gaps;  /* how many earlier blocks have no edge to the next */
} bp_walked_block;

/* Its arrays are reused from function to function. */
typedef struct {
    bp_cfg cfg;
    BP_VECTOR(bp_walked_block) blocks;
} bp_walker;

void bp_walker_deinit(bp_walker *walker);

/* Both are false when memory runs out. Ending gives a record for each edge that was crossed. */
bool bp_begin_walks(bp_walker *walker, const bp_code *code, uint32_t function);
bool bp_end_walks(bp_walker *walker, bp_counted *counted);

/* `run` starts and ends in the function. It is counted whole or not at all. */
bp_fate bp_walk(bp_walker *walker, const bp_run *run);
