/* The text of `perf script`. Its fields have a fixed order, but any may be missing, and a command's name may be
 * anything:
 *
 *     command pid/tid [cpu] time: period event: data-address address symbol (file) branches
 *
 * With a call chain the address is left out. The frames follow on lines that start with a tab, then the branches. */
#include "core/perf/text.h"

enum { ADDRESS_WIDTH = 17, PERIOD_WIDTH = 10, MAX_BRANCHES = 1 << 16 }; /* widths include the blanks before */
#define LINKED_LIMIT (UINT64_C(1) << 32) /* programs with fixed addresses lie below, and all that moves lies above */

static const char bad_record[] = "a PERF_RECORD line is damaged";
static const char bad_branch[] = "a branch is not of the form 0xFROM/0xTO/P";

static bool take_id(bp_bytes *text, uint32_t *id) {
    uint64_t value = BP_NONE;
    bool found = bp_take(text, "-1") || (bp_take_decimal(text, &value) && value < BP_NONE);
    *id = (uint32_t)value;
    return found;
}

static bool take_pair(bp_bytes *text, const char *separator, uint32_t *pid, uint32_t *tid) {
    return take_id(text, pid) && bp_take(text, separator) && take_id(text, tid);
}

static bool take_address(bp_bytes *text, uint64_t *value) { return bp_take(text, "0x"), bp_take_hex(text, value); }

/* By default a sample shows only its thread. */
static bool note_thread(bp_text_reader *reader, uint32_t pid, uint32_t tid) {
    bool is_news = pid != tid || bp_id_map_get(&reader->pid_of_thread, tid) != BP_NONE;
    return pid == BP_NONE || !is_news || bp_id_map_put(&reader->pid_of_thread, tid, pid);
}

static bool take_identity(bp_bytes *text, bp_file_identity *identity) {
    if (bp_take(text, "<")) return bp_take_build_id(text, identity), bp_take(text, ">");
    uint64_t major, minor;
    if (!(bp_take_hex(text, &major) && bp_take(text, ":") && bp_take_hex(text, &minor))) return false;
    identity->device = major | minor << 32;
    /* Either may have 20 digits, which still fit. */
    if (bp_take(text, " ")) bp_take_decimal(text, &identity->inode);
    if (bp_take(text, " ")) bp_take_decimal(text, &identity->generation);
    return true;
}

/* ` 7/7: [0x1000(0x2000) @ 0x1000 fe:00 12 34]: r-xp /bin/app`, or without the inode and with `x` alone. */
static bool read_mapping(bp_text_reader *reader, bp_recording *recording, bp_bytes text, bp_error *error) {
    bp_change change = {.kind = BP_MAPPED};
    bp_file_identity identity = {0};
    uint32_t tid;
    uint64_t size;
    if (!(take_pair(&text, "/", &change.pid, &tid) && bp_take(&text, ": [") &&
          take_address(&text, &change.mapping.start) && bp_take(&text, "(") && take_address(&text, &size) &&
          bp_take(&text, ") @ ") && take_address(&text, &change.mapping.offset) &&
          (!bp_take(&text, " ") || take_identity(&text, &identity)) && bp_take(&text, "]: ")))
        return bp_fail(error, bad_record, 0);
    bp_bytes rights = bp_take_word(&text);
    if (change.pid == BP_NONE || !memchr(rights.data, 'x', rights.size)) return true;
    bp_take_blanks(&text);
    change.mapping.end = change.mapping.start + size;
    reader->has_mappings = true;
    if (!note_thread(reader, change.pid, tid) ||
        !bp_intern_file(&recording->processes, text, &identity, &change.mapping.file))
        return bp_no_memory(error);
    return bp_record_change(recording, &change, error);
}

/* `text` follows `PERF_RECORD_`. */
static bool read_record(bp_text_reader *reader, bp_recording *recording, bp_bytes text, bool is_made_up,
                        bp_error *error) {
    bp_change change = {.kind = BP_THREAD_ENDED};
    uint32_t tid;
    uint64_t lost;
    bool is_fork = bp_take(&text, "FORK(");
    if (bp_take(&text, "MMAP2 ") || bp_take(&text, "MMAP ")) return read_mapping(reader, recording, text, error);
    if (is_fork || bp_take(&text, "EXIT(")) {
        if (!(take_pair(&text, ":", &change.pid, &tid) && bp_take(&text, "):(") && take_id(&text, &change.parent)))
            return bp_fail(error, bad_record, 0);
        if (is_fork) change.kind = change.pid == change.parent ? BP_THREAD_STARTED : BP_FORKED;
    } else if (bp_take(&text, "COMM")) {
        size_t start = text.size;
        while (start && text.data[start - 1] != ':') start--;
        bp_bytes ids = {text.data + start, text.size - start};
        if (!take_pair(&ids, "/", &change.pid, &tid)) return bp_fail(error, bad_record, 0);
        if (!bp_take(&text, " exec:")) return note_thread(reader, change.pid, tid) || bp_no_memory(error);
        change.kind = BP_EXECUTED;
    } else {
        if (bp_take(&text, "LOST lost ") && bp_take_decimal(&text, &lost)) recording->lost_count += lost;
        return true;
    }
    if (!note_thread(reader, change.pid, tid)) return bp_no_memory(error);
    return (is_made_up && change.kind == BP_FORKED) || bp_record_change(recording, &change, error);
}

static bool ends_with(bp_bytes text, char last) { return text.size && text.data[text.size - 1] == last; }

static bool is_text(bp_bytes text, const char *other) { return bp_take(&text, other) && !text.size; }

static bool is_hex(bp_bytes word, uint64_t *value) { return bp_take_hex(&word, value) && !word.size; }

static bool is_time(bp_bytes word, bool *is_zero) {
    uint64_t seconds, fraction;
    if (!(bp_take_decimal(&word, &seconds) && bp_take(&word, ".") && bp_take_decimal(&word, &fraction))) return false;
    *is_zero = !seconds && !fraction;
    return is_text(word, ":");
}

static bool starts_branch(bp_bytes text) {
    uint64_t address;
    return bp_take(&text, "0x") && bp_take_hex(&text, &address) && (bp_take(&text, "/0x") || bp_take(&text, "("));
}

/* The file in `symbol(int) (/lib/a (deleted))`. Empty if there is none. */
static bp_bytes file_in(bp_bytes text) {
    bp_bytes before;
    while (text.size && bp_is_blank(text.data[text.size - 1])) text.size--;
    while (ends_with(text, ')') && bp_take_until(&text, " (", &before))
        if (bp_starts_with(text, "/") || bp_starts_with(text, "[") || is_text(text, "inlined)"))
            return (bp_bytes){text.data, text.size - 1};
    return (bp_bytes){text.data, 0};
}

/* Without mappings, only a program with fixed addresses can be placed. */
typedef struct {
    bool exists;
    bp_bytes path;
} fixed_program;

static bool note_fixed(fixed_program *program, uint64_t address, bp_bytes path, bp_error *error) {
    if (address >= LINKED_LIMIT || bp_starts_with(path, "[")) return true;
    if (program->exists && program->path.size && path.size && !bp_same_bytes(program->path, path))
        return bp_fail(error, "the addresses seem to be offsets in several files, as with brstackoff", 0);
    if (!program->exists || path.size) *program = (fixed_program){true, path};
    return true;
}

static bool map_fixed(bp_recording *recording, uint32_t pid, bp_bytes path, bp_error *error) {
    bp_change change = {BP_MAPPED, pid, .mapping.end = LINKED_LIMIT};
    if (!bp_intern_file(&recording->processes, path, &(bp_file_identity){.as_linked = true}, &change.mapping.file))
        return bp_no_memory(error);
    const bp_process *process = bp_find_process(&recording->processes, pid);
    return (process && bp_locate(process, &(uint64_t){0}) == change.mapping.file) ||
           bp_record_change(recording, &change, error);
}

/* `0x10/0x20/P/-/-/0/`, perhaps with `(file)` after each address. What follows the last branch is ignored. */
static bool read_branches(bp_text_reader *reader, bp_bytes text, fixed_program *program, bp_error *error) {
    reader->branches.count = 0;
    for (bp_take_blanks(&text); bp_take(&text, "0x"); bp_take_word(&text), bp_take_blanks(&text)) {
        bp_branch branch;
        bp_bytes from = {text.data, 0}, to = from;
        if (!(bp_take_hex(&text, &branch.source) &&
              (bp_take(&text, "/0x") || (bp_take(&text, "(") && bp_take_until(&text, ")/0x", &from))) &&
              bp_take_hex(&text, &branch.target) &&
              (bp_take(&text, "/") || (bp_take(&text, "(") && bp_take_until(&text, ")/", &to))) && text.size &&
              (*text.data == 'P' || *text.data == 'M' || *text.data == '-')))
            return bp_fail(error, bad_branch, 0);
        branch.flags = *text.data == 'M' ? BP_MISPREDICTED : 0;
        if (reader->branches.count == MAX_BRANCHES) return bp_fail(error, "a stack has over 65,536 branches", 0);
        if (!BP_PUSH(&reader->branches, branch)) return bp_no_memory(error);
        if (!reader->has_mappings &&
            !(note_fixed(program, branch.source, from, error) && note_fixed(program, branch.target, to, error)))
            return false;
    }
    return !bp_take_until(&text, "/0x", &(bp_bytes){0}) || bp_fail(error, bad_branch, 0);
}

/* Splits `text` before its branches. */
static bool split_branches(bp_bytes *text, bp_bytes *branches, bp_error *error) {
    *branches = *text;
    for (bp_take_blanks(branches); branches->size && !starts_branch(*branches); bp_take_blanks(branches)) {
        bp_bytes word = bp_take_word(branches), before;
        if (bp_take_until(&word, "/P/-/", &before) || bp_take_until(&word, "/M/-/", &before))
            return bp_fail(error, "the branches have symbols in place of addresses, as with brstacksym", 0);
    }
    text->size -= branches->size;
    return true;
}

typedef struct {
    uint32_t pid;
    bool has_pid, has_time, is_made_up, has_address;
    uint64_t address;
    bp_bytes event, rest;
} heading;

static size_t width_of(bp_bytes word, const uint8_t *after_previous) {
    return (size_t)(word.data - after_previous) + word.size;
}

static void note_if_id(const bp_text_reader *reader, bp_bytes word, size_t width, heading *found) {
    uint32_t id, tid;
    if (!take_id(&word, &id)) return;
    if (word.size ? !(bp_take(&word, "/") && take_id(&word, &tid) && !word.size) : width >= PERIOD_WIDTH) return;
    uint32_t pid = bp_id_map_get(&reader->pid_of_thread, id);
    found->pid = pid == BP_NONE ? id : pid;
    found->has_pid = true;
}

/* Reads the fields up to the address. A time is the surest landmark, since it cannot be part of a command's name. */
static heading read_heading(const bp_text_reader *reader, bp_bytes text) {
    heading found = {.pid = BP_NONE, .event = {text.data, 0}};
    bp_bytes rest = text, word;
    while (!found.has_time && (word = bp_take_word(&rest)).size) found.has_time = is_time(word, &found.is_made_up);
    const uint8_t *after_time = found.has_time ? rest.data : text.data;
    for (rest = text; found.rest = rest, (word = bp_take_word(&rest)).size;) {
        size_t width = width_of(word, found.rest.data);
        uint64_t value;
        bp_bytes next = bp_take_word(&(bp_bytes){rest.data, rest.size});
        bool is_late = word.data >= after_time;
        bool is_period = ends_with(next, ':') && !found.event.size;
        if (is_late && is_hex(word, &value) && !is_period &&
            (width >= ADDRESS_WIDTH || (found.event.size && !found.has_address))) {
            found.has_address = true, found.address = value; /* of two, the first is a data address */
        } else if (found.has_address || found.event.size) {
            break;
        } else if (is_late && word.size > 1 && ends_with(word, ':') &&
                   (found.has_time || found.has_pid || !next.size ||
                    (is_hex(next, &value) && next.size > 3 && width_of(next, rest.data) >= ADDRESS_WIDTH))) {
            found.event = (bp_bytes){word.data, word.size - 1};
        } else if (!is_late || !found.has_time) {
            note_if_id(reader, word, width, &found);
        }
    }
    return found;
}

static bool end_sample(bp_text_reader *reader, bp_recording *recording) {
    bool is_unplaced = reader->stage == BP_BEFORE_FRAMES || reader->stage == BP_IN_INLINED_FRAMES;
    reader->bare_count += reader->stage == BP_BEFORE_FRAMES;
    reader->unnamed_count += reader->stage == BP_IN_INLINED_FRAMES;
    reader->stage = BP_BETWEEN_SAMPLES;
    return !is_unplaced || bp_record_place(recording, (bp_file_place){BP_NONE, BP_OUTSIDE}, 1, false);
}

static bool find_frame_file(bp_text_reader *reader, bp_recording *recording, bp_bytes path, uint32_t *file) {
    if (!reader->has_mappings) return bp_intern_file(&recording->processes, path, &(bp_file_identity){0}, file);
    const bp_process *process = bp_find_process(&recording->processes, reader->pid);
    recording->stranger_count += !process;
    for (size_t i = 0; process && *file == BP_NONE && i < process->mappings.count; i++)
        if (bp_same_bytes(bp_path_of(&recording->processes, process->mappings.items[i].file), path))
            *file = process->mappings.items[i].file;
    return true;
}

/* The first frame is the sample's place. It has an offset in its file, not an address. */
static bool read_frame(bp_text_reader *reader, bp_recording *recording, bp_bytes text, bp_error *error) {
    if (reader->stage == BP_AFTER_FIRST_FRAME) return true;
    bp_file_place place = {.file = BP_NONE};
    if (!is_hex(bp_take_word(&text), &place.offset)) return bp_fail(error, "a frame does not start with an address", 0);
    if (reader->stage == BP_BETWEEN_SAMPLES) reader->pid = BP_NONE;
    bp_bytes path = file_in(text);
    if (reader->stage == BP_IN_INLINED_FRAMES && place.offset != reader->frame_address) {
        bool ended = end_sample(reader, recording);
        reader->stage = BP_AFTER_FIRST_FRAME;
        return ended || bp_no_memory(error);
    }
    reader->frame_address = place.offset;
    reader->stage = is_text(path, "inlined") ? BP_IN_INLINED_FRAMES : BP_AFTER_FIRST_FRAME;
    if (reader->stage == BP_IN_INLINED_FRAMES) return true;
    if (place.offset < BP_KERNEL_START) {
        if (!path.size) return bp_fail(error, "the frames of the call chains do not name their files", 0);
        if (!find_frame_file(reader, recording, path, &place.file)) return bp_no_memory(error);
    }
    return bp_record_place(recording, place, 1, true) || bp_no_memory(error);
}

static bool add_sample(bp_text_reader *reader, bp_recording *recording, const heading *head, bp_bytes branches,
                       bool is_counted, bp_error *error) {
    fixed_program program = {0};
    if (reader->has_mappings && !head->has_pid) return bp_fail(error, "the samples do not name their process", 0);
    if (!reader->has_mappings && head->has_address && !note_fixed(&program, head->address, file_in(head->rest), error))
        return false;
    if (!read_branches(reader, branches, &program, error)) return false;
    if (program.exists && !map_fixed(recording, head->pid, program.path, error)) return false;
    bp_sample sample = {head->address, head->pid, (uint32_t)reader->branches.count, head->has_address, false};
    return (is_counted ? bp_record_stack : bp_record_sample)(recording, &sample, reader->branches.items) ||
           bp_no_memory(error);
}

bool bp_read_script_line(bp_text_reader *reader, bp_recording *recording, bp_bytes line, bp_error *error) {
    if (bp_starts_with(line, "\t")) return read_frame(reader, recording, line, error);
    bp_bytes text = line, branches, before;
    if (bp_take_until(&text, "PERF_RECORD_", &before) && (!before.size || ends_with(before, ' '))) {
        if (!end_sample(reader, recording)) return bp_no_memory(error);
        return read_record(reader, recording, text, read_heading(reader, before).is_made_up, error);
    }
    text = line;
    if (!split_branches(&text, &branches, error)) return false;
    heading head = read_heading(reader, text);
    bool has_heading = head.has_pid || head.has_time || head.has_address || head.event.size;
    bool ends_chain = !has_heading && branches.size && reader->stage >= BP_IN_INLINED_FRAMES;
    if (!end_sample(reader, recording)) return bp_no_memory(error);
    if (!line.size) return true;
    if (!has_heading && !branches.size) return bp_fail(error, "this line is neither a sample nor a PERF_RECORD", 0);
    if (ends_chain) head.pid = reader->pid, head.has_pid = reader->pid != BP_NONE;
    if (head.event.size && !bp_note_event(reader, head.event, error)) return false;
    if (head.has_address || branches.size) return add_sample(reader, recording, &head, branches, ends_chain, error);
    reader->stage = BP_BEFORE_FRAMES;
    reader->pid = head.pid;
    return true;
}
