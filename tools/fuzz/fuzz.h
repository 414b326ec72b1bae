/* What the fuzz targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdio.h>

#include "core/cfg/cfg.h"
#include "core/perf/text.h"

/* Each target defines it. */
void check_input(const uint8_t *data, size_t size);

/* Inputs are small, so running out of memory is a finding too. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: violated: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A block of exactly this size, so that ASan sees a read of one byte more. The caller frees it. */
static inline uint8_t *copy_exactly(const void *bytes, size_t size) {
    uint8_t *copy = malloc(size);
    REQUIRE(copy);
    return size ? memcpy(copy, bytes, size) : copy;
}

/* Results are compared by appending their fields to a transcript. */
static inline void record(bp_u8_vector *transcript, const void *bytes, size_t size) {
    REQUIRE(BP_RESERVE(transcript, transcript->count + size));
    if (size) memcpy(transcript->items + transcript->count, bytes, size);
    transcript->count += size;
}

#define RECORD(transcript, value) record((transcript), &(value), sizeof(value))
#define RECORD_ALL(transcript, vector) record((transcript), (vector)->items, (vector)->count * sizeof *(vector)->items)

static inline bool same_bytes(const bp_u8_vector *a, const bp_u8_vector *b) {
    return a->count == b->count && (a->count == 0 || memcmp(a->items, b->items, a->count) == 0);
}

/* The choices that Python makes for a scan. Bit `i % 8` of a mask stands for function `i`. */
typedef struct {
    bool has_relocations;
    uint8_t skipped, in_family;
    uint8_t dialect; /* twice the release, plus 1 for strict mode */
} scan_choices;

/* checks/functions.c. Builds a table whose image has its sections, checks it and its code, and frees it. */
void check_binary(bp_function_table *table, scan_choices choices);

/* checks/graphs.c */
void check_code(const bp_function_table *table, scan_choices choices);

/* checks/placing.c. The CFG has blocks, and the default dialect. */
void check_placing(const bp_cfg *cfg);

/* checks/counting.c. The CFG has blocks. */
void check_counting(const bp_cfg *cfg);

/* checks/program.c. Makes a binary of the input, checks it, and returns the part of the input that is code. */
bp_bytes check_program(bp_bytes input, uint16_t machine, uint32_t relative_relocation);

/* checks/recording.c. Reads the input twice, with batches of two sizes, the second time in pieces of `piece` bytes.
 * Both must end alike. */
typedef bool recording_reader(bp_recording *recording, bp_bytes input, size_t piece, bp_error *error);
void check_recording(recording_reader *read, bp_bytes input);
bool read_text(bp_line_reader *read_line, bp_recording *recording, bp_bytes input, size_t piece, bp_error *error);

#endif
