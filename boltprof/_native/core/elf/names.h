/* BOLT's names for the places in a binary's code.
 *
 * A local symbol is `stem/N`, and a local function also `stem/FILE/M`. Neither is stored as text: the stem stays in
 * the file's string table, the index is keyed by the hashes of the parts, and a look-up takes the suffix apart.
 *
 * A "text" is an offset into the string table or, past its end, into `made`. */
#pragma once

#include "core/elf/image.h"
#include "core/tables/name_table.h"

typedef struct {
    uint64_t address;
    uint32_t stem;        /* a text */
    uint32_t file;        /* the nearest FILE symbol before a local, as an index of `files`; or BP_NONE */
    uint32_t file_number; /* M, or 0 without that second name */
    uint32_t number : 31; /* N, or 0 for a name with no suffix */
    uint32_t own : 1;     /* it is a name of the function at `address`, not a mere label */
} bp_name;

typedef struct {
    uint32_t text, hash;
} bp_hashed_text;

typedef struct {
    bp_bytes strings;
    bp_u8_vector made;               /* what the string table lacks: names of sections, stubs and unnamed code */
    BP_VECTOR(bp_hashed_text) files; /* the FILE symbols, in table order; an empty one has the text BP_NONE */
    BP_VECTOR(bp_name) all;          /* two runs by address: symbols' names, then those of stubs and unnamed code */
    size_t from_symbols;             /* the length of the first run */
    size_t longest_text;
    bp_name_table index;
    BP_VECTOR(bp_name_slot) unindexed; /* while the first run is being added */
} bp_names;

/* Walks the names of the function at an address, the primary one first. Start it as `{.address = address}`. */
typedef struct {
    uint64_t address;
    size_t at, end;
    unsigned runs_begun;
} bp_own_names;

void bp_names_deinit(bp_names *names);

static inline const char *bp_text(const bp_names *names, uint32_t text) {
    size_t in_file = names->strings.size;
    return (const char *)(text < in_file ? names->strings.data + text : names->made.items + (text - in_file));
}

/* BOLT puts `PG` before a symbol that starts with `.L`. Stems are kept without it. */
static inline bool bp_is_private_label(const char *stem) { return stem[0] == '.' && stem[1] == 'L'; }

/* A large table's slots are rarely in the cache. Asking for them this many names ahead hides the wait. */
enum { BP_PREFETCH_DISTANCE = 32 };

static inline void bp_prefetch_slot(const bp_name_table *table, uint32_t hash) {
    __builtin_prefetch(&table->slots[bp_name_table_search(table, hash).at]);
}

/* Makes a text of two parts, neither of which lies in `made`. */
bool bp_names_make_text(bp_names *names, const char *head, const char *tail, uint32_t *text, bp_error *error);

/* Adds to the first run, in address order. `stem_hash` is bp_name_hash of the stem. Index the run once it is whole. */
bool bp_names_add_symbol(bp_names *names, bp_name name, uint32_t stem_hash, bool findable, bp_error *error);
bool bp_names_index_symbols(bp_names *names, bp_error *error);

/* Adds to the second run, in any order. These count once the names are finished. */
bool bp_names_add_made(bp_names *names, uint64_t address, const char *head, const char *tail, bp_error *error);
bool bp_names_finish(bp_names *names, bp_page_meter *meter, bp_error *error);

/* NULL when there is none. Symbols outside code are left out, unless they share their stem with one in code. */
const bp_name *bp_names_find(const bp_names *names, bp_bytes name, bp_page_meter *meter);

const bp_name *bp_next_own_name(const bp_names *names, bp_own_names *walk);

/* The first name that a symbol gives the function at `address`, or NULL. It works before the names are finished. */
const bp_name *bp_first_symbol_name(const bp_names *names, uint64_t address);

/* Replaces `out` with `stem`, `stem/N` or `stem/FILE/M`, then an uncounted NUL. False when memory runs out. */
bool bp_spell_name(const bp_names *names, const bp_name *name, bool with_file, bp_page_meter *meter, bp_u8_vector *out);
