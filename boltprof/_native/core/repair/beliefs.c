#include "core/repair/beliefs.h"

#include <math.h>

static const float NEGLIGIBLE = 0.008f, SETTLED = 0.02f, MOST_SUPPORT = 25;

typedef struct {
    uint32_t index;
    float value;
} cell;

/* Rows of a sparse matrix. */
typedef struct {
    uint32_t *first;
    BP_VECTOR(cell) cells;
} sparse;

typedef struct {
    size_t rows, columns;
    sparse neighbours; /* by new block and kind */
    sparse speaks_for; /* by old neighbour and kind: the blocks that link to it */
    sparse believed;   /* by new block: the beliefs that are not negligible, which are few */
    float *by_row, *by_column, *sums, *strongest, *best, *support;
    uint32_t *best_at, *support_at;
} state;

static bool group_links(bp_links links, bool by_neighbour, sparse *groups) {
    size_t count = links.blocks * BP_LINK_KINDS;
    if (!(groups->first = calloc(count + 2, sizeof *groups->first)) || !BP_RESERVE(&groups->cells, links.count))
        return false;
    for (const bp_link *link = links.items; link < links.items + links.count; link++)
        groups->first[(by_neighbour ? link->neighbour : link->block) * BP_LINK_KINDS + link->kind + 2]++;
    for (size_t i = 0; i < count; i++) groups->first[i + 2] += groups->first[i + 1];
    for (const bp_link *link = links.items; link < links.items + links.count; link++) {
        uint32_t *next =
            &groups->first[(by_neighbour ? link->neighbour : link->block) * BP_LINK_KINDS + link->kind + 1];
        groups->cells.items[(*next)++] = (cell){by_neighbour ? link->block : link->neighbour, link->weight};
    }
    return true;
}

#define EACH_CELL(name, matrix, row)                                                \
    for (const cell *name = (matrix).cells.items + (matrix).first[row],             \
                    *name##_end = (matrix).cells.items + (matrix).first[(row) + 1]; \
         name < name##_end; name++)

/* `best` and `support` are all zeros before and after; the `_at` lists say where they are not in between. */
static void support_row(state *s, size_t row, float *odds) {
    size_t supported = 0;
    for (size_t kind = 0; kind < BP_LINK_KINDS; kind++) {
        size_t found = 0;
        EACH_CELL(link, s->neighbours, row * BP_LINK_KINDS + kind) {
            EACH_CELL(belief, s->believed, link->index) {
                float value = link->value * belief->value, *best = &s->best[belief->index];
                if (!(value > *best)) continue;
                if (*best == 0) s->best_at[found++] = belief->index;
                *best = value;
            }
        }
        while (found) {
            uint32_t neighbour = s->best_at[--found];
            EACH_CELL(link, s->speaks_for, neighbour * BP_LINK_KINDS + kind) {
                float value = link->value * s->best[neighbour];
                if (!(value > 0)) continue;
                if (s->support[link->index] == 0) s->support_at[supported++] = link->index;
                s->support[link->index] += value;
            }
            s->best[neighbour] = 0;
        }
    }
    while (supported) {
        uint32_t column = s->support_at[--supported];
        odds[column] *= expf(s->support[column] < MOST_SUPPORT ? s->support[column] : MOST_SUPPORT);
        s->support[column] = 0;
    }
}

/* These two go in eights, which compilers turn into vector instructions without being asked. */
static float dot(const float *restrict a, const float *restrict b, size_t count) {
    float lanes[8] = {0}, sum = 0;
    size_t at = 0;
    for (; at + 8 <= count; at += 8)
        for (size_t i = 0; i < 8; i++) lanes[i] += a[at + i] * b[at + i];
    for (; at < count; at++) sum += a[at] * b[at];
    for (size_t i = 0; i < 8; i++) sum += lanes[i];
    return sum;
}

static void add_scaled(float *restrict sums, const float *restrict row, float scale, size_t count) {
    size_t at = 0;
    for (; at + 8 <= count; at += 8)
        for (size_t i = 0; i < 8; i++) sums[at + i] += scale * row[at + i];
    for (; at < count; at++) sums[at] += scale * row[at];
}

static void compete(state *s, const float *odds) {
    for (int pass = 0; pass < 4; pass++) {
        memset(s->sums, 0, s->columns * sizeof *s->sums);
        for (size_t row = 0; row < s->rows; row++) {
            const float *cells = odds + row * s->columns;
            s->by_row[row] = pass ? 1 / (dot(cells, s->by_column, s->columns) + 1) : 1;
            add_scaled(s->sums, cells, s->by_row[row], s->columns);
        }
        for (size_t column = 0; column < s->columns; column++) s->by_column[column] = 1 / (s->sums[column] + 1);
    }
}

/* `*change` is the most that an old block's strongest belief has moved. */
static bool keep_believed(state *s, const float *odds, float *change) {
    s->believed.cells.count = 0;
    memset(s->sums, 0, s->columns * sizeof *s->sums);
    for (size_t row = 0; row < s->rows; row++) {
        const float *cells = odds + row * s->columns;
        if (dot(cells, s->by_column, s->columns) * s->by_row[row] > NEGLIGIBLE)
            for (uint32_t column = 0; column < s->columns; column++) {
                float belief = cells[column] * s->by_row[row] * s->by_column[column];
                if (!(belief > NEGLIGIBLE)) continue;
                if (!BP_PUSH(&s->believed.cells, (cell){column, belief})) return false;
                if (belief > s->sums[column]) s->sums[column] = belief;
            }
        s->believed.first[row + 1] = (uint32_t)s->believed.cells.count;
    }
    *change = 0;
    for (size_t column = 0; column < s->columns; column++) {
        *change = fmaxf(*change, fabsf(s->sums[column] - s->strongest[column]));
        s->strongest[column] = s->sums[column];
    }
    return true;
}

static bool settle(state *s, const float *prior_odds, unsigned rounds, float *odds) {
    size_t size = s->rows * s->columns * sizeof *odds;
    compete(s, memcpy(odds, prior_odds, size));
    for (unsigned round = 0; round < rounds; round++) {
        float change;
        if (!keep_believed(s, odds, &change)) return false;
        if (round && change < SETTLED) break;
        memcpy(odds, prior_odds, size);
        for (size_t row = 0; row < s->rows; row++) support_row(s, row, odds + row * s->columns);
        compete(s, odds);
    }
    for (size_t row = 0; row < s->rows; row++)
        for (size_t column = 0; column < s->columns; column++)
            odds[row * s->columns + column] *= s->by_row[row] * s->by_column[column];
    return true;
}

bool bp_settle_beliefs(const float *prior_odds, bp_links old_links, bp_links new_links, unsigned rounds,
                       float *beliefs) {
    size_t rows = new_links.blocks, columns = old_links.blocks;
    float *numbers = calloc(rows + 5 * columns, sizeof *numbers);
    uint32_t *places = calloc(rows + 1 + 2 * columns, sizeof *places);
    state s = {.rows = rows, .columns = columns};
    /* Room for one cell keeps the arrays of an empty matrix from being NULL. */
    bool done = numbers && places && BP_RESERVE(&s.believed.cells, rows) && BP_RESERVE(&s.neighbours.cells, 1) &&
                BP_RESERVE(&s.speaks_for.cells, 1) && group_links(new_links, false, &s.neighbours) &&
                group_links(old_links, true, &s.speaks_for);
    if (done) {
        s.by_row = numbers, s.by_column = s.by_row + rows, s.sums = s.by_column + columns;
        s.strongest = s.sums + columns, s.best = s.strongest + columns, s.support = s.best + columns;
        s.best_at = places, s.support_at = s.best_at + columns, s.believed.first = s.support_at + columns;
        done = settle(&s, prior_odds, rounds, beliefs);
    }
    free(numbers);
    free(places);
    free(s.neighbours.first);
    free(s.speaks_for.first);
    BP_FREE(&s.neighbours.cells);
    BP_FREE(&s.speaks_for.cells);
    BP_FREE(&s.believed.cells);
    return done;
}
