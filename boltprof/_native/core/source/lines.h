/* A unit's line table. Its rows stay encoded: the index keeps the decoder's state every few dozen rows. */
#pragma once

#include "core/source/dwarf_entries.h"

typedef struct {
    uint64_t address;
    uint32_t line, file; /* 0 and BP_NONE where the table says nothing */
} bp_row;
typedef BP_VECTOR(bp_row) bp_rows;

typedef struct {
    uint64_t sequence; /* the start of its sequence while the index is built, and then its own */
    bp_row first;
    uint64_t end;
    size_t position; /* in .debug_line, after the first row */
} bp_stretch;

/* A path is the table's root, the folder and the name, each of which may be absolute. */
typedef struct {
    bp_bytes folder, name;
} bp_source_file;

typedef struct {
    bp_bytes program; /* .debug_line, up to the table's end */
    bp_bytes root;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    BP_VECTOR(bp_source_file) files; /* by the number that rows and entries use */
    BP_VECTOR(bp_stretch) stretches;
} bp_lines;

/* `lines` starts as zeros. It stays empty after a failure, and for a unit that has no table. */
bool bp_lines_read(bp_lines *lines, const bp_dwarf_file *file, const bp_dwarf_unit *unit, bp_error *error);
void bp_lines_free(bp_lines *lines);

/* Replaces `out` with the rows from `start` up to `end`. The first is at `start`, even if it began earlier.
 * False when memory runs out. */
bool bp_lines_between(const bp_lines *lines, uint64_t start, uint64_t end, bp_rows *out);
