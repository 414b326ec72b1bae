#include "core/sorted.h"

/* Three passes cover the 30 bits in which a large program's addresses differ. */
enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS, CACHE_LINE = 64 };

static inline void copy_item(uint8_t *to, const uint8_t *from, size_t item_size) {
    for (size_t at = 0; at < item_size; at += 8) memcpy(to + at, from + at, 8);
}

static void distribute(uint8_t *to, const uint8_t *from, size_t bytes, size_t item_size, unsigned shift) {
    size_t starts[DIGITS + 1] = {0};
    for (size_t at = 0; at < bytes; at += item_size) starts[(bp_load(from + at, 8) >> shift) % DIGITS + 1] += item_size;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t at = 0; at < bytes; at += item_size) {
        size_t *start = &starts[(bp_load(from + at, 8) >> shift) % DIGITS];
        copy_item(to + *start, from + at, item_size);
        if (*start + CACHE_LINE < bytes)
            __builtin_prefetch(to + *start + CACHE_LINE, 1); /* too many runs for the CPU */
        *start += item_size;
    }
}

bool bp_sort_by_address(void *items, size_t count, size_t item_size) {
    uint8_t *from = items;
    size_t bytes = count * item_size;
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t at = item_size; at < bytes; at += item_size) {
        uint64_t before = bp_load(from + at - item_size, 8), address = bp_load(from + at, 8);
        differing |= before ^ address;
        sorted &= before <= address;
    }
    if (sorted) return true;

    uint8_t *spare = malloc(bytes), *to = spare;
    if (!spare) return false;
    bp_will_fill(spare, bytes);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0) continue;
        distribute(to, from, bytes, item_size, shift);
        uint8_t *filled = to;
        to = from;
        from = filled;
    }
    if (from == spare) memcpy(items, spare, bytes);
    free(spare);
    return true;
}

bool bp_merge_by_address(void *items, size_t sorted, size_t count, size_t item_size) {
    if (sorted == count) return true;
    uint8_t *all = items;
    size_t head_left = sorted * item_size, tail_left = (count - sorted) * item_size;
    if (!bp_sort_by_address(all + head_left, count - sorted, item_size)) return false;
    uint8_t *tail = malloc(tail_left);
    if (!tail) return false;
    memcpy(tail, all + head_left, tail_left);
    while (tail_left) {
        bool from_head =
            head_left && bp_load(all + head_left - item_size, 8) > bp_load(tail + tail_left - item_size, 8);
        const uint8_t *last = from_head ? all + (head_left -= item_size) : tail + (tail_left -= item_size);
        copy_item(all + head_left + tail_left, last, item_size);
    }
    free(tail);
    return true;
}
