/* The symbols of .symtab that BOLT looks at, in the order in which it visits them. Needed only to build a table.
 *
 * Each name is read once, in table order, which is nearly the string table's order too. Equal names share a stem, so
 * later steps compare numbers and leave the file alone. */
#pragma once

#include "core/elf/names.h"

enum { BP_STT_NOTYPE = 0, BP_STT_FUNC = 2, BP_STT_SECTION = 3, BP_STT_FILE = 4 };
enum { BP_SYMBOL_SIZE = 24 }; /* of an Elf64_Sym, whose first four bytes are its name */

typedef struct {
    uint64_t address;
    uint32_t size;
    uint32_t stem; /* an index of `stems`, or BP_NONE for an empty name */
    uint32_t file; /* as in bp_name */
    uint8_t type;
    bool global : 1;        /* or weak */
    bool in_code : 1;       /* inside an executable section of its own, so it may start a function */
    bool private_label : 1; /* its name starts with `.L` */
    bool sized_entry : 1;   /* set later: a sized function inside another, which does not end that one */
} bp_symbol;

typedef struct {
    uint32_t text, hash;
    uint32_t locals_seen;  /* these two are for the visit to fill in */
    uint32_t first_global; /* a position among the symbols, or BP_NONE */
    bool dotted, repeated;
    bool names_part; /* it has `.cold` or `.warm` */
    bool names_code; /* one of its symbols has an address in code */
} bp_stem;

/* A mapping symbol in a code section: `$d` starts data, and `$x` instructions. */
typedef struct {
    uint64_t address;
    bool starts_data;
} bp_marker;

typedef struct {
    BP_VECTOR(bp_marker) markers; /* by address; they are no part of `all` */
    BP_VECTOR(bp_symbol) all;
    BP_VECTOR(bp_stem) stems;
} bp_symbols;

/* Also fills in the strings and files of `names`. A binary without .symtab has no symbols. */
bool bp_symbols_read(bp_symbols *symbols, bp_names *names, bp_page_meter *meter, bp_error *error);
void bp_symbols_deinit(bp_symbols *symbols);
