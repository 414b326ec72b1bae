/* The two kinds of recording that are text, and the pieces that both are read with. */
#pragma once

#include "core/perf/recording.h"

typedef struct {
    uint64_t line;       /* the number of the next */
    bp_u8_vector events; /* distinct names, each followed by a line feed */

    /* The rest is for `perf script` alone. */
    bp_id_map pid_of_thread;
    BP_VECTOR(bp_branch) branches;
    enum { BP_BETWEEN_SAMPLES, BP_BEFORE_FRAMES, BP_IN_INLINED_FRAMES, BP_AFTER_FIRST_FRAME } stage;
    uint32_t pid;           /* of the sample whose call chain is being read */
    uint64_t frame_address; /* of its inlined frames */
    bool has_mappings;
    uint64_t bare_count;    /* of samples with no address, frame or branch */
    uint64_t unnamed_count; /* of samples whose frames do not name their file */
} bp_text_reader;

void bp_text_reader_deinit(bp_text_reader *reader);

typedef bool bp_line_reader(bp_text_reader *reader, bp_recording *recording, bp_bytes line, bp_error *error);
bp_line_reader bp_read_script_line, bp_read_aggregated_line;

/* Takes whole lines. After an error `reader->line` is the line at fault. A blank line ends a sample. */
bool bp_read_lines(bp_text_reader *reader, bp_recording *recording, bp_line_reader *read_line, bp_bytes text,
                   bp_error *error);

bool bp_note_event(bp_text_reader *reader, bp_bytes name, bp_error *error);

/* Up to BP_MAX_BUILD_ID bytes of it are kept, as perf does. */
bool bp_take_build_id(bp_bytes *text, bp_file_identity *identity);

/* Each `take` consumes what it finds at the start of the text. */

static inline void bp_drop(bp_bytes *text, size_t size) { text->data += size, text->size -= size; }

static inline bool bp_is_blank(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

static inline void bp_take_blanks(bp_bytes *text) {
    while (text->size && bp_is_blank(*text->data)) bp_drop(text, 1);
}

/* Empty at the end. */
static inline bp_bytes bp_take_word(bp_bytes *text) {
    bp_take_blanks(text);
    bp_bytes word = {text->data, 0};
    while (word.size < text->size && !bp_is_blank(word.data[word.size])) word.size++;
    bp_drop(text, word.size);
    return word;
}

static inline bool bp_take(bp_bytes *text, const char *prefix) {
    if (!bp_starts_with(*text, prefix)) return false;
    return bp_drop(text, strlen(prefix)), true;
}

/* A digit's value plus 1, or 0. */
extern const uint8_t bp_hex_digits[256];

/* Both are false for no digits, and for more than surely fit. */
static inline bool bp_take_hex(bp_bytes *text, uint64_t *value) {
    uint64_t sum = 0;
    size_t size = 0;
    for (; size < text->size && bp_hex_digits[text->data[size]]; size++)
        sum = sum << 4 | (bp_hex_digits[text->data[size]] - 1);
    bp_drop(text, size);
    *value = sum;
    return size && size <= 16;
}

static inline bool bp_take_decimal(bp_bytes *text, uint64_t *value) {
    uint64_t sum = 0;
    size_t size = 0;
    for (; size < text->size && (uint8_t)(text->data[size] - '0') < 10; size++) sum = sum * 10 + text->data[size] - '0';
    bp_drop(text, size);
    *value = sum;
    return size && size <= 19;
}

/* Consumes all up to the end of the first `mark`, and gives what came before it. */
static inline bool bp_take_until(bp_bytes *text, const char *mark, bp_bytes *before) {
    for (bp_bytes rest = *text; rest.size; bp_drop(&rest, 1)) {
        const uint8_t *found = memchr(rest.data, *mark, rest.size);
        if (!found) break;
        bp_drop(&rest, (size_t)(found - rest.data));
        if (!bp_take(&rest, mark)) continue;
        *before = (bp_bytes){text->data, (size_t)(found - text->data)};
        *text = rest;
        return true;
    }
    return false;
}
