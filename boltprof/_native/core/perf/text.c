#include "core/perf/text.h"

enum { MAX_EVENTS_SIZE = 16 << 10 };

const uint8_t bp_hex_digits[256] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
                                    12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};

void bp_text_reader_deinit(bp_text_reader *reader) {
    BP_FREE(&reader->events);
    BP_FREE(&reader->branches);
    bp_id_map_deinit(&reader->pid_of_thread);
}

bool bp_read_lines(bp_text_reader *reader, bp_recording *recording, bp_line_reader *read_line, bp_bytes text,
                   bp_error *error) {
    for (bp_bytes line; bp_take_until(&text, "\n", &line); reader->line++) {
        while (line.size && bp_is_blank(line.data[line.size - 1])) line.size--;
        if (!bp_starts_with(line, "#") && !read_line(reader, recording, line, error)) return false;
    }
    return true;
}

bool bp_note_event(bp_text_reader *reader, bp_bytes name, bp_error *error) {
    bp_bytes rest = {reader->events.items, reader->events.count};
    for (bp_bytes known; bp_take_until(&rest, "\n", &known);)
        if (bp_same_bytes(known, name)) return true;
    if (reader->events.count + name.size > MAX_EVENTS_SIZE)
        return bp_fail(error, "the names of the events are longer than the limit of 16 KiB", 0);
    return (bp_append(&reader->events, name) && BP_PUSH(&reader->events, '\n')) || bp_no_memory(error);
}

bool bp_take_build_id(bp_bytes *text, bp_file_identity *identity) {
    for (; text->size >= 2 && bp_hex_digits[text->data[0]] && bp_hex_digits[text->data[1]]; bp_drop(text, 2))
        if (identity->build_id_size < BP_MAX_BUILD_ID)
            identity->build_id[identity->build_id_size++] =
                (uint8_t)((bp_hex_digits[text->data[0]] - 1) << 4 | (bp_hex_digits[text->data[1]] - 1));
    return identity->build_id_size;
}
