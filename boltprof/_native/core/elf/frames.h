/* The code ranges that .eh_frame describes. */
#pragma once

#include "core/elf/image.h"

typedef struct {
    uint64_t address, size;
    uint64_t lsda; /* the address of its exception table, or 0 */
} bp_frame;

typedef BP_VECTOR(bp_frame) bp_frames;

/* One FDE per address, by address: the first that is not empty. The caller frees `frames`, after a failure too. */
bool bp_read_frames(bp_page_meter *meter, bp_frames *frames, bp_error *error);
