/* Text as a YAML scalar, quoted where llvm-bolt quotes it. */
#pragma once

#include "core/base.h"

/* The most bytes that text of `size` bytes can become. */
static inline size_t bp_yaml_quoted_limit(size_t size) { return 4 * size + 2; }

/* Writes the scalar at `out`, and returns its end. */
uint8_t *bp_yaml_quote(bp_bytes text, uint8_t *out);

/* Writes the lowest `digits` hex digits of a number. */
static inline uint8_t *bp_yaml_put_hex(uint64_t number, size_t digits, uint8_t *out) {
    for (size_t i = digits; i--; number >>= 4) out[i] = (uint8_t)"0123456789ABCDEF"[number & 15];
    return out + digits;
}
