/* DWARF's encoding, versions 2 to 5: units, abbreviations, entries, strings, addresses and lists of ranges. */
#pragma once

#include <stdatomic.h>

#include "core/elf/cursor.h"

/* In the order of binary/dwarf.py's SECTIONS. */
typedef struct {
    bp_bytes info, abbrev, line, str, line_str, str_offsets, addr, ranges, rnglists;
} bp_dwarf_sections;

typedef struct {
    uint64_t start, end;
    uint64_t owner; /* what covers these addresses */
} bp_dwarf_span;
typedef BP_VECTOR(bp_dwarf_span) bp_dwarf_spans;

/* A form of 0 means that the attribute is absent. An inline string's number is its offset in its section. */
typedef struct {
    uint64_t number;
    uint32_t form;
} bp_dwarf_value;

typedef struct {
    uint64_t start, first_entry, end; /* in .debug_info */
    uint64_t base_address, str_offsets_base, addr_base, rnglists_base;
    bp_dwarf_value line_table, folder;
    size_t first_abbreviation;
    uint8_t version, offset_size, address_size;
} bp_dwarf_unit;

/* Threads share it: once the units are read, only `bytes_read` changes. */
typedef struct bp_dwarf_file {
    bp_dwarf_sections sections;
    uint32_t mapped;                        /* a bit for each section that lies in a mapped file */
    const struct bp_dwarf_file *supplement; /* what dwz moved out, or NULL */

    bp_dwarf_spans code;         /* sorted */
    bp_u64_vector abbreviations; /* offset << 32 | code, with code 0 at each table's end */
    BP_VECTOR(bp_dwarf_unit) units;
    _Atomic uint64_t bytes_read;
} bp_dwarf_file;

enum { BP_TAG_INLINED_SUBROUTINE = 0x1d, BP_TAG_SUBPROGRAM = 0x2e };

/* A tag of 0 ends a list of children. */
typedef struct {
    uint64_t tag;
    bool has_children;
    bp_dwarf_value name, origin, decl_file, decl_line, call_line, low_pc, high_pc, entry_pc, ranges;
    bp_dwarf_value line_table, folder, str_offsets_base, addr_base, rnglists_base;
} bp_dwarf_entry;

/* Fills in `abbreviations` and `units`, and lists the code of each unit, by its index. After damage, which `error`
 * names, the units that could be read are there all the same. */
bool bp_dwarf_read_units(bp_dwarf_file *file, bp_dwarf_spans *covered, bp_error *error);

/* Called after each piece of work. Drops the mapped pages now and then, so that they do not pile up in memory. */
void bp_dwarf_count_read(const bp_dwarf_file *file, uint64_t size);

/* A cursor at `offset`, which has failed if that is past the end. */
static inline bp_cursor bp_dwarf_at(bp_bytes section, uint64_t offset) {
    bp_cursor cursor = bp_cursor_over(section, 0);
    bp_cursor_skip(&cursor, offset);
    return cursor;
}

static inline bp_cursor bp_dwarf_entries_at(const bp_dwarf_file *file, const bp_dwarf_unit *unit, uint64_t offset) {
    return bp_dwarf_at((bp_bytes){file->sections.info.data, unit->end}, offset);
}

/* The span that holds an address, among sorted ones, or NULL. */
const bp_dwarf_span *bp_dwarf_span_at(const bp_dwarf_spans *spans, uint64_t address);

/* Reads the length that begins a unit or a line table, and ends the cursor there. Returns the size of an offset. */
uint8_t bp_dwarf_read_length(bp_cursor *cursor);

bp_dwarf_value bp_dwarf_read_value(bp_cursor *cursor, const bp_dwarf_unit *unit, uint64_t form);
bool bp_dwarf_read_entry(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_cursor *cursor, bp_dwarf_entry *out);

/* The unit that a reference leads into, or NULL, and the entry's offset. `file` may become the supplement. */
const bp_dwarf_unit *bp_dwarf_follow(const bp_dwarf_file **file, const bp_dwarf_unit *unit, bp_dwarf_value reference,
                                     uint64_t *offset);

/* At most 4,096 bytes of a string. Its `data` is NULL if there is none. An inline one lies in `home`. */
bp_bytes bp_dwarf_string(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_value value, bp_bytes home);

/* False if the value is no address. */
bool bp_dwarf_address(const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_dwarf_value value, uint64_t *address);

/* Entries may share a list of ranges, so a walk over them has a budget. No sound file uses it up. */
static inline uint64_t bp_dwarf_range_budget(const bp_dwarf_file *file) {
    return (uint64_t)file->sections.info.size + file->sections.ranges.size + file->sections.rnglists.size;
}

/* Appends an entry's code, without empty ranges and those that the linker discarded. */
bool bp_dwarf_add_ranges(const bp_dwarf_file *file, const bp_dwarf_unit *unit, const bp_dwarf_entry *entry,
                         uint64_t owner, bp_dwarf_spans *out, uint64_t *budget, bp_error *error);
