/* Narrows the search for a C++ function with a new signature by mangled names alone, since demangling is slow. */
#pragma once

#include "core/elf/functions.h"

/* From 0 to 1: the share of their identifiers that two mangled names have in common, whatever their case. */
double bp_identifier_overlap(bp_bytes first, bp_bytes second);

typedef struct {
    bp_bytes rest; /* the symbol after `_ZN` and its qualifiers, so that a method may gain or lose `const` */
    uint32_t preamble, function;
} bp_mangled;

typedef BP_VECTOR(bp_mangled) bp_mangled_index;

/* Sorts the mangled names of the functions whose byte in `wanted` is not 0. False when memory runs out. */
bool bp_index_mangled(const bp_function_table *table, const uint8_t *wanted, bp_mangled_index *index);

enum { BP_MOST_RELATIVES = 4 };

/* Fills `found` with the names that are most like `symbol`, of those in its scope that hold `own`. Gives their number.
 */
size_t bp_find_relatives(const bp_mangled_index *index, bp_bytes symbol, bp_bytes own, const bp_mangled **found);
