/* DWARF's sections, after a 16-bit size for each. The file is its own supplement. */
#include "core/source/dwarf.h"

#include "fuzz.h"

enum { SECTIONS = sizeof(bp_dwarf_sections) / sizeof(bp_bytes), HEADER_SIZE = 2 * SECTIONS, MOST_CHECKED = 16 };

static void check_positions(const bp_positions *found, uint32_t size) {
    REQUIRE(!found->frames.count == !found->marks.count);
    for (size_t i = 0; i < found->frames.count; i++)
        REQUIRE(i ? found->frames.items[i].parent < i : found->frames.items[i].parent == BP_NONE);
    const bp_mark *marks = found->marks.items;
    for (size_t i = 0; i < found->marks.count; i++) {
        REQUIRE(marks[i].frame < found->frames.count && marks[i].offset < size);
        REQUIRE(i ? marks[i - 1].offset <= marks[i].offset : marks[i].offset == 0);
    }
}

/* A row that is reached from the function's start is the one that a search for its address finds. */
static void check_rows(const bp_lines *lines, uint64_t start, uint64_t end) {
    bp_rows all = {0}, one = {0};
    REQUIRE(lines && bp_lines_between(lines, start, end, &all) && all.count && all.items[0].address == start);
    for (size_t i = 0; i < all.count; i++) {
        bp_row row = all.items[i];
        uint64_t next = i + 1 < all.count ? all.items[i + 1].address : end;
        REQUIRE(row.address <= next && row.address < end);
        if (row.address == next || i > 4 * MOST_CHECKED) continue;
        REQUIRE(bp_lines_between(lines, next - 1, next, &one));
        REQUIRE(one.items[one.count - 1].line == row.line && one.items[one.count - 1].file == row.file);
    }
    BP_FREE(&all), BP_FREE(&one);
}

static void check_span(const bp_dwarf *dwarf, size_t unit, bp_dwarf_span span) {
    uint32_t size = span.end - span.start < UINT32_MAX ? (uint32_t)(span.end - span.start) : UINT32_MAX;
    bp_positions found = {0};
    bp_dwarf_place place;
    REQUIRE(dwarf->source.find(&dwarf->source, span.start, size, &found));
    REQUIRE(bp_dwarf_places(dwarf, &span.start, 1, &place));
    check_positions(&found, size);
    check_rows(bp_dwarf_lines(&dwarf->file, &dwarf->file.units.items[unit]), span.start, span.end);
    BP_FREE(&found.frames), BP_FREE(&found.marks);
}

void check_input(const uint8_t *data, size_t size) {
    if (size < HEADER_SIZE) return;
    bp_bytes sections[SECTIONS];
    for (size_t i = 0, at = HEADER_SIZE; i < SECTIONS; at += sections[i++].size) {
        size_t wanted = bp_load(data + 2 * i, 2), length = wanted < size - at ? wanted : size - at;
        sections[i] = (bp_bytes){copy_exactly(data + at, length), length};
    }
    bp_dwarf dwarf = {.file.supplement = &dwarf.file};
    memcpy(&dwarf.file.sections, sections, sizeof sections);
    REQUIRE(bp_dwarf_open(&dwarf, (uint64_t[]){0x400, UINT64_MAX - 1}, 1));
    for (size_t i = 0; i < dwarf.covered.count && i < MOST_CHECKED; i++) {
        size_t unit = dwarf.covered.items[i].owner;
        check_span(&dwarf, unit, dwarf.covered.items[i]);
        const bp_dwarf_spans *functions = &dwarf.indexes[unit].functions;
        for (size_t k = 0; k < functions->count && k < MOST_CHECKED; k++) check_span(&dwarf, unit, functions->items[k]);
    }
    bp_dwarf_free(&dwarf);
    for (size_t i = 0; i < SECTIONS; i++) free((void *)sections[i].data);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Mostly mutates a few bytes in place, because inserting or deleting one would move every offset after it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    enum { WINDOW = 8 };
    if (size <= WINDOW || seed % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + seed / 16 % (size - WINDOW), WINDOW, WINDOW);
    return size;
}
