#include "core/yaml/frequent.h"
#include "core/yaml/scalars.h"

/* Only the values of unknown keys can come near these limits. */
#define MAX_DEPTH 16
#define MAX_OPEN_UNKNOWN_KEYS 32

#define LONG_RUN_SIZE 4096

#define ANY_RECORD BP_YAML_RECORD_TYPES /* a mapping inside an unknown key's value */

/* Run once per key. GCC leaves these out of line at -O2. */
#define HOT static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 12")

typedef struct {
    bp_yaml_cursor cursor;
    bp_yaml_scanner *scanner;
    const uint8_t *start; /* of the entry or section */
    unsigned depth;
    bp_bytes open_unknown_keys[MAX_OPEN_UNKNOWN_KEYS]; /* of the mappings being read, to notice a repeat */
    size_t open_unknown_key_count;
} scan;

/* A mapping being read. */
typedef struct {
    bp_yaml_record_type type;
    const bp_yaml_field *fields;
    size_t field_count, next_field, first_unknown_key;
    uint32_t seen;
} mapping;

/* Where a value goes. An unknown key has no field: its value is checked and dropped. */
typedef struct {
    const bp_yaml_field *field;
    bp_u8_vector *column;
    size_t row;
} target;

static bool flow_mapping(scan *s, bp_yaml_record_type type);
static bool block_mapping(scan *s, bp_yaml_record_type type);
HOT bool inline_value(scan *s, const target *to, bool in_flow);

static bool no_memory(scan *s) { return bp_yaml_stop_at(&s->cursor, BP_YAML_NO_MEMORY); }

HOT bool store(scan *s, bp_u8_vector *column, size_t row, size_t width, uint64_t value) {
    return !value || bp_yaml_set(column, row, width, value) || no_memory(s);
}

/* Keys */

static bool note_unknown_key(scan *s, bp_yaml_record_type type, bp_bytes key) {
    bp_yaml_scanner *scanner = s->scanner;
    bp_u8_vector *text = &scanner->unknown_key_text;
    if (type == ANY_RECORD || scanner->unknown_key_count == BP_YAML_MAX_UNKNOWN_KEYS) return true;
    for (size_t i = 0; i < scanner->unknown_key_count; i++) {
        const bp_yaml_unknown_key *noted = &scanner->unknown_keys[i];
        if (noted->record == type && noted->size == key.size && !memcmp(text->items + noted->start, key.data, key.size))
            return true;
    }
    if (!bp_append(text, key)) return no_memory(s);
    scanner->unknown_keys[scanner->unknown_key_count++] =
        (bp_yaml_unknown_key){type, s->cursor.line, text->count - key.size, key.size};
    return true;
}

static bool unknown_key(scan *s, bp_yaml_record_type type, size_t first_unknown_key) {
    bp_bytes key = {s->cursor.at, bp_yaml_key_size(s->cursor.at)};
    if (!key.size || s->open_unknown_key_count == MAX_OPEN_UNKNOWN_KEYS) return false;
    for (size_t i = first_unknown_key; i < s->open_unknown_key_count; i++)
        if (bp_same_bytes(s->open_unknown_keys[i], key)) return false;
    s->open_unknown_keys[s->open_unknown_key_count++] = key;
    s->cursor.at += key.size + 1;
    return note_unknown_key(s, type, key);
}

HOT bool is_key(const uint8_t *at, const bp_yaml_field *field) {
    UNROLLED
    for (size_t i = 0; i < field->key_size; i++)
        if (at[i] != (uint8_t)field->key[i]) return false;
    return at[field->key_size] == ':' && bp_yaml_is_blank(at[field->key_size + 1]);
}

/* Consumes the key of field `i`, which is at the cursor, and its colon. */
HOT target take_key(scan *s, mapping *map, size_t i) {
    map->seen |= 1u << i;
    map->next_field = i + 1;
    s->cursor.at += map->fields[i].key_size + 1;
    bp_yaml_store *columns = &s->scanner->store;
    return (target){&map->fields[i], &columns->tables[map->type].values[i], columns->rows.of[map->type]};
}

/* Reads a key and its colon. BOLT writes keys in the schema's order, so the search starts after the previous one. */
HOT bool read_key(scan *s, mapping *map, target *to) {
    for (size_t left = map->field_count, i = map->next_field; left; left--, i++) {
        if (i == map->field_count) i = 0;
        if (!is_key(s->cursor.at, &map->fields[i])) continue;
        if (map->seen >> i & 1) return false;
        *to = take_key(s, map, i);
        return true;
    }
    *to = (target){0};
    return unknown_key(s, map->type, map->first_unknown_key);
}

/* Records */

static inline mapping open_mapping(scan *s, bp_yaml_record_type type) {
    mapping map = {.type = type, .first_unknown_key = s->open_unknown_key_count};
    if (type != ANY_RECORD) {
        map.fields = bp_yaml_schema[type].fields;
        map.field_count = bp_yaml_schema[type].field_count;
    }
    return map;
}

#define OPEN_FREQUENT(s, type, fields) ((mapping){type, fields, BP_LENGTH(fields), 0, (s)->open_unknown_key_count, 0})

/* Finishes the row: required keys, defaults, and where its ranges end. */
HOT bool close_mapping(scan *s, const mapping *map) {
    s->open_unknown_key_count = map->first_unknown_key;
    if (map->type == ANY_RECORD) return true;
    bp_yaml_store *columns = &s->scanner->store;
    bp_yaml_table *table = &columns->tables[map->type];
    size_t row = columns->rows.of[map->type]++;
    if (row >= BP_NONE - 1) return false;
    UNROLLED
    for (size_t i = 0; i < map->field_count; i++) {
        const bp_yaml_field *field = &map->fields[i];
        if (!(map->seen >> i & 1) &&
            (field->required || !store(s, &table->values[i], row, field->width, field->default_value)))
            return false;
        if (!bp_yaml_is_range(field)) continue;
        size_t end =
            field->kind == BP_YAML_RECORDS ? columns->rows.of[field->child] : table->values[i].count / field->width;
        if (!store(s, &table->firsts[i], row + 1, bp_yaml_first_width(field), end)) return false;
    }
    return !bp_yaml_schema[map->type].keys_column || store(s, &table->keys, row, 1, map->seen);
}

/* Scalars */

HOT bool read_number(scan *s, size_t width, uint64_t *value) {
    return bp_yaml_number(&s->cursor, value) && (width == 8 || *value >> 8 * width == 0);
}

static bool read_text(scan *s, const target *to, bool in_flow) {
    size_t start = to->column->count;
    if (!bp_yaml_text(&s->cursor, in_flow, to->column)) return false;
    size_t size = to->column->count - start;
    return to->field->kind != BP_YAML_EVENT || !size || !memchr(to->column->items + start, ',', size);
}

static bool add_number(scan *s, const target *to) {
    size_t width = to->field->width, count = to->column->count / width;
    uint64_t value;
    return count < BP_NONE && read_number(s, width, &value) &&
           (bp_yaml_set(to->column, count, width, value) || no_memory(s));
}

static bool add_word(scan *s, const target *to) {
    uint64_t position;
    if (!bp_yaml_word(&s->cursor, to->field->words, &position)) return false;
    if (!bp_yaml_pad(to->column, to->row + 1)) return no_memory(s);
    uint8_t *bits = &to->column->items[to->row];
    *bits ^= (uint8_t)(1u << position);
    return *bits >> position & 1; /* a repeat has cleared it */
}

/* A run replaces those of the lists inside it. */
static void add_long_run(scan *s, const uint8_t *first, const uint8_t *latest) {
    bp_yaml_run *runs = s->scanner->long_runs, run = {(size_t)(first - s->start), (size_t)(latest - s->start)};
    size_t count = s->scanner->long_run_count;
    while (count && runs[count - 1].start >= run.start) count--;
    if (count < BP_YAML_MAX_RUNS) runs[count++] = run;
    s->scanner->long_run_count = count;
}

static inline void note_run(scan *s, const uint8_t *first, const uint8_t *latest) {
    if (latest - first >= LONG_RUN_SIZE) add_long_run(s, first, latest);
}

/* Flow style */

static bool is_list(const target *to) {
    return !to->field || to->field->kind == BP_YAML_RECORDS || to->field->kind == BP_YAML_NUMBERS ||
           to->field->kind == BP_YAML_WORDS;
}

static inline bool inline_item(scan *s, const target *list, bool in_flow) {
    if (!list->field) return inline_value(s, list, in_flow);
    if (list->field->kind == BP_YAML_RECORDS) return flow_mapping(s, list->field->child);
    return list->field->kind == BP_YAML_NUMBERS ? add_number(s, list) : add_word(s, list);
}

HOT bool open_flow(bp_yaml_cursor *cursor, uint8_t bracket) {
    if (*cursor->at != bracket) return false;
    cursor->at++;
    return bp_yaml_skip_in_flow(cursor);
}

/* Moves from the end of an item to the next one or to the closing bracket. */
HOT bool separate(bp_yaml_cursor *cursor, uint8_t bracket) {
    if (*cursor->at != ',' && !bp_yaml_skip_in_flow(cursor)) return false;
    return *cursor->at == bracket || open_flow(cursor, ',');
}

static bool flow_list(scan *s, const target *list) {
    if (!open_flow(&s->cursor, '[')) return false;
    for (const uint8_t *first = s->cursor.at; *s->cursor.at != ']';) {
        note_run(s, first, s->cursor.at);
        if (!inline_item(s, list, true) || !separate(&s->cursor, ']')) return false;
    }
    s->cursor.at++;
    return true;
}

static bool unknown_inline_value(scan *s, const target *to, bool in_flow) {
    uint8_t first = *s->cursor.at;
    if (first != '[' && first != '{') {
        s->scanner->discarded_text.count = 0;
        return bp_yaml_text(&s->cursor, in_flow, &s->scanner->discarded_text);
    }
    if (++s->depth > MAX_DEPTH || !(first == '[' ? flow_list(s, to) : flow_mapping(s, ANY_RECORD))) return false;
    s->depth--;
    return true;
}

static bool other_inline_value(scan *s, const bp_yaml_field *field, bp_u8_vector *column, size_t row, bool in_flow) {
    const target *to = &(target){field, column, row}; /* in pieces, so that a caller's stays in registers */
    static const char *const booleans[] = {"false", "true", NULL};
    if (!field) return unknown_inline_value(s, to, in_flow);
    uint64_t value;
    switch (field->kind) {
    case BP_YAML_VERSION: return read_number(s, field->width, &value) && value == 1;
    case BP_YAML_BOOLEAN:
    case BP_YAML_WORD:
        return bp_yaml_word(&s->cursor, field->kind == BP_YAML_WORD ? field->words : booleans, &value) &&
               store(s, to->column, to->row, field->width, value);
    case BP_YAML_TEXT:
    case BP_YAML_EVENT: return read_text(s, to, in_flow);
    case BP_YAML_RECORD: return flow_mapping(s, field->child);
    default: return flow_list(s, to);
    }
}

/* A scalar or a flow collection. Nearly all are numbers. */
HOT bool inline_value(scan *s, const target *to, bool in_flow) {
    if (!to->field || to->field->kind != BP_YAML_NUMBER)
        return other_inline_value(s, to->field, to->column, to->row, in_flow);
    uint64_t value;
    return read_number(s, to->field->width, &value) && store(s, to->column, to->row, to->field->width, value);
}

HOT bool flow_value(scan *s, target to) {
    return bp_yaml_skip_in_flow(&s->cursor) && inline_value(s, &to, true) && separate(&s->cursor, '}');
}

/* A frequent record's keys are first expected in the schema's order. */
HOT bool flow_pairs(scan *s, mapping map, bool is_frequent) {
    bp_yaml_cursor *cursor = &s->cursor;
    if (!open_flow(cursor, '{')) return false;
    size_t expected = is_frequent ? map.field_count : 0;
    UNROLLED
    for (size_t i = 0; i < expected; i++)
        if (is_key(cursor->at, &map.fields[i]) && !flow_value(s, take_key(s, &map, i))) return false;
    for (target to; *cursor->at != '}';)
        if (!read_key(s, &map, &to) || !flow_value(s, to)) return false;
    cursor->at++;
    return close_mapping(s, &map);
}

static bool flow_mapping(scan *s, bp_yaml_record_type type) {
    if (type == BP_YAML_EDGE) return flow_pairs(s, OPEN_FREQUENT(s, BP_YAML_EDGE, edge_fields), true);
    if (type == BP_YAML_CALL) return flow_pairs(s, OPEN_FREQUENT(s, BP_YAML_CALL, call_fields), true);
    return flow_pairs(s, open_mapping(s, type), false);
}

/* Block style. Each function leaves the cursor on the first token of a later line. A line indented more than its
 * collection could continue a plain scalar, so it is declined. */

static bool block_item(scan *s, const target *list) {
    bp_yaml_cursor *cursor = &s->cursor;
    ptrdiff_t indent = cursor->indent;
    cursor->at++;
    bp_yaml_skip_spaces(cursor);
    const bp_yaml_field *field = list->field;
    bool is_mapping = field ? field->kind == BP_YAML_RECORDS && *cursor->at != '{' : bp_yaml_key_size(cursor->at) > 0;
    bool read = is_mapping ? block_mapping(s, field ? field->child : ANY_RECORD)
                           : inline_item(s, list, false) && bp_yaml_next_line(cursor);
    return read && cursor->indent <= indent;
}

static bool block_list(scan *s, const target *list) {
    const uint8_t *first = s->cursor.at;
    for (ptrdiff_t indent = s->cursor.indent; bp_yaml_at_item(&s->cursor, indent);) {
        note_run(s, first, s->cursor.at);
        if (!block_item(s, list)) return false;
    }
    return true;
}

/* A value that starts below its key. A list's dashes may stand right under the key, and no value is an empty list. */
static bool value_below(scan *s, const target *to, ptrdiff_t key_indent) {
    const bp_yaml_cursor *cursor = &s->cursor;
    if (cursor->indent >= key_indent && bp_yaml_at_item(cursor, cursor->indent))
        return is_list(to) && block_list(s, to);
    if (cursor->indent <= key_indent) return is_list(to) && (!to->field || to->field->kind != BP_YAML_WORDS);
    if (!to->field) return block_mapping(s, ANY_RECORD);
    return to->field->kind == BP_YAML_RECORD && block_mapping(s, to->field->child);
}

HOT bool block_value(scan *s, target to, ptrdiff_t indent) {
    bp_yaml_cursor *cursor = &s->cursor;
    bp_yaml_skip_spaces(cursor);
    if (bp_yaml_at_line_end(cursor)) {
        target below = to; /* so that `to` can stay in registers */
        if (++s->depth > MAX_DEPTH || !bp_yaml_next_line(cursor) || !value_below(s, &below, indent)) return false;
        s->depth--;
    } else if (!inline_value(s, &to, false) || !bp_yaml_next_line(cursor)) {
        return false;
    }
    return cursor->indent <= indent;
}

HOT bool block_pair(scan *s, mapping *map, ptrdiff_t indent) {
    target to;
    return read_key(s, map, &to) && block_value(s, to, indent);
}

HOT bool block_pairs(scan *s, mapping map, bool is_frequent) {
    ptrdiff_t indent = s->cursor.at - s->cursor.line_start;
    bool goes_on = true;
    size_t expected = is_frequent ? map.field_count : 0;
    UNROLLED
    for (size_t i = 0; i < expected; i++) {
        if (!goes_on || !is_key(s->cursor.at, &map.fields[i])) continue;
        if (!block_value(s, take_key(s, &map, i), indent)) return false;
        goes_on = s->cursor.indent == indent;
    }
    for (; goes_on; goes_on = s->cursor.indent == indent)
        if (!block_pair(s, &map, indent)) return false;
    return close_mapping(s, &map);
}

static bool block_mapping(scan *s, bp_yaml_record_type type) {
    if (type == BP_YAML_BLOCK) return block_pairs(s, OPEN_FREQUENT(s, BP_YAML_BLOCK, block_fields), true);
    return block_pairs(s, open_mapping(s, type), false);
}

/* Entries and sections are stored whole or not at all. */

static bool entry(scan *s) {
    static const bp_yaml_field functions = {.kind = BP_YAML_RECORDS, .child = BP_YAML_FUNCTION};
    return block_item(s, &(target){.field = &functions});
}

static bool section(scan *s) {
    mapping document = open_mapping(s, BP_YAML_DOCUMENT);
    return s->cursor.indent == 0 && block_pair(s, &document, 0);
}

static bool commit(scan *s, bool read(scan *), bp_yaml_input *input) {
    bp_yaml_scanner *scanner = s->scanner;
    bp_yaml_row_counts rows = scanner->store.rows;
    size_t unknown_key_count = scanner->unknown_key_count, unknown_text_size = scanner->unknown_key_text.count;
    s->start = input->text.data;
    scanner->long_run_count = 0;
    if (!read(s)) {
        bp_yaml_store_roll_back(&scanner->store, &rows);
        scanner->unknown_key_count = unknown_key_count;
        scanner->unknown_key_text.count = unknown_text_size;
        return false;
    }
    input->text = (bp_bytes){s->cursor.line_start, (size_t)(s->cursor.end - s->cursor.line_start)};
    input->line = s->cursor.line;
    return true;
}

static bool begin(scan *s, bp_yaml_scanner *scanner, const bp_yaml_input *input) {
    bp_bytes text = input->text;
    *s = (scan){.scanner = scanner, .cursor = {.line = input->line, .is_last = input->is_last}};
    s->cursor.stop = BP_YAML_DECLINED;
    scanner->long_run_count = 0;
    if (!text.size || text.data[text.size - 1] != '\n') return false;
    s->cursor.end = text.data + text.size;
    return bp_yaml_enter_line(&s->cursor, text.data);
}

bp_yaml_stop bp_yaml_scan_section(bp_yaml_scanner *scanner, bp_yaml_input *input) {
    scan s;
    return begin(&s, scanner, input) && commit(&s, section, input) ? BP_YAML_DONE : s.cursor.stop;
}

bp_yaml_stop bp_yaml_scan_entries(bp_yaml_scanner *scanner, size_t indent, bp_yaml_input *input) {
    scan s;
    if (indent > PTRDIFF_MAX) return BP_YAML_DECLINED;
    if (!begin(&s, scanner, input)) return s.cursor.stop;
    while (bp_yaml_at_item(&s.cursor, (ptrdiff_t)indent))
        if (!commit(&s, entry, input)) return s.cursor.stop;
    return BP_YAML_DONE;
}

void bp_yaml_scanner_deinit(bp_yaml_scanner *scanner) {
    bp_yaml_store_deinit(&scanner->store);
    BP_FREE(&scanner->unknown_key_text);
    BP_FREE(&scanner->discarded_text);
    scanner->unknown_key_count = 0;
}
