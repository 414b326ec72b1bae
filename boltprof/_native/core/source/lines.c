#include "core/source/lines.h"

#include "core/sorted.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS };
enum { CONTENT_PATH = 1, CONTENT_FOLDER };
enum { FORM_STRING = 0x08, ROWS_PER_STRETCH = 32 };

typedef enum { ROW, SEQUENCE_END, TABLE_END } step;
typedef BP_VECTOR(bp_bytes) folder_list;

static const bp_row initial_row = {0, 1, 1};

static step next_row(const bp_lines *lines, bp_cursor *cursor, bp_row *row) {
    while (bp_cursor_left(cursor)) {
        uint8_t opcode = bp_read_byte(cursor);
        if (opcode >= lines->opcode_base) {
            int special = opcode - lines->opcode_base;
            row->address += (uint64_t)(special / lines->line_range * lines->instruction_size);
            row->line += (uint32_t)(lines->line_base + special % lines->line_range);
            return ROW;
        }
        switch (opcode) {
        case EXTENDED: {
            bp_cursor operands = bp_cursor_take(cursor, bp_read_uleb128(cursor));
            uint8_t extended = bp_read_byte(&operands);
            size_t size = bp_cursor_left(&operands);
            if (extended == END_SEQUENCE) return SEQUENCE_END;
            if (extended == SET_ADDRESS && size >= 1 && size <= 8) row->address = bp_read_unsigned(&operands, size);
            break;
        }
        case COPY: return ROW;
        case ADVANCE_PC: row->address += bp_read_uleb128(cursor) * lines->instruction_size; break;
        case ADVANCE_LINE: row->line += (uint32_t)bp_read_sleb128(cursor); break;
        case SET_FILE: row->file = (uint32_t)bp_read_uleb128(cursor); break;
        case CONST_ADD_PC:
            row->address += (uint64_t)((255 - lines->opcode_base) / lines->line_range * lines->instruction_size);
            break;
        case FIXED_ADVANCE_PC: row->address += bp_read_unsigned(cursor, 2); break;
        default:
            for (int i = lines->operand_counts[opcode - 1]; i > 0; i--) bp_read_uleb128(cursor);
        }
    }
    return TABLE_END;
}

static bp_bytes read_inline_string(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor) {
    return bp_dwarf_string(file, unit, bp_dwarf_read_value(cursor, unit, FORM_STRING), cursor->bytes);
}

static bool add_file(bp_lines *lines, bp_cursor *cursor, const folder_list *folders, uint64_t folder, bp_bytes name) {
    if (folder < folders->count) return BP_PUSH(&lines->files, (bp_source_file){folders->items[folder], name});
    bp_cursor_fail(cursor);
    return true;
}

/* Both are false when memory runs out, and leave damage to the cursor. Before version 5, numbers count from 1. */
static bool read_files_4(bp_lines *lines, const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor,
                         folder_list *folders) {
    if (!BP_PUSH(folders, (bp_bytes){0}) || !BP_PUSH(&lines->files, (bp_source_file){0})) return false;
    for (bp_bytes name; (name = read_inline_string(file, unit, cursor)).size;)
        if (!BP_PUSH(folders, name)) return false;
    for (bp_bytes name; (name = read_inline_string(file, unit, cursor)).size;) {
        if (!add_file(lines, cursor, folders, bp_read_uleb128(cursor), name)) return false;
        bp_read_uleb128(cursor), bp_read_uleb128(cursor);
    }
    return true;
}

static bool read_files_5(bp_lines *lines, const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor,
                         folder_list *folders) {
    for (int are_files = 0; are_files < 2; are_files++) {
        uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
        uint8_t fields = bp_read_byte(cursor);
        for (int i = 0; i < fields; i++) contents[i] = bp_read_uleb128(cursor), forms[i] = bp_read_uleb128(cursor);
        for (uint64_t count = bp_read_uleb128(cursor); count && !cursor->failed; count--) {
            bp_bytes name = {0};
            uint64_t folder = 0;
            for (int i = 0; i < fields; i++) {
                bp_dwarf_value value = bp_dwarf_read_value(cursor, unit, forms[i]);
                if (contents[i] == CONTENT_PATH) name = bp_dwarf_string(file, unit, value, cursor->bytes);
                if (contents[i] == CONTENT_FOLDER) folder = value.number;
            }
            if (!name.data) bp_cursor_fail(cursor);
            if (!(are_files ? add_file(lines, cursor, folders, folder, name) : BP_PUSH(folders, name))) return false;
        }
        if (are_files || !folders->count) continue;
        if (folders->items[0].size) lines->root = folders->items[0];
        folders->items[0] = (bp_bytes){0};
    }
    return true;
}

static bool read_header(bp_lines *lines, const bp_dwarf_file *file, bp_dwarf_unit unit, bp_cursor *cursor,
                        bp_error *error) {
    lines->root = bp_dwarf_string(file, &unit, unit.folder, file->sections.info);
    unit.offset_size = bp_dwarf_read_length(cursor); /* GNU as writes 32-bit tables for 64-bit units */
    lines->program = cursor->bytes;
    uint64_t version = bp_read_unsigned(cursor, 2);
    if (version >= 5) bp_cursor_skip(cursor, 2);
    bp_cursor header = bp_cursor_take(cursor, bp_read_unsigned(cursor, unit.offset_size));
    lines->instruction_size = bp_read_byte(&header);
    bp_cursor_skip(&header, version >= 4 ? 2 : 1);
    lines->line_base = (int8_t)bp_read_signed(&header, 1);
    lines->line_range = bp_read_byte(&header);
    lines->opcode_base = bp_read_byte(&header);
    lines->operand_counts = bp_cursor_take(&header, (uint64_t)lines->opcode_base - 1).bytes.data;
    if (version < 2 || version > 5 || !lines->line_range) bp_cursor_fail(&header);

    folder_list folders = {0};
    bool has_memory = (version < 5 ? read_files_4 : read_files_5)(lines, file, &unit, &header, &folders);
    BP_FREE(&folders);
    if (!has_memory) return bp_no_memory(error);
    return !header.failed || bp_fail(error, "a line table's header is damaged", unit.start);
}

/* Rows that share an address stay in one stretch. */
static bool index_rows(bp_lines *lines, const bp_dwarf_file *file, bp_cursor *cursor, uint64_t unit, bp_error *error) {
    bp_row row = initial_row;
    bp_stretch open = {0};
    size_t rows = 0; /* of `open` */
    for (step found; (found = next_row(lines, cursor, &row)) != TABLE_END;) {
        bool goes_back = rows && row.address < open.end, moves = row.address != open.end;
        if (!goes_back) open.end = row.address;
        if (rows && (found == SEQUENCE_END || goes_back || (rows >= ROWS_PER_STRETCH && moves))) {
            bool is_kept = open.first.address < open.end && bp_dwarf_span_at(&file->code, open.sequence);
            if (is_kept && !BP_PUSH(&lines->stretches, open)) return bp_no_memory(error);
            bool goes_on = found == ROW && !goes_back;
            if (goes_on) open.first = row, open.position = cursor->position;
            rows = goes_on;
        }
        if (found == SEQUENCE_END) row = initial_row;
        else if (row.file >= lines->files.count) return bp_fail(error, "a line's file is not in its table", unit);
        else if (!rows++) open = (bp_stretch){row.address, row, row.address, cursor->position};
    }
    return !cursor->failed || bp_fail(error, "a line table is cut short", unit);
}

/* Functions that the linker folded into one have a sequence each. The last one stays. */
static bool order_stretches(bp_lines *lines) {
    if (!BP_SORT_BY_ADDRESS(&lines->stretches)) return false;
    bp_stretch *all = lines->stretches.items;
    size_t kept = 0;
    for (size_t i = 0; i < lines->stretches.count; i++) {
        uint64_t start = all[i].sequence = all[i].first.address;
        while (kept && all[kept - 1].first.address >= start) kept--;
        if (kept && all[kept - 1].end > start) all[kept - 1].end = start;
        all[kept++] = all[i];
    }
    lines->stretches.count = kept;
    BP_SHRINK(&lines->stretches), BP_SHRINK(&lines->files);
    return true;
}

bool bp_lines_read(bp_lines *lines, const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_error *error) {
    if (!unit->line_table.form) return true;
    bp_cursor cursor = bp_dwarf_at(file->sections.line, unit->line_table.number);
    bool is_read = read_header(lines, file, *unit, &cursor, error) &&
                   index_rows(lines, file, &cursor, unit->start, error) &&
                   (order_stretches(lines) || bp_no_memory(error));
    bp_dwarf_count_read(file, is_read ? lines->program.size - unit->line_table.number : 0);
    if (!is_read) bp_lines_free(lines);
    return is_read;
}

void bp_lines_free(bp_lines *lines) { BP_FREE(&lines->files), BP_FREE(&lines->stretches); }

bool bp_lines_between(const bp_lines *lines, uint64_t start, uint64_t end, bp_rows *out) {
    out->count = 0;
    size_t at = BP_COUNT_UP_TO(&lines->stretches, start);
    if (at && start < lines->stretches.items[at - 1].end) at--;
    uint64_t reached = start;
    for (; at < lines->stretches.count && lines->stretches.items[at].first.address < end; at++) {
        const bp_stretch *stretch = &lines->stretches.items[at];
        bp_row row = stretch->first;
        if (reached < row.address && !BP_PUSH(out, (bp_row){reached, 0, BP_NONE})) return false;
        bp_cursor cursor = bp_dwarf_at(lines->program, stretch->position);
        reached = stretch->end;
        uint64_t last;
        do {
            /* A row from before `start` counts only if no later one has begun by then. */
            if (out->count && out->items[0].address < start && row.address <= start) out->count = 0;
            if (!BP_PUSH(out, row)) return false;
            last = row.address;
        } while (next_row(lines, &cursor, &row) == ROW && row.address >= last && row.address < reached &&
                 row.address < end);
    }
    if (out->count) out->items[0].address = start;
    return reached >= end || BP_PUSH(out, (bp_row){reached, 0, BP_NONE});
}
