/* BOLT's YAML schema as data: the keys of each kind of record, their types, and the columns that they fill.
 * The scanner, the Python fallback and the writer follow it, so a new key is one line in a table. */
#pragma once

#include "core/base.h"

typedef enum {
    BP_YAML_DOCUMENT,
    BP_YAML_HEADER,
    BP_YAML_FUNCTION,
    BP_YAML_BLOCK,
    BP_YAML_EDGE,
    BP_YAML_CALL,
    BP_YAML_NODE,
    BP_YAML_PROBE,
    BP_YAML_FLAT_PROBE,
    BP_YAML_DESCRIPTOR,
    BP_YAML_RECORD_TYPES,
} bp_yaml_record_type;

BP_SHARED_ENUM(bp_yaml_kind,
    BP_YAML_NUMBER,
    BP_YAML_VERSION, /* a number that must be 1 */
    BP_YAML_BOOLEAN,
    BP_YAML_WORD,    /* one of `words`, stored as its position */
    BP_YAML_WORDS,   /* a list of distinct `words`, stored as a bit for each */
    BP_YAML_RECORD,
    BP_YAML_TEXT,
    BP_YAML_EVENT,   /* text without a comma */
    BP_YAML_NUMBERS,
    BP_YAML_RECORDS
);

#define BP_YAML_MAX_FIELDS 12

/* A column's name ends in "?" if it stays empty while all its values are 0. One without a name is not handed out. */
typedef struct {
    const char *key;
    size_t key_size;
    bp_yaml_kind kind;
    bool required;
    bool always_written; /* also at its default */
    bool hex;            /* how it is written; any number may be read in either form */
    uint8_t width;       /* of a value, in bytes */
    const char *column;
    const char *first_column; /* where each row's text or list starts */
    uint32_t default_value;
    bp_yaml_record_type child;
    const char *const *words; /* ends with NULL */
} bp_yaml_field;

typedef struct {
    const char *name; /* as messages call it */
    const bp_yaml_field *fields;
    size_t field_count;
    const char *keys_column; /* which of the first 8 keys are present, where absent and empty differ */
} bp_yaml_record;

extern const bp_yaml_record bp_yaml_schema[BP_YAML_RECORD_TYPES];

static inline bool bp_yaml_is_text(const bp_yaml_field *field) {
    return field->kind == BP_YAML_TEXT || field->kind == BP_YAML_EVENT;
}

/* Whether a row owns a range of bytes, numbers or records, rather than one value. */
static inline bool bp_yaml_is_range(const bp_yaml_field *field) { return field->kind >= BP_YAML_TEXT; }

/* Names can outgrow 4 GiB; rows are counted in 32 bits. */
static inline size_t bp_yaml_first_width(const bp_yaml_field *field) { return bp_yaml_is_text(field) ? 8 : 4; }
