/* Pairs old nodes with new ones, with a belief from 0 to 1 in each pair. Likeness alone settles those with rare clues.
 * In each round, paired nodes then speak for their neighbours, along edges and in address order, while rivals for one
 * node weaken each other (Sinkhorn's method). Only the pairs that something speaks for are ever looked at. */
#include <math.h>

#include "core/repair/graph.h"

enum { SUCCESSOR, PREDECESSOR, BEFORE, AFTER, LINK_KINDS };
enum {
    FARTHEST = 4,
    WIDEST_DETOUR = 8,
    WIDEST = 32,
    MOST_RIVALS = 12,
    LOUDEST = 4
}; /* a switch has too many neighbours to tell them apart */
static const float NEGLIGIBLE = 0.008f;

typedef struct {
    uint32_t group, other; /* a node and a kind, and the node at the other end */
    float weight;
} link;

typedef struct {
    BP_VECTOR(link) all;
    uint32_t *first;
} links;

typedef struct {
    uint32_t old;
    float prior, odds;
} candidate;

typedef struct {
    uint32_t count;
    candidate items[MOST_RIVALS];
} candidates;

/* What a new node last told its neighbours: the old nodes that it most believes itself to be. */
typedef struct {
    uint32_t count, old[LOUDEST];
    float beliefs[LOUDEST];
    bool is_news;
} voice;

enum { BATCH = 8 };
typedef uint32_t four_words __attribute__((vector_size(4 * LOUDEST), aligned(4)));
typedef float four_floats __attribute__((vector_size(4 * LOUDEST), aligned(4)));

/* It has room for a batch past its end. */
typedef struct {
    uint32_t *keys;
    float *values;
} list;

typedef struct {
    bp_drafter *d;
    bp_pairing *pairing;
    bp_likeness *likeness;
    links neighbours; /* of a new node */
    links speaks_for; /* by an old node, those that have it for a neighbour */
    candidates *rows;
    voice *voices;
    float *by_row, *by_column, *sums, *warmth;
    /* 0 between rows. `best` is by group of `speaks_for`, and the others are by old node. */
    float *best, *support, *priors;
    list far;         /* the other ends and the weights of `speaks_for` */
    list heard, said; /* for one row: by group of `speaks_for`, and by old node */
    size_t supported; /* the length of `said` */
    uint32_t *enough;
    uint8_t *is_barred; /* by old node: it is remote, or a rival already */
    candidate *rated;
    bp_u32_vector alike, rivals;
} state;

static void add_link(bp_arena *arena, links *to, uint32_t node, uint32_t kind, uint32_t other, float weight) {
    BP_ADD(arena, &to->all, (link){node * LINK_KINDS + kind, other, weight});
}

/* Links along the edges and against them, and weaker ones that join two in a row. An old node shares out a fixed
 * weight, the hotter edges getting more of it. */
static links link_by_edges(bp_drafter *d, const bp_graph *graph, bool is_old) {
    bp_arena *arena = &d->arena;
    links direct = {0}, found = {0};
    BP_EACH(const bp_edge, edge, &graph->edges) {
        if (edge->to == BP_NONE || (is_old && !edge->count && bp_degree(graph, edge->from) > WIDEST)) continue;
        float heat = is_old ? (float)sqrt(sqrt(edge->count)) + 0.5f : 1;
        add_link(arena, &direct, edge->from, SUCCESSOR, edge->to, heat);
        add_link(arena, &direct, edge->to, PREDECESSOR, edge->from, heat);
    }
    direct.first = BP_GROUP(arena, &direct.all, (size_t)graph->size * LINK_KINDS);
    for (uint32_t group = 0; is_old && group < graph->size * LINK_KINDS; group++) {
        float sum = 0;
        BP_EACH_IN(const link, each, &direct.all, direct.first, group) sum += each->weight;
        BP_EACH_IN(link, each, &direct.all, direct.first, group) each->weight /= sum;
    }
    found.all.capacity = direct.all.count + 2 * FARTHEST * (size_t)graph->size; /* with those in address order */
    BP_EACH(const link, each, &direct.all) {
        uint32_t onward = each->other * LINK_KINDS + each->group % LINK_KINDS;
        uint32_t detours = direct.first[onward + 1] - direct.first[onward];
        found.all.capacity += detours > WIDEST_DETOUR ? 0 : detours;
    }
    found.all.items = BP_NEW(arena, link, found.all.capacity);
    BP_EACH(const link, each, &direct.all) {
        uint32_t onward = each->other * LINK_KINDS + each->group % LINK_KINDS;
        BP_ADD(arena, &found.all, *each);
        if (direct.first[onward + 1] - direct.first[onward] > WIDEST_DETOUR) continue;
        BP_EACH_IN(const link, next, &direct.all, direct.first, onward)
        BP_ADD(arena, &found.all,
               (link){each->group, next->other, each->weight * next->weight * d->weights->ONE_BLOCK_BETWEEN});
    }
    return found;
}

static void link_nodes(state *s) {
    const bp_weights *w = s->d->weights;
    const bp_graph *old = s->pairing->old, *new = s->pairing->new;
    bp_arena *arena = &s->d->arena;
    s->speaks_for = link_by_edges(s->d, old, true);
    BP_EACH(link, each, &s->speaks_for.all) {
        uint32_t kind = each->group % LINK_KINDS;
        *each = (link){each->other * LINK_KINDS + kind, each->group / LINK_KINDS,
                       each->weight * (kind ? w->PREDECESSORS : w->SUCCESSORS)};
    }
    for (uint32_t node = 1; node < old->size; node++) {
        add_link(arena, &s->speaks_for, node - 1, BEFORE, node, w->ADDRESS_ORDER);
        add_link(arena, &s->speaks_for, node, AFTER, node - 1, w->ADDRESS_ORDER);
    }
    s->speaks_for.first = BP_GROUP(arena, &s->speaks_for.all, (size_t)old->size * LINK_KINDS);

    /* A profile skips the blocks that did not run, so the neighbour in address order may be a few blocks away. */
    uint32_t reach = old->pieces.items->routine->has_cfg ? 2 : FARTHEST;
    s->neighbours = link_by_edges(s->d, new, false);
    for (uint32_t node = 0; node < new->size; node++) {
        float nearness = 1;
        for (uint32_t later = node + 1; later <= node + reach && later < new->size; later++, nearness *= 0.8f) {
            add_link(arena, &s->neighbours, later, BEFORE, node, nearness);
            add_link(arena, &s->neighbours, node, AFTER, later, nearness);
        }
    }
    s->neighbours.first = BP_GROUP(arena, &s->neighbours.all, (size_t)new->size * LINK_KINDS);
}

static list new_list(bp_arena *arena, size_t length) {
    return (list){BP_NEW(arena, uint32_t, length + BATCH), BP_NEW(arena, float, length + BATCH)};
}

static void make_lists(state *s) {
    bp_arena *arena = &s->d->arena;
    const uint32_t *first = s->neighbours.first;
    size_t count = s->speaks_for.all.count, most = 0;
    for (uint32_t node = 0; node < s->pairing->new->size; node++, first += LINK_KINDS)
        if (first[LINK_KINDS] - *first > most) most = first[LINK_KINDS] - *first;
    s->far = new_list(arena, count), s->said = new_list(arena, count), s->heard = new_list(arena, most * LOUDEST);
    for (size_t i = 0; i < count; i++)
        s->far.keys[i] = s->speaks_for.all.items[i].other, s->far.values[i] = s->speaks_for.all.items[i].weight;
}

/* Adds those that are not rivals yet, with priors that are not known. */
static void add_rivals(state *s, const uint32_t *olds, size_t count) {
    uint32_t *restrict rivals = s->rivals.items;
    uint8_t *restrict is_barred = s->is_barred;
    size_t found = s->rivals.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t old = olds[i];
        rivals[found] = old, found += !is_barred[old], is_barred[old] = true;
    }
    s->rivals.count = found;
}

/* The lists below are short and their lengths vary, so a loop over each would mostly wait for mispredicted branches.
 * They are copied end to end instead, a whole batch at a time, and one loop without branches runs over them all. */

/* Lists the groups of `speaks_for` that the new node's neighbours believe in, and fills `best` for them. */
static size_t listen(state *s, uint32_t node) {
    uint32_t *restrict groups = s->heard.keys;
    float *restrict beliefs = s->heard.values, *restrict best = s->best;
    const link *near = s->neighbours.all.items + s->neighbours.first[node * LINK_KINDS],
               *end = s->neighbours.all.items + s->neighbours.first[(node + 1) * LINK_KINDS];
    size_t count = 0, found = 0;
    for (; near < end; near++) {
        const voice *heard = &s->voices[near->other];
        *(four_words *)(groups + count) = *(const four_words *)heard->old * LINK_KINDS + near->group % LINK_KINDS;
        *(four_floats *)(beliefs + count) = *(const four_floats *)heard->beliefs * near->weight;
        count += heard->count;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t group = groups[i];
        float before = best[group];
        best[group] = beliefs[i] > before ? beliefs[i] : before;
        groups[found] = group, found += (before <= 0) & (beliefs[i] > 0);
    }
    return found;
}

/* An old node gets, for each of its links, the best weighted belief between that neighbour and one of the new node's.
 */
static void gather_support(state *s, uint32_t node) {
    const uint32_t *first = s->speaks_for.first;
    const list far = s->far;
    uint32_t *restrict olds = s->said.keys, *restrict enough = s->enough;
    float *restrict values = s->said.values, *restrict support = s->support;
    size_t count = 0, rivals = 0;
    for (size_t found = listen(s, node); found--;) {
        uint32_t group = s->heard.keys[found];
        size_t start = first[group], length = first[group + 1] - start, at = 0;
        float best = s->best[group];
        s->best[group] = 0;
        if (length > 2 * WIDEST) continue;
        do {
            const four_floats *weights = (const four_floats *)(far.values + start + at);
            four_floats *weighted = (four_floats *)(values + count + at);
            memcpy(olds + count + at, far.keys + start + at, BATCH * sizeof *olds);
            weighted[0] = weights[0] * best, weighted[1] = weights[1] * best;
        } while ((at += BATCH) < length);
        count += length;
    }
    const float least = s->d->weights->LEAST_SUPPORT;
    for (size_t i = 0; i < count; i++) {
        uint32_t old = olds[i];
        float before = support[old], after = support[old] = before + values[i];
        enough[rivals] = old, rivals += (before < least) & (after >= least);
    }
    s->supported = count;
    add_rivals(s, enough, rivals);
}

static bool has_news(const state *s, uint32_t node) {
    for (uint32_t at = s->neighbours.first[node * LINK_KINDS]; at < s->neighbours.first[(node + 1) * LINK_KINDS]; at++)
        if (s->voices[s->neighbours.all.items[at].other].is_news) return true;
    return false;
}

/* Keeps the row sorted, best first. */
static void offer(candidate *row, uint32_t *count, candidate offered) {
    if (*count == MOST_RIVALS && offered.odds <= row[MOST_RIVALS - 1].odds) return;
    uint32_t at = *count - (*count == MOST_RIVALS);
    for (*count = at + 1; at && row[at - 1].odds < offered.odds; at--) row[at] = row[at - 1];
    row[at] = offered;
}

/* A candidate's place is the number of those that beat it, which takes no branch to find. */
static void keep_best(candidates *row, const candidate *rated, size_t count) {
    enum { FEW = 16 };
    size_t few = count < FEW ? count : FEW;
    float odds[FEW] = {0};
    int32_t places[FEW] = {0};
    for (size_t i = 0; i < few; i++) odds[i] = rated[i].odds;
    for (int32_t i = 0; i < (int32_t)few; i++)
        for (int32_t j = 0; j < FEW; j++) places[j] += (odds[i] > odds[j]) | ((odds[i] == odds[j]) & (i < j));
    candidate sorted[FEW] = {0};
    for (size_t i = 0; i < few; i++) sorted[places[i]] = rated[i];
    memcpy(row->items, sorted, sizeof row->items);
    row->count = few < MOST_RIVALS ? (uint32_t)few : MOST_RIVALS;
    for (size_t i = few; i < count; i++) offer(row->items, &row->count, rated[i]);
}

static void rate_row(state *s, uint32_t node, bool is_first_round) {
    candidates *row = &s->rows[node];
    uint32_t *rivals = s->rivals.items;
    size_t known = s->rivals.count = is_first_round ? 0 : row->count;
    s->supported = s->alike.count = 0;
    for (size_t i = 0; i < known; i++)
        s->is_barred[rivals[i] = row->items[i].old] = true, s->priors[i] = row->items[i].prior;
    if (is_first_round) bp_find_alike(s->likeness, node, &s->alike), add_rivals(s, s->alike.items, s->alike.count);
    else gather_support(s, node);
    size_t count = s->rivals.count;
    for (size_t i = known; i < count; i++) s->priors[i] = bp_prior_odds(s->likeness, node, rivals[i]);
    float warmth = s->warmth[node], least = s->d->weights->LEAST_ODDS;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        candidate rated = {rivals[i], s->priors[i], s->priors[i] * warmth * bp_exp(s->support[rivals[i]])};
        s->rated[kept] = rated, kept += rated.odds > least, s->is_barred[rated.old] = false;
    }
    keep_best(row, s->rated, kept);
    size_t columns = s->pairing->old->size;
    if (columns <= BATCH * s->supported) memset(s->support, 0, columns * sizeof *s->support);
    else
        for (size_t i = 0; i < s->supported; i++) s->support[s->said.keys[i]] = 0;
}

/* Scales rows and columns in turn, with odds of 1 for having no partner. */
static void compete(state *s) {
    uint32_t rows = s->pairing->new->size, columns = s->pairing->old->size;
    for (int pass = 0; pass < s->d->weights->SCALINGS; pass++) {
        memset(s->sums, 0, columns * sizeof *s->sums);
        for (uint32_t row = 0; row < rows; row++) {
            float sum = 1;
            if (pass) BP_EACH(const candidate, each, &s->rows[row]) sum += each->odds * s->by_column[each->old];
            float share = s->by_row[row] = 1 / sum;
            BP_EACH(const candidate, each, &s->rows[row]) s->sums[each->old] += each->odds * share;
        }
        for (uint32_t column = 0; column < columns; column++) s->by_column[column] = 1 / (s->sums[column] + 1);
    }
}

static float belief_in(const state *s, uint32_t row, const candidate *each) {
    return each->odds * s->by_row[row] * s->by_column[each->old];
}

/* A node tells its neighbours only of a notable change, so most rows are rated few times. Says whether any did. */
static bool speak(state *s, bool is_first_round) {
    bool any = false;
    for (uint32_t row = 0; row < s->pairing->new->size; row++) {
        voice now = {.is_news = true}, *before = &s->voices[row];
        BP_EACH(const candidate, each, &s->rows[row]) {
            float belief = belief_in(s, row, each);
            if (belief <= s->d->weights->LEAST_VOICE || (now.count == LOUDEST && belief <= now.beliefs[LOUDEST - 1]))
                continue;
            uint32_t at = now.count - (now.count == LOUDEST);
            for (now.count = at + 1; at && now.beliefs[at - 1] < belief; at--)
                now.beliefs[at] = now.beliefs[at - 1], now.old[at] = now.old[at - 1];
            now.beliefs[at] = belief, now.old[at] = each->old;
        }
        float change = 0;
        for (uint32_t i = 0; i < before->count; i++) s->best[before->old[i]] = before->beliefs[i];
        for (uint32_t i = 0; i < now.count; i++)
            change += fabsf(now.beliefs[i] - s->best[now.old[i]]), s->best[now.old[i]] = 0;
        for (uint32_t i = 0; i < before->count; i++) change += s->best[before->old[i]], s->best[before->old[i]] = 0;
        before->is_news = false;
        if (is_first_round ? now.count || before->count : change > s->d->weights->NEWS) *before = now, any = true;
    }
    return any;
}

static void keep_believed(state *s) {
    bp_sparse *believed = &s->pairing->by_new;
    believed->cells.count = 0;
    for (uint32_t row = 0; row < s->pairing->new->size; row++) {
        double sum = 0;
        BP_EACH(const candidate, each, &s->rows[row]) {
            float belief = belief_in(s, row, each);
            if (belief > NEGLIGIBLE) BP_ADD(&s->d->arena, &believed->cells, (bp_cell){row, each->old, belief});
            sum += belief;
        }
        believed->sums[row] = (float)bp_least(sum, 1), believed->first[row + 1] = (uint32_t)believed->cells.count;
    }
}

static void settle(state *s, unsigned rounds) {
    bp_pairing *pairing = s->pairing;
    for (unsigned round = 0; round <= rounds; round++) {
        for (uint32_t node = 0; node < pairing->new->size; node++)
            if (!round || has_news(s, node)) rate_row(s, node, round == 0);
        compete(s);
        if (round == rounds || !speak(s, round == 0)) break;
    }
    keep_believed(s);
    pairing->by_old = (bp_sparse){.sums = BP_NEW(&s->d->arena, float, pairing->old->size)};
    BP_EACH(const bp_cell, cell, &pairing->by_new.cells) {
        BP_ADD(&s->d->arena, &pairing->by_old.cells, (bp_cell){cell->column, cell->row, cell->belief});
        pairing->by_old.sums[cell->column] += cell->belief;
    }
    pairing->by_old.first = BP_GROUP(&s->d->arena, &pairing->by_old.cells, pairing->old->size);
    bp_pair_edges(s->d, pairing);
}

/* Where code has several copies, such as a loop specialised for each mode, the one behind live edges should win. */
static bool cool_dead_ends(state *s) {
    const bp_pairing *pairing = s->pairing;
    const float *coldness = bp_coldness(s->d, pairing);
    double suspect = 0, total = 0;
    BP_EACH(const bp_node, node, &pairing->old->nodes) total += node->count;
    BP_EACH(const bp_cell, cell, &pairing->by_new.cells)
    suspect += coldness[cell->row] * cell->belief * pairing->old->nodes.items[cell->column].count;
    for (uint32_t node = 0; node < pairing->new->size; node++)
        s->warmth[node] = expf(-s->d->weights->COLDNESS * coldness[node]);
    return suspect > s->d->weights->SUSPECT_SHARE * total;
}

static void copy_sparse(bp_arena *arena, bp_sparse *sparse, size_t rows) {
    BP_COPY(arena, sparse->cells.items, sparse->cells.capacity = sparse->cells.count);
    BP_COPY(arena, sparse->first, rows + 1), BP_COPY(arena, sparse->sums, rows);
}

/* A function may be paired many times, and the result is small beside what it took. */
static void keep_only_result(bp_arena *arena, bp_pairing *pairing, bp_chunk *start) {
    bp_chunk *end = bp_arena_mark(arena);
    copy_sparse(arena, &pairing->by_new, pairing->new->size), copy_sparse(arena, &pairing->by_old, pairing->old->size);
    BP_COPY(arena, pairing->edges.items, pairing->edges.capacity = pairing->edges.count);
    bp_arena_release_between(arena, start, end);
}

void bp_pair_graphs(bp_drafter *d, bp_pairing *pairing, bool thorough) {
    bp_arena *arena = &d->arena;
    uint32_t rows = pairing->new->size, columns = pairing->old->size;
    bp_chunk *start = bp_arena_mark(arena);
    state s = {d, pairing, .likeness = bp_compare_graphs(d, pairing->old, pairing->new)};
    float **by_row[] = {&s.by_row, &s.warmth, &pairing->by_new.sums};
    float **by_column[] = {&s.by_column, &s.sums, &s.support, &s.priors};
    for (size_t i = 0; i < BP_LENGTH(by_row); i++) *by_row[i] = BP_NEW(arena, float, rows);
    for (size_t i = 0; i < BP_LENGTH(by_column); i++) *by_column[i] = BP_NEW(arena, float, columns);
    s.rows = BP_NEW(arena, candidates, rows), s.voices = BP_NEW(arena, voice, rows);
    s.best = BP_NEW(arena, float, (size_t)columns *LINK_KINDS), s.enough = BP_NEW(arena, uint32_t, columns + 1);
    pairing->by_new.cells.items = BP_NEW(arena, bp_cell, pairing->by_new.cells.capacity = 2 * (size_t)rows);
    pairing->by_new.first = BP_NEW(arena, uint32_t, rows + 1);
    for (uint32_t row = 0; row < rows; row++) s.warmth[row] = 1;
    s.rivals.items = BP_NEW(arena, uint32_t, columns + 1), s.rated = BP_NEW(arena, candidate, columns);
    s.is_barred = BP_NEW(arena, uint8_t, columns);
    for (uint32_t old = 0; old < columns; old++) s.is_barred[old] = pairing->old->nodes.items[old].is_remote;
    link_nodes(&s);
    make_lists(&s);
    unsigned rounds = (unsigned)d->weights->ROUNDS;
    settle(&s, thorough ? rounds : rounds / 2);
    for (int again = 0; thorough && !d->repair->samples && again < 2 && cool_dead_ends(&s); again++) settle(&s, rounds);
    keep_only_result(arena, pairing, start);
}
