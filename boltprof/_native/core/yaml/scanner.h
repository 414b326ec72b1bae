/* A one-pass reader of YAML profiles that writes straight into columns.
 *
 * It takes the YAML that programs write: block and flow collections with any indentation, wrapping and key order,
 * comments, and scalars on one line. It never reports an error. Whatever else it meets, valid or not, it declines,
 * leaving the store as it was before that entry, and a complete parser decides. */
#pragma once

#include "core/yaml/store.h"

BP_SHARED_ENUM(bp_yaml_stop,
    BP_YAML_DONE,
    BP_YAML_DECLINED,
    BP_YAML_NEEDS_MORE, /* the text ends before it is clear that the entry does */
    BP_YAML_NO_MEMORY
);

#define BP_YAML_MAX_UNKNOWN_KEYS 64

/* A key's first appearance in a kind of record that has no such field. */
typedef struct {
    bp_yaml_record_type record;
    uint64_t line;
    size_t start, size; /* in `unknown_key_text` */
} bp_yaml_unknown_key;

/* Valid items of one list, from the first up to the latest, as offsets in the entry or section. */
typedef struct {
    size_t start, end;
} bp_yaml_run;

#define BP_YAML_MAX_RUNS 64

/* All zeros is a new scanner. */
typedef struct {
    bp_yaml_store store;
    bp_yaml_unknown_key unknown_keys[BP_YAML_MAX_UNKNOWN_KEYS];
    size_t unknown_key_count;
    bp_u8_vector unknown_key_text, discarded_text;
    bp_yaml_run long_runs[BP_YAML_MAX_RUNS]; /* of the latest entry or section: a search for damage can skip them */
    size_t long_run_count;
} bp_yaml_scanner;

/* Whole lines, of which the first has a token. A scan moves `text` and `line` past what it has stored. */
typedef struct {
    bp_bytes text;
    uint64_t line;
    bool is_last;
} bp_yaml_input;

void bp_yaml_scanner_deinit(bp_yaml_scanner *scanner);

/* Reads one top-level key and its value. */
bp_yaml_stop bp_yaml_scan_section(bp_yaml_scanner *scanner, bp_yaml_input *input);

/* Reads items of `functions` for as long as a line has a dash at `indent`. */
bp_yaml_stop bp_yaml_scan_entries(bp_yaml_scanner *scanner, size_t indent, bp_yaml_input *input);
