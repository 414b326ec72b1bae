/* Spells lines of costs in callgrind's format. Where a name belongs, or a call's cost, the text has a `%b`. */
#pragma once

#include "core/counts/costs.h"
#include "core/source/dwarf.h"

typedef struct {
    const uint8_t *kinds;
    const uint64_t *addresses, *numbers;
    const bp_dwarf_place *places; /* NULL if there is no DWARF */
    size_t count;
} bp_cost_lines;

/* `gaps` gets four numbers for each line with a `%b`: its kind, and then, padded with zeros,
 * - for a start, the function;
 * - for a cost or a jump whose file may be another than the current one, the unit and the file;
 * - for a call, which has two, the callee and the halves of the count.
 * False when memory runs out. */
bool bp_spell_costs(const bp_cost_lines *lines, bp_u8_vector *text, bp_u64_vector *gaps);
