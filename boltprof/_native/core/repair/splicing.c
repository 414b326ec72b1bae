/* Builds a function's graph. Where the other build has inlined a callee that this one calls, the callee's blocks are
 * spliced in at the call, so that the two graphs hold the same code. */
#include "core/repair/graph.h"

enum { DEEPEST = 8, SPARE_BLOCKS = 200 };

typedef struct {
    bp_drafter *d;
    bp_graph *graph;
    const bp_graph *other;
    const bp_wanted *wanted;
    const bp_routine *stack[DEEPEST];
    size_t room; /* for the blocks of callees */
    bp_numbering other_hashes;
} builder;

/* One routine on its way into the graph. */
typedef struct {
    const bp_routine *routine;
    uint32_t piece, depth;
    uint64_t key, *stacks; /* by frame: a hash of its inline stack */
    double scale;
    float place;
} placing;

static uint32_t add_node(builder *b, const placing *p, float place, double count) {
    bp_node node = {
        .piece = p->piece, .condition = BP_NO_CONDITION, .place = p->depth ? p->place : place, .count = count};
    BP_ADD(&b->d->arena, &b->graph->nodes, node);
    return (uint32_t)b->graph->nodes.count - 1;
}

static void add_edge(builder *b, uint32_t from, uint32_t to, double count) {
    BP_ADD(&b->d->arena, &b->graph->edges, (bp_edge){from, to, count, 0});
}

static void add_token(builder *b, uint32_t node, bp_clue_kind kind, uint64_t key) {
    BP_ADD(&b->d->arena, &b->graph->tokens, (bp_token){node, kind, key});
}

static void add_clue(builder *b, const placing *p, uint32_t node, const bp_clue *clue) {
    if (clue->kind != BP_CLUE_COLUMN && clue->kind != BP_CLUE_BRANCH) {
        add_token(b, node, clue->kind, clue->key);
        return;
    }
    uint64_t stack = p->stacks[clue->frame], function = p->routine->frames.items[clue->frame].function;
    uint32_t line = (uint32_t)clue->key;
    if (clue->kind == BP_CLUE_BRANCH) {
        add_token(b, node, BP_CLUE_BRANCH, bp_combine(stack, line));
        return;
    }
    add_token(b, node, BP_CLUE_COLUMN, bp_combine(stack, clue->key));
    add_token(b, node, BP_CLUE_LINE, bp_combine(stack, line));
    add_token(b, node, BP_CLUE_LEAF, bp_combine(function, line));
    add_token(b, node, BP_CLUE_FRAME, stack);
    if (p->routine->entry != BP_NONE && !b->graph->nodes.items[node].count && !b->d->repair->samples) return;
    for (const bp_frame *frame = &p->routine->frames.items[clue->frame]; frame != p->routine->frames.items;) {
        uint32_t known = b->graph->inlined.count;
        bp_number(&b->d->arena, &b->graph->inlined, frame->function);
        bp_number(&b->d->arena, &b->graph->inlined, bp_combine(frame->function, frame->call_line));
        if (known == b->graph->inlined.count) break;
        frame = &p->routine->frames.items[frame->parent];
    }
}

/* A part that a compiler split from a function, or inlined back into it, adds nothing to the stack. */
static uint64_t stack_below(uint64_t stack, uint64_t caller, uint32_t line, uint64_t callee) {
    return caller == callee ? stack : bp_combine(bp_combine(stack, line), callee);
}

static bool shares_code(builder *b, const bp_routine *callee) {
    if (!b->other_hashes.count) BP_EACH(const bp_token, token, &b->other->tokens)
    if (token->kind == BP_CLUE_LOOSE_HASH) bp_number(&b->d->arena, &b->other_hashes, token->key);
    uint32_t shared = 0;
    for (uint32_t block = 1; block < callee->size; block++)
        shared +=
            callee->blocks[block].insns > 2 && bp_has(&b->other_hashes, callee->blocks[block].hash >> 16 & UINT16_MAX);
    BP_EACH(const bp_site, site, &callee->sites) shared += 2 * bp_has(&b->other->called, site->callee);
    return shared && 4 * shared >= callee->size;
}

/* Whether the source says that the other graph holds the callee's code. */
static bool is_inlined_there(const builder *b, const placing *p, const bp_site *site, const bp_routine *callee,
                             bool is_called) {
    uint64_t function = callee->frames.items->function;
    if (function == p->routine->frames.items[site->frame].function) return !is_called;
    return bp_has(&b->other->inlined, is_called ? bp_combine(function, site->line) : function);
}

static const bp_routine *old_callee(builder *b, const placing *p, const bp_site *site) {
    const bp_repair *repair = b->d->repair;
    if (site->entry == BP_NONE || site->flow == BP_FLOW_INDIRECT_CALL || !b->other) return NULL;
    bool is_called = bp_has(&b->other->called, site->callee),
         has_source = p->routine->frames.count && b->other->pieces.items->routine->frames.count;
    if (is_called && (!has_source || !b->other->inlined.count)) return NULL;
    if (bp_old_size(repair, site->entry) > b->room) return NULL;
    const bp_routine *callee = bp_old_routine(b->d, site->entry);
    if (!(callee->entered > 0)) return NULL;
    if (has_source && callee->frames.count)
        return is_inlined_there(b, p, site, callee, is_called) ||
                       (!is_called && site->callee == BP_NONE && callee->size < 3)
                   ? callee
                   : NULL;
    if (is_called || callee->size > b->other->size + 2) return NULL;
    /* A profile does not say whether a call with one target was indirect. */
    bool may_be_indirect =
        !bp_is_direct(site) && b->other->has_indirect_calls && repair->partners[site->entry] != BP_NONE;
    return !may_be_indirect || shares_code(b, callee) ? callee : NULL;
}

static const bp_routine *new_callee(builder *b, const placing *p, const bp_site *site, uint64_t key) {
    uint32_t wish = bp_number_of(&b->wanted->calls, key);
    if (wish != BP_NONE) return bp_new_routine(b->d, b->wanted->functions.items[wish]);
    if (!b->other || !p->routine->frames.count || site->callee == BP_NONE ||
        site->target != bp_function_of(b->d->repair->code, site->function)->address)
        return NULL;
    bool is_called = bp_has(&b->other->called, site->callee);
    if (is_called && !b->other->inlined.count) return NULL;
    /* Its name is much cheaper to find than its CFG. */
    const bp_source *source = b->d->repair->source;
    bp_require(&b->d->arena, source->find(source, site->target, 1, &b->d->positions));
    bp_routine named = {.frames = {b->d->positions.frames.items, b->d->positions.frames.count, 0}};
    return named.frames.count && is_inlined_there(b, p, site, &named, is_called) ? bp_new_routine(b->d, site->function)
                                                                                 : NULL;
}

static const bp_routine *callee_to_splice(builder *b, const placing *p, const bp_site *site, uint64_t key) {
    if (p->depth + 1 == DEEPEST || !b->room) return NULL;
    const bp_routine *callee = p->routine->entry == BP_NONE ? new_callee(b, p, site, key) : old_callee(b, p, site);
    if (!callee || !callee->size || callee->size > b->room) return NULL;
    for (uint32_t depth = 0; depth <= p->depth; depth++)
        if (b->stack[depth] == callee) return NULL;
    b->room -= callee->size;
    return callee;
}

static uint32_t add_routine(builder *b, placing p, uint64_t stack, uint32_t gate, uint32_t call);

/* An old call with several targets, where the new code has a direct call for each, becomes a branch to those calls.
 * Returns the node in which the block goes on, or BP_NONE for any other call. */
static uint32_t add_promoted_calls(builder *b, const placing *p, uint32_t node, const bp_site *site) {
    const bp_repair *repair = b->d->repair;
    if (!b->other || site->end_record - site->first_record < 2) return BP_NONE;
    double promoted = 0, all = 0;
    for (uint32_t record = site->first_record; record < site->end_record; record++) {
        double count = (double)repair->profile.call_count.items[record];
        all += count, promoted += bp_has(&b->other->called, repair->call_functions[record]) ? count : 0;
    }
    if (!all || promoted < all) return BP_NONE;
    const bp_node gate = b->graph->nodes.items[node];
    uint32_t join = (uint32_t)b->graph->nodes.count + site->end_record - site->first_record;
    for (uint32_t record = site->first_record; record < site->end_record; record++) {
        double count = gate.count * (double)repair->profile.call_count.items[record] / all;
        uint32_t way = add_node(b, p, gate.place, count), callee = repair->call_functions[record];
        b->graph->nodes.items[way].calls = 1, b->graph->nodes.items[way].insns = 4;
        add_edge(b, node, way, count), add_edge(b, way, join, count);
        add_token(b, way, BP_CLUE_CALLEE, callee);
        bp_number(&b->d->arena, &b->graph->called, callee);
    }
    return add_node(b, p, gate.place, gate.count);
}

/* Returns the node in which the block goes on. */
static uint32_t add_call(builder *b, const placing *p, uint32_t node, const bp_site *site) {
    bp_graph *graph = b->graph;
    bp_arena *arena = &b->d->arena;
    uint32_t index = (uint32_t)(site - p->routine->sites.items), call = (uint32_t)graph->calls.count;
    uint64_t key = bp_combine(p->key, index);
    const bp_routine *callee = callee_to_splice(b, p, site, key);
    BP_ADD(arena, &graph->calls, (bp_call){node, site, key, p->scale, callee != NULL});
    graph->pieces.items[p->piece].calls[index] = call;
    if (!callee) {
        uint32_t join = add_promoted_calls(b, p, node, site);
        if (join != BP_NONE) return join;
        graph->nodes.items[node].calls++;
        graph->has_indirect_calls |= !bp_is_direct(site);
        if (site->callee != BP_NONE) bp_number(arena, &graph->called, site->callee);
        if (site->first_record == site->end_record && site->callee != BP_NONE)
            add_token(b, node, BP_CLUE_CALLEE, site->callee);
        for (uint32_t record = site->first_record; record < site->end_record; record++)
            if (b->d->repair->call_functions[record] != BP_NONE)
                add_token(b, node, BP_CLUE_CALLEE, b->d->repair->call_functions[record]);
        return node;
    }
    uint64_t stack = 0;
    if (p->routine->frames.count && callee->frames.count) {
        uint64_t function = callee->frames.items->function;
        stack =
            stack_below(p->stacks[site->frame], p->routine->frames.items[site->frame].function, site->line, function);
        bp_number(arena, &graph->inlined, function);
        bp_number(arena, &graph->inlined, bp_combine(function, site->line));
    }
    double scale = callee->entered > 0 ? site->count * p->scale / callee->entered : 0;
    placing inner = {callee, .depth = p->depth + 1, .key = key, .scale = scale,
                     .place = graph->nodes.items[node].place};
    return add_routine(b, inner, stack, node, call);
}

static bool leaves_by_tail_call(const bp_routine *routine, uint32_t block) {
    uint32_t end = routine->first_site[block + 1];
    return end > routine->first_site[block] && routine->sites.items[end - 1].flow == BP_FLOW_CONDITIONAL_TAIL_CALL;
}

static uint32_t add_block(builder *b, const placing *p, uint32_t block, uint32_t node) {
    const bp_routine *routine = p->routine;
    const bp_clue *clues = routine->clues.items;
    const uint32_t first = node, first_site = routine->first_site[block],
                   sites = routine->first_site[block + 1] - first_site - leaves_by_tail_call(routine, block);
    uint32_t *nodes = sites ? BP_NEW(&b->d->arena, uint32_t, sites) : NULL;
    for (uint32_t i = 0; i < sites; i++) node = nodes[i] = add_call(b, p, node, &routine->sites.items[first_site + i]);
    for (uint32_t c = routine->first_clue[block], passed = 0; c < routine->first_clue[block + 1]; c++) {
        if (c && clues[c].offset < clues[c - 1].offset) passed = 0;
        while (node != first && passed < sites && routine->sites.items[first_site + passed].offset < clues[c].offset)
            passed++;
        add_clue(b, p, passed ? nodes[passed - 1] : first, &clues[c]);
    }
    bp_node *nodes_now = b->graph->nodes.items;
    uint32_t insns = routine->blocks[block].insns;
    nodes_now[first].insns += insns - insns / 2, nodes_now[node].insns += insns / 2;
    nodes_now[first].events += routine->blocks[block].events * p->scale;
    nodes_now[node].condition = routine->blocks[block].condition;
    return node;
}

/* A conditional tail call is a branch to a node that calls and returns, as other compilers write it. */
static bp_edge add_tail_call(builder *b, const placing *p, uint32_t block, uint32_t end) {
    const bp_site *site = &p->routine->sites.items[p->routine->first_site[block + 1] - 1];
    uint32_t node = add_node(b, p, p->routine->blocks[block].place, site->count * p->scale);
    add_edge(b, end, node, site->count * p->scale);
    b->graph->nodes.items[node].insns = 1;
    return (bp_edge){.from = add_call(b, p, node, site), .count = site->count * p->scale};
}

static bool is_exit(const bp_routine *routine, uint32_t block) {
    if (routine->first_edge[block] != routine->first_edge[block + 1]) return false;
    return routine->entry == BP_NONE || routine->blocks[block].count > 0 || !(routine->entered > 0);
}

/* Inlining joins a callee's first block to the code before the call, and its last to the code after. So does this. */
static uint32_t add_routine(builder *b, placing p, uint64_t stack, uint32_t gate, uint32_t call) {
    const bp_routine *routine = b->stack[p.depth] = p.routine;
    bp_graph *graph = b->graph;
    bp_arena *arena = &b->d->arena;
    uint32_t *starts = BP_NEW(arena, uint32_t, routine->size), *ends = BP_NEW(arena, uint32_t, routine->size);
    uint32_t *edges = BP_NEW(arena, uint32_t, routine->edges.count),
             *calls = BP_NEW(arena, uint32_t, routine->sites.count);
    p.piece = (uint32_t)graph->pieces.count, p.stacks = BP_NEW(arena, uint64_t, routine->frames.count);
    BP_ADD(arena, &graph->pieces, (bp_piece){routine, starts, edges, calls, gate, call, p.scale});
    for (uint32_t at = 0; at < routine->frames.count; at++) {
        const bp_frame *frame = &routine->frames.items[at];
        p.stacks[at] = at ? stack_below(p.stacks[frame->parent], routine->frames.items[frame->parent].function,
                                        frame->call_line, frame->function)
                          : stack;
    }
    BP_VECTOR(bp_edge) exits = {0};
    bool shares_gate = gate != BP_NONE;
    BP_EACH(const bp_edge, edge, &routine->edges) shares_gate &= edge->to != 0;
    for (uint32_t block = 0; block < routine->size; block++) {
        const bp_routine_block *own = &routine->blocks[block];
        starts[block] = shares_gate && !block ? gate : add_node(b, &p, own->place, own->count * p.scale);
        ends[block] = add_block(b, &p, block, starts[block]);
        if (block && own->flags & (BP_BLOCK_ENTRY | BP_BLOCK_LANDING_PAD))
            graph->nodes.items[starts[block]].is_way_in = true;
        if (leaves_by_tail_call(routine, block)) {
            bp_edge way_out = add_tail_call(b, &p, block, ends[block]);
            BP_ADD(arena, &exits, way_out);
        } else if (is_exit(routine, block))
            BP_ADD(arena, &exits, (bp_edge){.from = ends[block], .count = own->count * p.scale});
    }
    if (gate != BP_NONE && !shares_gate) add_edge(b, gate, starts[0], routine->entered * p.scale);
    for (uint32_t e = 0; e < routine->edges.count; e++) {
        bp_edge edge = routine->edges.items[e];
        edges[e] = (uint32_t)graph->edges.count;
        BP_ADD(arena, &graph->edges,
               (bp_edge){ends[edge.from], edge.to == BP_NONE ? BP_NONE : starts[edge.to], edge.count * p.scale,
                         edge.missed * p.scale});
    }
    if (gate == BP_NONE || exits.count == 1) return exits.count ? exits.items->from : BP_NONE;
    uint32_t join = add_node(b, &p, 0, routine->entered * p.scale);
    BP_EACH(const bp_edge, way_out, &exits) add_edge(b, way_out->from, join, way_out->count);
    return join;
}

/* Where the stable sort by node will put each of the items. */
static uint32_t *ranks(bp_arena *arena, const uint8_t *items, size_t count, size_t item_size, uint32_t nodes) {
    uint32_t *next = BP_NEW(arena, uint32_t, nodes + 1), *found = BP_NEW(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) next[bp_load(items + i * item_size, 4) + 1]++;
    for (uint32_t node = 0; node < nodes; node++) next[node + 1] += next[node];
    for (size_t i = 0; i < count; i++) found[i] = next[bp_load(items + i * item_size, 4)]++;
    return found;
}

bp_graph *bp_build_graph(bp_drafter *d, const bp_routine *root, const bp_graph *other, const bp_wanted *wanted) {
    bp_graph *graph = BP_NEW(&d->arena, bp_graph, 1);
    builder b = {d, graph, other, wanted, .room = SPARE_BLOCKS + 4 * (size_t)(other ? other->size : 0)};
    add_routine(&b, (placing){root, .scale = 1}, 0, BP_NONE, BP_NONE);
    graph->size = (uint32_t)graph->nodes.count;
    const uint32_t *edges =
        ranks(&d->arena, (uint8_t *)graph->edges.items, graph->edges.count, sizeof(bp_edge), graph->size);
    const uint32_t *calls =
        ranks(&d->arena, (uint8_t *)graph->calls.items, graph->calls.count, sizeof(bp_call), graph->size);
    BP_EACH(bp_piece, piece, &graph->pieces) {
        for (size_t e = 0; e < piece->routine->edges.count; e++) piece->edges[e] = edges[piece->edges[e]];
        for (size_t s = 0; s < piece->routine->sites.count; s++) piece->calls[s] = calls[piece->calls[s]];
        if (piece->call != BP_NONE) piece->call = calls[piece->call];
    }
    graph->first_edge = BP_GROUP(&d->arena, &graph->edges, graph->size);
    graph->first_call = BP_GROUP(&d->arena, &graph->calls, graph->size);
    graph->first_token = BP_GROUP(&d->arena, &graph->tokens, graph->size);
    return graph;
}
