/* Drafts the entries of a repaired profile. A draft depends on its task and on a `bp_repair`, which nothing changes, so
 * any number of threads can draft at once and give the same rows. boltprof.repairing picks the pairs and the weights.
 */
#pragma once

#include "core/cfg/cfg.h"
#include "core/repair/rows.h"
#include "core/repair/weights.h"
#include "core/source/positions.h"

/* A function of the old binary, as the callee of sampled code. */
typedef struct {
    uint32_t function, entry; /* the new function, and its own entry; each may be BP_NONE */
    double calls;             /* the sum of the paces of the blocks that call it */
} bp_old_callee;

typedef struct {
    bp_weights weights[BP_MOST_VARIANTS]; /* the first are the usual ones */
    size_t variants;
    bp_rows profile;
    bool samples, depth_first;
    const bp_code *code, *old_code; /* the second may be NULL */
    bp_dialect dialect, old_dialect;
    const bp_source *source, *old_source; /* both or neither; old probes are found by entry, and lines by address */

    /* Each item is BP_NONE where it is not known. */
    const uint32_t *partners;         /* by entry: the new function */
    const uint32_t *old_functions;    /* by entry: the function of the old binary that it fits */
    const uint32_t *call_functions;   /* by call: the new function that it goes to */
    const uint32_t *call_entries;     /* by call: the callee's entry */
    const uint32_t *holders;          /* by new function: an entry that is paired with it */
    const uint32_t *kin;              /* by new function: itself or, for a clone without an entry, one that has one */
    const uint8_t *ever_called;       /* by new function */
    const bp_old_callee *old_callees; /* by old function, for samples alone */
    size_t old_callee_count;
} bp_repair;

BP_SHARED_ENUM(bp_task_kind,
    BP_TASK_CARRY,       /* the entry fits the function: its counts get the new ids and hashes */
    BP_TASK_COPY,        /* the same, and its hashes are right already */
    BP_TASK_INFER,       /* the code changed */
    BP_TASK_INFER_WELL,  /* the same, for a function that is worth more passes */
    BP_TASK_INFER_BEST, /* or worth an attempt with each variant of the weights */
    BP_TASK_SURVEY,      /* no draft: notes of the old functions that a sampled entry calls */
    BP_TASK_GUESS        /* nothing is known but how often the function is called */
);

typedef struct {
    uint64_t kind, entry, function, calls;
} bp_task;

/* What a task found beside its rows. Each note has a subject and an amount. */
BP_SHARED_ENUM(bp_note_kind,
    BP_NOTE_DRAFT,     /* the next entry of the rows is for this function; a task's first is for its own */
    BP_NOTE_INLINED,   /* this share of the entry's counts is now within the draft */
    BP_NOTE_CALLED,    /* so many calls go to this function, which has no entry and no draft for them */
    BP_NOTE_INDIRECT,  /* an indirect call goes to this function */
    BP_NOTE_GAINED,    /* this function gets so many more calls, or fewer */
    BP_NOTE_PAIRED,    /* the share of the old counts whose blocks found a partner */
    BP_NOTE_WORK,      /* the sum of the old edges, with those of callees that were spliced in */
    BP_NOTE_FLOW,      /* the sum of the inferred edges */
    BP_NOTE_BACKED     /* the part of that sum which old counts vouch for */
);

typedef struct {
    double task, kind, subject, amount;
} bp_note;

typedef struct {
    bp_rows rows;
    BP_VECTOR(bp_note) notes;
} bp_drafts;

/* Tasks must name entries and functions that exist. False when memory runs out. */
bool bp_draft(const bp_repair *repair, const bp_task *tasks, size_t count, bp_drafts *drafts);
