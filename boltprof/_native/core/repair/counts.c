/* Turns beliefs about nodes and edges into wishes for counts on the new graph, and has them balanced. */
#include <math.h>

#include "core/repair/network.h"

enum { MOST_TOLLS = 3 };

/* The calls that the old graph made to each function. The new sites of one should together make as many. */
typedef struct {
    bp_numbering callees;
    double *totals;
} call_totals;

/* An indirect call's targets count too, because the new code may call them directly. */
static call_totals sum_calls(bp_drafter *d, const bp_graph *old) {
    const bp_repair *repair = d->repair;
    call_totals found = {0};
    BP_VECTOR(double) totals = {0};
    BP_EACH(const bp_call, call, &old->calls)
    for (uint32_t record = call->site->first_record; !call->is_spliced && record < call->site->end_record; record++) {
        if (repair->call_functions[record] == BP_NONE) continue;
        uint32_t number = bp_number(&d->arena, &found.callees, repair->call_functions[record]);
        if (number == totals.count) BP_ADD(&d->arena, &totals, 0);
        totals.items[number] += (double)repair->profile.call_count.items[record] * call->scale;
    }
    found.totals = totals.items;
    return found;
}

/* Shares each total out in proportion to what is expected on the arcs. */
static void wish_for_calls(bp_drafter *d, bp_network *network, const call_totals *totals, const double *expected) {
    const bp_graph *graph = network->graph;
    double *sums = BP_NEW(&d->arena, double, totals->callees.count),
           *squares = BP_NEW(&d->arena, double, totals->callees.count);
    for (int pass = 0; pass < 2; pass++) BP_EACH(const bp_call, call, &graph->calls) {
            uint32_t number = call->is_spliced ? BP_NONE : bp_number_of(&totals->callees, call->site->callee);
            if (number == BP_NONE) continue;
            double part = expected[call->node] + 1e-3;
            if (!pass) sums[number] += part, squares[number] += part * part;
            else
                bp_wish_for(d, network, call->node, totals->totals[number] * part / sums[number],
                            d->weights->CALL_COUNT * sqrt(squares[number]) / sums[number]);
        }
}

/* The old profile lists every block that ran, so one that has no partner in it is probably cold. */
static void charge_unpaired(bp_drafter *d, bp_network *network, const bp_pairing *pairing, const call_totals *totals) {
    const bp_weights *w = d->weights;
    const bp_graph *new = pairing->new;
    for (uint32_t node = 0; node < new->size; node++) {
        float cost = 0, unpaired = 1 - pairing->by_new.sums[node];
        BP_EACH_IN(const bp_call, call, &new->calls, new->first_call, node) {
            uint32_t callee = call->site->callee;
            if (callee != BP_NONE && !call->is_spliced && !bp_has(&totals->callees, callee))
                cost += w->NEW_CALL + w->COLD_CALL * !d->repair->ever_called[callee];
        }
        network->costs[node] = w->UNPAIRED_BLOCK * unpaired + cost;
    }
}

static void wish_for_partners(bp_drafter *d, bp_network *network, const bp_pairing *pairing) {
    const bp_weights *w = d->weights;
    const bp_graph *old = pairing->old, *new = pairing->new;
    BP_EACH(const bp_cell, cell, &pairing->by_new.cells) {
        double count = old->nodes.items[cell->column].count;
        if (cell->belief > w->LEAST_BELIEF)
            bp_wish_for(d, network, cell->row, count, cell->belief * (count ? w->BLOCK_COUNT : w->COLD_BLOCK));
    }
    BP_EACH(const bp_edge_pair, pair, &pairing->edges) {
        const bp_edge *edge = &old->edges.items[pair->old_edge];
        if (old->nodes.items[edge->from].count)
            bp_wish_for(d, network, bp_edge_arc(new, pair->edge), edge->count, pair->belief * w->EDGE_COUNT);
    }
    bp_wish_for(d, network, bp_way_in(new, 0), old->pieces.items->routine->entered, w->ENTRY_COUNT);
}

/* Ratios and sums are no constraints of a flow, so they are wished for at the scale of an earlier solution. */
static void wish_for_ratios(bp_drafter *d, bp_network *network, const bp_pairing *pairing, const double *flows) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    BP_EACH(const bp_edge_pair, pair, &pairing->edges) {
        const bp_edge *edge = &old->edges.items[pair->old_edge];
        double count = old->nodes.items[edge->from].count;
        if (count)
            bp_wish_for(d, network, bp_edge_arc(new, pair->edge),
                        flows[new->edges.items[pair->edge].from] * edge->count / count,
                        pair->belief * d->weights->BRANCH_RATIO);
    }
}

static double sum_edges(const bp_graph *graph, const double *flows) {
    double sum = 0;
    for (uint32_t edge = 0; edge < graph->edges.count; edge++) sum += flows[bp_edge_arc(graph, edge)];
    return sum;
}

/* Where few nodes pair, little more than the entry count is wished for. Then the loops are asked to do the old work. */
static bool wish_for_work(bp_drafter *d, bp_network *network, const bp_pairing *pairing, const double *flows) {
    const bp_weights *w = d->weights;
    const bp_graph *new = pairing->new;
    double work = bp_work_of(pairing->old), done = sum_edges(new, flows);
    if (done >= w->LEAST_WORK * work) return false;
    const double *spread = bp_spread(d, new, bp_coldness(d, pairing), flows[bp_way_in(new, 0)], work - done);
    for (uint32_t edge = 0; edge < new->edges.count; edge++)
        bp_wish_for(d, network, bp_edge_arc(new, edge), flows[bp_edge_arc(new, edge)] + spread[edge], w->OLD_WORK);
    return true;
}

/* A loop that was unrolled has a long body, and would do many times the old work if it kept the old trips. With
 * the old code at hand, its copies find their partner and need no curb. */
static double *curb_work(bp_drafter *d, bp_network *network, const bp_pairing *pairing, double *flows) {
    double work = bp_work_of(pairing->old);
    float toll = d->weights->EXCESS_WORK;
    for (int tried = 0; tried < MOST_TOLLS && sum_edges(pairing->new, flows) > d->weights->MOST_WORK * work; tried++) {
        for (uint32_t edge = 0; edge < pairing->new->edges.count; edge++)
            network->costs[bp_edge_arc(pairing->new, edge)] += toll;
        flows = bp_solve(d, network), toll *= 2;
    }
    return flows;
}

static bp_counts counts_of(bp_drafter *d, const bp_graph *graph, double *flows) {
    return (bp_counts){flows, flows + bp_edge_arc(graph, 0), flows + bp_way_in(graph, 0),

                       BP_NEW(&d->arena, double, graph->edges.count), .total = sum_edges(graph, flows)};
}

static void compare_with_old(bp_drafter *d, const bp_pairing *pairing, bp_counts *counts) {
    size_t edges = pairing->new->edges.count;
    double *taken = BP_NEW(&d->arena, double, edges), *backed = BP_NEW(&d->arena, double, edges);
    BP_EACH(const bp_edge_pair, pair, &pairing->edges) {
        const bp_edge *edge = &pairing->old->edges.items[pair->old_edge];
        counts->miss_rates[pair->edge] += pair->belief * edge->missed, taken[pair->edge] += pair->belief * edge->count;
        backed[pair->edge] += pair->belief * bp_least(edge->count, counts->edges[pair->edge]);
    }
    for (size_t edge = 0; edge < edges; edge++) {
        counts->miss_rates[edge] = taken[edge] > 0 ? bp_least(counts->miss_rates[edge] / taken[edge], 1) : 0;
        counts->backed += bp_least(backed[edge], counts->edges[edge]);
    }
}

bp_counts bp_infer_counts(bp_drafter *d, const bp_pairing *pairing, bool thorough) {
    bp_network network = bp_make_network(d, pairing->new);
    call_totals totals = sum_calls(d, pairing->old);
    charge_unpaired(d, &network, pairing, &totals);
    wish_for_partners(d, &network, pairing);
    bp_wish_for_unique_clues(d, &network, pairing);
    size_t lasting = network.wishes.count;
    double *expected = BP_NEW(&d->arena, double, network.arcs);
    BP_EACH(const bp_wish, wish, &network.wishes) expected[wish->arc] += wish->count * wish->weight;
    wish_for_calls(d, &network, &totals, expected);
    double *flows = bp_solve(d, &network);
    for (int pass = 0; thorough && pass < d->weights->PASSES; pass++) {
        network.wishes.count = lasting;
        wish_for_ratios(d, &network, pairing, flows);
        for (size_t arc = 0; arc < network.arcs; arc++) flows[arc] += expected[arc] * 0.01;
        wish_for_calls(d, &network, &totals, flows);
        flows = bp_solve(d, &network);
    }
    if (wish_for_work(d, &network, pairing, flows)) flows = bp_solve(d, &network);
    else if (thorough && !pairing->old->pieces.items->routine->has_cfg) flows = curb_work(d, &network, pairing, flows);
    bp_counts counts = counts_of(d, pairing->new, flows);
    compare_with_old(d, pairing, &counts);
    return counts;
}

bp_counts bp_blend_counts(bp_drafter *d, const bp_pairing *pairing, const bp_counts *drafts, const double *votes,
                          size_t count) {
    bp_network network = bp_make_network(d, pairing->new);
    double all = 0;
    for (size_t at = 0; at < count; at++) all += votes[at];
    for (uint32_t arc = 0; arc < network.arcs; arc++) {
        double mean = 0;
        for (size_t at = 0; at < count; at++) mean += drafts[at].nodes[arc] * votes[at] / all;
        bp_wish_for(d, &network, arc, mean, d->weights->ENTRY_COUNT); /* as firmly as anything is wished for */
    }
    bp_counts counts = counts_of(d, pairing->new, bp_solve(d, &network));
    compare_with_old(d, pairing, &counts);
    return counts;
}

/* Loops run once: a wrong guess there would multiply. */
bp_counts bp_guess_counts(bp_drafter *d, const bp_graph *graph, double calls) {
    bp_network network = bp_make_network(d, graph);
    const double *spread = bp_spread(d, graph, NULL, calls, 0);
    for (uint32_t edge = 0; edge < graph->edges.count; edge++)
        bp_wish_for(d, &network, bp_edge_arc(graph, edge), spread[edge], 1);
    bp_wish_for(d, &network, bp_way_in(graph, 0), calls, (double)graph->edges.count + 100);
    return counts_of(d, graph, bp_solve(d, &network));
}
