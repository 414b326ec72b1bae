#include "core/tables/tally.h"

void bp_tally_deinit(bp_tally *tally) {
    BP_FREE(&tally->fields);
    bp_name_table_deinit(&tally->index);
}

static inline uint64_t *row_at(const bp_tally *tally, size_t row) {
    return tally->fields.items + row * tally->field_count;
}

static inline int compare(const bp_tally *tally, const uint64_t *a, const uint64_t *b) {
    for (size_t field = 0; field < tally->key_end; field++)
        if (a[field] != b[field]) return a[field] < b[field] ? -1 : 1;
    return 0;
}

static inline void combine(bp_tally *tally, uint64_t *row, const uint64_t *added, uint64_t weight) {
    for (size_t field = tally->key_end; field < tally->sum_end; field++) {
        uint64_t amount;
        if (__builtin_mul_overflow(added[field], weight, &amount) || amount > tally->limit - row[field]) {
            row[field] = tally->limit;
            tally->saturated = true;
        } else {
            row[field] += amount;
        }
    }
    for (size_t field = tally->sum_end; field < tally->field_count; field++)
        if (added[field] > row[field]) row[field] = added[field];
}

/* The key's row, which is made if it is new. BP_NONE when memory runs out. */
static inline uint32_t row_of(bp_tally *tally, const uint64_t *key, uint32_t hash) {
    bp_name_search search = bp_name_table_search(&tally->index, hash);
    for (const uint32_t *known; (known = bp_name_table_next(&tally->index, &search));)
        if (compare(tally, row_at(tally, *known), key) == 0) return *known;
    uint32_t row = (uint32_t)tally->index.count;
    if (!BP_RESERVE(&tally->fields, tally->fields.count + tally->field_count) ||
        !bp_name_table_add(&tally->index, hash, row))
        return BP_NONE;
    tally->fields.count += tally->field_count;
    uint64_t *fields = row_at(tally, row);
    for (size_t field = 0; field < tally->field_count; field++) fields[field] = field < tally->key_end ? key[field] : 0;
    return row;
}

enum { RUN = 64 }; /* the rows that are turned from columns at a time */

static void load_field(bp_numbers column, size_t first, size_t count, uint64_t *field) {
    size_t held = first >= column.count ? 0 : column.count - first < count ? column.count - first : count, at = 0;
    if (column.width == 8)
        for (; at < held; at++) field[at * BP_TALLY_MAX_FIELDS] = bp_load(column.items + 8 * (first + at), 8);
    if (column.width == 4)
        for (; at < held; at++) field[at * BP_TALLY_MAX_FIELDS] = bp_load(column.items + 4 * (first + at), 4);
    for (; at < count; at++) field[at * BP_TALLY_MAX_FIELDS] = bp_number(column, first + at);
}

/* Hashing a run ahead lets its slots come from memory side by side. */
static void hash_run(const bp_tally *tally, const uint64_t *run, size_t from, size_t count, uint32_t *hashes) {
    for (size_t at = from; at < count; at++) {
        hashes[at] = bp_name_hash(run + at * BP_TALLY_MAX_FIELDS, tally->key_end * sizeof *run);
        __builtin_prefetch(&tally->index.slots[hashes[at] & (tally->index.capacity - 1)]);
    }
}

bool bp_tally_add(bp_tally *tally, const bp_numbers *columns, size_t count, uint64_t weight, uint32_t *rows) {
    if (!bp_name_table_reserve(&tally->index, count) || !BP_RESERVE(&tally->fields, count * tally->field_count))
        return false;
    uint64_t run[RUN * BP_TALLY_MAX_FIELDS];
    uint32_t hashes[RUN];
    for (size_t first = 0, next = 0; first < count; first += RUN) {
        size_t size = count - first < RUN ? count - first : RUN;
        for (size_t field = 0; field < tally->field_count; field++)
            load_field(columns[field], first, size, run + field);
        bool is_hashed = false;
        for (size_t at = 0; at < size; at++, next++) {
            const uint64_t *added = run + at * BP_TALLY_MAX_FIELDS;
            /* Profiles of one program list their records in much the same order, which saves most look-ups. */
            if (next >= tally->index.count || compare(tally, row_at(tally, next), added)) {
                if (!is_hashed) hash_run(tally, run, at, size, hashes);
                is_hashed = true;
                if ((next = row_of(tally, added, hashes[at])) == BP_NONE) return false;
            }
            rows[first + at] = (uint32_t)next;
            combine(tally, row_at(tally, next), added, weight);
        }
    }
    return true;
}

void bp_tally_translate(bp_tally *tally, size_t field, bp_numbers numbers) {
    bp_name_table_deinit(&tally->index);
    for (size_t at = field; at < tally->fields.count; at += tally->field_count)
        tally->fields.items[at] = bp_number(numbers, tally->fields.items[at]);
}

static inline bool is_before(const bp_tally *tally, uint32_t a, uint32_t b) {
    return compare(tally, row_at(tally, a), row_at(tally, b)) < 0;
}

/* A merge sort, because rows arrive in long ascending runs, and because qsort takes no context. */
static void sort(const bp_tally *tally, uint32_t *order, size_t count, uint32_t *spare) {
    if (count < 2) return;
    size_t half = count / 2;
    sort(tally, order, half, spare);
    sort(tally, order + half, count - half, spare);
    if (!is_before(tally, order[half], order[half - 1])) return;
    memcpy(spare, order, half * sizeof *order);
    for (size_t left = 0, right = half, at = 0; left < half; at++)
        order[at] = right < count && is_before(tally, order[right], spare[left]) ? order[right++] : spare[left++];
}

/* A key's first field is mostly a parent's row or a name's number, so counting leaves only short runs to sort.
 * False if it is sparse, or when memory runs out. */
static bool sort_by_counting(const bp_tally *tally, uint32_t *order, size_t count, uint32_t *spare) {
    size_t greatest = 0;
    for (size_t row = 0; row < count; row++) {
        if (*row_at(tally, row) > 2 * count || *row_at(tally, row) >= BP_NONE) return false;
        if ((spare[row] = (uint32_t)*row_at(tally, row)) > greatest) greatest = spare[row];
    }
    uint32_t *next = calloc(greatest + 2, sizeof *next);
    if (!next) return false;
    for (size_t row = 0; row < count; row++) next[spare[row] + 1]++;
    for (size_t value = 0; value < greatest; value++) next[value + 1] += next[value];
    for (size_t row = 0; row < count; row++) order[next[spare[row]]++] = (uint32_t)row;
    for (size_t value = 0, start = 0; value <= greatest; start = next[value++])
        sort(tally, order + start, next[value] - start, spare);
    free(next);
    return true;
}

size_t bp_tally_sort(bp_tally *tally, uint32_t *order, uint32_t *ranks) {
    bp_name_table_deinit(&tally->index);
    size_t count = bp_tally_count(tally), distinct = 0;
    if (!sort_by_counting(tally, order, count, ranks)) {
        for (size_t row = 0; row < count; row++) order[row] = (uint32_t)row;
        sort(tally, order, count, ranks);
    }
    for (size_t at = 0; at < count; at++) {
        uint32_t row = order[at];
        if (!distinct || is_before(tally, order[distinct - 1], row)) order[distinct++] = row;
        else combine(tally, row_at(tally, order[distinct - 1]), row_at(tally, row), 1);
        ranks[row] = (uint32_t)distinct - 1;
    }
    return distinct;
}

bool bp_tally_read(const bp_tally *tally, size_t field, const uint32_t *order, size_t count, size_t width,
                   uint8_t *items) {
    uint64_t any = 0;
    for (size_t at = 0; at < count; at++) {
        uint64_t number = row_at(tally, order[at])[field];
        any |= number;
        if (width == 8) memcpy(items + 8 * at, &number, 8);
        else if (width == 4) memcpy(items + 4 * at, &number, 4);
        else items[at] = (uint8_t)number;
    }
    return any != 0;
}
