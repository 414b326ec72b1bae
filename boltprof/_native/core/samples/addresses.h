/* What the code at a recorded address says about it. Both are false when memory runs out. */
#pragma once

#include "core/samples/counting.h"

/* Flags each run whose source is a return by its code, or by the word of any run from there. */
bool bp_mark_returns(const bp_code *code, bp_run *runs, size_t count);

/* Code without a symbol can lie where a function's padding would. BOLT keeps such a function's CFG only by ending it
 * before that code, so addresses there become BP_ADDRESS_OUTSIDE. */
bool bp_disown_padding(const bp_code *code, uint64_t *addresses, size_t count);
