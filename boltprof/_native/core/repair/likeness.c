/* How alike two nodes are by themselves. Each is a vector of clues, in which a rare clue counts for more. */
#include <math.h>

#include "core/repair/graph.h"

enum { MOST_ALIKE = 16 }; /* of the nodes that share one clue; the nearest are taken */
enum { MOST_KNOWN = 1 << 18 };

typedef struct {
    uint32_t owner, other; /* a node and a clue, or the reverse in the postings */
    float value;
} term;

typedef struct {
    BP_VECTOR(term) terms;
    uint32_t *first;
    float *length, *placed; /* by node: the logarithm of its length, and how much of its source the other side has */
} side;

struct bp_likeness {
    bp_drafter *d;
    const bp_graph *old, *new;
    side theirs, ours, postings;
    uint8_t *kinds;
    float *values, trust; /* by clue, those of `loaded`; and how well the source agrees at all */
    uint32_t loaded;
    float *known; /* by pair of nodes, unless there are too many: the odds, or 0 until they are asked for */
};

static bool is_source(uint32_t kind) {
    return (kind >= BP_CLUE_COLUMN && kind <= BP_CLUE_BRANCH) || kind == BP_CLUE_FRAME;
}

/* Each node's distinct clues, and by clue the number of nodes that have it. */
static void list_clues(bp_likeness *self, const bp_graph *graph, bp_numbering *clues, side *out, uint32_t *counts,
                       uint32_t *latest) {
    bp_arena *arena = &self->d->arena;
    out->terms.items = BP_NEW(arena, term, graph->tokens.count), out->first = BP_NEW(arena, uint32_t, graph->size + 1);
    for (uint32_t node = 0; node < graph->size; node++) {
        BP_EACH_IN(const bp_token, token, &graph->tokens, graph->first_token, node) {
            if (graph->nodes.items[node].is_remote) break;
            uint32_t clue = bp_number(arena, clues, token->key * 16 + token->kind);
            if (counts[clue] && latest[clue] == node) continue;
            counts[clue]++, latest[clue] = node, self->kinds[clue] = (uint8_t)token->kind;
            out->terms.items[out->terms.count++] = (term){node, clue, 0};
        }
        out->first[node + 1] = (uint32_t)out->terms.count;
    }
}

/* Makes each node's vector of one kind a unit one, and drops the clues that the other side lacks. */
static void weigh(bp_likeness *self, const bp_graph *graph, side *own, const float *rarity, const float *weights) {
    const bp_weights *w = self->d->weights;
    own->length = BP_NEW(&self->d->arena, float, graph->size),
    own->placed = BP_NEW(&self->d->arena, float, graph->size);
    uint32_t kept = 0;
    for (uint32_t node = 0, first = 0; node < graph->size; node++) {
        float sizes[BP_CLUE_KINDS] = {0}, placed = 0;
        uint32_t end = own->first[node + 1];
        for (uint32_t i = first; i < end; i++) {
            uint32_t clue = own->terms.items[i].other;
            sizes[self->kinds[clue]] += rarity[clue] > 0 ? 1 : w->UNSHARED_CLUE;
            placed += rarity[clue] > 0 && self->kinds[clue] == BP_CLUE_LEAF;
        }
        sizes[BP_CLUE_NEIGHBOURS] = 1;
        for (uint32_t i = first; i < end; i++) {
            uint32_t clue = own->terms.items[i].other, kind = self->kinds[clue];
            if (rarity[clue] > 0)
                own->terms.items[kept++] = (term){node, clue, sqrtf(weights[kind] * rarity[clue] / sizes[kind])};
        }
        own->length[node] = logf((float)graph->nodes.items[node].insns + 2), own->placed[node] = placed > 0;
        first = end, own->first[node + 1] = kept;
    }
    own->terms.count = kept;
}

/* Lines mislead in a function that was rewritten. There few of them agree in their columns. */
static float trust_in_source(const bp_likeness *self, uint32_t clues, const uint32_t *theirs, const uint32_t *ours) {
    float both = 0, old = 0, new = 0;
    for (uint32_t clue = 0; clue < clues; clue++)
        if (self->kinds[clue] == BP_CLUE_COLUMN)
            both += theirs[clue] && ours[clue], old += theirs[clue] > 0, new += ours[clue] > 0;
    if (!both) return 0;
    float share = both / fminf(old, new) / self->d->weights->FULL_AGREEMENT;
    return fminf(share, 1) * (self->d->repair->source->is_probes ? self->d->weights->PROBES : 1);
}

static uint32_t first_case(const bp_likeness *self, const side *own, uint32_t node) {
    BP_EACH_IN(const term, each, &own->terms, own->first, node)
    if (self->kinds[each->other] == BP_CLUE_CASE) return each->other;
    return BP_NONE;
}

/* One new case can shift all the others. Blocks whose code is unique and unchanged show whether it did. */
static float trust_in_cases(const bp_likeness *self, uint32_t clues, const uint32_t *theirs, const uint32_t *ours) {
    uint32_t *old_nodes = BP_NEW(&self->d->arena, uint32_t, clues);
    BP_EACH(const term, each, &self->theirs.terms) old_nodes[each->other] = each->owner;
    float kept = 1, all = 1;
    BP_EACH(const term, each, &self->ours.terms) {
        uint32_t clue = each->other;
        if (self->kinds[clue] != BP_CLUE_STRONG_HASH || theirs[clue] != 1 || ours[clue] != 1) continue;
        uint32_t old = first_case(self, &self->theirs, old_nodes[clue]),
                 new = first_case(self, &self->ours, each->owner);
        if (old != BP_NONE && new != BP_NONE) all++, kept += old == new;
    }
    return kept / all;
}

bp_likeness *bp_compare_graphs(bp_drafter *d, const bp_graph *old, const bp_graph *new) {
    const bp_weights *w = d->weights;
    bp_arena *arena = &d->arena;
    size_t most = old->tokens.count + new->tokens.count;
    bp_likeness *self = BP_NEW(arena, bp_likeness, 1);
    *self = (bp_likeness){d, old, new, .kinds = BP_NEW(arena, uint8_t, most), .loaded = BP_NONE};
    uint32_t *theirs = BP_NEW(arena, uint32_t, most), *ours = BP_NEW(arena, uint32_t, most),
             *latest = BP_NEW(arena, uint32_t, most);
    bp_numbering clues = {0};
    list_clues(self, old, &clues, &self->theirs, theirs, latest);
    list_clues(self, new, &clues, &self->ours, ours, latest);

    float weights[BP_CLUE_KINDS] = {w->STRONG_HASH,     w->LOOSE_HASH,          w->SHARED_CALLEE,    w->SAME_COLUMN,
                                    w->SAME_LINE,       w->SAME_LINE_ELSEWHERE, w->SAME_BRANCH_LINE, w->CONSTANTS,
                                    w->SAME_CASE_INDEX, w->SAME_FRAME,          w->MNEMONICS,        w->NEIGHBOUR_HASH};
    self->trust = trust_in_source(self, clues.count, theirs, ours);
    for (uint32_t kind = 0; kind < BP_CLUE_KINDS; kind++) weights[kind] *= is_source(kind) ? self->trust : 1;
    if (d->repair->old_code) weights[BP_CLUE_CASE] *= trust_in_cases(self, clues.count, theirs, ours);
    float *rarity = BP_NEW(arena, float, clues.count);
    for (uint32_t clue = 0; clue < clues.count; clue++)
        if (theirs[clue] && ours[clue])
            rarity[clue] = 1 / (1 + w->COMMON_CLUE * logf((float)theirs[clue] * (float)ours[clue]));
    weigh(self, old, &self->theirs, rarity, weights);
    weigh(self, new, &self->ours, rarity, weights);

    BP_EACH(const term, each, &self->theirs.terms)
    if (self->kinds[each->other] < BP_CLUE_FRAME && each->value > 0)
        BP_ADD(arena, &self->postings.terms, (term){each->other, each->owner, 0});
    self->postings.first = BP_GROUP(arena, &self->postings.terms, clues.count);
    self->values = BP_NEW(arena, float, clues.count);
    if ((uint64_t)old->size * new->size <= MOST_KNOWN) self->known = BP_NEW(arena, float, old->size * new->size);
    return self;
}

void bp_find_alike(bp_likeness *self, uint32_t node, bp_u32_vector *found) {
    const term *postings = self->postings.terms.items;
    float place = self->new->nodes.items[node].place;
    if (!node) BP_ADD(&self->d->arena, found, 0);
    BP_EACH_IN(const term, each, &self->ours.terms, self->ours.first, node) {
        uint32_t first = self->postings.first[each->other], end = self->postings.first[each->other + 1];
        if (end - first > MOST_ALIKE && self->kinds[each->other] > BP_CLUE_BRANCH) continue;
        while (end - first > MOST_ALIKE) {
            uint32_t middle = first + (end - first) / 2, step = (end - first - MOST_ALIKE + 1) / 2;
            if (self->old->nodes.items[postings[middle].other].place < place) first += step;
            else end -= step;
        }
        while (first < end) BP_ADD(&self->d->arena, found, postings[first++].other);
    }
}

static void load(bp_likeness *self, uint32_t node, bool is_wanted) {
    BP_EACH_IN(const term, each, &self->ours.terms, self->ours.first, node)
    self->values[each->other] = is_wanted * each->value;
    self->loaded = node;
}

static float rate(bp_likeness *self, uint32_t node, uint32_t old_node) {
    const bp_weights *w = self->d->weights;
    if (self->loaded != node) {
        if (self->loaded != BP_NONE) load(self, self->loaded, false);
        load(self, node, true);
    }
    const bp_node *ours = &self->new->nodes.items[node], *theirs = &self->old->nodes.items[old_node];
    uint32_t degree = bp_degree(self->new, node), old_degree = bp_degree(self->old, old_node);
    float score = -w->NO_PARTNER;
    BP_EACH_IN(const term, each, &self->theirs.terms, self->theirs.first, old_node)
    score += each->value * self->values[each->other];
    score -= w->OTHER_LINES * self->trust * self->ours.placed[node] * self->theirs.placed[old_node];
    score += w->SAME_DEGREE * (degree == old_degree || (degree > 2 && old_degree > 2));
    score -= w->NEVER_RAN * (!theirs->count && !theirs->events);
    score += w->SAME_LENGTH * (ours->insns == theirs->insns);
    score -= w->LENGTH_RATIO * fabsf(self->ours.length[node] - self->theirs.length[old_node]);
    score -= w->POSITION * fabsf(ours->place - theirs->place);
    score -= w->OTHER_CALLS * (float)bp_least(fabs((double)ours->calls - theirs->calls), 2);
    score += w->BOTH_ENTRIES * (!node && !old_node && self->old->pieces.items->routine->blocks->bid == 0);
    if (ours->condition != BP_NO_CONDITION) score += w->SAME_TEST * (ours->condition / 2 == theirs->condition / 2);
    return bp_exp(score);
}

float bp_prior_odds(bp_likeness *self, uint32_t node, uint32_t old_node) {
    if (!self->known) return rate(self, node, old_node);
    float *known = &self->known[(size_t)node * self->old->size + old_node];
    return *known ? *known : (*known = rate(self, node, old_node));
}
