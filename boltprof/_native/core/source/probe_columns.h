/* A profile's pseudo probes, read from its columns. A place is an entry. */
#pragma once

#include "core/source/positions.h"

/* These are described in profile/columns.py, and listed in this order in profile/probes.py. */
typedef enum {
    BP_PROBES_ENTRY_FIRST_BLOCK,
    BP_PROBES_ENTRY_FIRST_NODE,
    BP_PROBES_NODE_GUID_INDEX,
    BP_PROBES_NODE_PARENT_DELTA,
    BP_PROBES_NODE_CALL_SITE,
    BP_PROBES_GUIDS,
    BP_PROBES_BLOCK_FIRST_CALL,
    BP_PROBES_CALL_PROBE,
    BP_PROBES_CALL_NODE,
    BP_PROBES_BLOCK_FIRST_PROBE,
    BP_PROBES_KEYS,
    BP_PROBES_FIRST_BLOCK,
    BP_PROBES_BLOCKS,
    BP_PROBES_FIRST_NODE,
    BP_PROBES_NODES,
    BP_PROBES_BLOCK_MASK,
    BP_PROBES_NODE,
    BP_PROBES_COLUMN_COUNT
} bp_probe_column;

extern const size_t bp_probe_item_sizes[BP_PROBES_COLUMN_COUNT];

typedef struct {
    bp_source source;
    bp_bytes columns[BP_PROBES_COLUMN_COUNT]; /* each reads as 0 beyond its end */
} bp_profile_probes;

/* A source whose columns are yet to be filled in. */
bp_profile_probes bp_profile_probes_new(void);
