/* Pairs edges, given the beliefs about nodes, and finds the code that lies behind edges that never ran. */
#include <math.h>

#include "core/repair/graph.h"

enum { MOST_COMBINATIONS = 16 };

static inline float larger(float a, float b) { return a > b ? a : b; } /* fmaxf is a call */

/* How well two nodes are paired, or else what follows one of them with the other. */
static float nearness(const bp_drafter *d, const bp_pairing *pairing, uint32_t ours, uint32_t theirs) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    float between = d->weights->ONE_BLOCK_BETWEEN, onward = 0;
    if (theirs == BP_NONE) return (1 - pairing->by_new.sums[ours]) * between;
    for (uint32_t slot = 0; slot < 2; slot++) {
        if (slot < bp_degree(new, ours))
            onward = larger(onward, bp_belief(pairing, new->edges.items[new->first_edge[ours] + slot].to, theirs));
        if (slot < bp_degree(old, theirs))
            onward = larger(onward, bp_belief(pairing, ours, old->edges.items[old->first_edge[theirs] + slot].to));
    }
    return larger(bp_belief(pairing, ours, theirs), onward * between);
}

static void add_pair(bp_drafter *d, bp_pairing *pairing, uint32_t edge, uint32_t old_edge, float belief) {
    if (belief > d->weights->LEAST_BELIEF) BP_ADD(&d->arena, &pairing->edges, (bp_edge_pair){edge, old_edge, belief});
}

/* Either both edges correspond, or both are swapped. */
static void pair_two_ways(bp_drafter *d, bp_pairing *pairing, const bp_cell *cell) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    const bp_weights *w = d->weights;
    uint32_t ours = new->first_edge[cell->row], theirs = old->first_edge[cell->column];
    uint8_t condition = new->nodes.items[cell->row].condition, old_condition = old->nodes.items[cell->column].condition;
    float support[2] = {2 * w->SAME_DIRECTION + 0.02f, 0.02f};
    if (condition != BP_NO_CONDITION && condition / 2 == old_condition / 2)
        support[condition != old_condition] += w->SAME_CONDITION;
    for (uint32_t swapped = 0; swapped < 2; swapped++) {
        for (uint32_t slot = 0; slot < 2; slot++)
            support[swapped] +=
                nearness(d, pairing, new->edges.items[ours + slot].to, old->edges.items[theirs + (slot ^ swapped)].to);
        support[swapped] = powf(support[swapped], w->DECISIVENESS);
    }
    for (uint32_t way = 0; way < 4; way++)
        add_pair(d, pairing, ours + way % 2, theirs + (way % 2 ^ way / 2),
                 cell->belief * support[way / 2] / (support[0] + support[1]));
}

/* The cases of a switch are often too alike to pair, but they tend to keep their order. `edge_to` is by new node. */
static void pair_many_ways(bp_drafter *d, bp_pairing *pairing, const bp_cell *cell, uint32_t *edge_to) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    uint32_t first = new->first_edge[cell->row], degree = bp_degree(new, cell->row),
             old_degree = bp_degree(old, cell->column);
    bool is_narrow = (uint64_t)degree * old_degree <= MOST_COMBINATIONS;
    for (uint32_t edge = first; edge < first + degree; edge++) edge_to[new->edges.items[edge].to] = edge;
    for (uint32_t slot = 0; slot < old_degree; slot++) {
        uint32_t theirs = old->first_edge[cell->column] + slot, target = old->edges.items[theirs].to;
        float in_order = d->weights->SAME_CASE;
        for (uint32_t ours = 0; is_narrow && ours < degree; ours++) {
            float near = nearness(d, pairing, new->edges.items[first + ours].to, target);
            add_pair(d, pairing, first + ours, theirs, cell->belief * larger(near, ours == slot ? in_order : 0));
        }
        if (is_narrow) continue;
        if (target != BP_NONE)
            BP_EACH_IN(const bp_cell, partner, &pairing->by_old.cells, pairing->by_old.first, target) {
                uint32_t edge = edge_to[partner->column];
                if (edge - first >= degree || new->edges.items[edge].to != partner->column) continue;
                add_pair(d, pairing, edge, theirs, cell->belief * partner->belief);
                in_order *= 1 - partner->belief;
            }
        if (slot < degree) add_pair(d, pairing, first + slot, theirs, cell->belief * in_order);
    }
}

void bp_pair_edges(bp_drafter *d, bp_pairing *pairing) {
    uint32_t *edge_to = BP_NEW(&d->arena, uint32_t, pairing->new->size);
    pairing->edges.count = 0;
    BP_EACH(const bp_cell, cell, &pairing->by_new.cells) {
        if (cell->belief <= d->weights->LEAST_BELIEF) continue;
        if (bp_degree(pairing->new, cell->row) == 2 && bp_degree(pairing->old, cell->column) == 2)
            pair_two_ways(d, pairing, cell);
        else pair_many_ways(d, pairing, cell, edge_to);
    }
}

float *bp_coldness(bp_drafter *d, const bp_pairing *pairing) {
    enum { STEPS = 64 }; /* Dijkstra's method, with a list of nodes for each distance */
    const bp_graph *new = pairing->new;
    float *unused = BP_NEW(&d->arena, float, new->edges.count), *coldness = BP_NEW(&d->arena, float, new->size);
    BP_EACH(const bp_edge_pair, pair, &pairing->edges)
    unused[pair->edge] += pairing->old->edges.items[pair->old_edge].count ? 0 : pair->belief;
    for (uint32_t node = 1; node < new->size; node++) coldness[node] = 1;
    bp_u32_vector *waiting = BP_NEW(&d->arena, bp_u32_vector, STEPS);
    BP_ADD(&d->arena, waiting, 0);
    for (uint32_t distance = 0; distance < STEPS; distance++)
        while (waiting[distance].count) {
            uint32_t node = waiting[distance].items[--waiting[distance].count];
            for (uint32_t e = new->first_edge[node];
                 coldness[node] * STEPS == (float)distance && e < new->first_edge[node + 1]; e++) {
                float further = (float)distance + roundf(unused[e] * unused[e] * STEPS),
                      *known = &coldness[new->edges.items[e].to];
                if (further >= *known * STEPS) continue;
                *known = further / STEPS;
                BP_ADD(&d->arena, &waiting[(uint32_t)further], new->edges.items[e].to);
            }
        }
    return coldness;
}
