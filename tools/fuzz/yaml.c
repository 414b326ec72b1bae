/* The YAML scanner. It must store the same whether it sees the whole text or a line more each time that it asks, and
 * whatever it declines must leave nothing behind. What it stored must come back the same from the writer's text. */
#include "core/yaml/scanner.h"
#include "core/yaml/writer.h"
#include "fuzz.h"

static size_t after_line(bp_bytes text, size_t at) {
    return (size_t)((const uint8_t *)memchr(text.data + at, '\n', text.size - at) - text.data) + 1;
}

static size_t count_lines(bp_bytes text, size_t at, size_t end) {
    size_t count = 0;
    for (; at < end; at++) count += text.data[at] == '\n';
    return count;
}

/* Scans what starts at `*at` through a window that ends at `end`, and moves `*at` past what was stored. */
static bp_yaml_stop scan(bp_yaml_scanner *scanner, bp_bytes text, size_t *at, size_t end, size_t indent, bool entries) {
    enum { FIRST_LINE = 7 };
    uint8_t *window = copy_exactly(text.data + *at, end - *at);
    bp_yaml_input input = {{window, end - *at}, FIRST_LINE, end == text.size};
    bp_yaml_stop stop = entries ? bp_yaml_scan_entries(scanner, indent, &input) : bp_yaml_scan_section(scanner, &input);
    REQUIRE(stop != BP_YAML_NO_MEMORY && (stop != BP_YAML_NEEDS_MORE || !input.is_last));
    REQUIRE(input.text.size <= end - *at && input.text.data + input.text.size == window + (end - *at));
    size_t reached = end - input.text.size;
    REQUIRE(reached == *at ? stop != BP_YAML_DONE || entries : text.data[reached - 1] == '\n');
    REQUIRE(input.line == FIRST_LINE + count_lines(text, *at, reached));
    free(window);
    *at = reached;
    return stop;
}

typedef struct {
    size_t start, end, indent;
    bool entries;
} piece;

typedef BP_VECTOR(piece) pieces;

/* The indent of a line that starts an item, or SIZE_MAX. */
static size_t item_indent(const uint8_t *line) {
    size_t indent = 0;
    while (line[indent] == ' ') indent++;
    return line[indent] == '-' && memchr(" \r\n", line[indent + 1], 3) ? indent : SIZE_MAX;
}

static bool starts_with(bp_bytes text, size_t at, const char *prefix) {
    return text.size - at >= strlen(prefix) && memcmp(text.data + at, prefix, strlen(prefix)) == 0;
}

/* Offers the scanner every line that starts an item or a top-level key, and lists what it stored. */
static void scan_whole(bp_yaml_scanner *scanner, bp_bytes text, pieces *stored) {
    for (size_t at = 0; at < text.size;) {
        piece next = {.start = at, .indent = item_indent(text.data + at)};
        next.entries = next.indent != SIZE_MAX;
        /* Python never offers a section twice. */
        bool repeated = (starts_with(text, at, "header:") && scanner->store.rows.of[BP_YAML_HEADER]) ||
                        (starts_with(text, at, "pseudo_probe_desc:") && scanner->store.rows.of[BP_YAML_DESCRIPTOR]);
        if (next.entries || (text.data[at] > '#' && !repeated))
            scan(scanner, text, &at, text.size, next.indent, next.entries);
        next.end = at;
        if (at == next.start) at = after_line(text, at);
        else REQUIRE(BP_PUSH(stored, next));
    }
}

static void scan_by_lines(bp_yaml_scanner *scanner, bp_bytes text, piece wanted) {
    size_t at = wanted.start, end = at, lines = 1;
    while (at < wanted.end) {
        REQUIRE(end < text.size);
        for (size_t i = 0; i <= lines++ / 4 && end < text.size; i++) end = after_line(text, end);
        bp_yaml_stop stop = scan(scanner, text, &at, end, wanted.indent, wanted.entries);
        REQUIRE(stop == BP_YAML_NEEDS_MORE || at == wanted.end);
    }
    REQUIRE(at == wanted.end);
}

/* Python slices the columns by these bounds. */
static void check_ranges(const bp_yaml_store *store) {
    for (size_t type = BP_YAML_FUNCTION; type < BP_YAML_DESCRIPTOR; type++) {
        for (size_t i = 0; i < bp_yaml_schema[type].field_count; i++) {
            const bp_yaml_field *field = &bp_yaml_schema[type].fields[i];
            const bp_u8_vector *firsts = &store->tables[type].firsts[i], *values = &store->tables[type].values[i];
            if (!bp_yaml_is_range(field)) {
                REQUIRE(values->count <= store->rows.of[type] * field->width);
                continue;
            }
            size_t width = bp_yaml_first_width(field), bound = 0;
            REQUIRE(firsts->count <= (store->rows.of[type] + 1) * width);
            for (size_t row = 0; row <= store->rows.of[type]; row++) { /* taking a column pads it with zeros */
                size_t first = row * width < firsts->count ? bp_load(firsts->items + row * width, width) : 0;
                REQUIRE(bound <= first);
                bound = first;
            }
            REQUIRE(bound ==
                    (field->kind == BP_YAML_RECORDS ? store->rows.of[field->child] : values->count / field->width));
        }
    }
}

static bool record_column(void *transcript, const char *name, size_t name_size, void *items, size_t count,
                          size_t width) {
    record(transcript, name, name_size);
    RECORD(transcript, count);
    record(transcript, items, count * width);
    free(items);
    return true;
}

static void finish(bp_yaml_scanner *scanner, bp_u8_vector *transcript) {
    check_ranges(&scanner->store);
    RECORD(transcript, scanner->store.rows);
    RECORD(transcript, scanner->unknown_key_count);
    RECORD_ALL(transcript, &scanner->unknown_key_text);
    REQUIRE(bp_yaml_store_take(&scanner->store, record_column, transcript));
    bp_yaml_scanner_deinit(scanner);
}

static bp_bytes borrowed(const bp_u8_vector *column) { return (bp_bytes){column->items, column->count}; }

static void write_store(const bp_yaml_store *store, size_t enough, bp_u8_vector *text) {
    bp_yaml_columns columns = {.entry_count = store->rows.of[BP_YAML_FUNCTION]};
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        for (size_t i = 0; i < BP_YAML_MAX_FIELDS; i++) {
            columns.tables[type].values[i] = borrowed(&store->tables[type].values[i]);
            columns.tables[type].firsts[i] = borrowed(&store->tables[type].firsts[i]);
        }
        columns.tables[type].keys = borrowed(&store->tables[type].keys);
    }
    size_t entry = 0;
    do REQUIRE(bp_yaml_write(&columns, enough, &entry, text));
    while (entry < columns.entry_count);
}

/* A store leaves zeros off a column's end. */
static bool same_values(const bp_u8_vector *first, const bp_u8_vector *second) {
    for (size_t i = 0; i < first->count || i < second->count; i++)
        if ((i < first->count ? first->items[i] : 0) != (i < second->count ? second->items[i] : 0)) return false;
    return true;
}

static void check_round_trip(const bp_yaml_store *store) {
    bp_u8_vector text = {0}, in_pieces = {0};
    write_store(store, SIZE_MAX, &text);
    write_store(store, 0, &in_pieces);
    REQUIRE(same_bytes(&text, &in_pieces));
    bp_yaml_scanner again = {0};
    pieces stored = {0};
    scan_whole(&again, borrowed(&text), &stored);
    for (size_t type = BP_YAML_FUNCTION; type < BP_YAML_DESCRIPTOR; type++) {
        const bp_yaml_table *before = &store->tables[type], *after = &again.store.tables[type];
        REQUIRE(store->rows.of[type] == again.store.rows.of[type] && same_values(&before->keys, &after->keys));
        for (size_t i = 0; i < BP_YAML_MAX_FIELDS; i++)
            REQUIRE(same_values(&before->values[i], &after->values[i]) &&
                    same_values(&before->firsts[i], &after->firsts[i]));
    }
    bp_yaml_scanner_deinit(&again);
    BP_FREE(&text), BP_FREE(&in_pieces), BP_FREE(&stored);
}

void check_input(const uint8_t *data, size_t size) {
    while (size && data[size - 1] != '\n') size--;
    bp_bytes text = {data, size};
    bp_yaml_scanner whole = {0}, by_lines = {0};
    pieces stored = {0};
    scan_whole(&whole, text, &stored);
    for (size_t i = 0; i < stored.count; i++) scan_by_lines(&by_lines, text, stored.items[i]);
    check_round_trip(&whole.store);

    bp_u8_vector first = {0}, second = {0};
    finish(&whole, &first);
    finish(&by_lines, &second);
    REQUIRE(same_bytes(&first, &second));
    BP_FREE(&first), BP_FREE(&second), BP_FREE(&stored);
}
