#include "core/source/dwarf_entries.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/sorted.h"

/* clang-format off */
enum {
    ADDR = 0x01, BLOCK2 = 0x03, BLOCK4, DATA2, DATA4, DATA8, STRING, BLOCK, BLOCK1, DATA1, FLAG, SDATA, STRP, UDATA,
    REF_ADDR, REF1, REF2, REF4, REF8, REF_UDATA, INDIRECT, SEC_OFFSET, EXPRLOC, FLAG_PRESENT, STRX, ADDRX, REF_SUP4,
    STRP_SUP, DATA16, LINE_STRP, REF_SIG8, IMPLICIT_CONST, LOCLISTX, RNGLISTX, REF_SUP8, STRX1, STRX2, STRX3, STRX4,
    ADDRX1, ADDRX2, ADDRX3, ADDRX4,
    GNU_ADDR_INDEX = 0x1f01, GNU_STR_INDEX, GNU_REF_ALT = 0x1f20, GNU_STRP_ALT,
};
enum { END_OF_LIST, BASE_ADDRESSX, STARTX_ENDX, STARTX_LENGTH, OFFSET_PAIR, BASE_ADDRESS, START_END, START_LENGTH };
enum { UNIT_COMPILE = 1, UNIT_PARTIAL = 3, UNIT_SKELETON };
/* clang-format on */

enum { MAX_ATTRIBUTES = 256, MAX_UNORDERED_CODES = 1024, MAX_STRING_SIZE = 4096 };

/* A piece of work touches several sections, and the kernel maps the pages around each place too. */
enum { TOUCHED_AROUND = 256 << 10, TOUCHED_BETWEEN_DROPS = 32 << 20 };

void bp_dwarf_count_read(const bp_dwarf_file *file, uint64_t size) {
    size += TOUCHED_AROUND;
    uint64_t before = atomic_fetch_add(&((bp_dwarf_file *)file)->bytes_read, size);
    if (before % TOUCHED_BETWEEN_DROPS + size < TOUCHED_BETWEEN_DROPS) return;
    bp_bytes sections[sizeof file->sections / sizeof(bp_bytes)];
    memcpy(sections, &file->sections, sizeof sections);
    for (size_t i = 0; i < BP_LENGTH(sections); i++) {
        size_t lead = (uintptr_t)sections[i].data % (uintptr_t)sysconf(_SC_PAGESIZE);
        if (file->mapped >> i & 1)
            (void)madvise((void *)(sections[i].data - lead), lead + sections[i].size, MADV_DONTNEED);
    }
}

const bp_dwarf_span *bp_dwarf_span_at(const bp_dwarf_spans *spans, uint64_t address) {
    size_t count = BP_COUNT_UP_TO(spans, address);
    return count && address < spans->items[count - 1].end ? &spans->items[count - 1] : NULL;
}

uint8_t bp_dwarf_read_length(bp_cursor *cursor) {
    uint64_t length = bp_read_unsigned(cursor, 4);
    bool is_wide = length == UINT32_MAX;
    if (is_wide) length = bp_read_unsigned(cursor, 8);
    if (length > bp_cursor_left(cursor)) bp_cursor_fail(cursor);
    else cursor->bytes.size = cursor->position + length;
    return is_wide ? 8 : 4;
}

static uint64_t read_number(bp_cursor *cursor, const bp_dwarf_unit *unit, uint64_t form) {
    size_t start = cursor->position;
    /* clang-format off */
    switch (form) {
    case FLAG_PRESENT: case IMPLICIT_CONST: return 0;
    case DATA1: case FLAG: case REF1: case STRX1: case ADDRX1: return bp_read_unsigned(cursor, 1);
    case DATA2: case REF2: case STRX2: case ADDRX2: return bp_read_unsigned(cursor, 2);
    case STRX3: case ADDRX3: return bp_read_unsigned(cursor, 3);
    case DATA4: case REF4: case REF_SUP4: case STRX4: case ADDRX4: return bp_read_unsigned(cursor, 4);
    case DATA8: case REF8: case REF_SUP8: case REF_SIG8: return bp_read_unsigned(cursor, 8);
    case ADDR: return bp_read_unsigned(cursor, unit->address_size);
    case REF_ADDR: return bp_read_unsigned(cursor, unit->version == 2 ? unit->address_size : unit->offset_size);
    case STRP: case LINE_STRP: case SEC_OFFSET: case STRP_SUP: case GNU_REF_ALT: case GNU_STRP_ALT:
        return bp_read_unsigned(cursor, unit->offset_size);
    case UDATA: case REF_UDATA: case STRX: case ADDRX: case LOCLISTX: case RNGLISTX: case GNU_ADDR_INDEX:
    case GNU_STR_INDEX: return bp_read_uleb128(cursor);
    case SDATA: return (uint64_t)bp_read_sleb128(cursor);
    case DATA16: bp_cursor_skip(cursor, 16); return 0;
    case BLOCK1: bp_cursor_skip(cursor, bp_read_unsigned(cursor, 1)); return 0;
    case BLOCK2: bp_cursor_skip(cursor, bp_read_unsigned(cursor, 2)); return 0;
    case BLOCK4: bp_cursor_skip(cursor, bp_read_unsigned(cursor, 4)); return 0;
    case BLOCK: case EXPRLOC: bp_cursor_skip(cursor, bp_read_uleb128(cursor)); return 0;
    case STRING: while (bp_read_byte(cursor)) {} return start;
    default: return bp_cursor_fail(cursor);
    }
    /* clang-format on */
}

bp_dwarf_value bp_dwarf_read_value(bp_cursor *cursor, const bp_dwarf_unit *unit, uint64_t form) {
    if (form == INDIRECT) form = bp_read_uleb128(cursor);
    return (bp_dwarf_value){read_number(cursor, unit, form), (uint32_t)form};
}

/* Compilers number a table's codes from 1, in order. */
static bp_cursor find_abbreviation(const bp_dwarf_file *file, const bp_dwarf_unit *unit, uint64_t code) {
    const uint64_t *all = file->abbreviations.items;
    size_t first = unit->first_abbreviation, count = file->abbreviations.count - first;
    if (code <= count && (uint32_t)all[first + code - 1] == code)
        return bp_dwarf_at(file->sections.abbrev, all[first + code - 1] >> 32);
    for (size_t i = 0; i < count && i < MAX_UNORDERED_CODES && (uint32_t)all[first + i]; i++)
        if ((uint32_t)all[first + i] == code) return bp_dwarf_at(file->sections.abbrev, all[first + i] >> 32);
    return (bp_cursor){.failed = true};
}

static bp_dwarf_value *field_of(bp_dwarf_entry *entry, uint64_t attribute) {
    switch (attribute) {
    case 0x03: return &entry->name;
    case 0x10: return &entry->line_table;
    case 0x11: return &entry->low_pc;
    case 0x12: return &entry->high_pc;
    case 0x1b: return &entry->folder;
    case 0x31: return &entry->origin;                             /* DW_AT_abstract_origin */
    case 0x47: return entry->origin.form ? NULL : &entry->origin; /* DW_AT_specification */
    case 0x3a: return &entry->decl_file;
    case 0x3b: return &entry->decl_line;
    case 0x52: return &entry->entry_pc;
    case 0x55: return &entry->ranges;
    case 0x59: return &entry->call_line;
    case 0x72: return &entry->str_offsets_base;
    case 0x2133: /* DW_AT_GNU_addr_base */
    case 0x73: return &entry->addr_base;
    case 0x74: return &entry->rnglists_base;
    default: return NULL;
    }
}

bool bp_dwarf_read_entry(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor, bp_dwarf_entry *out) {
    *out = (bp_dwarf_entry){0};
    uint64_t code = bp_read_uleb128(cursor);
    if (!code) return !cursor->failed;
    bp_cursor layout = find_abbreviation(file, unit, code);
    bp_read_uleb128(&layout);
    out->tag = bp_read_uleb128(&layout);
    out->has_children = bp_read_byte(&layout);
    for (int i = 0; i < MAX_ATTRIBUTES; i++) {
        uint64_t attribute = bp_read_uleb128(&layout), form = bp_read_uleb128(&layout);
        if (!attribute && !form) return out->tag && !layout.failed && !cursor->failed;
        bp_dwarf_value value = bp_dwarf_read_value(cursor, unit, form), *field = field_of(out, attribute);
        if (form == IMPLICIT_CONST) value.number = (uint64_t)bp_read_sleb128(&layout);
        if (field) *field = value;
    }
    return false;
}

const bp_dwarf_unit *bp_dwarf_follow(const bp_dwarf_file **file, const bp_dwarf_unit *unit, bp_dwarf_value reference,
                                     uint64_t *offset) {
    *offset = reference.number;
    if (reference.form == GNU_REF_ALT && !(*file = (*file)->supplement)) return NULL;
    if (reference.form == REF_ADDR || reference.form == GNU_REF_ALT) {
        size_t count = BP_COUNT_UP_TO(&(*file)->units, *offset);
        if (!count) return NULL;
        unit = &(*file)->units.items[count - 1];
    } else if (reference.form >= REF1 && reference.form <= REF_UDATA) *offset += unit->start;
    else return NULL;
    return *offset >= unit->first_entry && *offset < unit->end ? unit : NULL;
}

static bool read_slot(bp_bytes section, uint64_t base, uint64_t index, uint8_t size, uint64_t *value) {
    bp_cursor cursor = bp_dwarf_at(section, base);
    bp_cursor_skip(&cursor, index < section.size ? index * size : UINT64_MAX);
    *value = bp_read_unsigned(&cursor, size);
    return !cursor.failed;
}

bp_bytes bp_dwarf_string(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_value value, bp_bytes home) {
    const bp_dwarf_sections *sections = &file->sections;
    uint64_t offset = value.number;
    if (value.form == STRX || (value.form >= STRX1 && value.form <= STRX4)) {
        if (!read_slot(sections->str_offsets, unit->str_offsets_base, value.number, unit->offset_size, &offset))
            return (bp_bytes){0};
        home = sections->str;
    } else if (value.form == STRP) home = sections->str;
    else if (value.form == LINE_STRP) home = sections->line_str;
    else if (value.form == GNU_STRP_ALT && file->supplement) home = file->supplement->sections.str;
    else if (value.form != STRING) return (bp_bytes){0};
    if (offset >= home.size) return (bp_bytes){0};
    size_t most = home.size - offset < MAX_STRING_SIZE ? home.size - offset : MAX_STRING_SIZE;
    return (bp_bytes){home.data + offset, strnlen((const char *)home.data + offset, most)};
}

static bool is_address(uint32_t form) {
    return form == ADDR || form == ADDRX || form == GNU_ADDR_INDEX || (form >= ADDRX1 && form <= ADDRX4);
}

bool bp_dwarf_address(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_value value, uint64_t *address) {
    *address = value.number;
    if (value.form == ADDR) return true;
    return is_address(value.form) &&
           read_slot(file->sections.addr, unit->addr_base, value.number, unit->address_size, address);
}

static uint64_t read_address(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor, uint32_t form) {
    uint64_t address;
    bool is_known = bp_dwarf_address(file, unit, bp_dwarf_read_value(cursor, unit, form), &address);
    return is_known ? address : bp_cursor_fail(cursor);
}

/* A function that the linker discarded keeps its DWARF, at an address such as 0 or -1. */
static bool add_span(const bp_dwarf_file *file, bp_dwarf_spans *out, bp_dwarf_span span) {
    return span.start >= span.end || !bp_dwarf_span_at(&file->code, span.start) || BP_PUSH(out, span);
}

typedef struct {
    bp_cursor cursor;
    uint64_t base;
    bool is_discarded; /* the code at `base` */
} range_list;

/* Both are false at the list's end, and leave `span` alone at an item that is no range. */
static bool next_range_4(const bp_dwarf_unit *unit, range_list *list, bp_dwarf_span *span) {
    uint64_t start = bp_read_unsigned(&list->cursor, unit->address_size);
    uint64_t end = bp_read_unsigned(&list->cursor, unit->address_size);
    if (start == UINT64_MAX >> (64 - 8 * unit->address_size)) list->base = end;
    else if (list->base < UINT64_MAX - 1) span->start = list->base + start, span->end = list->base + end;
    return start || end;
}

static bool next_range_5(const bp_dwarf_file *file, const bp_dwarf_unit *unit, range_list *list, bp_dwarf_span *span) {
    bp_cursor *cursor = &list->cursor;
    uint8_t kind = bp_read_byte(cursor);
    uint32_t form = kind < OFFSET_PAIR ? ADDRX : ADDR;
    switch (kind) {
    case END_OF_LIST: return false;
    case BASE_ADDRESSX:
    case BASE_ADDRESS:
        list->base = read_address(file, unit, cursor, form);
        list->is_discarded = !list->base || list->base >= UINT64_MAX - 1;
        return true;
    case STARTX_ENDX:
    case START_END:
        span->start = read_address(file, unit, cursor, form);
        span->end = read_address(file, unit, cursor, form);
        return true;
    case STARTX_LENGTH:
    case START_LENGTH:
        span->start = read_address(file, unit, cursor, form);
        span->end = span->start + bp_read_uleb128(cursor);
        return true;
    case OFFSET_PAIR:
        span->start = list->base + bp_read_uleb128(cursor);
        span->end = list->base + bp_read_uleb128(cursor);
        if (list->is_discarded) span->end = 0;
        return true;
    default: return bp_cursor_fail(cursor);
    }
}

bool bp_dwarf_add_ranges(const bp_dwarf_file *file, const bp_dwarf_unit *unit, const bp_dwarf_entry *entry,
                         uint64_t owner, bp_dwarf_spans *out, uint64_t *budget, bp_error *error) {
    if (!entry->ranges.form) {
        if (!entry->low_pc.form || !entry->high_pc.form) return true;
        bp_dwarf_span span = {.owner = owner};
        bool is_known = bp_dwarf_address(file, unit, entry->low_pc, &span.start);
        span.end = span.start + entry->high_pc.number;
        if (!is_known || (is_address(entry->high_pc.form) && !bp_dwarf_address(file, unit, entry->high_pc, &span.end)))
            return bp_fail(error, "an address is missing from .debug_addr", unit->start);
        return add_span(file, out, span) || bp_no_memory(error);
    }
    bp_bytes section = unit->version < 5 ? file->sections.ranges : file->sections.rnglists;
    uint64_t offset = entry->ranges.number;
    if (entry->ranges.form == RNGLISTX) {
        bool is_listed = read_slot(section, unit->rnglists_base, offset, unit->offset_size, &offset);
        offset = is_listed ? unit->rnglists_base + offset : UINT64_MAX;
    }
    range_list list = {bp_dwarf_at(section, offset), unit->base_address, false};
    for (; *budget; --*budget) {
        bp_dwarf_span span = {.owner = owner};
        bool goes_on = unit->version < 5 ? next_range_4(unit, &list, &span) : next_range_5(file, unit, &list, &span);
        if (list.cursor.failed) break;
        if (!goes_on) return true;
        if (!add_span(file, out, span)) return bp_no_memory(error);
    }
    return bp_fail(error, "a list of address ranges is damaged", unit->start);
}

/* Stops at damage, which then shows in the entries that need the rest. */
static bool index_abbreviations(bp_dwarf_file *file) {
    bp_cursor cursor = bp_dwarf_at(file->sections.abbrev, 0);
    while (bp_cursor_left(&cursor) && cursor.position < UINT32_MAX) {
        uint64_t start = cursor.position, code = bp_read_uleb128(&cursor);
        if (code) {
            bp_read_uleb128(&cursor), bp_read_byte(&cursor);
            for (uint64_t attribute = 1, form = 1; attribute || form;) {
                attribute = bp_read_uleb128(&cursor), form = bp_read_uleb128(&cursor);
                if (form == IMPLICIT_CONST) bp_read_sleb128(&cursor);
            }
        }
        /* Padded numbers would make every use of the abbreviation slow. */
        if (cursor.position - start > 16 * MAX_ATTRIBUTES) break;
        if (!BP_PUSH(&file->abbreviations, start << 32 | (uint32_t)code)) return false;
    }
    BP_SHRINK(&file->abbreviations);
    return true;
}

static bool add_unit(bp_dwarf_file *file, bp_dwarf_unit unit, bp_cursor *cursor, bp_dwarf_spans *covered,
                     uint64_t *budget, bp_error *error) {
    uint64_t version = bp_read_unsigned(cursor, 2);
    if (version < 2 || version > 5) return bp_fail(error, "a unit's version is not 2 to 5", unit.start);
    unit.version = (uint8_t)version;
    uint8_t kind = version == 5 ? bp_read_byte(cursor) : UNIT_COMPILE;
    if (kind != UNIT_COMPILE && kind != UNIT_PARTIAL && kind != UNIT_SKELETON) return true;
    if (version == 5) unit.address_size = bp_read_byte(cursor);
    uint64_t abbreviations = bp_read_unsigned(cursor, unit.offset_size);
    if (version < 5) unit.address_size = bp_read_byte(cursor);
    if (kind == UNIT_SKELETON) bp_cursor_skip(cursor, 8);
    unit.first_entry = cursor->position;
    unit.first_abbreviation = BP_LOWER_BOUND(&file->abbreviations, abbreviations << 32);

    bp_dwarf_entry top;
    if ((unit.address_size != 4 && unit.address_size != 8) || abbreviations >= UINT32_MAX ||
        !bp_dwarf_read_entry(file, &unit, cursor, &top))
        return bp_fail(error, "a unit's header is damaged", unit.start);
    unit.line_table = top.line_table, unit.folder = top.folder;
    unit.str_offsets_base = top.str_offsets_base.number;
    unit.addr_base = top.addr_base.number;
    unit.rnglists_base = top.rnglists_base.number;
    if (!bp_dwarf_address(file, &unit, top.low_pc, &unit.base_address)) unit.base_address = 0;
    if (!BP_PUSH(&file->units, unit)) return bp_no_memory(error);
    /* From the unit itself, because Clang writes no .debug_aranges. */
    return bp_dwarf_add_ranges(file, &unit, &top, file->units.count - 1, covered, budget, error);
}

bool bp_dwarf_read_units(bp_dwarf_file *file, bp_dwarf_spans *covered, bp_error *error) {
    if (!index_abbreviations(file)) return bp_no_memory(error);
    uint64_t budget = bp_dwarf_range_budget(file);
    bool is_sound = true;
    for (uint64_t start = 0; start < file->sections.info.size;) {
        bp_cursor cursor = bp_dwarf_at(file->sections.info, start);
        bp_dwarf_unit unit = {.start = start, .offset_size = bp_dwarf_read_length(&cursor)};
        if (cursor.failed) return bp_fail(error, "a unit is longer than .debug_info", start);
        start = unit.end = cursor.bytes.size;
        if (start / TOUCHED_AROUND != unit.start / TOUCHED_AROUND) bp_dwarf_count_read(file, 0);
        if (!bp_cursor_left(&cursor) || add_unit(file, unit, &cursor, covered, &budget, error)) continue;
        if (error->cause == bp_out_of_memory) return false;
        is_sound = false;
    }
    return is_sound;
}
