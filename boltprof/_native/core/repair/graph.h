/* What the steps of one draft share. In order: read functions (routines.c), splice callees into them where the other
 * side has inlined these (splicing.c), pair the nodes (likeness.c, beliefs.c) and the edges (edges.c), find the counts
 * (counts.c, loops.c or samples.c), and write them (writing.c). */
#pragma once

#include "core/repair/arena.h"
#include "core/repair/repair.h"

typedef enum {
    BP_CLUE_STRONG_HASH,
    BP_CLUE_LOOSE_HASH,
    BP_CLUE_CALLEE,
    BP_CLUE_COLUMN, /* a place in the source: with its column and its inline stack, */
    BP_CLUE_LINE,   /* with the stack alone, */
    BP_CLUE_LEAF,   /* or with neither */
    BP_CLUE_BRANCH, /* the place of the branch that ends a block */
    BP_CLUE_CONSTANT,
    BP_CLUE_CASE, /* an index of a jump table that leads here */
    /* These are too common to look for, and only rate what the others found. */
    BP_CLUE_FRAME,
    BP_CLUE_MNEMONIC,
    BP_CLUE_NEIGHBOURS,
    BP_CLUE_KINDS
} bp_clue_kind;

/* A place in the source is kept as frame, line and column, since its stack depends on where the routine is spliced. */
typedef struct {
    uint32_t block, offset, kind, frame;
    uint64_t key;
} bp_clue;

typedef struct {
    uint32_t block, offset; /* the offset is in the block */
    uint32_t flow;          /* BP_FLOW_PLAIN where a profile does not tell */
    uint32_t callee, entry; /* the new function and the old entry, for a site that has one callee */
    uint32_t function;      /* the very one that a new site calls, where `callee` may be its kin */
    uint32_t first_record, end_record;
    uint32_t frame, line;
    uint64_t target;
    double count;
} bp_site;

typedef struct {
    uint32_t from, to; /* `to` is BP_NONE for a block that the profile leaves out */
    double count, missed;
} bp_edge;

enum { BP_NO_CONDITION = 255 };

typedef struct {
    uint32_t bid, insns, flags;
    uint8_t condition; /* of its first edge; the opposite differs in the lowest bit */
    float place;       /* from 0 to 1 */
    uint64_t hash;
    double count, entered, events;
} bp_routine_block;

/* One function, old or new, as it was read. */
typedef struct {
    uint32_t function, entry; /* one of them */
    uint32_t size, nblocks;   /* the blocks that are known, and all */
    bool has_cfg;             /* or else it is what the profile lists */
    bp_routine_block *blocks;
    BP_VECTOR(bp_edge) edges;
    BP_VECTOR(bp_site) sites;
    BP_VECTOR(bp_clue) clues;
    BP_VECTOR(bp_frame) frames;
    uint32_t *first_edge, *first_site, *first_clue;
    double entered;
} bp_routine;

/* A routine's place in a graph. */
typedef struct {
    const bp_routine *routine;
    uint32_t *nodes; /* by block: where it starts */
    uint32_t *edges; /* by edge */
    uint32_t *calls; /* by site */
    uint32_t gate;   /* the node that runs as often as it is called; BP_NONE for the graph's own function */
    uint32_t call;   /* the one that it is spliced at */
    double scale;
} bp_piece;

typedef struct {
    uint32_t node;
    const bp_site *site;
    uint64_t key; /* the same for this site in every graph of one function */
    double scale;
    bool is_spliced;
} bp_call;

typedef struct {
    uint32_t insns, calls, piece;
    bool is_way_in;
    bool is_remote; /* an old one, far from any that ran. It would only be a rival to those */
    uint8_t condition;
    float place;
    double count, events;
} bp_node;

typedef struct {
    uint32_t node, kind;
    uint64_t key;
} bp_token;

/* A function with the routines that are spliced into it. Node 0 is the entry, and nodes follow the addresses. */
typedef struct {
    BP_VECTOR(bp_node) nodes;
    BP_VECTOR(bp_edge) edges;
    BP_VECTOR(bp_call) calls;
    BP_VECTOR(bp_token) tokens;
    BP_VECTOR(bp_piece) pieces;
    uint32_t *first_edge, *first_call, *first_token;
    uint32_t size;
    bp_numbering called;  /* the functions that are called and not spliced; in an old graph, those whose calls ran */
    bp_numbering inlined; /* the source functions that it holds, alone and with the lines of their calls */
    bool has_indirect_calls;
} bp_graph;

typedef struct {
    uint32_t row, column; /* a new node and an old one, or the reverse in `by_old` */
    float belief;
} bp_cell;

typedef struct {
    BP_VECTOR(bp_cell) cells;
    uint32_t *first;
    float *sums; /* by row; none is above 1 */
} bp_sparse;

typedef struct {
    uint32_t edge, old_edge;
    float belief;
} bp_edge_pair;

/* Two graphs, and what is believed of them. */
typedef struct {
    const bp_graph *old, *new;
    bp_sparse by_new, by_old;
    BP_VECTOR(bp_edge_pair) edges;
} bp_pairing;

/* The counts of a new graph. */
typedef struct {
    double *nodes, *edges, *entering; /* for samples, `nodes` alone */
    double *miss_rates;               /* by edge */
    double total, backed;
} bp_counts;

typedef struct {
    const bp_repair *repair;
    const bp_weights *weights;
    bp_arena arena;
    bp_drafts *out;
    size_t task;
    bp_numbering read; /* into `routines` */
    BP_VECTOR(const bp_routine *) routines;

    /* These outlive a task. */
    bp_cfg cfg;
    bp_positions positions;
    bp_u8_vector text;
    bp_u64_vector hashes;
    struct bp_simplex *simplex;
} bp_drafter;

static inline void bp_take_note(bp_drafter *d, bp_note_kind kind, uint32_t subject, double amount) {
    bp_require(&d->arena, BP_PUSH(&d->out->notes, (bp_note){(double)d->task, kind, subject, amount}));
}

static inline uint32_t bp_degree(const bp_graph *graph, uint32_t node) {
    return graph->first_edge[node + 1] - graph->first_edge[node];
}

static inline double bp_work_of(const bp_graph *old) {
    double work = 0;
    BP_EACH(const bp_edge, edge, &old->edges) work += edge->count;
    return work;
}

static inline bool bp_is_direct(const bp_site *site) { return BP_DIRECT_FLOWS >> site->flow & 1; }

static inline double bp_least(double a, double b) { return a < b ? a : b; }
static inline double bp_most(double a, double b) { return a > b ? a : b; }

/* e^x to within 0.3%, up to e^25. It is much of a repair's time, and gives the same bits with any C library. */
static inline float bp_exp(float x) {
    float power = (x < -80 ? -80 : x > 25 ? 25 : x) * 1.442695f + 127;
    int32_t whole = (int32_t)power;
    float part = power - (float)whole, found;
    whole <<= 23;
    memcpy(&found, &whole, sizeof found);
    return found * (1 + part * (0.6602f + 0.3398f * part));
}

/* routines.c. Each is read once in a task. A new function without a CFG has size 0. */
const bp_routine *bp_old_routine(bp_drafter *d, uint32_t entry);
const bp_routine *bp_new_routine(bp_drafter *d, uint32_t function);

/* The most blocks that an old routine has, without reading it. */
uint32_t bp_old_size(const bp_repair *repair, uint32_t entry);

/* clues.c: those of the CFG at hand, and those of the positions at hand. */
void bp_add_code_clues(bp_drafter *d, bp_routine *routine);
void bp_add_source_clues(bp_drafter *d, bp_routine *routine, const uint32_t *block_of_row);

/* splicing.c. `other` is the graph that this one is to resemble, if there is one yet. A wanted call is spliced with
 * the function given for it. */
typedef struct {
    bp_numbering calls; /* by key */
    bp_u32_vector functions;
} bp_wanted;

bp_graph *bp_build_graph(bp_drafter *d, const bp_routine *root, const bp_graph *other, const bp_wanted *wanted);

/* outlining.c: adds the calls that code may have moved behind, and says whether there were any. */
bool bp_want_outlined(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts, bp_wanted *wanted);

/* likeness.c */
typedef struct bp_likeness bp_likeness;
bp_likeness *bp_compare_graphs(bp_drafter *d, const bp_graph *old, const bp_graph *new);

/* Adds the old nodes that share a rare clue with the new one. Some come more than once. */
void bp_find_alike(bp_likeness *likeness, uint32_t node, bp_u32_vector *found);

/* The odds that two nodes are the same, by themselves alone. Asking for one new node at a time is quickest. */
float bp_prior_odds(bp_likeness *likeness, uint32_t node, uint32_t old_node);

/* beliefs.c */
void bp_pair_graphs(bp_drafter *d, bp_pairing *pairing, bool thorough);

static inline float bp_belief(const bp_pairing *pairing, uint32_t node, uint32_t old_node) {
    BP_EACH_IN(const bp_cell, cell, &pairing->by_new.cells, pairing->by_new.first, node)
    if (cell->column == old_node) return cell->belief;
    return 0;
}

/* edges.c */
void bp_pair_edges(bp_drafter *d, bp_pairing *pairing);

/* For each new node, how strongly even the best way to it from the entry is believed never to be taken, up to 1. */
float *bp_coldness(bp_drafter *d, const bp_pairing *pairing);

/* counts.c */
bp_counts bp_infer_counts(bp_drafter *d, const bp_pairing *pairing, bool thorough);
bp_counts bp_blend_counts(bp_drafter *d, const bp_pairing *pairing, const bp_counts *drafts, const double *votes,
                          size_t count);
bp_counts bp_guess_counts(bp_drafter *d, const bp_graph *graph, double calls);

/* activity.c: from 0 to 1, how far the new counts run the same instructions, lines and calls as the old ones. */
double bp_same_activity(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts);

/* loops.c: by edge, counts from the graph's shape alone. Loops repeat until the edges add up to `work`, if that is
 * more than one pass gives. `coldness` may be NULL. */
double *bp_spread(bp_drafter *d, const bp_graph *graph, const float *coldness, double calls, double work);

/* samples.c. An old routine that has a CFG gets paces for counts, and its sites get their callees. */
void bp_estimate_counts(bp_drafter *d, bp_routine *routine);
void bp_survey_calls(bp_drafter *d, uint32_t entry);
bp_counts bp_move_samples(bp_drafter *d, const bp_pairing *pairing);

/* writing.c. `pairing->old` is NULL for a guess. */
void bp_write_pieces(bp_drafter *d, const bp_pairing *pairing, const bp_counts *counts);
void bp_carry(bp_drafter *d, const bp_task *task);
