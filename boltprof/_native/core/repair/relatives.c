#include "core/repair/relatives.h"

#include "core/sorted.h"

enum {
    MOST_IDENTIFIERS = 64,
    MOST_INSTANCES = 16, /* of a template, on each side of the old name in sorted order */
    MOST_STEPS = 4096,   /* to find those */
};

typedef struct {
    uint32_t hashes[MOST_IDENTIFIERS];
    size_t count;
} identifiers;

static uint8_t byte_at(bp_bytes text, size_t at) { return at < text.size ? text.data[at] : 0; }

static bool is_in(uint8_t byte, char first, char last) { return byte >= first && byte <= last; }

static bool is_one_of(uint8_t byte, const char *set) { return byte && strchr(set, byte); }

static size_t after_digits(bp_bytes text, size_t at) {
    while (is_in(byte_at(text, at), '0', '9')) at++;
    return at;
}

/* Moves `*at` past the length of an identifier, and gives it, or 0 if there is none. */
static size_t read_length(bp_bytes text, size_t *at) {
    size_t length = 0;
    if (byte_at(text, *at) == '0') return 0;
    for (; length < 1000 && is_in(byte_at(text, *at), '0', '9'); ++*at) length = 10 * length + text.data[*at] - '0';
    return length;
}

/* Substitutions, literals, constructors and the like hold digits that are no length. Gives `at` if none starts there.
 */
static size_t after_code(bp_bytes text, size_t at) {
    uint8_t first = text.data[at], second = byte_at(text, at + 1);
    size_t end = at + 1;
    if (first == 'C' || first == 'D') return is_in(second, '0', '5') ? at + 2 : at;
    if (first == 'S') {
        while (end < at + 3 && (is_in(byte_at(text, end), '0', '9') || is_in(byte_at(text, end), 'A', 'Z'))) end++;
    } else if (first == 'L' && is_in(second, 'a', 'z')) {
        size_t digits = at + 2 + (byte_at(text, at + 2) == 'n');
        end = after_digits(text, digits);
        return end > digits && byte_at(text, end) == 'E' ? end + 1 : at;
    } else if (first == 'T') {
        end = after_digits(text, end);
    } else if (is_in(first, '0', '9')) {
        end = after_digits(text, end);
        uint8_t next = byte_at(text, end + 1);
        if (next == '_' || is_in(next | 32, 'a', 'z')) return at;
    } else {
        return at;
    }
    return byte_at(text, end) == '_' ? end + 1 : at;
}

static bool holds(const identifiers *set, uint32_t hash) {
    for (size_t i = 0; i < set->count; i++)
        if (set->hashes[i] == hash) return true;
    return false;
}

/* In lower case, so that a library's `Optional` is the standard's `optional`. A lambda `$_7` loses its number. */
static void find_identifiers(bp_bytes text, identifiers *found) {
    found->count = 0;
    for (size_t at = 0; at < text.size && found->count < MOST_IDENTIFIERS;) {
        size_t end = after_code(text, at), length = end == at ? read_length(text, &end) : 0;
        at = end > at ? end + length : at + 1;
        if (!length) continue;
        if (byte_at(text, end) == '$' && byte_at(text, end + 1) == '_') length = 2;
        uint32_t hash = 0;
        for (size_t i = end; i < end + length && i < text.size; i++)
            hash = (hash ^ (text.data[i] | 32)) * 0x9E3779B1 + 1;
        if (!holds(found, hash)) found->hashes[found->count++] = hash;
    }
}

static double overlap_with(const identifiers *own, bp_bytes text) {
    identifiers other;
    find_identifiers(text, &other);
    size_t shared = 0;
    for (size_t i = 0; i < other.count; i++) shared += holds(own, other.hashes[i]);
    return shared ? 2.0 * (double)shared / (double)(own->count + other.count) : 0;
}

double bp_identifier_overlap(bp_bytes first, bp_bytes second) {
    identifiers own;
    find_identifiers(first, &own);
    return overlap_with(&own, second);
}

/* False for a symbol that is not mangled. */
static bool take_apart(bp_bytes symbol, bp_mangled *name) {
    if (!bp_starts_with(symbol, "_Z")) return false;
    uint32_t end = 2;
    while (byte_at(symbol, end) == 'Z') end++;
    if (byte_at(symbol, end) == 'N')
        for (end++; is_one_of(byte_at(symbol, end), "rVKRO");) end++;
    name->rest = (bp_bytes){symbol.data + end, symbol.size - end};
    name->preamble = end;
    return true;
}

/* The leading identifiers, up to the first template arguments, or else with the code of an operator or the like. */
static size_t scope_length(bp_bytes rest) {
    size_t end = 0;
    for (;;) {
        size_t at = end + (byte_at(rest, end) == 'S' && byte_at(rest, end + 1) == 't' ? 2 : byte_at(rest, end) == 'L');
        size_t length = read_length(rest, &at);
        if (!length) break;
        end = at + length;
    }
    end += !end || is_one_of(byte_at(rest, end), "CDI");
    return end < rest.size ? end : rest.size;
}

static int compare_mangled(const void *left, const void *right) {
    const bp_mangled *a = left, *b = right;
    int order = memcmp(a->rest.data, b->rest.data, a->rest.size < b->rest.size ? a->rest.size : b->rest.size);
    if (order) return order;
    if (a->rest.size != b->rest.size) return a->rest.size < b->rest.size ? -1 : 1;
    if (a->function != b->function) return a->function < b->function ? -1 : 1;
    return (a->preamble > b->preamble) - (a->preamble < b->preamble);
}

bool bp_index_mangled(const bp_function_table *table, const uint8_t *wanted, bp_mangled_index *index) {
    for (uint32_t function = 0; function < table->functions.count; function++) {
        bp_own_names walk = {.address = table->functions.items[function].address};
        for (const bp_name *name; wanted[function] && (name = bp_next_own_name(&table->names, &walk));) {
            const char *symbol = bp_text(&table->names, name->stem);
            bp_mangled row = {.function = function};
            if (take_apart((bp_bytes){(const uint8_t *)symbol, strlen(symbol)}, &row) && !BP_PUSH(index, row))
                return false;
        }
    }
    BP_SORT(index, compare_mangled);
    return true;
}

static bool contains(bp_bytes text, bp_bytes part) {
    for (size_t at = 0; at + part.size <= text.size; at++)
        if (!part.size || (text.data[at] == part.data[0] && !memcmp(text.data + at, part.data, part.size))) return true;
    return false;
}

size_t bp_find_relatives(const bp_mangled_index *index, bp_bytes symbol, bp_bytes own, const bp_mangled **found) {
    bp_mangled old = {0};
    if (!take_apart(symbol, &old)) return 0;
    size_t scope = scope_length(old.rest), low = 0, count = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_mangled(&index->items[middle], &old) < 0) low = middle + 1;
        else high = middle;
    }
    identifiers wanted;
    find_identifiers(old.rest, &wanted);
    double scores[BP_MOST_RELATIVES];
    for (int backwards = 0; backwards < 2; backwards++)
        for (size_t step = 0, seen = 0; step < MOST_STEPS && seen < MOST_INSTANCES; step++) {
            size_t at = backwards ? low - 1 - step : low + step; /* it wraps before the first row */
            if (at >= index->count) break;
            const bp_mangled *row = &index->items[at];
            if (row->rest.size < scope || memcmp(row->rest.data, old.rest.data, scope)) break;
            if (!contains(row->rest, own)) continue;
            seen++;
            double score = overlap_with(&wanted, row->rest);
            if (count == BP_MOST_RELATIVES && score <= scores[count - 1]) continue;
            size_t rank = count < BP_MOST_RELATIVES ? count++ : count - 1;
            for (; rank && scores[rank - 1] < score; rank--)
                scores[rank] = scores[rank - 1], found[rank] = found[rank - 1];
            scores[rank] = score, found[rank] = row;
        }
    return count;
}
