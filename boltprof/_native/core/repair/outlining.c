/* Finds code that has moved out of a function: into one that it calls now, or behind a pointer. */
#include "core/repair/graph.h"

enum {
    REACH = 12,
    MOST_SITES = 4,
    MOST_TRIED = 64
}; /* functions on each side, within which a moved one is looked for */

static bool want(bp_drafter *d, bp_wanted *wanted, const bp_call *call, uint32_t function) {
    if (bp_number(&d->arena, &wanted->calls, call->key) < wanted->functions.count) return false;
    BP_ADD(&d->arena, &wanted->functions, function);
    return true;
}

static uint64_t leaf_key(const bp_routine *routine, const bp_clue *clue) {
    if (clue->kind != BP_CLUE_COLUMN) return clue->key * 16 + clue->kind;
    return bp_combine(routine->frames.items[clue->frame].function, (uint32_t)clue->key) * 16 + BP_CLUE_LEAF;
}

/* The old counts that found no place, by the clues of their nodes. */
typedef struct {
    bp_numbering clues;
    BP_VECTOR(double) counts;
    double by_kind[BP_CLUE_KINDS], total;
} leftovers;

static leftovers find_leftovers(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts) {
    const bp_graph *old = pairing->old;
    leftovers found = {0};
    for (uint32_t node = 0; node < old->size; node++) {
        double count = d->repair->samples ? old->nodes.items[node].events : old->nodes.items[node].count, left = count;
        BP_EACH_IN(const bp_cell, cell, &pairing->by_old.cells, pairing->by_old.first, node)
        left -= cell->belief * bp_least(count, counts->nodes[cell->column]);
        if (!(2 * left > count)) continue;
        found.total += left;
        BP_EACH_IN(const bp_token, token, &old->tokens, old->first_token, node) {
            if (token->kind != BP_CLUE_LOOSE_HASH && token->kind != BP_CLUE_LEAF) continue;
            uint32_t number = bp_number(&d->arena, &found.clues, token->key * 16 + token->kind);
            if (number == found.counts.count) BP_ADD(&d->arena, &found.counts, 0);
            found.counts.items[number] += left, found.by_kind[token->kind] += left;
        }
    }
    return found;
}

/* From 0 to 1: how much of what was left over the function holds, by hashes or by lines. */
static double holds(bp_drafter *d, const leftovers *left, uint32_t function) {
    const bp_routine *routine = bp_new_routine(d, function);
    bool *seen = BP_NEW(&d->arena, bool, left->clues.count);
    double hashes = 0, lines = 0;
    BP_EACH(const bp_clue, clue, &routine->clues) {
        uint32_t number = bp_number_of(&left->clues, leaf_key(routine, clue));
        if (number == BP_NONE || seen[number]) continue;
        seen[number] = true, *(clue->kind == BP_CLUE_COLUMN ? &lines : &hashes) += left->counts.items[number];
    }
    hashes /= left->by_kind[BP_CLUE_LOOSE_HASH] + 1e-9, lines /= left->by_kind[BP_CLUE_LEAF] + 1e-9;
    if (d->repair->samples && !d->repair->old_code) hashes *= hashes; /* no call or edge would expose a wrong guess */
    return bp_most(hashes, lines) + 0.01 * bp_least(hashes, lines);
}

static uint32_t best_neighbour(bp_drafter *d, const leftovers *left, uint32_t root) {
    size_t count = d->repair->code->table->functions.count;
    uint32_t best = BP_NONE, tried = 0;
    double most = d->weights->MOVED_SHARE;
    for (uint32_t step = 1; step <= 2 * REACH * MOST_TRIED && tried < MOST_TRIED; step++) {
        uint32_t function = step % 2 ? root + (step + 1) / 2 : root - step / 2;
        if (function >= count || d->repair->holders[function] != BP_NONE) continue;
        double share = holds(d, left, function);
        if (share > most) most = share, best = function;
        tried++;
    }
    return best;
}

bool bp_want_outlined(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts, bp_wanted *wanted) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    leftovers left = find_leftovers(d, pairing, counts);
    double total = 0;
    BP_EACH(const bp_node, node, &old->nodes) total += d->repair->samples ? node->events : node->count;
    if (left.total <= d->weights->LEFTOVER_SHARE * total) return false;

    bool is_wanted = false, has_source = old->inlined.count && new->pieces.items->routine->frames.count;
    uint32_t tried = 0, pointers = 0;
    BP_EACH(const bp_call, call, &new->calls) {
        const bp_site *site = call->site;
        pointers += !call->is_spliced && !bp_is_direct(site);
        if (call->is_spliced || site->callee == BP_NONE || bp_has(&old->called, site->callee) ||
            site->target != bp_function_of(d->repair->code, site->function)->address)
            continue;
        bool runs = counts->nodes[call->node] > 0 && !has_source &&
                    (!d->repair->samples || old->pieces.items->routine->has_cfg);
        if (runs || (tried++ < MOST_TRIED && holds(d, &left, site->function) > d->weights->MOVED_SHARE))
            is_wanted |= want(d, wanted, call, site->function);
    }
    if (is_wanted || !pointers || 2 * left.total < total) return is_wanted;
    uint32_t moved = best_neighbour(d, &left, new->pieces.items->routine->function), sites = 0;
    for (int must_run = 1; moved != BP_NONE && must_run >= 0 && !sites; must_run--)
        BP_EACH(const bp_call, call, &new->calls)
    if (!call->is_spliced && !bp_is_direct(call->site) && (!must_run || counts->nodes[call->node] > 0) &&
        sites++ < MOST_SITES)
        is_wanted |= want(d, wanted, call, moved);
    return is_wanted;
}
