#include "core/source/dwarf.h"

#include "core/sorted.h"
#include "core/source/dwarf_marks.h"

/* Notes the damage. False if the cause is a lack of memory. */
static bool survive(bp_dwarf_index *index, const bp_error *error) {
    if (error->cause == bp_out_of_memory) return false;
    index->fault = error->cause;
    return true;
}

const bp_lines *bp_dwarf_lines(const bp_dwarf_file *file, const bp_dwarf_unit *unit) {
    const bp_dwarf *dwarf = (const bp_dwarf *)((const char *)file - offsetof(bp_dwarf, file));
    bp_dwarf_index *index = &dwarf->indexes[unit - file->units.items];
    if (!index->has_lines) {
        bp_error error;
        pthread_mutex_lock(&index->lock);
        if (!index->has_lines)
            index->has_lines = bp_lines_read(&index->lines, file, unit, &error) || survive(index, &error);
        pthread_mutex_unlock(&index->lock);
    }
    return index->has_lines ? &index->lines : NULL;
}

/* No entry is skipped, because a function may lie within another, or within its local class. */
static bool list_functions(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_spans *out, bp_error *error) {
    uint64_t budget = bp_dwarf_range_budget(file);
    for (bp_cursor cursor = bp_dwarf_entries_at(file, unit, unit->first_entry); bp_cursor_left(&cursor);) {
        uint64_t offset = cursor.position;
        bp_dwarf_entry entry;
        if (!bp_dwarf_read_entry(file, unit, &cursor, &entry)) return bp_fail(error, "an entry is damaged", offset);
        if (entry.tag == BP_TAG_SUBPROGRAM && !bp_dwarf_add_ranges(file, unit, &entry, offset, out, &budget, error))
            return false;
    }
    bp_dwarf_count_read(file, unit->end - unit->start);
    BP_SHRINK(out);
    return BP_SORT_BY_ADDRESS(out) || bp_no_memory(error);
}

static const bp_dwarf_spans *functions_of(const bp_dwarf *dwarf, size_t unit) {
    bp_dwarf_index *index = &dwarf->indexes[unit];
    if (!index->has_functions) {
        bp_error error;
        pthread_mutex_lock(&index->lock);
        if (!index->has_functions) {
            bool is_listed = list_functions(&dwarf->file, &dwarf->file.units.items[unit], &index->functions, &error);
            if (!is_listed) BP_FREE(&index->functions);
            index->has_functions = is_listed || survive(index, &error);
        }
        pthread_mutex_unlock(&index->lock);
    }
    return index->has_functions ? &index->functions : NULL;
}

static bool find(const bp_source *source, uint64_t address, uint32_t size, bp_positions *out) {
    const bp_dwarf *dwarf = (const bp_dwarf *)source;
    out->frames.count = out->marks.count = 0;
    const bp_dwarf_span *unit = bp_dwarf_span_at(&dwarf->covered, address);
    if (!unit || !size || size > UINT64_MAX - address) return true;
    const bp_dwarf_spans *functions = functions_of(dwarf, unit->owner);
    if (!functions) return false;
    const bp_dwarf_span *function = bp_dwarf_span_at(functions, address);
    bp_error error;
    if (!function || bp_dwarf_mark(&dwarf->file, &dwarf->file.units.items[unit->owner],
                                   (bp_dwarf_span){address, address + size, function->owner}, out, &error))
        return true;
    out->frames.count = out->marks.count = 0;
    return survive(&dwarf->indexes[unit->owner], &error);
}

bool bp_dwarf_places(const bp_dwarf *dwarf, const uint64_t *addresses, size_t count, bp_dwarf_place *out) {
    bp_rows rows = {0};
    size_t done = 0;
    for (; done < count; done++) {
        out[done] = (bp_dwarf_place){BP_NONE, BP_NONE, 0};
        const bp_dwarf_span *unit = bp_dwarf_span_at(&dwarf->covered, addresses[done]);
        if (!unit) continue;
        const bp_lines *lines = bp_dwarf_lines(&dwarf->file, &dwarf->file.units.items[unit->owner]);
        if (!done || out[done - 1].unit != unit->owner) bp_dwarf_count_read(&dwarf->file, 0);
        if (!lines || !bp_lines_between(lines, addresses[done], addresses[done] + 1, &rows)) break;
        bp_row row = rows.items[rows.count - 1];
        if (row.file < lines->files.count) out[done] = (bp_dwarf_place){(uint32_t)unit->owner, row.file, row.line};
    }
    BP_FREE(&rows);
    return done == count;
}

bool bp_dwarf_open(bp_dwarf *dwarf, const uint64_t *code, size_t code_count) {
    bp_dwarf_file *file = &dwarf->file;
    dwarf->source.find = find;

    for (size_t i = 0; i < code_count; i++)
        if (!BP_PUSH(&file->code, (bp_dwarf_span){code[2 * i], code[2 * i + 1], i})) return false;
    if (!BP_SORT_BY_ADDRESS(&file->code)) return false;
    bp_error error;
    if (!bp_dwarf_read_units(file, &dwarf->covered, &error)) dwarf->fault = error.cause;
    if (dwarf->fault == bp_out_of_memory || !BP_SORT_BY_ADDRESS(&dwarf->covered)) return false;
    if (!(dwarf->indexes = calloc(file->units.count + 1, sizeof *dwarf->indexes))) return false;
    for (size_t i = 0; i < file->units.count; i++) pthread_mutex_init(&dwarf->indexes[i].lock, NULL);
    return true;
}

void bp_dwarf_free(bp_dwarf *dwarf) {
    for (size_t i = 0; dwarf->indexes && i < dwarf->file.units.count; i++) {
        pthread_mutex_destroy(&dwarf->indexes[i].lock);
        bp_lines_free(&dwarf->indexes[i].lines);
        BP_FREE(&dwarf->indexes[i].functions);
    }
    free(dwarf->indexes);
    BP_FREE(&dwarf->covered), BP_FREE(&dwarf->file.code);
    BP_FREE(&dwarf->file.abbreviations), BP_FREE(&dwarf->file.units);
}
