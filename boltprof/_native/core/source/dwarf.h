/* A binary's DWARF as a source of positions. Opening it lists the units. A unit's lines and functions are indexed when
 * an address first needs them, and a function's entries are decoded when it is asked for. Any thread may ask. */
#pragma once

#include <pthread.h>

#include "core/source/lines.h"
#include "core/source/positions.h"

typedef struct {
    pthread_mutex_t lock;
    atomic_bool has_lines, has_functions;
    const char *_Atomic fault;
    bp_lines lines;
    bp_dwarf_spans functions; /* each owned by the offset of its entry */
} bp_dwarf_index;

typedef struct {
    bp_source source;
    bp_dwarf_file file;
    bp_dwarf_spans covered;  /* each owned by the index of its unit */
    bp_dwarf_index *indexes; /* one for each unit */
    const char *fault;       /* in the list of units */
} bp_dwarf;

/* Damage costs what it touches and sets a `fault`. Everything here is false or NULL only when memory runs out. */

/* `dwarf` is all zeros but for the first part of its `file`, and needs freeing even after a failure. A supplement is
 * the `file` of another `bp_dwarf`. `code` has a start and an end for each section of code. */
bool bp_dwarf_open(bp_dwarf *dwarf, const uint64_t *code, size_t code_count);
void bp_dwarf_free(bp_dwarf *dwarf);

const bp_lines *bp_dwarf_lines(const bp_dwarf_file *file, const bp_dwarf_unit *unit);

typedef struct {
    uint32_t unit, file, line; /* `file` is BP_NONE if the address has no line */
} bp_dwarf_place;

bool bp_dwarf_places(const bp_dwarf *dwarf, const uint64_t *addresses, size_t count, bp_dwarf_place *out);
