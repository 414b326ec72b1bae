/* What a function does, however its blocks are cut: a block that was split or merged has no one partner, but its
 * instructions, lines and calls still run as often. */
#include "core/repair/network.h"

#define KIND(name) (1u << BP_CLUE_##name)

enum { OLD, NEW };

typedef struct {
    uint32_t latest[2], holders[2];
    double runs[2];
} activity;

typedef BP_VECTOR(activity) activities;

/* By clue. `counts` may be NULL. */
static activities list_activities(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts, uint32_t kinds) {
    bp_numbering clues = {0};
    activities found = {0};
    for (int side = OLD; side <= NEW; side++) {
        const bp_graph *graph = side == OLD ? pairing->old : pairing->new;
        BP_EACH(const bp_token, token, &graph->tokens) {
            if (!(kinds >> token->kind & 1)) continue;
            uint32_t clue = bp_number(&d->arena, &clues, token->key * 16 + token->kind);
            if (clue == found.count) BP_ADD(&d->arena, &found, (activity){.latest = {BP_NONE, BP_NONE}});
            activity *own = &found.items[clue];
            if (own->latest[side] == token->node) continue;
            own->latest[side] = token->node, own->holders[side]++;
            own->runs[side] += side == OLD ? graph->nodes.items[token->node].count
                               : counts    ? counts->nodes[token->node]
                                           : 0;
        }
    }
    return found;
}

void bp_wish_for_unique_clues(bp_drafter *d, bp_network *network, const bp_pairing *pairing) {
    const bp_routine *old = pairing->old->pieces.items->routine;
    if (!old->has_cfg && !old->frames.count) return;
    activities all = list_activities(d, pairing, NULL, KIND(LINE) | KIND(BRANCH) | KIND(CONSTANT));
    BP_EACH(const activity, each, &all)
    if (each->holders[OLD] == 1 && each->holders[NEW] == 1)
        bp_wish_for(d, network, each->latest[NEW], each->runs[OLD], d->weights->UNIQUE_CLUE);
}

double bp_same_activity(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts) {
    activities all = list_activities(d, pairing, counts, KIND(CALLEE) | KIND(LEAF) | KIND(CONSTANT) | KIND(MNEMONIC));
    double both = 0, either = 1;
    BP_EACH(const activity, each, &all)
    if (each->holders[OLD] && each->holders[NEW])
        both += 2 * bp_least(each->runs[OLD], each->runs[NEW]), either += each->runs[OLD] + each->runs[NEW];
    return both / either;
}
