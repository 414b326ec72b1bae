/* BOLT's pre-aggregated text. */
#include "fuzz.h"

static bool read_all(bp_recording *recording, bp_bytes input, size_t piece, bp_error *error) {
    return read_text(bp_read_aggregated_line, recording, input, piece, error);
}

void check_input(const uint8_t *data, size_t size) { check_recording(read_all, (bp_bytes){data, size}); }
