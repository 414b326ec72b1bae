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
static inline uint32_t row_of(bp_tally *tally, const uint64_t *key) {
    uint32_t hash = bp_name_hash(key, tally->key_end * sizeof *key);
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

bool bp_tally_add(bp_tally *tally, const bp_numbers *columns, size_t count, uint64_t weight, uint32_t *rows) {
    if (!bp_name_table_reserve(&tally->index, count)) return false;
    size_t next = 0;
    for (size_t at = 0; at < count; at++) {
        uint64_t added[BP_TALLY_MAX_FIELDS];
        for (size_t field = 0; field < tally->field_count; field++) added[field] = bp_number(columns[field], at);
        /* Profiles of one program list their records in much the same order, which saves most look-ups. */
        bool follows = next < tally->index.count && compare(tally, row_at(tally, next), added) == 0;
        uint32_t row = rows[at] = follows ? (uint32_t)next : row_of(tally, added);
        if (row == BP_NONE) return false;
        combine(tally, row_at(tally, row), added, weight);
        next = (size_t)row + 1;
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

size_t bp_tally_sort(bp_tally *tally, uint32_t *order, uint32_t *ranks) {
    bp_name_table_deinit(&tally->index);
    size_t count = bp_tally_count(tally), distinct = 0;
    for (size_t row = 0; row < count; row++) order[row] = (uint32_t)row;
    sort(tally, order, count, ranks);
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
