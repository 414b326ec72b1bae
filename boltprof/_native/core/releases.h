/* What differs between the releases of BOLT. boltprof.releases reads the same table. */
#pragma once

#include "core/base.h"

typedef struct {
    int number;
    bool writable;                         /* a profile can be written for it */
    bool lacks_extern, lacks_inline_trees; /* it refuses these keys of YAML, and the probes that came with the trees */
    bool old_scheme_only;                  /* it always orders blocks depth first, and hashes with std::hash */
    bool ignores_dynamic_entries;          /* a dynamic relocation makes no entry point */
    bool ignores_late_traps;               /* see bp_architecture */
    bool tables_miss_entries; /* in strict mode, a split function's only table has no edges to entry points */
    /* With either of these it needs a scan of its own. */
    bool own_start_ends_table, ignores_packed_relocations;
} bp_release;

/* Newest first. Elsewhere a release is its row here, so 0 is the current one. */
static const bp_release bp_releases[] = {
    {22, .writable = true},
    {19, .writable = true, .lacks_extern = true, .lacks_inline_trees = true, .ignores_dynamic_entries = true},
    {16, .lacks_extern = true, .lacks_inline_trees = true, .old_scheme_only = true, .ignores_dynamic_entries = true,
     .ignores_late_traps = true, .tables_miss_entries = true, .own_start_ends_table = true,
     .ignores_packed_relocations = true},
};
