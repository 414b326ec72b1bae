/* Jump tables have no stated length: an entry belongs to one for as long as it makes sense as a target. */
#pragma once

#include "core/cfg/code.h"

typedef enum { BP_NO_TABLE, BP_RELATIVE_TABLE, BP_ABSOLUTE_TABLE } bp_table_kind;

/* What the data at `address` looks like to `function`. */
bp_table_kind bp_table_kind_at(const bp_code *code, uint32_t function, uint64_t address);

/* A cheap first test, with relocations: no relative table starts where this is false. */
bool bp_is_relative_data(const bp_code *code, uint64_t address);

/* The number of entries, while settling. They end at `next_table` at the latest. */
uint32_t bp_measure_table(const bp_code *code, const bp_jump_table *table, uint64_t next_table);

static inline uint64_t bp_table_entry_size(const bp_jump_table *table) { return table->relative ? 4 : 8; }

/* `entries` are the bytes at the table's address. */
static inline uint64_t bp_table_target(const bp_jump_table *table, bp_bytes entries, size_t index) {
    if (!table->relative) return bp_load(entries.data + 8 * index, 8);
    return table->address + (uint64_t)(int64_t)(int32_t)bp_load(entries.data + 4 * index, 4);
}

/* Once settled. The first gives NULL if no table holds `address`; the second gives NULL after the last. */
const bp_jump_table *bp_table_containing(const bp_code *code, uint64_t address);
const bp_jump_table *bp_next_table_of(const bp_code *code, uint32_t function, size_t *position);
