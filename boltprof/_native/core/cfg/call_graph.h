/* Who calls whom, for many functions at once and without keeping their CFGs. */
#pragma once

#include "core/cfg/cfg.h"

/* Adds `caller << 32 | callee` for the direct calls and tail calls of functions [first, end), each pair once.
 * Both are false when memory runs out. */
bool bp_list_calls(const bp_code *code, uint32_t first, uint32_t end, bp_u64_vector *calls);

/* Function i's callers and callees are fids[starts[i]] up to fids[starts[i + 1]], ascending and each once. */
typedef struct {
    bp_u64_vector starts;
    bp_u32_vector fids;
} bp_neighbours;

/* Every index in `calls` must be that of a function in `table`. */
bool bp_find_neighbours(const bp_function_table *table, const uint64_t *calls, size_t count, bp_neighbours *found);
