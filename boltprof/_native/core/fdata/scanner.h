/* Reads fdata's records. Header lines are left to the caller. */
#pragma once

#include "core/fdata/store.h"

/* What is read here although llvm-bolt does not read it. */
BP_SHARED_ENUM(bp_fdata_oddity, BP_FDATA_CRLF, BP_FDATA_TAB, BP_FDATA_BLANK_LINE, BP_FDATA_COMMENT, BP_FDATA_INDENT,
               BP_FDATA_AFTER_MEMORY);
enum { BP_FDATA_ODDITIES = BP_FDATA_AFTER_MEMORY + 1 };

typedef enum { BP_FDATA_DONE, BP_FDATA_NO_RECORD, BP_FDATA_DAMAGED, BP_FDATA_NO_MEMORY } bp_fdata_stop;

/* All zeros is a new one. Set `store.samples` before the first record. */
typedef struct {
    bp_fdata_store store;
    uint64_t line;                          /* the number of the next line, which the caller may set */
    uint64_t first_line[BP_FDATA_ODDITIES]; /* where each was first seen, or 0 */
    const char *field, *fault;              /* after BP_FDATA_DAMAGED: static text, such as "count", "is negative" */
    uint32_t last_source;
    bool last_source_is_plain; /* there is one, and it has no space */
    bp_u8_vector unescaped;
} bp_fdata_scanner;

void bp_fdata_scanner_deinit(bp_fdata_scanner *scanner);

/* Consumes the whole lines of `*text`, up to one that is damaged or does not begin with a digit. */
bp_fdata_stop bp_fdata_scan(bp_fdata_scanner *scanner, bp_bytes *text);
