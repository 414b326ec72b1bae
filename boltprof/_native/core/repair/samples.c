/* Moves samples. They measure time, not counts: they need not balance, but a function keeps their sum. */
#include "core/repair/graph.h"

bp_counts bp_move_samples(bp_drafter *d, const bp_pairing *pairing) {
    const bp_graph *old = pairing->old, *new = pairing->new;
    bp_counts counts = {.nodes = BP_NEW(&d->arena, double, new->size)};
    BP_EACH(const bp_cell, cell, &pairing->by_new.cells) {
        double events = old->nodes.items[cell->column].events;
        counts.nodes[cell->row] += events * cell->belief / pairing->by_old.sums[cell->column];
        counts.backed += events * cell->belief;
    }
    BP_EACH(const bp_node, node, &old->nodes) counts.total += node->events;
    return counts;
}
