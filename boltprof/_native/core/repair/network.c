#include "core/repair/network.h"

#include <math.h>

#include "core/repair/circulation.h"

static const float STEP = 0.005f; /* every edge costs a little, so that flow which nothing asks for takes a short way */
static const double COST_STEPS = 1024, DEAREST = 1 << 20, LARGEST_WISH = 0x1p38; /* larger counts get coarser units */

bp_network bp_make_network(bp_drafter *d, const bp_graph *graph) {
    size_t arcs = 3 * (size_t)graph->size + graph->edges.count;
    float *costs = BP_NEW(&d->arena, float, arcs);
    for (uint32_t at = 0; at < graph->size; at++) {
        const bp_node *node = &graph->nodes.items[at];
        bool is_exit = !bp_degree(graph, at);
        costs[bp_way_in(graph, at)] = !at ? 0 : node->is_way_in ? d->weights->SIDE_ENTRY : -1;
        costs[bp_way_out(graph, at)] = is_exit ? 0 : node->calls ? d->weights->NO_RETURN : -1;
    }
    for (uint32_t edge = 0; edge < graph->edges.count; edge++) costs[bp_edge_arc(graph, edge)] = STEP;
    return (bp_network){graph, arcs, .costs = costs};
}

/* Node v runs from vertex 2v to vertex 2v + 1, and one more vertex stands for the rest of the program. */
static bp_arc ends_of(const bp_graph *graph, uint32_t arc) {
    uint32_t size = graph->size, node = arc % size;
    if (arc >= 3 * size) {
        const bp_edge *edge = &graph->edges.items[arc - 3 * size];
        return (bp_arc){.from = 2 * edge->from + 1, .to = 2 * edge->to};
    }
    return arc < size       ? (bp_arc){.from = 2 * node, .to = 2 * node + 1}
           : arc < 2 * size ? (bp_arc){.from = 2 * size, .to = 2 * node}
                            : (bp_arc){.from = 2 * node + 1, .to = 2 * size};
}

static int by_count(const void *left, const void *right) {
    const bp_wish *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count) - (a->count < b->count)
                                : (a->weight > b->weight) - (a->weight < b->weight);
}

/* Nearly all arcs have so few that qsort's calls would be most of the work. */
static void sort_wishes(bp_wish *wishes, size_t count) {
    enum { FEW = 16 };
    if (count > FEW) qsort(wishes, count, sizeof *wishes, by_count);
    for (size_t i = 1; i < count; i++) {
        bp_wish next = wishes[i];
        size_t at = i;
        for (; at && by_count(&wishes[at - 1], &next) > 0; at--) wishes[at] = wishes[at - 1];
        wishes[at] = next;
    }
}

/* An arc's cost is convex and piecewise linear, so it becomes parallel arcs: one up to each of its wishes, ever dearer,
 * and one beyond the last. */
double *bp_solve(bp_drafter *d, const bp_network *network) {
    bp_arena *arena = &d->arena;
    double *by_arc = BP_NEW(arena, double, network->arcs), largest = 0;
    bp_chunk *mark = bp_arena_mark(arena);
    bp_network sorted = *network;
    const uint32_t *first = BP_GROUP(arena, &sorted.wishes, network->arcs);
    BP_EACH(const bp_wish, wish, &sorted.wishes) largest = bp_most(largest, wish->count);
    double unit = floor(largest / LARGEST_WISH) + 1;
    size_t count = 0, most = network->arcs + network->wishes.count;
    bp_arc *pieces = BP_NEW(arena, bp_arc, most);
    uint32_t *owners = BP_NEW(arena, uint32_t, most);
    for (uint32_t arc = 0; arc < network->arcs; arc++) {
        if (network->costs[arc] < 0) continue;
        bp_wish *wish = sorted.wishes.items + first[arc], *end = sorted.wishes.items + first[arc + 1];
        sort_wishes(wish, (size_t)(end - wish));
        double slope = network->costs[arc];
        for (const bp_wish *each = wish; each < end; each++) slope -= each->weight;
        bp_arc piece = ends_of(network->graph, arc);
        for (int64_t passed = 0;; slope += 2 * wish++->weight) {
            int64_t reached = wish < end ? llround(bp_most(wish->count, 0) / unit) : 0;
            piece.capacity = wish < end ? reached - passed : BP_UNBOUNDED, passed = reached;
            piece.cost = (int32_t)lround(bp_most(bp_least(slope * COST_STEPS, DEAREST), wish < end ? -DEAREST : 0));
            if (piece.capacity) owners[count] = arc, pieces[count++] = piece;
            if (wish == end) break;
        }
    }
    int64_t *flows = BP_NEW(arena, int64_t, count);
    bp_require(arena, bp_circulate(&d->simplex, 2 * network->graph->size + 1, pieces, count, flows));
    for (size_t i = 0; i < count; i++) by_arc[owners[i]] += (double)flows[i] * unit;
    bp_arena_release(arena, mark);
    return by_arc;
}
