/* Finds the place of each fdata record in a function's CFG. A function fits when all of its records have one. */
#pragma once

#include "core/cfg/cfg.h"

/* The columns of a finished bp_fdata_store that placing reads. */
typedef struct {
    size_t entry_count, row_count, leaving_count, arriving_count;
    const uint32_t *leaving, *first_leaving, *arriving, *first_arriving, *target;
    const uint8_t *kinds;
    const uint64_t *source_offset, *target_offset;
    bool samples, bolted;
} bp_fdata_view;

/* An entry, and the offset in the function that its own offsets count from. A function's first part has base 0, and
 * any others are named after its secondary entry points. */
typedef struct {
    uint32_t entry, base;
} bp_fdata_part;

BP_SHARED_ENUM(bp_record_fault,
    BP_RECORD_FITS,
    BP_RECORD_OUTSIDE,      /* one of its ends lies beyond the function */
    BP_RECORD_MID_BLOCK,    /* it leads into the middle of a block */
    BP_RECORD_NOT_A_BRANCH, /* nothing branches where it starts */
    BP_RECORD_NO_EDGE,
    BP_RECORD_MID_INSTRUCTION
);

BP_SHARED_ENUM(bp_placement_kind, BP_ON_BLOCK, BP_ON_EDGE, BP_ON_CALL);

/* A record's counts belong on a block, on its successor number `detail`, or on its call at offset `detail`. One record
 * may have several placements, or none. Summed by block, they give the rows of a YAML profile. */
typedef struct {
    uint32_t kind, row, block, detail;
} bp_placement;

enum { BP_PLACEMENT_FIELDS = 4 };

typedef struct {
    const uint32_t *functions;  /* one that is repeated in a row has its CFG built once */
    const uint32_t *first_part; /* one more than there are functions */
    const bp_fdata_part *parts;
    size_t count;
    bp_fdata_view records;
    bool keep_placements;
} bp_placing_request;

typedef struct {
    /* Per function: obstacle, block count, the number of records that do not fit, the fault and the row of the first
     * of them, and the number of its placements. */
    bp_u32_vector rows;
    bp_u32_vector placements; /* the fields of bp_placement */
} bp_placing;

/* Whether the entry's rows lie within the columns, as bp_place_records needs. */
bool bp_fdata_entry_is_sound(const bp_fdata_view *records, uint32_t entry);

/* False when memory runs out. */
bool bp_place_records(const bp_code *code, const bp_placing_request *request, bp_placing *placing);

/* Appends the placements of the request's function number `claim`, whose CFG this is. False when memory runs out. */
bool bp_place_claim(const bp_cfg *cfg, const bp_placing_request *request, size_t claim, bp_u32_vector *placements);
