/* A binary's pseudo probes, read in place from .pseudo_probe. That section is a run of records, each the inline tree of
 * one symbol's code, with addresses that count from the symbol. A symbol is known only by its GUID. */
#pragma once

#include "core/source/positions.h"

/* A function under one of its names. */
typedef struct {
    uint64_t guid, address, size;
} bp_probe_symbol;

typedef struct {
    uint64_t address;  /* of its function */
    uint64_t position; /* in the section */
    uint64_t base;     /* what its first address counts from */
    uint64_t claim;    /* of several records for one function, the greatest counts */
} bp_probe_record;

typedef struct {
    bp_source source;
    bp_bytes section;
    BP_VECTOR(bp_probe_record) records; /* by address, one for each */
} bp_probes;

/* Fills an index that is all zeros. Deinit it after a failure too. `symbols` come by address. An error's offset is in
 * the section. */
bool bp_probes_index(bp_probes *probes, bp_bytes section, const bp_probe_symbol *symbols, size_t count,
                     bp_error *error);
void bp_probes_deinit(bp_probes *probes);

/* As `find`, with the frames breadth-first, but a call's column is its kind. */
enum { BP_PROBE_BLOCK, BP_PROBE_INDIRECT_CALL, BP_PROBE_DIRECT_CALL };
bool bp_probes_with_kinds(const bp_probes *probes, uint64_t address, uint32_t size, bp_positions *out);

/* Appends the GUID and the checksum of each function in .pseudo_probe_desc, duplicates included. */
bool bp_probe_descriptors(bp_bytes section, bp_u64_vector *guids, bp_u64_vector *checksums, bp_error *error);
