/* Scalars that fit on one line. The caller checks what follows one. */
#pragma once

#include "core/yaml/cursor.h"

/* Appends a plain, single-quoted or double-quoted scalar's value to `text`. */
bool bp_yaml_text(bp_yaml_cursor *cursor, bool in_flow, bp_u8_vector *text);

/* One of `words`, unquoted, as its position. */
bool bp_yaml_word(bp_yaml_cursor *cursor, const char *const *words, uint64_t *position);

/* The size of the plain key at `at`, or 0 if there is none. */
size_t bp_yaml_key_size(const uint8_t *at);

/* A hex digit's value plus one; 0 for any other byte. */
extern const uint8_t bp_yaml_hex_digits[256];

/* Decimal or 0x. A leading zero means octal to BOLT; here it ends the number, so the caller declines the rest. */
static inline __attribute__((always_inline)) bool bp_yaml_number(bp_yaml_cursor *cursor, uint64_t *result) {
    const uint8_t *start = cursor->at, *at = start;
    uint64_t value = 0;
    if (at[0] == '0' && at[1] == 'x') {
        start = at += 2;
        for (unsigned digit; (digit = bp_yaml_hex_digits[*at]); at++) value = value << 4 | (digit - 1);
        if (at - start > 16) return false;
    } else if (at[0] == '0') {
        at++;
    } else {
        for (unsigned digit; (digit = *at - (unsigned)'0') < 10; at++) value = value * 10 + digit;
        if (at - start >= 20 && (at - start > 20 || memcmp(start, "18446744073709551615", 20) > 0)) return false;
    }
    cursor->at = at;
    *result = value;
    return at != start;
}
