#include "core/fdata/scanner.h"

typedef struct {
    bp_fdata_scanner *scanner;
    const uint8_t *at, *end;
    bool plain; /* it has no tab, backslash or NUL, so a space ends each field */
} line_reader;

void bp_fdata_scanner_deinit(bp_fdata_scanner *scanner) {
    bp_fdata_store_deinit(&scanner->store);
    BP_FREE(&scanner->unescaped);
}

static void note(bp_fdata_scanner *scanner, bp_fdata_oddity oddity) {
    if (!scanner->first_line[oddity]) scanner->first_line[oddity] = scanner->line;
}

static bool fail(line_reader *line, const char *field, const char *fault) {
    line->scanner->field = field;
    line->scanner->fault = fault;
    return false;
}

static bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }

static bool at_field_end(const line_reader *line) { return line->at == line->end || is_blank(*line->at); }

/* False at the end of the line. */
static bool skip_blanks(line_reader *line) {
    while (line->at < line->end && is_blank(*line->at)) line->at++;
    return line->at < line->end;
}

static bool begin_field(line_reader *line, const char *field) {
    return skip_blanks(line) || fail(line, field, "is missing");
}

static unsigned digit_value(uint8_t byte) {
    unsigned letter = (byte | 0x20u) - 'a';
    return byte >= '0' && byte <= '9' ? (unsigned)(byte - '0') : letter < 6 ? letter + 10 : 16;
}

/* Offsets are hexadecimal and have 64 bits. Counts are decimal, and llvm-bolt reads them as signed. */
static inline bool read_number(line_reader *line, const char *field, unsigned base, uint64_t *number) {
    if (!begin_field(line, field)) return false;
    if (*line->at == '-') return fail(line, field, "is negative");
    uint64_t value = 0;
    bool overflow = false;
    for (unsigned digit; line->at < line->end && (digit = digit_value(*line->at)) < base; line->at++) {
        overflow |= __builtin_mul_overflow(value, base, &value);
        overflow |= __builtin_add_overflow(value, digit, &value);
    }
    if (!at_field_end(line)) return fail(line, field, base == 16 ? "is not hexadecimal" : "is not a decimal number");
    if (overflow || (base == 10 && value > INT64_MAX)) return fail(line, field, "is out of range");
    *number = value;
    return true;
}

static bool take_escaped_name(line_reader *line, bp_bytes *name) {
    bp_u8_vector *text = &line->scanner->unescaped;
    if (!BP_RESERVE(text, (size_t)(line->end - line->at))) return fail(line, NULL, bp_out_of_memory);
    for (text->count = 0; !at_field_end(line); line->at++) {
        if (*line->at == '\\' && line->end - line->at > 1 && (line->at[1] == ' ' || line->at[1] == '\\')) line->at++;
        text->items[text->count++] = *line->at;
    }
    *name = (bp_bytes){text->items, text->count};
    return true;
}

static bool read_name(line_reader *line, const char *field, uint32_t *number) {
    bp_fdata_store *store = &line->scanner->store;
    bp_bytes name;
    if (!begin_field(line, field)) return false;
    /* Most records repeat the name before them, and comparing is cheaper than finding its end and hashing it. */
    if (line->plain && line->scanner->last_source_is_plain) {
        bp_bytes last = bp_fdata_name(store, *number = line->scanner->last_source);
        if (last.size < (size_t)(line->end - line->at) && line->at[last.size] == ' ' &&
            !memcmp(line->at, last.data, last.size)) {
            line->at += last.size;
            return true;
        }
    }
    if (line->plain) {
        const uint8_t *space = memchr(line->at, ' ', (size_t)(line->end - line->at));
        name = (bp_bytes){line->at, (size_t)((space ? space : line->end) - line->at)};
        line->at += name.size;
    } else if (!take_escaped_name(line, &name)) {
        return false;
    }
    if (!line->plain && memchr(name.data, 0, name.size)) return fail(line, field, "holds a NUL byte");
    return bp_fdata_intern(store, name, number) || fail(line, NULL, bp_out_of_memory);
}

typedef struct {
    const char *kind, *name, *offset;
} place_fields;

static bool read_place(line_reader *line, const place_fields *fields, bool is_memory, bp_fdata_place *place) {
    if (!begin_field(line, fields->kind)) return false;
    unsigned kind = digit_value(*line->at++);
    if (kind / 3 != is_memory || !at_field_end(line))
        return fail(line, fields->kind, is_memory ? "is not 3, 4 or 5" : "is not 0, 1 or 2");
    place->kind = (uint8_t)kind;
    return read_name(line, fields->name, &place->name) && read_number(line, fields->offset, 16, &place->offset);
}

static bool read_record(line_reader *line) {
    static const place_fields source = {"source's kind", "source's name", "source's offset"};
    static const place_fields target = {"target's kind", "target's name", "target's offset"};
    bp_fdata_scanner *scanner = line->scanner;
    bp_fdata_store *store = &scanner->store;
    bp_fdata_record record = {0};
    bool is_memory = *line->at >= '3' && *line->at <= '5', is_branch = !is_memory && !store->samples;
    if (!read_place(line, &source, is_memory, &record.source)) return false;
    scanner->last_source = record.source.name;
    scanner->last_source_is_plain = line->plain;
    if ((is_memory || is_branch) && !read_place(line, &target, is_memory, &record.target)) return false;
    if (is_branch && !read_number(line, "misprediction count", 10, &record.mispredicted)) return false;
    if (!read_number(line, "count", 10, &record.count)) return false;
    if (skip_blanks(line)) return fail(line, "count", "is followed by more fields");
    if (store->branches.count.count + store->memory.count.count == BP_NONE / 2)
        return fail(line, "number", "is past the limit of 2,147,483,647 records");
    if (!is_memory && store->memory.count.count) note(scanner, BP_FDATA_AFTER_MEMORY);
    return bp_fdata_add(store, &record) || fail(line, NULL, bp_out_of_memory);
}

static bool is_plain(const uint8_t *start, const uint8_t *end) {
    size_t size = (size_t)(end - start);
    return !memchr(start, '\t', size) && !memchr(start, '\\', size) && !memchr(start, 0, size);
}

static bp_fdata_stop read_line(bp_fdata_scanner *scanner, const uint8_t *start, const uint8_t *end, bool plain) {
    if (end > start && end[-1] == '\r') note(scanner, BP_FDATA_CRLF);
    while (end > start && end[-1] == '\r') end--;
    line_reader line = {scanner, start, end, plain || is_plain(start, end)};
    if (!skip_blanks(&line) || *line.at == '#') {
        note(scanner, line.at == end ? BP_FDATA_BLANK_LINE : BP_FDATA_COMMENT);
        return BP_FDATA_DONE;
    }
    if (line.at > start) note(scanner, BP_FDATA_INDENT);
    if (!line.plain && memchr(start, '\t', (size_t)(end - start))) note(scanner, BP_FDATA_TAB);
    if (digit_value(*line.at) > 9) return BP_FDATA_NO_RECORD;
    if (read_record(&line)) return BP_FDATA_DONE;
    return scanner->fault == bp_out_of_memory ? BP_FDATA_NO_MEMORY : BP_FDATA_DAMAGED;
}

bp_fdata_stop bp_fdata_scan(bp_fdata_scanner *scanner, bp_bytes *text) {
    enum { STRETCH = 8192 }; /* one search of this many bytes is much cheaper than one of each line */
    const uint8_t *stretch_end = text->data;
    bool plain = false;
    for (const uint8_t *end; text->size && (end = memchr(text->data, '\n', text->size)); scanner->line++) {
        if (end >= stretch_end) {
            size_t rest = text->size - (size_t)(end - text->data);
            stretch_end = end + (rest < STRETCH ? rest : STRETCH);
            plain = is_plain(text->data, stretch_end);
        }
        bp_fdata_stop stop = read_line(scanner, text->data, end, plain);
        if (stop != BP_FDATA_DONE) return stop;
        *text = (bp_bytes){end + 1, text->size - (size_t)(end + 1 - text->data)};
    }
    return BP_FDATA_DONE;
}
