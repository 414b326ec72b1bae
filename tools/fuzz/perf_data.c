/* The records of perf.data, as in pipe mode, where the events are records too. */
#include "core/perf/records.h"
#include "fuzz.h"

static bool read_records(bp_recording *recording, bp_bytes input, size_t piece, bp_error *error) {
    bp_record_reader reader = {0};
    bool read = true;
    while (read && input.size) {
        size_t size = piece < input.size ? piece : input.size;
        uint8_t *copy = copy_exactly(input.data, size);
        for (bp_bytes rest = {copy, size}, other; read && rest.size;) {
            read = bp_read_records(&reader, recording, false, &rest, &other, error);
            REQUIRE(!read || !other.size || other.size == bp_load(other.data + 6, 2));
        }
        free(copy);
        bp_drop(&input, size);
    }
    read = read && bp_end_records(&reader, recording, error);
    bp_record_reader_deinit(&reader);
    return read;
}

void check_input(const uint8_t *data, size_t size) { check_recording(read_records, (bp_bytes){data, size}); }
