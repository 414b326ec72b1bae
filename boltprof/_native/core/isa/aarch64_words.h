/* The few AArch64 encodings that are simpler to read from the word than through the decoder. */
#ifndef BP_AARCH64_WORDS_H
#define BP_AARCH64_WORDS_H

#include "core/base.h"

#define BP_A64_NOP_WORD 0xd503201fu

static inline bool bp_a64_is_adrp(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }

static inline bool bp_a64_is_breakpoint(uint32_t word) { return (word & 0xffe0001f) == 0xd4200000; }

/* The page that an `adrp` at `address` names. */
static inline uint64_t bp_a64_page(uint32_t word, uint64_t address) {
    uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), sign = 1 << 20;
    return (address & ~(uint64_t)0xfff) + (((pages ^ sign) - sign) << 12);
}

#endif
