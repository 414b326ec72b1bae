/* The fdata scanner. Records that are read whole, and then written out plainly and read a line at a time, must give
 * the same store, whose groups and sums must agree with its records. */
#include <inttypes.h>

#include "core/fdata/scanner.h"
#include "fuzz.h"

/* Scans all of `text`, stepping over each line that is refused. Returns how many were. */
static size_t scan(bp_fdata_scanner *scanner, const uint8_t *data, size_t size) {
    uint8_t *copy = copy_exactly(data, size);
    size_t refused = 0, lines = scanner->line;
    for (size_t at = 0; at < size; at++) lines += data[at] == '\n';
    bp_bytes text = {copy, size};
    for (bp_fdata_stop stop; (stop = bp_fdata_scan(scanner, &text)) != BP_FDATA_DONE; refused++, scanner->line++) {
        REQUIRE(stop == BP_FDATA_NO_RECORD || (stop == BP_FDATA_DAMAGED && scanner->field && scanner->fault));
        const uint8_t *end = memchr(text.data, '\n', text.size);
        REQUIRE(end && (text.data == copy || text.data[-1] == '\n'));
        text = (bp_bytes){end + 1, (size_t)(copy + size - end - 1)};
    }
    REQUIRE(scanner->line == lines && !memchr(text.data, '\n', text.size));
    free(copy);
    return refused;
}

static void write_number(bp_u8_vector *line, const char *format, uint64_t number) {
    char text[24];
    record(line, text, (size_t)snprintf(text, sizeof text, format, number));
}

static void write_place(bp_u8_vector *line, unsigned kind, bp_bytes name, uint64_t offset) {
    write_number(line, "%" PRIu64 " ", kind);
    REQUIRE(name.size > 0);
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == ' ' || name.data[i] == '\\') record(line, "\\", 1);
        record(line, &name.data[i], 1);
    }
    write_number(line, " %" PRIx64 " ", offset);
}

/* Appends the records to `text`, and gives each to `reader` if there is one. */
static void write_records(const bp_fdata_store *store, bp_u8_vector *text, bp_fdata_scanner *reader) {
    for (int is_memory = 0; is_memory <= 1; is_memory++) {
        const bp_fdata_columns *columns = is_memory ? &store->memory : &store->branches;
        REQUIRE(columns->mispredicted.count == 0 || columns->mispredicted.count == columns->count.count);
        for (size_t row = 0; row < columns->count.count; row++) {
            size_t start = text->count;
            unsigned kinds = columns->kinds.items[row];
            write_place(text, kinds & 15, bp_fdata_name(store, columns->source.items[row]),
                        columns->source_offset.items[row]);
            if (is_memory || !store->samples)
                write_place(text, kinds >> 4, bp_fdata_name(store, columns->target.items[row]),
                            columns->target_offset.items[row]);
            if (!is_memory && !store->samples)
                write_number(text, "%" PRIu64 " ", columns->mispredicted.count ? columns->mispredicted.items[row] : 0);
            write_number(text, "%" PRIu64 "\n", columns->count.items[row]);
            if (reader) REQUIRE(scan(reader, text->items + start, text->count - start) == 0);
        }
    }
}

/* Each entry's rows name it and are in file order, and its weight is their sum. */
static void check_groups(const bp_fdata_store *store) {
    const bp_fdata_columns *branches = &store->branches;
    for (size_t entry = 0; entry < store->entry_count; entry++) {
        unsigned __int128 weight = 0;
        uint32_t at = store->first_leaving.items[entry];
        for (size_t row = 0; row < branches->count.count; row++) {
            if (branches->source.items[row] != entry || !branches->kinds.items[row]) continue;
            REQUIRE(at < store->leaving.count && store->leaving.items[at++] == row);
            weight += branches->count.items[row];
        }
        REQUIRE(at == store->first_leaving.items[entry + 1]);
        REQUIRE(memcmp(&weight, &store->sums.items[6 * entry], sizeof weight) == 0);
        for (at = store->first_arriving.items[entry]; at < store->first_arriving.items[entry + 1]; at++)
            REQUIRE(branches->target.items[store->arriving.items[at]] == entry);
    }
}

static void check_reading(const uint8_t *data, size_t size, bool samples) {
    bp_fdata_scanner first = {.store.samples = samples, .line = 1}, second = first;
    bp_u8_vector read = {0}, finished = {0}, read_again = {0};
    scan(&first, data, size);
    write_records(&first.store, &read, &second);
    for (size_t i = 0; i < BP_FDATA_ODDITIES; i++) REQUIRE(second.first_line[i] == 0);

    REQUIRE(bp_fdata_finish(&first.store) && bp_fdata_finish(&second.store));
    check_groups(&first.store);
    write_records(&first.store, &finished, NULL);
    write_records(&second.store, &read_again, NULL);
    REQUIRE(same_bytes(&read, &finished) && same_bytes(&read, &read_again));
    REQUIRE(first.store.entry_count == second.store.entry_count);
    REQUIRE(first.store.outside_count == second.store.outside_count);

    bp_fdata_scanner_deinit(&first), bp_fdata_scanner_deinit(&second);
    BP_FREE(&read), BP_FREE(&finished), BP_FREE(&read_again);
}

void check_input(const uint8_t *data, size_t size) {
    check_reading(data, size, false);
    check_reading(data, size, true);
}
