#include "core/profile/picking.h"

void bp_pick(const uint8_t *items, size_t item_count, size_t width, const uint32_t *rows, size_t row_count,
             uint8_t *picked) {
    for (size_t at = 0, run; at < row_count; at += run) {
        size_t row = rows[at];
        run = 1;
        if (row >= item_count) continue;
        while (at + run < row_count && row + run < item_count && rows[at + run] == row + run) run++;
        memcpy(picked + at * width, items + row * width, run * width);
    }
}

bool bp_put(uint8_t *items, size_t item_count, size_t width, const uint32_t *rows, size_t row_count,
            const uint8_t *given) {
    for (size_t at = 0; at < row_count; at++) {
        if (rows[at] >= item_count) return false;
        memmove(items + rows[at] * width, given + at * width, width);
    }
    return true;
}

bool bp_differing_rows(const uint8_t *one, const uint8_t *other, size_t count, size_t width, bp_u32_vector *rows) {
    for (size_t row = 0; row < count; row++)
        if (memcmp(one + row * width, other + row * width, width) && !BP_PUSH(rows, (uint32_t)row)) return false;
    return true;
}

bool bp_pick_children(const uint32_t *first, size_t first_count, const uint32_t *rows, size_t row_count,
                      bp_u32_vector *new_first, bp_u32_vector *children) {
    if (!BP_PUSH(new_first, 0)) return false;
    for (size_t at = 0; at < row_count; at++) {
        size_t row = rows[at];
        if (first_count && row < first_count - 1)
            for (uint32_t child = first[row]; child < first[row + 1]; child++)
                if (!BP_PUSH(children, child)) return false;
        if (!BP_PUSH(new_first, (uint32_t)children->count)) return false;
    }
    return true;
}

static bool is_marked(bp_bytes marks, uint32_t name) { return name < marks.size && marks.data[name]; }

bool bp_pick_records(bp_record_ends records, bp_bytes is_dropped, bp_picked_records *picked) {
    for (uint32_t row = 0; row < records.count; row++) {
        unsigned kinds = records.kinds[row];
        bool loses_source = is_marked(is_dropped, records.source[row]);
        bool loses_target = records.target && is_marked(is_dropped, records.target[row]);
        if (loses_source) kinds &= 0xF0;
        if (loses_target) kinds &= 0x0F;
        if ((loses_source || loses_target) && !(records.target && kinds)) continue;
        if (!BP_PUSH(&picked->rows, row) || !BP_PUSH(&picked->kinds, (uint8_t)kinds) ||
            !BP_PUSH(&picked->source_rows, loses_source ? BP_NONE : row) ||
            !BP_PUSH(&picked->target_rows, loses_target ? BP_NONE : row))
            return false;
    }
    return true;
}
