/* The places at which BAT's entries leave a rewritten function. BAT does not say which of its branches are calls. */
#pragma once

#include "core/elf/bat.h"
#include "core/elf/functions.h"

/* Appends three numbers for each: the original offset, that of the block in which the instruction is now, and its
 * `bp_flow`, in which a direct jump out is a tail call. False when memory runs out. */
bool bp_bat_exits(const bp_bat *bat, uint32_t origin, const bp_function_table *table, bp_u32_vector *exits);
