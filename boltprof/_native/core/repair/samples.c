/* Samples measure time, not counts. They need not balance, a long block gets more of them than a short one that ran as
 * often, and a function keeps their sum. A block's pace, its samples per instruction, stands in for its count. */
#include <math.h>

#include "core/repair/graph.h"

enum { SMOOTHING_ROUNDS = 6 };

/* Each block's own samples, and `pull` instructions more at its neighbours' pace. It runs no more often than what
 * leads to it, nor than what follows it. */
static double *find_paces(bp_arena *arena, const bp_edge *edges, size_t edge_count, uint32_t size, const double *events,
                          const double *lengths, double pull) {
    double *paces = BP_NEW(arena, double, size), *before = BP_NEW(arena, double, size),
           *after = BP_NEW(arena, double, size);
    for (int round = 0; round < SMOOTHING_ROUNDS; round++) {
        for (uint32_t at = 0; at < size; at++) before[at] = after[at] = -1;
        for (const bp_edge *edge = edges; edge < edges + edge_count; edge++) {
            before[edge->to] = bp_most(before[edge->to], paces[edge->from]);
            after[edge->from] = bp_most(after[edge->from], paces[edge->to]);
        }
        for (uint32_t at = 0; at < size; at++) {
            double least = bp_least(before[at], after[at]),
                   around = least < 0 ? bp_most(bp_most(before[at], after[at]), 0) : least;
            paces[at] = (events[at] + pull * around) / (lengths[at] + pull + 1e-9);
        }
    }
    return paces;
}

static bp_old_callee callee_at(const bp_repair *repair, uint32_t old_function) {
    bp_old_callee unknown = {BP_NONE, BP_NONE, 0};
    return old_function < repair->old_callee_count ? repair->old_callees[old_function] : unknown;
}

static uint32_t old_function_called(const bp_repair *repair, const bp_site *site) {
    return bp_is_direct(site) ? bp_function_containing(repair->old_code->table, site->target) : BP_NONE;
}

void bp_estimate_counts(bp_drafter *d, bp_routine *routine) {
    if (!routine->has_cfg || !routine->size) return;
    double *events = BP_NEW(&d->arena, double, routine->size), *lengths = BP_NEW(&d->arena, double, routine->size);
    for (uint32_t at = 0; at < routine->size; at++)
        events[at] = routine->blocks[at].events, lengths[at] = routine->blocks[at].insns;
    const double *paces = find_paces(&d->arena, routine->edges.items, routine->edges.count, routine->size, events,
                                     lengths, d->weights->OLD_SMOOTHING);
    for (uint32_t at = 0; at < routine->size; at++) routine->blocks[at].count = paces[at] + d->weights->LEAST_PACE;
    BP_EACH(bp_edge, edge, &routine->edges) edge->count = bp_least(paces[edge->from], paces[edge->to]);
    BP_EACH(bp_site, site, &routine->sites) {
        bp_old_callee callee = callee_at(d->repair, old_function_called(d->repair, site));
        site->count = routine->blocks[site->block].count, site->callee = callee.function, site->entry = callee.entry;
    }
    /* What its direct callers do not explain came through pointers. */
    routine->entered = bp_most(callee_at(d->repair, d->repair->old_functions[routine->entry]).calls,
                               d->weights->ENTRY_PACE * events[0] / (lengths[0] + d->weights->OLD_SMOOTHING));
}

void bp_survey_calls(bp_drafter *d, uint32_t entry) {
    BP_EACH(const bp_site, site, &bp_old_routine(d, entry)->sites) {
        uint32_t callee = old_function_called(d->repair, site);
        if (callee != BP_NONE) bp_take_note(d, BP_NOTE_CALLED, callee, site->count);
    }
}

static double length_of(const bp_graph *graph, uint32_t node) { return graph->nodes.items[node].insns + 1e-3; }

static double sum_of(const double *items, uint32_t count) {
    double sum = 0;
    for (uint32_t at = 0; at < count; at++) sum += items[at];
    return sum;
}

/* How many samples each node would get in one pass, by the graph's shape alone, softened. */
static double *find_claims(bp_drafter *d, const bp_graph *graph) {
    const double *edges = bp_spread(d, graph, NULL, 1, 0);
    double *claims = BP_NEW(&d->arena, double, graph->size);
    claims[0] = 1;
    BP_EACH(const bp_edge, edge, &graph->edges) claims[edge->to] += edges[edge - graph->edges.items];
    for (uint32_t node = 0; node < graph->size; node++)
        claims[node] = length_of(graph, node) * pow(claims[node] + d->weights->LEAST_PACE, d->weights->SHAPE_POWER);
    return claims;
}

/* An old node's partners share what is believed of its samples. */
static void follow_beliefs(bp_drafter *d, const bp_pairing *pairing, const double *claims, bp_counts *counts) {
    const bp_sparse *partners = &pairing->by_old;
    for (uint32_t node = 0; node < pairing->old->size; node++) {
        double events = pairing->old->nodes.items[node].events, claimed = 0;
        counts->total += events, counts->backed += events * partners->sums[node];
        events *= bp_least(partners->sums[node] / d->weights->SURE_BELIEF, 1);
        BP_EACH_IN(const bp_cell, cell, &partners->cells, partners->first, node)
        claimed += cell->belief * claims[cell->column];
        BP_EACH_IN(const bp_cell, cell, &partners->cells, partners->first, node)
        counts->nodes[cell->column] += events * cell->belief * claims[cell->column] / claimed;
    }
}

bp_counts bp_move_samples(bp_drafter *d, const bp_pairing *pairing) {
    const bp_graph *new = pairing->new;
    bp_counts counts = {.nodes = BP_NEW(&d->arena, double, new->size)};
    const double *claims = find_claims(d, new);
    follow_beliefs(d, pairing, claims, &counts);

    /* The rest is spread, and a node with no partner runs at the pace of those around it. */
    double *known = BP_NEW(&d->arena, double, new->size);
    for (uint32_t node = 0; node < new->size; node++) known[node] = length_of(new, node) * pairing->by_new.sums[node];
    double *spread = find_paces(&d->arena, new->edges.items, new->edges.count, new->size, counts.nodes, known,
                                d->weights->NEW_SMOOTHING);
    for (uint32_t node = 0; node < new->size; node++) spread[node] = (spread[node] + 1e-9) * claims[node];
    double scale = bp_most(counts.total - sum_of(counts.nodes, new->size), 0) / sum_of(spread, new->size);
    for (uint32_t node = 0; node < new->size; node++) counts.nodes[node] += scale * spread[node];
    return counts;
}
