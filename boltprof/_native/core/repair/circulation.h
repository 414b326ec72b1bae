/* The circulation of least cost, by the network simplex method. Its arrays are reused from network to network. */
#pragma once

#include "core/base.h"

#define BP_UNBOUNDED (INT64_C(1) << 60)

typedef struct {
    uint32_t from, to;
    int64_t capacity; /* at most 2^40, or BP_UNBOUNDED if the cost is not negative */
    int32_t cost;
} bp_arc;

typedef struct bp_simplex bp_simplex;

/* Fills `flows`, one for each arc. `*scratch` starts as NULL. False when memory runs out. */
bool bp_circulate(bp_simplex **scratch, uint32_t nodes, const bp_arc *arcs, size_t count, int64_t *flows);
void bp_simplex_destroy(bp_simplex *scratch);
