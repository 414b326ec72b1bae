#include "core/elf/lsda.h"

bp_lsda bp_lsda_of(const bp_image *image, const bp_function *function) {
    bp_cursor header = bp_cursor_over(bp_bytes_at(image, function->lsda), function->lsda);
    bp_lsda lsda = {.pad_base = function->address};
    uint8_t base_encoding = bp_read_byte(&header);
    if (base_encoding != BP_PE_OMIT) lsda.pad_base = bp_read_encoded_pointer(&header, base_encoding);
    if (bp_read_byte(&header) != BP_PE_OMIT) bp_read_uleb128(&header); /* where the type table ends */
    lsda.encoding = bp_read_byte(&header);
    uint64_t size = bp_read_uleb128(&header);
    lsda.ranges = bp_cursor_take(&header, size);
    return lsda;
}

bool bp_next_try_range(bp_lsda *lsda, bp_try_range *range) {
    if (!bp_cursor_left(&lsda->ranges)) return false;
    range->start = bp_read_encoded_number(&lsda->ranges, lsda->encoding);
    range->size = bp_read_encoded_number(&lsda->ranges, lsda->encoding);
    uint64_t pad = bp_read_encoded_number(&lsda->ranges, lsda->encoding);
    range->landing_pad = pad ? lsda->pad_base + pad : 0;
    bp_read_uleb128(&lsda->ranges); /* the action */
    return !lsda->ranges.failed;
}
