/* Builds many CFGs, one after the other, and keeps only what a verdict needs. */
#pragma once

#include "core/cfg/fit.h"
#include "core/cfg/spelling.h"

typedef struct {
    const uint32_t *functions;
    const uint32_t *entries; /* the entry to check against each function, or NULL */
    size_t count;
    bp_profile_shape profile;
    bool depth_first, std_hash;
    bool with_places; /* needs `entries` */
    bp_dialect dialect;
} bp_survey_request;

typedef struct {
    bp_u32_vector rows;   /* per function: obstacle, block count, then the fields of bp_misfit */
    bp_u64_vector hashes; /* 0 for a function with no CFG */
    /* If asked for: each record that fits, as its place and its row in the profile. A place holds offsets in the
     * function: `source << 32 | target` for an edge, a block's for samples, `site << 32 | is indirect` for a call. */
    bp_u64_vector inside, calls;
    bp_u64_vector ends; /* of both, for each function */
} bp_survey;

bool bp_run_survey(const bp_code *code, const bp_survey_request *request, bp_survey *survey);

/* bp_scan, and on the way a survey of functions that ascend within its range, which spares decoding them twice.
 * A row holds only if its function turns out to be isolated. The dialect must be the current one. */
bool bp_scan_and_survey(bp_code *code, uint32_t first, uint32_t end, bp_findings *findings,
                        const bp_survey_request *request, bp_survey *survey);

/* A survey under way. */
typedef struct {
    const bp_survey_request *request;
    bp_survey *survey;
    size_t next; /* among the request's functions */
    bp_cfg cfg;
    bp_old_speller old;
    bp_u8_vector text;
} bp_surveyor;

bool bp_surveyor_init(bp_surveyor *surveyor, const bp_code *code, const bp_survey_request *request, bp_survey *survey);
void bp_surveyor_deinit(bp_surveyor *surveyor);

/* Adds the row of the next function, whose graph is in `cfg`. */
bool bp_survey_next(bp_surveyor *surveyor);

/* Three numbers for each call, tail call and indirect jump: its offset, its bp_flow, and its target or 0. */
bool bp_list_sites(const bp_cfg *cfg, bp_u64_vector *sites);

/* Two offsets for each block: the instructions by which its first edge and its other edges leave. */
bool bp_list_exits(const bp_cfg *cfg, bp_u32_vector *exits);
