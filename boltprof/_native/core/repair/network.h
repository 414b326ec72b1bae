/* A new graph as a flow network, and the counts that balance at every node and stray least from what is wished for. */
#pragma once

#include "core/repair/graph.h"

/* Asks for a count on an arc, and charges its weight for each count of difference. An arc may have several. */
typedef struct {
    uint32_t arc;
    float weight;
    double count;
} bp_wish;

/* With n nodes, the arcs are the nodes, then the ways into each, then the ways out of each, then the edges. */
typedef struct {
    const bp_graph *graph;
    size_t arcs;
    float *costs; /* of each count on an arc; negative if it is closed */
    BP_VECTOR(bp_wish) wishes;
} bp_network;

static inline uint32_t bp_way_in(const bp_graph *graph, uint32_t node) { return graph->size + node; }
static inline uint32_t bp_way_out(const bp_graph *graph, uint32_t node) { return 2 * graph->size + node; }
static inline uint32_t bp_edge_arc(const bp_graph *graph, uint32_t edge) { return 3 * graph->size + edge; }

static inline void bp_wish_for(bp_drafter *d, bp_network *network, uint32_t arc, double count, double weight) {
    if (weight > 1e-3) BP_ADD(&d->arena, &network->wishes, (bp_wish){arc, (float)weight, count});
}

bp_network bp_make_network(bp_drafter *d, const bp_graph *graph);

/* The flow on each arc. */
double *bp_solve(bp_drafter *d, const bp_network *network);

/* activity.c */
void bp_wish_for_unique_clues(bp_drafter *d, bp_network *network, const bp_pairing *pairing);
