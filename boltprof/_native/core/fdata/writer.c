#include "core/fdata/writer.h"

enum { ROOM_BESIDE_NAMES = 2 * (2 + 1 + 17) + 2 * 21 }; /* two kinds and offsets, two counts, and their spaces */

static bool name_of(const bp_fdata_rows *rows, uint32_t number, bp_bytes *name) {
    if (number >= rows->name_count) return false;
    uint64_t start = rows->name_start[number], end = rows->name_start[number + 1];
    if (start >= end || end > rows->names.size) return false;
    *name = (bp_bytes){rows->names.data + start, (size_t)(end - start)};
    return true;
}

/* Each of these ends its field with a space, and returns the place after it. */
static inline uint8_t *put_number(uint8_t *at, uint64_t number, unsigned base) {
    uint8_t digits[20], *first = digits + sizeof digits;
    do *--first = (uint8_t)"0123456789abcdef"[number % base];
    while (number /= base);
    while (first < digits + sizeof digits) *at++ = *first++;
    *at = ' ';
    return at + 1;
}

static uint8_t *put_name(uint8_t *at, bp_bytes name) {
    if (memchr(name.data, ' ', name.size) || memchr(name.data, '\\', name.size)) {
        for (size_t i = 0; i < name.size; i++) {
            if (name.data[i] == ' ' || name.data[i] == '\\') *at++ = '\\';
            *at++ = name.data[i];
        }
    } else {
        memcpy(at, name.data, name.size);
        at += name.size;
    }
    *at = ' ';
    return at + 1;
}

static uint8_t *put_place(uint8_t *at, unsigned kind, bp_bytes name, uint64_t offset) {
    return put_number(put_name(put_number(at, kind, 16), name), offset, 16);
}

static uint8_t *put_count(bp_fdata_writer *writer, uint8_t *at, uint64_t count) {
    writer->capped += count > INT64_MAX;
    return put_number(at, count > INT64_MAX ? INT64_MAX : count, 10);
}

bool bp_fdata_write(bp_fdata_writer *writer, const bp_fdata_rows *rows, size_t enough, bp_error *error) {
    bp_u8_vector *text = &writer->text;
    for (; writer->row < rows->row_count && text->count < enough; writer->row++) {
        size_t row = writer->row;
        bp_bytes source, target = {0};
        if (!name_of(rows, rows->source[row], &source) || (rows->target && !name_of(rows, rows->target[row], &target)))
            return bp_fail(error, "a record has no name", row);
        size_t needed = text->count + 2 * (source.size + target.size) + ROOM_BESIDE_NAMES;
        if (!BP_RESERVE(text, needed)) return bp_no_memory(error);

        unsigned kinds = rows->kinds[row];
        bool is_branch = rows->target && (kinds & 15) < 3;
        uint8_t *at = put_place(text->items + text->count, kinds & 15, source, rows->source_offset[row]);
        if (rows->target) at = put_place(at, kinds >> 4, target, rows->target_offset[row]);
        if (is_branch) at = put_count(writer, at, rows->mispredicted ? rows->mispredicted[row] : 0);
        at = put_count(writer, at, rows->count[row]);
        at[-1] = '\n';
        text->count = (size_t)(at - text->items);
    }
    return true;
}

bool bp_fdata_write_edges(bp_bytes name, const uint64_t *edges, size_t *count, bp_u8_vector *text) {
    size_t done = 0;
    for (; done < *count && edges[1] && edges[1] != edges[0] && (edges[2] | edges[3]) <= INT64_MAX;
         done++, edges += 4) {
        if (!BP_RESERVE(text, text->count + 2 * name.size + ROOM_BESIDE_NAMES)) return false;
        uint8_t *at = text->items + text->count;
        for (size_t end = 0; end < 2; end++) {
            memcpy(at, name.data, name.size);
            at[name.size] = ' ';
            at = put_number(at + name.size + 1, edges[end], 16);
        }
        at = put_number(put_number(at, edges[2], 10), edges[3], 10);
        at[-1] = '\n';
        text->count = (size_t)(at - text->items);
    }
    *count = done;
    return true;
}
