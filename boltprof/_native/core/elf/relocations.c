#include "core/elf/relocations.h"

#include "core/sorted.h"

enum { SYMBOL_SIZE = 24, STT_SECTION = 3 };

const bp_section *bp_relocated_section(const bp_image *image, const bp_section *table) {
    static const char *const skipped[] = {".plt", ".rela.plt", ".got.plt", ".eh_frame", ".gcc_except_table"};
    if (table->type != BP_SHT_RELA || (table->flags & BP_SHF_ALLOC) || table->info >= image->sections.count)
        return NULL;
    const bp_section *section = &image->sections.items[table->info];
    for (size_t i = 0; i < BP_LENGTH(skipped); i++)
        if (strcmp(section->name, skipped[i]) == 0) return NULL;
    return section->flags & BP_SHF_ALLOC ? section : NULL;
}

bp_relocation_symbol bp_symbol_of(const bp_image *image, const bp_section *table, const bp_relocation *relocation) {
    if (table->link >= image->sections.count) return (bp_relocation_symbol){0};
    bp_bytes symbols = image->sections.items[table->link].contents;
    if (relocation->symbol >= symbols.size / SYMBOL_SIZE) return (bp_relocation_symbol){0};
    const uint8_t *symbol = symbols.data + (size_t)relocation->symbol * SYMBOL_SIZE;
    return (bp_relocation_symbol){
        .value = bp_load(symbol + 8, 8),
        .defined = bp_load(symbol + 6, 2) != 0,
        .is_section = (symbol[4] & 0xf) == STT_SECTION,
    };
}

static bool is_in_order(const bp_image *image, const bp_section *table) {
    uint64_t previous = 0;
    for (size_t i = 0; i < bp_relocation_count(table); i++) {
        uint64_t place = bp_next_relocation(image, table, i).place;
        if (place < previous) return false;
        previous = place;
    }
    return true;
}

static int compare_places(const void *left, const void *right) {
    const bp_relocation_place *a = left, *b = right;
    return a->place != b->place ? bp_compare_keys(a, b) : (a->position > b->position) - (a->position < b->position);
}

bool bp_relocation_index_init(bp_relocation_index *index, const bp_image *image) {
    for (size_t s = 0; s < image->sections.count; s++) {
        const bp_section *table = &image->sections.items[s], *section = bp_relocated_section(image, table);
        if (!section || !(section->flags & BP_SHF_EXECINSTR) || bp_relocation_count(table) >= BP_NONE) continue;
        if (!BP_PUSH(index, (bp_relocated_code){.section = section, .table = table})) return false;
        if (is_in_order(image, table)) continue;
        bp_relocated_code *code = &index->items[index->count - 1];
        if (!BP_RESERVE(&code->by_place, bp_relocation_count(table))) return false;
        for (uint32_t i = 0; i < bp_relocation_count(table); i++)
            code->by_place.items[code->by_place.count++] =
                (bp_relocation_place){bp_next_relocation(image, table, i).place, i};
        BP_SORT(&code->by_place, compare_places);
    }
    return true;
}

void bp_relocation_index_deinit(bp_relocation_index *index) {
    for (size_t i = 0; i < index->count; i++) BP_FREE(&index->items[i].by_place);
    BP_FREE(index);
}

static size_t first_from(const bp_relocation_range *range, uint64_t place) {
    const bp_relocated_code *code = range->code;
    size_t size = code->by_place.count ? sizeof(bp_relocation_place) : sizeof(bp_relocation);
    const uint8_t *items = code->by_place.count ? (const uint8_t *)code->by_place.items : code->table->contents.data;
    if (range->first == range->end) return range->end;
    return range->first + bp_lower_bound(items + range->first * size, range->end - range->first, size, place);
}

bp_relocation_range bp_relocations_within(const bp_relocation_index *index, uint64_t address, uint64_t size) {
    for (size_t i = 0; i < index->count; i++) {
        const bp_relocated_code *code = &index->items[i];
        if (address - code->section->address >= code->section->size) continue;
        bp_relocation_range range = {code, 0, bp_relocation_count(code->table)};
        range.first = first_from(&range, address);
        range.end = first_from(&range, address + size);
        return range;
    }
    return (bp_relocation_range){0};
}

bool bp_relocation_at(const bp_relocation_range *range, uint64_t place, bp_relocation *relocation) {
    if (!range->code) return false;
    size_t at = first_from(range, place);
    if (at == range->end) return false;
    const bp_relocated_code *code = range->code;
    *relocation = bp_relocation_in(code->table, code->by_place.count ? code->by_place.items[at].position : at);
    return relocation->place == place;
}
