#include "core/yaml/writer.h"

#include "core/yaml/quoting.h"

enum {
    VALUE_COLUMN = 17, /* counted from the start of the key */
    LABEL_ROOM = 32,   /* labels and indents are copied at this fixed size, which is quicker than at their own */
    FIELD_ROOM = 256,  /* enough for what is written between two checks, apart from text */
};

/* A field that this profile may have to write. */
typedef struct {
    const bp_yaml_field *field;
    bp_bytes values, firsts;
    uint8_t key_bit;
    char label[LABEL_ROOM]; /* the key and its colon, then spaces */
} slot;

typedef struct {
    slot slots[BP_YAML_MAX_FIELDS];
    size_t count;
} plan;

typedef struct {
    const bp_yaml_columns *columns;
    plan plans[BP_YAML_RECORD_TYPES];
    bp_u8_vector *text;
    uint8_t *at, *limit;
} writer;

typedef struct {
    size_t start, end;
} range;

static void make_plan(writer *w, size_t type) {
    const bp_yaml_record *record = &bp_yaml_schema[type];
    for (size_t i = 0; i < record->field_count; i++) {
        const bp_yaml_field *field = &record->fields[i];
        slot next = {field, w->columns->tables[type].values[i], w->columns->tables[type].firsts[i], 1u << i % 8, {0}};
        bool is_unused = !next.values.size && !next.firsts.size && !bp_yaml_is_text(field) && !record->keys_column;
        if (is_unused && !field->required) continue;
        memset(next.label, ' ', LABEL_ROOM);
        memcpy(next.label, field->key, field->key_size);
        next.label[field->key_size] = ':';
        w->plans[type].slots[w->plans[type].count++] = next;
    }
}

/* Reading */

static inline uint64_t item(bp_bytes column, size_t row, size_t width) {
    if (row * width + width > column.size) return 0;
    const uint8_t *at = column.data + row * width;
    return width == 8 ? bp_load(at, 8) : width == 4 ? bp_load(at, 4) : *at;
}

static inline range range_of(const slot *s, size_t row) {
    size_t width = bp_yaml_first_width(s->field);
    if (!s->field->first_column) return (range){0, s->values.size / s->field->width};
    return (range){item(s->firsts, row, width), item(s->firsts, row + 1, width)};
}

static inline bool is_written(const writer *w, size_t type, const slot *s, size_t row) {
    if (s->field->required || s->field->always_written) return true;
    if (bp_yaml_schema[type].keys_column) return item(w->columns->tables[type].keys, row, 1) & s->key_bit;
    if (!bp_yaml_is_range(s->field)) return item(s->values, row, s->field->width) != s->field->default_value;
    range items = range_of(s, row);
    return items.start < items.end;
}

/* Pieces of text. `make_room` comes first. */

static bool grow(writer *w, size_t size) {
    size_t used = w->at ? (size_t)(w->at - w->text->items) : w->text->count;
    if (!BP_RESERVE(w->text, used + size)) return false;
    w->at = w->text->items + used;
    w->limit = w->text->items + w->text->capacity;
    return true;
}

static inline bool make_room(writer *w, size_t size) { return size <= (size_t)(w->limit - w->at) || grow(w, size); }

static inline void put(writer *w, const char *text) {
    size_t size = strlen(text);
    w->at = (uint8_t *)memcpy(w->at, text, size) + size;
}

static inline void put_label(writer *w, const slot *s, size_t size) {
    w->at = (uint8_t *)memcpy(w->at, s->label, LABEL_ROOM) + size;
}

static inline void put_number(writer *w, const bp_yaml_field *field, uint64_t number) {
    if (field->hex) {
        put(w, "0x");
        w->at = bp_yaml_put_hex(number, (size_t)(67 - __builtin_clzll(number | 1)) / 4, w->at);
        return;
    }
    size_t digits = 1;
    for (uint64_t power = 10; digits < 20 && number >= power; power *= 10) digits++;
    uint8_t *at = w->at += digits;
    do *--at = (uint8_t)('0' + number % 10);
    while (number /= 10);
}

static void put_words(writer *w, const bp_yaml_field *field, uint64_t bits) {
    const char *separator = "";
    for (size_t i = 0; field->words[i]; i++) {
        if (field->kind == BP_YAML_WORD ? bits != i : !(bits >> i & 1)) continue;
        put(w, separator);
        put(w, field->words[i]);
        separator = ", ";
    }
}

/* Values and records. Each leaves room for the punctuation after it. */

static bool write_flow_record(writer *w, size_t type, size_t row);

static bool write_text(writer *w, bp_bytes column, range bytes) {
    bp_bytes text = {0};
    if (bytes.start < bytes.end && bytes.end <= column.size)
        text = (bp_bytes){column.data + bytes.start, bytes.end - bytes.start};
    if (!make_room(w, bp_yaml_quoted_limit(text.size) + FIELD_ROOM)) return false;
    w->at = bp_yaml_quote(text, w->at);
    return true;
}

static bool write_flow_list(writer *w, const slot *s, range items) {
    put(w, "[ ");
    for (size_t row = items.start; row < items.end; row++) {
        if (!make_room(w, FIELD_ROOM)) return false;
        if (row != items.start) put(w, ", ");
        if (s->field->kind == BP_YAML_NUMBERS) put_number(w, s->field, item(s->values, row, s->field->width));
        else if (!write_flow_record(w, s->field->child, row)) return false;
    }
    put(w, " ]");
    return true;
}

static bool write_other_value(writer *w, const slot *s, size_t row) {
    const bp_yaml_field *field = s->field;
    if (bp_yaml_is_text(field)) return write_text(w, s->values, range_of(s, row));
    if (bp_yaml_is_range(field)) return write_flow_list(w, s, range_of(s, row));
    uint64_t value = item(s->values, row, field->width);
    if (field->kind == BP_YAML_VERSION) {
        put(w, "1");
    } else if (field->kind == BP_YAML_BOOLEAN) {
        put(w, value ? "true" : "false");
    } else {
        if (field->kind == BP_YAML_WORDS) put(w, "[ ");
        put_words(w, field, value);
        if (field->kind == BP_YAML_WORDS) put(w, " ]");
    }
    return true;
}

static inline bool write_value(writer *w, const slot *s, size_t row) {
    if (s->field->kind != BP_YAML_NUMBER) return write_other_value(w, s, row);
    put_number(w, s->field, item(s->values, row, s->field->width));
    return true;
}

static bool write_flow_record(writer *w, size_t type, size_t row) {
    const plan *p = &w->plans[type];
    bool is_first = true;
    put(w, "{ ");
    for (const slot *s = p->slots; s < p->slots + p->count; s++) {
        if (!is_written(w, type, s, row)) continue;
        if (!make_room(w, FIELD_ROOM)) return false;
        if (!is_first) put(w, ", ");
        is_first = false;
        put_label(w, s, s->field->key_size + 2);
        if (!write_value(w, s, row)) return false;
    }
    put(w, " }");
    return true;
}

/* A key on each line. An item of a list has a dash in the indent of its first one. */
static bool write_block_record(writer *w, size_t type, size_t row, size_t indent, bool is_item) {
    const plan *p = &w->plans[type];
    for (const slot *s = p->slots; s < p->slots + p->count; s++) {
        if (!is_written(w, type, s, row)) continue;
        if (!make_room(w, FIELD_ROOM)) return false;
        w->at = (uint8_t *)memset(w->at, ' ', LABEL_ROOM) + indent;
        if (is_item) w->at[-2] = '-';
        is_item = false;
        size_t key_size = s->field->key_size;
        if (s->field->kind == BP_YAML_RECORDS && s->field->child == BP_YAML_BLOCK) {
            put_label(w, s, key_size + 1);
            put(w, "\n");
            for (range blocks = range_of(s, row); blocks.start < blocks.end; blocks.start++)
                if (!write_block_record(w, BP_YAML_BLOCK, blocks.start, indent + 4, true)) return false;
            continue;
        }
        put_label(w, s, key_size + 2 > VALUE_COLUMN ? key_size + 2 : VALUE_COLUMN);
        if (!write_value(w, s, row)) return false;
        put(w, "\n");
    }
    return true;
}

static bool write_start(writer *w) {
    put(w, "---\nheader:\n");
    if (!write_block_record(w, BP_YAML_HEADER, 0, 2, false)) return false;
    put(w, w->columns->entry_count ? "functions:\n" : "functions:       []\n");
    return true;
}

static bool write_end(writer *w) {
    const plan *p = &w->plans[BP_YAML_DESCRIPTOR];
    bool has_descriptors = false;
    for (size_t i = 0; i < p->count; i++) has_descriptors |= p->slots[i].values.size != 0;
    if (has_descriptors) {
        put(w, "pseudo_probe_desc:\n");
        if (!write_block_record(w, BP_YAML_DESCRIPTOR, 0, 2, false)) return false;
    }
    put(w, "...\n");
    return true;
}

bool bp_yaml_write(const bp_yaml_columns *columns, size_t enough, size_t *entry, bp_u8_vector *text) {
    writer w = {.columns = columns, .text = text};
    for (size_t type = BP_YAML_HEADER; type < BP_YAML_RECORD_TYPES; type++) make_plan(&w, type);
    if (!grow(&w, FIELD_ROOM) || (*entry == 0 && !write_start(&w))) return false;
    while (*entry < columns->entry_count) {
        if (!write_block_record(&w, BP_YAML_FUNCTION, (*entry)++, 4, true)) return false;
        if ((size_t)(w.at - text->items) >= enough) break;
    }
    if (*entry >= columns->entry_count && !write_end(&w)) return false;
    text->count = (size_t)(w.at - text->items);
    return true;
}
