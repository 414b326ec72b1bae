#include "core/profile/sums.h"

bool bp_sum_ranges(const uint64_t *values, size_t value_count, const uint32_t *bounds, size_t range_count,
                   bp_sum *sums) {
    for (size_t range = 0; range < range_count; range++) {
        size_t start = bounds[range], end = bounds[range + 1];
        if (start > end || end > value_count) return false;
        bp_sum sum = {0};
        for (size_t i = start; i < end; i++) {
            sum.low += values[i];
            sum.high += sum.low < values[i];
        }
        sums[range] = sum;
    }
    return true;
}
