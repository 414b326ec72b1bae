#include "core/yaml/store.h"

void bp_yaml_store_deinit(bp_yaml_store *store) {
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        bp_yaml_table *table = &store->tables[type];
        for (size_t i = 0; i < BP_YAML_MAX_FIELDS; i++) {
            BP_FREE(&table->values[i]);
            BP_FREE(&table->firsts[i]);
        }
        BP_FREE(&table->keys);
    }
    store->rows = (bp_yaml_row_counts){0};
}

bool bp_yaml_pad(bp_u8_vector *column, size_t size) {
    if (size <= column->count) return true;
    if (!BP_RESERVE(column, size)) return false;
    memset(column->items + column->count, 0, size - column->count);
    column->count = size;
    return true;
}

static void cut(bp_u8_vector *column, size_t size) {
    if (column->count > size) column->count = size;
}

void bp_yaml_store_roll_back(bp_yaml_store *store, const bp_yaml_row_counts *rows) {
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        const bp_yaml_record *record = &bp_yaml_schema[type];
        bp_yaml_table *table = &store->tables[type];
        for (size_t i = 0; i < record->field_count; i++) {
            size_t kept = rows->of[type];
            if (bp_yaml_is_range(&record->fields[i])) {
                bp_u8_vector *firsts = &table->firsts[i];
                size_t width = bp_yaml_first_width(&record->fields[i]);
                cut(firsts, (kept + 1) * width);
                kept = firsts->count ? (size_t)bp_load(firsts->items + firsts->count - width, width) : 0;
            }
            cut(&table->values[i], kept * record->fields[i].width);
        }
        cut(&table->keys, rows->of[type]);
    }
    store->rows = *rows;
}

typedef struct {
    bp_yaml_receiver *receive;
    void *context;
} destination;

static bool all_zero(const bp_u8_vector *column) {
    for (size_t i = 0; i < column->count; i++)
        if (column->items[i]) return false;
    return true;
}

static bool take(bp_u8_vector *column, const char *name, size_t count, size_t width, destination to) {
    if (!name) return true;
    size_t name_size = strcspn(name, "?");
    if (name[name_size] && all_zero(column)) column->count = count = 0;
    if (!bp_yaml_pad(column, count * width)) return false;
    BP_SHRINK(column);
    bp_u8_vector taken = *column;
    *column = (bp_u8_vector){0};
    return to.receive(to.context, name, name_size, taken.items, taken.count / width, width);
}

bool bp_yaml_store_take(bp_yaml_store *store, bp_yaml_receiver *receive, void *context) {
    destination to = {receive, context};
    for (size_t type = 0; type < BP_YAML_RECORD_TYPES; type++) {
        const bp_yaml_record *record = &bp_yaml_schema[type];
        bp_yaml_table *table = &store->tables[type];
        size_t rows = store->rows.of[type];
        for (size_t i = 0; i < record->field_count; i++) {
            const bp_yaml_field *field = &record->fields[i];
            if (!take(&table->values[i], field->column, bp_yaml_is_range(field) ? 0 : rows, field->width, to) ||
                !take(&table->firsts[i], field->first_column, rows + 1, bp_yaml_first_width(field), to))
                return false;
        }
        if (!take(&table->keys, record->keys_column, rows, 1, to)) return false;
    }
    return true;
}
