/* Counts from a graph's shape alone: its branches, the calls behind them, and how deep its loops nest. */
#include <math.h>

#include "core/repair/graph.h"

enum { DEEPEST_LOOP = 4 };
static const double MOST_TRIPS = 1e12;

typedef struct {
    uint32_t to, from;
} arrival;

typedef struct {
    uint32_t *entered, *left; /* by node: its times in a depth-first walk, from 1; 0 if it cannot be reached */
    bp_u32_vector preorder, postorder;
    uint32_t *header, *depth; /* of the innermost loop around a node, which for a header is not its own */
    bool *is_header;
} forest;

static bool is_within(const forest *f, uint32_t node, uint32_t ancestor) {
    return f->entered[ancestor] <= f->entered[node] && f->left[node] <= f->left[ancestor];
}

static void walk(bp_arena *arena, const bp_graph *graph, forest *f) {
    uint32_t *stack = BP_NEW(arena, uint32_t, graph->size), *next = BP_NEW(arena, uint32_t, graph->size), clock = 0;
    f->entered[0] = ++clock;
    BP_ADD(arena, &f->preorder, 0);
    for (uint32_t height = 1; height;) {
        uint32_t node = stack[height - 1];
        if (next[node] == bp_degree(graph, node)) {
            f->left[node] = ++clock, height--;
            BP_ADD(arena, &f->postorder, node);
            continue;
        }
        uint32_t to = graph->edges.items[graph->first_edge[node] + next[node]++].to;
        if (f->entered[to]) continue;
        f->entered[to] = ++clock, stack[height++] = to;
        BP_ADD(arena, &f->preorder, to);
    }
}

static uint32_t outermost(uint32_t *joined, uint32_t node) {
    while (joined[node] != node) node = joined[node] = joined[joined[node]];
    return node;
}

/* Inner loops first: each takes what reaches one of its back edges without leaving the header's subtree. */
static forest find_loops(bp_arena *arena, const bp_graph *graph) {
    uint32_t size = graph->size, *joined = BP_NEW(arena, uint32_t, size);
    forest f = {BP_NEW(arena, uint32_t, size), BP_NEW(arena, uint32_t, size), .header = BP_NEW(arena, uint32_t, size),
                .depth = BP_NEW(arena, uint32_t, size), .is_header = BP_NEW(arena, bool, size)};
    walk(arena, graph, &f);
    BP_VECTOR(arrival) arrivals = {0};
    BP_EACH(const bp_edge, edge, &graph->edges)
    if (f.entered[edge->from]) BP_ADD(arena, &arrivals, (arrival){edge->to, edge->from});
    const uint32_t *first = BP_GROUP(arena, &arrivals, size);
    for (uint32_t node = 0; node < size; node++) joined[node] = node, f.header[node] = BP_NONE;
    bp_u32_vector pending = {0};
    for (size_t at = f.preorder.count; at--;) {
        uint32_t header = f.preorder.items[at];
        BP_ADD(arena, &pending, header);
        while (pending.count) {
            uint32_t node = pending.items[--pending.count];
            BP_EACH_IN(const arrival, each, &arrivals, first, node) {
                if (!is_within(&f, each->from, header)) continue;
                uint32_t member = outermost(joined, each->from);
                f.is_header[header] = true;
                if (member == header) continue;
                joined[member] = f.header[member] = header;
                BP_ADD(arena, &pending, member);
            }
        }
    }
    BP_EACH(const uint32_t, node, &f.preorder)
    f.depth[*node] = f.is_header[*node] + (f.header[*node] == BP_NONE ? 0 : f.depth[f.header[*node]]);
    return f;
}

/* How likely an edge is, against the others of its node. Compilers lay the likely way out straight on. */
static double odds_of(const bp_drafter *d, const bp_graph *graph, const float *coldness, const bp_edge *edge) {
    double odds = edge->to == edge->from + 1 ? 1 : d->weights->TAKEN_BRANCH;
    BP_EACH_IN(const bp_call, call, &graph->calls, graph->first_call, edge->to)
    if (call->site->callee != BP_NONE && !call->is_spliced && !d->repair->ever_called[call->site->callee])
        return odds * d->weights->TO_COLD_CALL;
    return coldness ? odds * (1.01 - bp_most(coldness[edge->to] - coldness[edge->from], 0)) : odds;
}

double *bp_spread(bp_drafter *d, const bp_graph *graph, const float *coldness, double calls, double work) {
    forest f = find_loops(&d->arena, graph);
    double *nodes = BP_NEW(&d->arena, double, graph->size), *edges = BP_NEW(&d->arena, double, graph->edges.count);
    uint8_t *depths = BP_NEW(&d->arena, uint8_t, graph->edges.count);
    double by_depth[DEEPEST_LOOP + 1] = {0};
    nodes[0] = bp_most(calls, work > 0);
    for (size_t at = f.postorder.count; at--;) {
        uint32_t node = f.postorder.items[at];
        double forward = 0, all = 0;
        BP_EACH_IN(const bp_edge, edge, &graph->edges, graph->first_edge, node) {
            double odds = edges[edge - graph->edges.items] = odds_of(d, graph, coldness, edge);
            all += odds, forward += is_within(&f, node, edge->to) ? 0 : odds;
        }
        /* One pass reaches all that follows a loop, as if its back edges were not there. */
        for (uint32_t e = graph->first_edge[node]; e < graph->first_edge[node + 1]; e++) {
            uint32_t to = graph->edges.items[e].to;
            bool is_back = is_within(&f, node, to);
            edges[e] *= nodes[node] / (is_back ? all : forward);
            if (!is_back) nodes[to] += edges[e];
            depths[e] = (uint8_t)bp_least(bp_least(f.depth[node], f.depth[to]), DEEPEST_LOOP);
            by_depth[depths[e]] += edges[e];
        }
    }
    double low = 1, high = MOST_TRIPS;
    for (int step = 0; step < 40; step++) {
        double trips = sqrt(low * high), sum = 0;
        for (int depth = DEEPEST_LOOP; depth >= 0; depth--) sum = sum * trips + by_depth[depth];
        *(sum < work ? &low : &high) = trips;
    }
    for (uint32_t e = 0; e < graph->edges.count; e++) edges[e] *= pow(low, depths[e]);
    return edges;
}
