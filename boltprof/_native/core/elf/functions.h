/* A binary's functions as BOLT discovers them, from symbols, PLT stubs, FDEs and veneers. Read-only once built. */
#pragma once

#include "core/elf/image.h"
#include "core/elf/names.h"

BP_SHARED_ENUM(bp_function_flag,
    BP_FUNCTION_PLT = 1,          /* a `target@PLT` stub */
    BP_FUNCTION_PSEUDO = 2,       /* never decoded: a PLT stub, or the `__BOLT_PSEUDO_` head of a PLT section */
    BP_FUNCTION_HOLDS_OBJECT = 4, /* a sized symbol that is no function lies inside it */
    BP_FUNCTION_OVERLAPS = 8,     /* it starts inside another's FDE, or reaches into what follows it */
    BP_FUNCTION_DOTTED_NAME = 16, /* one of its symbols has a dot: it may be a fragment or an LTO clone */
    BP_FUNCTION_PART_NAME = 32,   /* one of its symbols has `.cold` or `.warm` */
    BP_FUNCTION_VENEER = 64       /* it has no symbol, and may lie in the padding of the function before it */
);

typedef struct {
    uint64_t address;
    uint64_t lsda;     /* the address of its exception table, or 0 */
    uint32_t size;     /* these bytes are known to be in the file */
    uint32_t max_size; /* with the padding up to the next symbol, function or section end; in the file too */
    uint32_t fid;
    uint32_t flags;
} bp_function;

typedef struct {
    uint64_t address, size;
} bp_extent;

typedef struct {
    uint64_t address;
    uint32_t size;
    uint32_t outer; /* the object that holds this one's start, or BP_NONE */
} bp_object;

typedef struct {
    bp_image image;
    BP_VECTOR(bp_function) functions;   /* by address; a position here is a "function index" everywhere */
    bp_u64_vector symbol_entries;       /* sorted addresses of the secondary entry points that symbols make */
    BP_VECTOR(bp_object) objects;       /* by address: every place with a symbol, except where a function starts */
    BP_VECTOR(bp_extent) islands;       /* by address: the data among instructions that mapping symbols show */
    BP_VECTOR(bp_extent) relative_data; /* runs of 32-bit PC-relative relocations in data, sorted */
    bp_names names;
    bp_u32_vector repeated_globals; /* texts in `names` that two different global symbols bear */
} bp_function_table;

/* Fills a table that is all zeros but for its image. Deinit it after a failure too; that frees the image as well. */
bool bp_function_table_build(bp_function_table *table, bp_error *error);
void bp_function_table_deinit(bp_function_table *table);

/* The function that starts at `address` or has a symbol's entry point there, or BP_NONE. */
uint32_t bp_function_entered_at(const bp_function_table *table, uint64_t address);

/* Where a profile's name leads: a function, or BP_NONE. `*own` is false for a label or a secondary entry point. */
uint32_t bp_function_linked(const bp_function_table *table, bp_bytes name, bp_page_meter *meter, bool *own);

/* The last function that starts at or before `address`, or BP_NONE. It may end before `address`. */
uint32_t bp_function_before(const bp_function_table *table, uint64_t address);

/* The function whose body holds `address`, or BP_NONE. */
uint32_t bp_function_containing(const bp_function_table *table, uint64_t address);

/* The first island that ends after `address`, or NULL. */
const bp_extent *bp_island_from(const bp_function_table *table, uint64_t address);

static inline bool bp_in_island(const bp_function_table *table, uint64_t address) {
    const bp_extent *island = bp_island_from(table, address);
    return island && island->address <= address;
}

/* The innermost named object, of any type, that holds `address` or starts there with size 0. As in BOLT, the
 * largest symbol at an address gives the size. */
bool bp_object_containing(const bp_function_table *table, uint64_t address, bp_extent *object);
