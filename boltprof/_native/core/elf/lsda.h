/* Reads the call-site table of a function's exception table (its LSDA). */
#pragma once

#include "core/elf/cursor.h"
#include "core/elf/functions.h"

typedef struct {
    uint64_t start, size; /* in the function */
    uint64_t landing_pad; /* an address, or 0 */
} bp_try_range;

typedef struct {
    bp_cursor ranges; /* `failed` tells a damaged table from its end */
    uint64_t pad_base;
    uint8_t encoding;
} bp_lsda;

bp_lsda bp_lsda_of(const bp_image *image, const bp_function *function);
bool bp_next_try_range(bp_lsda *lsda, bp_try_range *range);
