/* Sums of 64-bit counts that never wrap. */
#pragma once

#include "core/base.h"

typedef struct {
    uint64_t low, high;
} bp_sum;

/* Sums `values` from each of the `range_count` + 1 `bounds` to the next. False if one is out of order or range. */
bool bp_sum_ranges(const uint64_t *values, size_t value_count, const uint32_t *bounds, size_t range_count,
                   bp_sum *sums);
