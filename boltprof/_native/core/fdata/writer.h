/* Writes fdata's records as text. Header lines are left to the caller. */
#pragma once

#include "core/base.h"

/* A bp_fdata_columns, borrowed, with its names. Samples have no `target`, and `mispredicted` is NULL if all are 0. */
typedef struct {
    bp_bytes names;
    size_t name_count, row_count;
    const uint64_t *name_start; /* one more than there are names */
    const uint8_t *kinds;
    const uint32_t *source, *target;
    const uint64_t *source_offset, *target_offset, *count, *mispredicted;
} bp_fdata_rows;

typedef struct {
    size_t row;    /* the next one to write */
    size_t capped; /* counts that were cut to what llvm-bolt reads, which is a signed number */
    bp_u8_vector text;
} bp_fdata_writer;

/* Appends rows until the text has `enough` bytes. Fails if memory runs out, or if a row has no name. */
bool bp_fdata_write(bp_fdata_writer *writer, const bp_fdata_rows *rows, size_t enough, bp_error *error);

/* Appends records within one function, whose `name` is spelled already and has its kind. An edge is four numbers: two
 * offsets, the mispredictions and the count. It stops at one that leads to its own source or to the function's start,
 * or has a count past the limit; `*count` becomes the number written. False when memory runs out. */
bool bp_fdata_write_edges(bp_bytes name, const uint64_t *edges, size_t *count, bp_u8_vector *text);
