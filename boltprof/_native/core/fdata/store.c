#include "core/fdata/store.h"

static void columns_deinit(bp_fdata_columns *columns) {
    BP_FREE(&columns->kinds);
    BP_FREE(&columns->source);
    BP_FREE(&columns->target);
    BP_FREE(&columns->source_offset);
    BP_FREE(&columns->target_offset);
    BP_FREE(&columns->count);
    BP_FREE(&columns->mispredicted);
}

void bp_fdata_store_deinit(bp_fdata_store *store) {
    BP_FREE(&store->names);
    BP_FREE(&store->name_start);
    bp_name_table_deinit(&store->index);
    columns_deinit(&store->branches);
    columns_deinit(&store->memory);
    BP_FREE(&store->leaving);
    BP_FREE(&store->arriving);
    BP_FREE(&store->first_leaving);
    BP_FREE(&store->first_arriving);
    BP_FREE(&store->sums);
    *store = (bp_fdata_store){0};
}

static bool append_name(bp_u8_vector *names, bp_u64_vector *starts, bp_bytes name) {
    return bp_append(names, name) && BP_PUSH(starts, names->count);
}

bool bp_fdata_intern(bp_fdata_store *store, bp_bytes name, uint32_t *number) {
    uint32_t hash = bp_name_hash(name.data, name.size);
    bp_name_search search = bp_name_table_search(&store->index, hash);
    for (const uint32_t *known; (known = bp_name_table_next(&store->index, &search));)
        if (bp_same_bytes(bp_fdata_name(store, *number = *known), name)) return true;
    if (store->name_start.count == 0 && !BP_PUSH(&store->name_start, 0)) return false;
    *number = (uint32_t)store->name_start.count - 1;
    return append_name(&store->names, &store->name_start, name) && bp_name_table_add(&store->index, hash, *number);
}

bool bp_fdata_add(bp_fdata_store *store, const bp_fdata_record *record) {
    bool is_memory = record->source.kind >= 3;
    bp_fdata_columns *columns = is_memory ? &store->memory : &store->branches;
    if (record->mispredicted || columns->mispredicted.count) {
        while (columns->mispredicted.count < columns->count.count)
            if (!BP_PUSH(&columns->mispredicted, 0)) return false;
        if (!BP_PUSH(&columns->mispredicted, record->mispredicted)) return false;
    }
    if ((is_memory || !store->samples) &&
        !(BP_PUSH(&columns->target, record->target.name) && BP_PUSH(&columns->target_offset, record->target.offset)))
        return false;
    return BP_PUSH(&columns->kinds, (uint8_t)(record->source.kind | record->target.kind << 4)) &&
           BP_PUSH(&columns->source, record->source.name) && BP_PUSH(&columns->source_offset, record->source.offset) &&
           BP_PUSH(&columns->count, record->count);
}

enum { FILED = 1, SYMBOL = 2 };

static void mark_names(const bp_fdata_store *store, uint32_t *marks) {
    const bp_fdata_columns *branches = &store->branches;
    for (size_t row = 0; row < branches->count.count; row++) {
        unsigned kinds = branches->kinds.items[row];
        if (kinds) marks[branches->source.items[row]] |= kinds & 15 ? FILED | SYMBOL : FILED;
        if (kinds >> 4) marks[branches->target.items[row]] |= FILED | SYMBOL;
    }
}

static void translate(bp_u32_vector *names, const uint32_t *numbers) {
    for (size_t row = 0; row < names->count; row++) names->items[row] = numbers[names->items[row]];
}

static bool put_entries_first(bp_fdata_store *store) {
    static const bp_bytes unknown = {(const uint8_t *)"[unknown]", 9};
    uint32_t count = store->name_start.count ? (uint32_t)store->name_start.count - 1 : 0;
    bp_u8_vector names = {0};
    bp_u64_vector starts = {0};
    uint32_t *marks = malloc((2 * (size_t)count + 1) * sizeof *marks);
    if (!marks) return false;
    uint32_t *numbers = marks + count;
    memset(marks, 0, count * sizeof *marks);
    mark_names(store, marks);

    bool done = BP_RESERVE(&names, store->names.count) && BP_PUSH(&starts, 0);
    for (int entries = 1; entries >= 0; entries--) {
        for (uint32_t old = 0; done && old < count; old++) {
            bp_bytes name = bp_fdata_name(store, old);
            if ((marks[old] & SYMBOL && !bp_same_bytes(name, unknown)) != entries) continue;
            numbers[old] = (uint32_t)starts.count - 1;
            done = append_name(&names, &starts, name);
            if (entries) store->entry_count++;
            else if (marks[old] && !store->samples) store->outside_count++;
        }
    }
    if (done) {
        translate(&store->branches.source, numbers);
        translate(&store->branches.target, numbers);
        translate(&store->memory.source, numbers);
        translate(&store->memory.target, numbers);
    }
    free(marks);
    BP_FREE(&store->names);
    BP_FREE(&store->name_start);
    store->names = names;
    store->name_start = starts;
    return done;
}

/* The entry that a row leaves or arrives in, or BP_NONE. A record between two unknown places does neither. */
static inline uint32_t entry_of(const bp_fdata_store *store, size_t row, bool arriving) {
    const bp_fdata_columns *branches = &store->branches;
    unsigned kinds = branches->kinds.items[row];
    uint32_t name = branches->source.items[row];
    if (arriving) {
        if (!(kinds >> 4) || (branches->target.items[row] == name && branches->target_offset.items[row]))
            return BP_NONE;
        name = branches->target.items[row];
    }
    return kinds && name < store->entry_count ? name : BP_NONE;
}

/* A counting sort, which keeps each entry's rows in file order. */
static inline bool group(const bp_fdata_store *store, bool arriving, bp_u32_vector *rows, bp_u32_vector *first) {
    size_t row_count = store->branches.count.count, entries = store->entry_count;
    if (!BP_RESERVE(first, entries + 2)) return false;
    memset(first->items, 0, (entries + 2) * sizeof *first->items);
    first->count = entries + 1;
    uint32_t *next = first->items + 1, entry;
    for (size_t row = 0; row < row_count; row++)
        if ((entry = entry_of(store, row, arriving)) != BP_NONE) next[entry + 1]++;
    for (size_t i = 0; i < entries; i++) next[i + 1] += next[i];
    if (!BP_RESERVE(rows, next[entries])) return false;
    rows->count = next[entries];
    for (size_t row = 0; row < row_count; row++)
        if ((entry = entry_of(store, row, arriving)) != BP_NONE) rows->items[next[entry]++] = (uint32_t)row;
    return true;
}

static void add(bp_sum *sum, uint64_t count) { sum->high += (sum->low += count) < count; }

static bool sum_entries(bp_fdata_store *store) {
    const bp_fdata_columns *branches = &store->branches;
    if (!BP_RESERVE(&store->sums, 6 * store->entry_count)) return false;
    for (size_t entry = 0; entry < store->entry_count; entry++) {
        bp_sum sums[3] = {{0}};
        for (uint32_t i = store->first_leaving.items[entry]; i < store->first_leaving.items[entry + 1]; i++)
            add(&sums[0], branches->count.items[store->leaving.items[i]]);
        for (uint32_t i = store->first_arriving.items[entry]; i < store->first_arriving.items[entry + 1]; i++) {
            uint32_t row = store->arriving.items[i];
            if (branches->target_offset.items[row]) continue;
            add(&sums[1], branches->count.items[row]);
            if (!(branches->kinds.items[row] & 15)) add(&sums[2], branches->count.items[row]);
        }
        memcpy(store->sums.items + store->sums.count, sums, sizeof sums);
        store->sums.count += 6;
    }
    return true;
}

bool bp_fdata_finish(bp_fdata_store *store) {
    return put_entries_first(store) && group(store, false, &store->leaving, &store->first_leaving) &&
           group(store, true, &store->arriving, &store->first_arriving) && sum_entries(store);
}
