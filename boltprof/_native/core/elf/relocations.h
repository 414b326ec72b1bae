/* Reads relocations in place: those that `--emit-relocs` keeps, and the dynamic ones. */
#pragma once

#include "core/elf/image.h"

typedef struct {
    uint64_t place;
    uint32_t type, symbol;
    int64_t addend;
} bp_relocation;

static inline size_t bp_relocation_count(const bp_section *table) {
    return table->contents.size / sizeof(bp_relocation);
}

static inline bp_relocation bp_relocation_in(const bp_section *table, size_t index) {
    bp_relocation relocation;
    memcpy(&relocation, table->contents.data + index * sizeof relocation, sizeof relocation);
    return relocation;
}

/* For a walk over a whole table, which must not stay resident. */
static inline bp_relocation bp_next_relocation(const bp_image *image, const bp_section *table, size_t index) {
    if (index % (1 << 17) == (1 << 17) - 1) bp_drop_pages(image);
    return bp_relocation_in(table, index);
}

static inline bool bp_holds_dynamic_relocations(const bp_section *table) {
    return table->type == BP_SHT_RELA && (table->flags & BP_SHF_ALLOC);
}

/* The loaded section that `table` holds static relocations for, or NULL. BOLT skips unwind tables and the PLT. */
const bp_section *bp_relocated_section(const bp_image *image, const bp_section *table);

typedef struct {
    uint64_t value;
    bool defined, is_section;
} bp_relocation_symbol;

/* An index outside the symbol table gives an undefined symbol. */
bp_relocation_symbol bp_symbol_of(const bp_image *image, const bp_section *table, const bp_relocation *relocation);

/* The static relocations of code, searchable by place. Linkers nearly always sort them, so it is nearly empty. */
typedef struct {
    uint64_t place;
    uint32_t position;
} bp_relocation_place;

typedef struct {
    const bp_section *section, *table;
    BP_VECTOR(bp_relocation_place) by_place; /* only for a table that is out of order */
} bp_relocated_code;

typedef BP_VECTOR(bp_relocated_code) bp_relocation_index;

bool bp_relocation_index_init(bp_relocation_index *index, const bp_image *image);
void bp_relocation_index_deinit(bp_relocation_index *index);

/* The part of a table that applies to one function. */
typedef struct {
    const bp_relocated_code *code;
    size_t first, end;
} bp_relocation_range;

bp_relocation_range bp_relocations_within(const bp_relocation_index *index, uint64_t address, uint64_t size);
bool bp_relocation_at(const bp_relocation_range *range, uint64_t place, bp_relocation *relocation);
