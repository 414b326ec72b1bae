/* Checks the blocks, calls and edges of one profile entry against a CFG. */
#pragma once

#include "core/cfg/cfg.h"

/* The profile's columns that the check reads. A "first" column has one more item than there are rows. */
typedef struct {
    size_t entry_count, block_count, edge_count, call_count;
    const uint32_t *entry_first_block, *block_id, *block_first_edge, *block_first_call, *edge_target, *call_offset;
    bool samples_only; /* calls and edges are not read */
} bp_profile_shape;

BP_SHARED_ENUM(bp_misfit_kind, BP_MISFIT_BLOCK, BP_MISFIT_CALL_OFFSET, BP_MISFIT_NOT_A_CALL, BP_MISFIT_EDGE_TARGET,
               BP_MISFIT_NO_EDGE);

typedef struct {
    uint32_t count; /* of records that do not fit; the rest describes the first */
    uint32_t kind, block_id;
    uint32_t detail; /* a call's offset, or an edge's target */
} bp_misfit;

/* Whether the entry's ranges lie within the columns, as bp_check_fit needs. */
bool bp_entry_is_sound(const bp_profile_shape *profile, uint32_t entry);

/* The CFG's blocks must be ordered as the profile's are. */
bp_misfit bp_check_fit(const bp_cfg *cfg, const bp_profile_shape *profile, uint32_t entry);
