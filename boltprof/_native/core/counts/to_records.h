/* Finds the offsets by which fdata names the edges and calls of a YAML profile's entries. */
#pragma once

#include "core/counts/costs.h"

typedef struct {
    bp_u64_vector edges;     /* of those that were taken: the branch, its target, the mispredictions and the count */
    bp_u64_vector calls;     /* the block, the site, the address called, and twice the call's row plus 1 if direct */
    bp_u64_vector entrances; /* of other entry points and landing pads with a count: the offset, and that count */
    bp_u64_vector ends;      /* per function: where its numbers end in each of the three */
} bp_transfers;

/* Of the request it reads the functions and their entries. False when memory runs out. */
bool bp_list_transfers(const bp_code *code, const bp_costs_request *request, bp_dialect dialect, bp_transfers *out);
