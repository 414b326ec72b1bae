/* Arcs of negative cost start out full. An extra root takes each node's surplus for nothing and covers its lack at a
 * price above any path's, so the optimum leaves the root's arcs empty. Every node can always send flow up to the root,
 * which keeps pivots that move nothing from going round in circles. */
#include "core/repair/circulation.h"

#include <math.h>

typedef struct {
    int64_t room_up, room_down; /* what more can pass to and from the parent */
    uint32_t parent, size;      /* of the subtree */
    uint32_t first_child, next, previous;
    uint32_t arc; /* to the parent, or BP_NONE for one of the root's */
} tree_node;

enum { FULL = -1, IN_TREE, EMPTY }; /* the sign of the change that an arc allows */

struct bp_simplex {
    BP_VECTOR(tree_node) tree;
    bp_u64_vector prices; /* only differences count, so they may wrap */
    BP_VECTOR(int8_t) states;
    const bp_arc *arcs;
    size_t count, block, cursor;
    uint32_t root;
};

static void attach(tree_node *tree, uint32_t node, uint32_t parent) {
    uint32_t next = tree[parent].first_child;
    tree[node].parent = parent, tree[node].previous = BP_NONE, tree[node].next = next;
    if (next != BP_NONE) tree[next].previous = node;
    tree[parent].first_child = node;
}

static void detach(tree_node *tree, uint32_t node) {
    uint32_t next = tree[node].next, previous = tree[node].previous;
    if (next != BP_NONE) tree[next].previous = previous;
    if (previous != BP_NONE) tree[previous].next = next;
    else tree[tree[node].parent].first_child = next;
}

static void plant(bp_simplex *simplex) {
    tree_node *tree = simplex->tree.items;
    uint32_t root = simplex->root;
    for (uint32_t node = 0; node <= root; node++)
        tree[node] = (tree_node){.parent = BP_NONE, .size = 1, .first_child = BP_NONE, .arc = BP_NONE};
    uint64_t dear = 1;
    for (size_t i = 0; i < simplex->count; i++) {
        const bp_arc *arc = &simplex->arcs[i];
        dear += (uint64_t)llabs(arc->cost);
        simplex->states.items[i] = arc->cost < 0 ? FULL : EMPTY;
        if (arc->cost < 0) tree[arc->to].room_down += arc->capacity, tree[arc->from].room_down -= arc->capacity;
    }
    for (uint32_t node = 0; node < root; node++) {
        int64_t surplus = tree[node].room_down;
        tree[node].room_up = surplus < 0 ? -surplus : 4 * BP_UNBOUNDED;
        tree[node].room_down = surplus < 0 ? 4 * BP_UNBOUNDED : surplus;
        simplex->prices.items[node] = surplus < 0 ? dear : 0;
        attach(tree, node, root);
    }
    simplex->prices.items[root] = 0;
    tree[root].size = root + 1;
}

static int64_t reduced_cost(const uint64_t *prices, const bp_arc *arc) {
    return arc->cost + (int64_t)(prices[arc->from] - prices[arc->to]);
}

/* The arc that saves most in the next block that has any, or BP_NONE at the optimum. */
static uint32_t choose_arc(bp_simplex *simplex) {
    uint32_t best = BP_NONE;
    int64_t least = 0;
    for (size_t seen = 0; best == BP_NONE && seen < simplex->count;) {
        size_t first = simplex->cursor, end = first + simplex->block;
        if (end > simplex->count) end = simplex->count;
        for (size_t i = first; i < end; i++) {
            int64_t change = simplex->states.items[i] * reduced_cost(simplex->prices.items, &simplex->arcs[i]);
            if (change < least) least = change, best = (uint32_t)i;
        }
        seen += end - first;
        simplex->cursor = end < simplex->count ? end : 0;
    }
    return best;
}

static void reprice(bp_simplex *simplex, uint32_t top, uint64_t change) {
    const tree_node *tree = simplex->tree.items;
    for (uint32_t node = top;;) {
        simplex->prices.items[node] += change;
        if (tree[node].first_child != BP_NONE) {
            node = tree[node].first_child;
            continue;
        }
        while (node != top && tree[node].next == BP_NONE) node = tree[node].parent;
        if (node == top) return;
        node = tree[node].next;
    }
}

/* Cuts off the subtree of `cut`, and hangs it by its member `node` from `link.parent`. */
static void regraft(bp_simplex *simplex, uint32_t cut, uint32_t node, tree_node link, uint32_t apex, uint64_t change) {
    tree_node *tree = simplex->tree.items;
    uint32_t moved = tree[cut].size;
    for (uint32_t above = tree[cut].parent; above != apex; above = tree[above].parent) tree[above].size -= moved;
    for (uint32_t above = link.parent; above != apex; above = tree[above].parent) tree[above].size += moved;
    detach(tree, cut);
    if (moved <= simplex->root / 2) reprice(simplex, cut, change);
    else reprice(simplex, simplex->root, -change);
    for (link.size = moved;;) {
        tree_node old = tree[node];
        if (node != cut) detach(tree, node);
        link.first_child = old.first_child;
        tree[node] = link;
        attach(tree, node, link.parent);
        if (node == cut) return;
        link = (tree_node){.room_up = old.room_down,
                           .room_down = old.room_up,
                           .parent = node,
                           .size = moved - old.size,
                           .arc = old.arc};
        node = old.parent;
    }
}

/* Sends flow down from the apex to `tail`, along the arc, and up from `head`. The last arc to fill leaves the tree. */
static void pivot(bp_simplex *simplex, uint32_t entering) {
    tree_node *tree = simplex->tree.items;
    int8_t *states = simplex->states.items;
    const bp_arc *arc = &simplex->arcs[entering];
    bool fills = states[entering] == EMPTY, cut_at_head = false;
    uint32_t tail = fills ? arc->from : arc->to, head = fills ? arc->to : arc->from, apex = tail, cut = BP_NONE;
    int64_t amount = arc->capacity;
    for (uint32_t other = head; apex != other;) {
        if (tree[apex].size < tree[other].size) {
            if (tree[apex].room_down < amount) amount = tree[apex].room_down, cut = apex, cut_at_head = false;
            apex = tree[apex].parent;
        } else {
            if (tree[other].room_up <= amount) amount = tree[other].room_up, cut = other, cut_at_head = true;
            other = tree[other].parent;
        }
    }
    for (uint32_t node = tail; amount && node != apex; node = tree[node].parent)
        tree[node].room_down -= amount, tree[node].room_up += amount;
    for (uint32_t node = head; amount && node != apex; node = tree[node].parent)
        tree[node].room_up -= amount, tree[node].room_down += amount;
    if (cut == BP_NONE) {
        states[entering] = fills ? FULL : EMPTY;
        return;
    }
    uint32_t leaving = tree[cut].arc;
    if (leaving != BP_NONE) states[leaving] = (simplex->arcs[leaving].from == cut) == cut_at_head ? FULL : EMPTY;
    uint64_t change = (uint64_t)(states[entering] * reduced_cost(simplex->prices.items, arc));
    states[entering] = IN_TREE;
    int64_t left = arc->capacity - amount;
    if (cut_at_head) regraft(simplex, cut, head, (tree_node){amount, left, tail, .arc = entering}, apex, change);
    else regraft(simplex, cut, tail, (tree_node){left, amount, head, .arc = entering}, apex, -change);
}

bool bp_circulate(bp_simplex **scratch, uint32_t nodes, const bp_arc *arcs, size_t count, int64_t *flows) {
    if (!*scratch) *scratch = calloc(1, sizeof **scratch);
    bp_simplex *simplex = *scratch;
    if (!simplex || count >= BP_NONE || !BP_RESERVE(&simplex->tree, (size_t)nodes + 1) ||
        !BP_RESERVE(&simplex->prices, (size_t)nodes + 1) || !BP_RESERVE(&simplex->states, count))
        return false;
    simplex->arcs = arcs, simplex->count = count, simplex->root = nodes, simplex->cursor = 0;
    simplex->block = 8 + (size_t)sqrt((double)count) / 2;
    plant(simplex);
    for (uint32_t entering; (entering = choose_arc(simplex)) != BP_NONE;) pivot(simplex, entering);
    for (size_t i = 0; i < count; i++) flows[i] = simplex->states.items[i] == FULL ? arcs[i].capacity : 0;
    for (uint32_t node = 0; node < nodes; node++) {
        const tree_node *link = &simplex->tree.items[node];
        if (link->arc != BP_NONE) flows[link->arc] = arcs[link->arc].from == node ? link->room_down : link->room_up;
    }
    return true;
}

void bp_simplex_destroy(bp_simplex *scratch) {
    if (!scratch) return;
    BP_FREE(&scratch->tree);
    BP_FREE(&scratch->prices);
    BP_FREE(&scratch->states);
    free(scratch);
}
