/* BOLT's pre-aggregated text: a letter, addresses and counts on each line. */
#include "core/perf/text.h"

enum { SOURCE, TARGET, END };
#define ELSEWHERE (UINT64_MAX - 3) /* after `X:`; it is below the addresses that have a meaning */

static const struct record_form {
    char letter;
    uint8_t first, last; /* of the places that it gives */
    uint8_t flags;
} forms[] = {
    {'T', SOURCE, END, 0},    {'R', SOURCE, END, BP_FROM_RETURN},  {'B', SOURCE, TARGET, 0},
    {'F', TARGET, END, 0},    {'f', TARGET, END, BP_FROM_OUTSIDE}, {'r', TARGET, END, BP_FROM_OUTSIDE | BP_FROM_RETURN},
    {'S', SOURCE, SOURCE, 0},
};

/* An address that is no file's keeps its value, which can have a meaning. */
static bool read_place(bp_recording *recording, bp_bytes word, bp_file_place *place, bp_error *error) {
    bp_file_identity identity = {.as_linked = true};
    bp_bytes prefix;
    bool is_outside = bp_take(&word, "X:");
    if (!is_outside && bp_take_until(&word, ":", &prefix) && (!bp_take_build_id(&prefix, &identity) || prefix.size))
        return bp_fail(error, "what stands before an address is neither a build id nor X", 0);
    bool is_number = bp_take(&word, "-1") ? (place->offset = UINT64_MAX, true)
                                          : (bp_take(&word, "0x"), bp_take_hex(&word, &place->offset));
    if (!is_number || word.size) return bp_fail(error, "an address is missing, or is no hex number of 64 bits", 0);
    place->file = BP_NONE;
    if (place->offset >= BP_KERNEL_START) return true;
    if (is_outside) return place->offset = ELSEWHERE, true;
    return bp_intern_file(&recording->processes, (bp_bytes){word.data, 0}, &identity, &place->file) ||
           bp_no_memory(error);
}

static bool read_count(bp_bytes word, uint64_t *count, bp_error *error) {
    return (bp_take_decimal(&word, count) && !word.size && *count <= INT64_MAX) ||
           bp_fail(error, "a count is missing, or is no decimal number below 2^63", 0);
}

static bool add_trace(bp_recording *recording, bp_file_place places[3], uint64_t flags, uint64_t count,
                      uint64_t mispredicted) {
    /* BOLT spells the sources of F, f and r as -1, -2 and -3, and takes those on a T too. */
    static const uint8_t flags_of_source[] = {0, BP_FROM_OUTSIDE, BP_FROM_OUTSIDE | BP_FROM_RETURN};
    uint64_t special = UINT64_MAX - places[SOURCE].offset;
    bool has_branch = special >= BP_LENGTH(flags_of_source), has_end = places[END].offset != BP_NO_END;
    for (size_t i = 0; i < 3; i++)
        if (places[i].file == BP_NONE) places[i].offset = BP_OUTSIDE;
    if (!has_branch) places[SOURCE].offset = BP_NO_BRANCH, flags |= flags_of_source[special];
    if (!has_end) places[END].offset = BP_NO_END;
    recording->has_stacks = true;
    bp_file_place owner = places[TARGET].file == BP_NONE && has_branch ? places[SOURCE] : places[TARGET];
    return bp_record_place(recording, owner, count, false) &&
           bp_record_trace(recording, places, flags, count, mispredicted);
}

bool bp_read_aggregated_line(bp_text_reader *reader, bp_recording *recording, bp_bytes line, bp_error *error) {
    bp_bytes letter = bp_take_word(&line);
    if (!letter.size) return true;
    if (letter.size == 1 && *letter.data == 'E') {
        bp_bytes name = bp_take_word(&line);
        if (!name.size || line.size) return bp_fail(error, "an E record needs one name", 0);
        return bp_note_event(reader, name, error);
    }
    const struct record_form *form = forms;
    while (form < forms + BP_LENGTH(forms) && (letter.size != 1 || *letter.data != form->letter)) form++;
    if (form == forms + BP_LENGTH(forms))
        return bp_fail(error, "the line starts with none of T, R, B, F, f, r, S and E", 0);

    bp_file_place places[3] = {{BP_NONE, UINT64_MAX}, {BP_NONE, UINT64_MAX}, {BP_NONE, UINT64_MAX}};
    for (size_t i = form->first; i <= form->last; i++)
        if (!read_place(recording, bp_take_word(&line), &places[i], error)) return false;
    uint64_t count, mispredicted = 0;
    if (!read_count(bp_take_word(&line), &count, error)) return false;
    bool has_mispredictions = form->letter == 'B' || (form->first == SOURCE && form->last == END && line.size);
    if (has_mispredictions && !read_count(bp_take_word(&line), &mispredicted, error)) return false;
    if (line.size) return bp_fail(error, "the record has too many fields", 0);
    if (count > INT64_MAX - recording->sample_count) return bp_fail(error, "the counts add up to 2^63 or more", 0);

    if (form->letter != 'S')
        return add_trace(recording, places, form->flags, count, mispredicted) || bp_no_memory(error);
    if (places[SOURCE].offset >= ELSEWHERE) places[SOURCE].offset = BP_OUTSIDE;
    return bp_record_place(recording, places[SOURCE], count, true) || bp_no_memory(error);
}
