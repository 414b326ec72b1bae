/* Linker veneers that have no symbol. BOLT makes a function of each one that it sees a branch to. */
#pragma once

#include "core/elf/functions.h"

/* Appends them in the order in which BOLT meets them. The table's functions must have their ends. False when memory
 * runs out. */
bool bp_find_veneers(const bp_function_table *table, bp_page_meter *meter, bp_u64_vector *addresses);
