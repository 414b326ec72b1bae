/* Where a function's code came from in the source, by DWARF or by pseudo probes. Unlike opcodes, that survives another
 * compiler, and it tells which callees were inlined. */
#pragma once

#include "core/base.h"

/* One instance of a source function. Frame 0 is the function itself, and a parent comes before its children. */
typedef struct {
    uint64_t function;  /* a hash of its name that compilers agree on, or a probe's GUID */
    uint32_t parent;    /* BP_NONE for frame 0 */
    uint32_t call_line; /* in the parent, counted as a mark's line is */
} bp_frame;

typedef struct {
    uint32_t offset; /* in the function; for a profile's probes, the block's position among its entry's */
    uint32_t frame;  /* the innermost */
    uint32_t line;   /* from the line that declares the frame's function, modulo 2^32, or a probe's id; BP_NONE if none */
    uint32_t column; /* of a probe: 0, or for a call's 1 (in a profile, 1 + the call's position among its block's) */
} bp_mark;

/* Marks are sorted by offset. A line's mark holds up to the next greater offset; a probe marks one point. */
typedef struct {
    BP_VECTOR(bp_frame) frames;
    BP_VECTOR(bp_mark) marks;
} bp_positions;

/* Any number of threads may call `find` at once. It replaces the contents of `out`, with nothing if the function is
 * unknown or its data is damaged, and is false when memory runs out. `place` is an address, or a profile's entry. */
typedef struct bp_source {
    bool (*find)(const struct bp_source *self, uint64_t place, uint32_t size, bp_positions *out);
    bool is_probes;
} bp_source;

/* The binding hands a source around in a capsule of this name, which keeps its owner alive. */
#define BP_SOURCE_CAPSULE "boltprof.source"
