/* Counting in a binary that BOLT has rewritten: places and runs lead back to the original through BAT. */
#pragma once

#include "core/elf/bat.h"
#include "core/samples/walking.h"

/* The function's table. NULL without `bat`, or if BOLT left the function as it was. */
const bp_bat_part *bp_rewritten_part(const bp_bat *bat, const bp_function_table *table, uint32_t function);

/* A place in a cold part comes to one in its hot function. */
bp_code_place bp_original_place(const bp_bat *bat, const bp_function_table *table, uint64_t address, bool is_source);

/* Takes out the two newest branches of full stacks, as perf2bolt does with BAT, since Skylake may record one of them
 * twice. Returns how many runs remain. */
size_t bp_drop_newest_branches(bp_run *runs, size_t count);

/* Counts the traces of runs that all start in `function`, whose table is `part`. False when memory runs out. */
bool bp_count_rewritten_traces(const bp_bat *bat, const bp_bat_part *part, const bp_function_table *table,
                               uint32_t function, const bp_run *runs, size_t count, bp_counted *counted);
