/* Runs the steps of each task. */
#include "core/repair/circulation.h"
#include "core/repair/graph.h"

enum { MOST_SPLICINGS = 3, MOST_ATTEMPTS = 3 };

static void write_bare(bp_drafter *d, const bp_routine *new, uint64_t calls) {
    bp_take_note(d, BP_NOTE_DRAFT, new->function, 0);
    bp_require(&d->arena, bp_add_entry(&d->out->rows, new->size, calls));
}

static void guess(bp_drafter *d, const bp_routine *new, uint64_t calls) {
    if (!new->size || d->repair->samples) {
        write_bare(d, new, calls);
        return;
    }
    bp_wanted nothing = {0};
    bp_pairing pairing = {.new = bp_build_graph(d, new, NULL, &nothing)};
    bp_counts counts = bp_guess_counts(d, pairing.new, (double)calls);
    bp_write_pieces(d, &pairing, &counts);
    bp_take_note(d, BP_NOTE_FLOW, 0, counts.total);
}

/* What one side splices in can show the other that more was inlined, so they take turns. */
static bp_pairing build_both(bp_drafter *d, const bp_routine *old, const bp_routine *new, const bp_wanted *wanted,
                             const bp_graph *earlier) {
    bp_pairing pairing = {.new = bp_build_graph(d, new, earlier, wanted)};
    for (int turn = 0; turn < MOST_SPLICINGS; turn++) {
        pairing.old = bp_build_graph(d, old, pairing.new, wanted);
        if (!new->frames.count || !old->frames.count || turn + 1 == MOST_SPLICINGS) break;
        size_t pieces = pairing.new->pieces.count;
        pairing.new = bp_build_graph(d, new, pairing.old, wanted);
        if (pairing.new->pieces.count == pieces) break;
    }
    return pairing;
}

static void mark_remote(bp_drafter *d, const bp_graph *old) {
    bp_node *nodes = old->nodes.items;
    bp_u32_vector near = {0};
    for (uint32_t node = 0; node < old->size; node++)
        if (!(nodes[node].is_remote = node && !nodes[node].count)) BP_ADD(&d->arena, &near, node);
    for (size_t step = 0, at = 0; step < (size_t)d->weights->COLD_REACH; step++)
        for (size_t end = near.count; at < end; at++) {
            uint32_t node = near.items[at];
            BP_EACH_IN(const bp_edge, edge, &old->edges, old->first_edge, node) {
                if (edge->to == BP_NONE || !nodes[edge->to].is_remote) continue;
                nodes[edge->to].is_remote = false;
                BP_ADD(&d->arena, &near, edge->to);
            }
        }
}

/* The share of the counts on which the old graph and the new one agree. */
static double merit_of(const bp_pairing *pairing, const bp_counts *counts) {
    return 2 * counts->backed / (bp_work_of(pairing->old) + counts->total + 1);
}

/* A wrong path can have the shape of the right one, but it runs other instructions. */
static double standing_of(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts) {
    const bp_weights *w = d->repair->weights;
    if (!pairing->old->pieces.items->routine->has_cfg) return w->MERIT * merit_of(pairing, counts);
    return w->SAME_ACTIVITY * bp_same_activity(d, pairing, counts);
}

static double paired_share(const bp_drafter *d, const bp_pairing *pairing) {
    double paired = 0, total = 0;
    for (uint32_t node = 0; node < pairing->old->size; node++) {
        double heat =
                   d->repair->samples ? pairing->old->nodes.items[node].events : pairing->old->nodes.items[node].count,
               best = 0;
        BP_EACH_IN(const bp_cell, cell, &pairing->by_old.cells, pairing->by_old.first, node)
        best = bp_most(best, cell->belief);
        paired += heat * best, total += heat;
    }
    return total ? bp_least(paired / total, 1) : 1;
}

/* Instrumentation counts nothing inside a function that is not simple. */
static bool counts_nothing(const bp_routine *old) {
    BP_EACH(const bp_edge, edge, &old->edges) if (edge->count) return false;
    BP_EACH(const bp_site, site, &old->sites) if (site->count) return false;
    return old->first_edge[1] > 0;
}

/* One wrong pair can send a hot loop's counts astray, but seldom under all variants of the weights. */
static void take_votes(bp_drafter *d, bp_pairing *pairing, bp_counts *counts) {
    bp_counts drafts[BP_MOST_VARIANTS] = {*counts};
    double merits[BP_MOST_VARIANTS] = {standing_of(d, pairing, counts)}, best = *merits;
    for (size_t at = 1; at < d->repair->variants; at++) {
        bp_pairing tried = {pairing->old, .new = pairing->new};
        d->weights = &d->repair->weights[at];
        bp_pair_graphs(d, &tried, true);
        drafts[at] = bp_infer_counts(d, &tried, true);
        if ((merits[at] = standing_of(d, &tried, &drafts[at])) > best) best = merits[at], *pairing = tried;
    }
    d->weights = d->repair->weights;
    for (size_t at = 0; at < d->repair->variants; at++) merits[at] = bp_exp((float)(merits[at] - best));
    *counts = bp_blend_counts(d, pairing, drafts, merits, d->repair->variants);
}

static void infer(bp_drafter *d, const bp_task *task) {
    const bp_routine *old = bp_old_routine(d, (uint32_t)task->entry),
                     *new = bp_new_routine(d, (uint32_t)task->function);
    bool thorough = task->kind >= BP_TASK_INFER_WELL;
    if (!old->size || !new->size || (!d->repair->samples && counts_nothing(old))) {
        write_bare(d, new, d->repair->profile.entry_exec.items[task->entry]);
        bp_take_note(d, BP_NOTE_PAIRED, 0, 1);
        return;
    }
    bp_wanted wanted = {0};
    bp_pairing pairing = {0};
    bp_counts counts = {0};
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (attempt && !(thorough && bp_want_outlined(d, &pairing, &counts, &wanted))) break;
        bp_pairing tried = build_both(d, old, new, &wanted, pairing.old);
        if (!d->repair->samples) mark_remote(d, tried.old);
        bp_pair_graphs(d, &tried, thorough);
        bp_counts found = d->repair->samples ? bp_move_samples(d, &tried) : bp_infer_counts(d, &tried, thorough);
        if (attempt && !d->repair->samples && merit_of(&tried, &found) < merit_of(&pairing, &counts)) break;
        pairing = tried, counts = found;
    }
    if (task->kind == BP_TASK_INFER_BEST && !d->repair->samples) take_votes(d, &pairing, &counts);
    bp_write_pieces(d, &pairing, &counts);
    bp_take_note(d, BP_NOTE_PAIRED, 0, paired_share(d, &pairing));
    bp_take_note(d, BP_NOTE_WORK, 0, bp_work_of(pairing.old));
    bp_take_note(d, BP_NOTE_FLOW, 0, counts.total);
    bp_take_note(d, BP_NOTE_BACKED, 0, counts.backed);
}

static bool run(bp_drafter *d, const bp_task *tasks, size_t count) {
    if (setjmp(d->arena.failure)) return false;
    for (d->task = 0; d->task < count; d->task++) {
        const bp_task *task = &tasks[d->task];
        if (task->kind == BP_TASK_GUESS) guess(d, bp_new_routine(d, (uint32_t)task->function), task->calls);
        else if (task->kind == BP_TASK_SURVEY) bp_survey_calls(d, (uint32_t)task->entry);
        else if (task->kind >= BP_TASK_INFER) infer(d, task);
        else bp_carry(d, task);
        bp_arena_release(&d->arena, NULL);
        d->read = (bp_numbering){0}, d->routines.items = NULL, d->routines.count = d->routines.capacity = 0;
    }
    return bp_end_rows(&d->out->rows);
}

bool bp_draft(const bp_repair *repair, const bp_task *tasks, size_t count, bp_drafts *drafts) {
    bp_drafter d = {.repair = repair, .weights = repair->weights, .out = drafts};
    bool done = run(&d, tasks, count);
    bp_arena_release(&d.arena, NULL);
    bp_cfg_deinit(&d.cfg);
    BP_FREE(&d.positions.frames), BP_FREE(&d.positions.marks), BP_FREE(&d.text), BP_FREE(&d.hashes);
    bp_simplex_destroy(d.simplex);
    bp_drop_pages(&repair->code->table->image);
    if (repair->old_code) bp_drop_pages(&repair->old_code->table->image);
    return done;
}
