#include "core/elf/frames.h"

#include "core/sorted.h"
#include "core/elf/cursor.h"

/* What a CIE says about how its FDEs are written. */
typedef struct {
    uint64_t address;
    uint8_t code_encoding, lsda_encoding;
    bool augmented;
} cie;

typedef BP_VECTOR(cie) cies;

static bool read_cie(bp_cursor *record, cie *result) {
    uint8_t version = bp_read_byte(record);
    bp_cursor letters = *record;
    while (bp_read_byte(record)) continue;
    if (version >= 4) bp_cursor_skip(record, 2); /* address and segment sizes */
    bp_read_uleb128(record);                     /* code alignment */
    bp_read_sleb128(record);                     /* data alignment */
    if (version == 1) bp_read_byte(record);      /* the return address's register */
    else bp_read_uleb128(record);

    uint8_t letter = bp_read_byte(&letters);
    if (letter != 'z') return letter == 0 && !record->failed;
    result->augmented = true;
    bp_cursor data = bp_cursor_take(record, bp_read_uleb128(record));
    while ((letter = bp_read_byte(&letters))) {
        if (letter == 'R') result->code_encoding = bp_read_byte(&data);
        else if (letter == 'L') result->lsda_encoding = bp_read_byte(&data);
        else if (letter == 'P') {
            uint8_t encoding = bp_read_byte(&data);
            if (encoding != BP_PE_OMIT) bp_read_encoded_number(&data, encoding);
        } else if (!strchr("SBG", letter)) return false; /* these three have no data */
    }
    return !data.failed;
}

static bool read_fde(bp_cursor *record, const cie *common, bp_frame *frame) {
    frame->address = bp_read_encoded_pointer(record, common->code_encoding);
    frame->size = bp_read_encoded_number(record, common->code_encoding);
    if (!common->augmented) return !record->failed;
    bp_cursor data = bp_cursor_take(record, bp_read_uleb128(record));
    frame->lsda = bp_read_encoded_pointer(&data, common->lsda_encoding);
    return !data.failed;
}

static bool read_records(bp_page_meter *meter, const bp_section *section, cies *known, bp_frames *frames,
                         bp_error *error) {
    bp_cursor cursor = bp_cursor_over(section->contents, section->address);
    while (bp_cursor_left(&cursor)) {
        const uint8_t *start = cursor.bytes.data + cursor.position;
        uint64_t address = bp_cursor_address(&cursor), offset = bp_file_offset(meter->image, start);
        bp_meter_touch(meter, start);
        uint64_t length = bp_read_unsigned(&cursor, 4);
        if (length == 0 && !cursor.failed) break; /* the terminator */
        if (length == UINT32_MAX) length = bp_read_unsigned(&cursor, 8);
        bp_cursor record = bp_cursor_take(&cursor, length);
        uint64_t distance_to_cie = bp_read_unsigned(&record, 4);
        if (record.failed) return bp_fail(error, "a record of .eh_frame is cut short", offset);

        if (distance_to_cie == 0) {
            cie common = {address, BP_PE_ABSOLUTE, BP_PE_OMIT, false};
            if (!read_cie(&record, &common)) return bp_fail(error, "a CIE of .eh_frame cannot be read", offset);
            if (!BP_PUSH(known, common)) return bp_no_memory(error);
            continue;
        }
        uint64_t cie_address = record.address - distance_to_cie;
        size_t after = BP_COUNT_UP_TO(known, cie_address);
        if (!after || known->items[after - 1].address != cie_address)
            return bp_fail(error, "an FDE of .eh_frame has no CIE", offset);
        bp_frame frame = {0};
        if (!read_fde(&record, &known->items[after - 1], &frame))
            return bp_fail(error, "an FDE of .eh_frame cannot be read", offset);
        if (!BP_PUSH(frames, frame)) return bp_no_memory(error);
    }
    return true;
}

bool bp_read_frames(bp_page_meter *meter, bp_frames *frames, bp_error *error) {
    const bp_section *section = bp_section_named(meter->image, ".eh_frame");
    if (!section) return true;
    cies known = {0};
    bool read = read_records(meter, section, &known, frames, error);
    BP_FREE(&known);
    if (!read) return false;
    if (!BP_SORT_BY_ADDRESS(frames)) return bp_no_memory(error);

    size_t kept = 0;
    for (size_t i = 0; i < frames->count; i++) {
        bp_frame frame = frames->items[i];
        if (!kept || frames->items[kept - 1].address != frame.address) frames->items[kept++] = frame;
        else if (!frames->items[kept - 1].size && frame.size) frames->items[kept - 1] = frame;
    }
    frames->count = kept;
    return true;
}
