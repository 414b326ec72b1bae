/* BAT, the tables that `llvm-bolt -enable-bat` leaves: from offsets in rewritten code to those in the original. */
#pragma once

#include "core/base.h"

typedef struct {
    uint32_t offset; /* in the rewritten code */
    uint32_t original : 31;
    uint32_t is_branch : 1; /* a branch or a call; otherwise a block starts here */
} bp_bat_entry;

/* A rewritten function, or a cold piece that was split off one. */
typedef struct {
    uint64_t address;
    uint32_t origin; /* a position in `origins` */
    uint32_t next;   /* the origin's next part, or BP_NONE */
    uint32_t first_entry, entry_count;
} bp_bat_part;

/* A function as it was in the original. */
typedef struct {
    uint64_t address; /* of its hot part */
    uint64_t hash;
    uint32_t nblocks, first_part;
    uint32_t first_side_entry, side_entry_count;
} bp_bat_origin;

typedef struct {
    uint64_t key; /* the origin's position, times 2^32, plus the block's original offset */
    uint64_t hash;
    uint64_t index; /* below the origin's `nblocks`, unless that is 0 */
} bp_bat_block;

typedef struct {
    BP_VECTOR(bp_bat_part) parts;     /* by address */
    BP_VECTOR(bp_bat_entry) entries;  /* each part's by offset; several may share one */
    BP_VECTOR(bp_bat_origin) origins; /* by address */
    BP_VECTOR(bp_bat_block) blocks;   /* by key; a block that BOLT copied is there several times */
    bp_u32_vector side_entries;       /* the original offsets of secondary entry points */
} bp_bat;

/* Fills a table that is all zeros from the note's contents, and keeps nothing of them. Deinit it after a failure too.
 */
bool bp_bat_read(bp_bat *bat, bp_bytes contents, bp_error *error);
void bp_bat_deinit(bp_bat *bat);

/* The part that starts at `address`, or NULL. */
const bp_bat_part *bp_bat_part_at(const bp_bat *bat, uint64_t address);

/* A branch's source becomes the last known place at or before it. Any other offset keeps its distance from there. */
uint64_t bp_bat_translate(const bp_bat *bat, const bp_bat_part *part, uint64_t offset, bool is_source);

/* Some of a part's entries, by their positions in it. */
typedef struct {
    uint32_t first, end;
} bp_bat_span;

/* The entries that a straight run reaches after that of the block in which it starts. It includes both offsets. */
bp_bat_span bp_bat_entered(const bp_bat *bat, const bp_bat_part *part, uint64_t start, uint64_t end);
