/* libstdc++'s std::hash of a string, which is 64-bit MurmurHash2: what `hash-func: std-hash` means. */
#pragma once

#include "core/base.h"

static inline uint64_t bp_std_hash(bp_bytes text) {
    const uint64_t multiplier = 0xc6a4a7935bd1e995, seed = 0xc70f6907;
    uint64_t hash = seed ^ text.size * multiplier;
    size_t whole = text.size / 8 * 8;
    for (size_t at = 0; at < whole; at += 8) {
        uint64_t word = bp_load(text.data + at, 8) * multiplier;
        hash = (hash ^ (word ^ word >> 47) * multiplier) * multiplier;
    }
    if (whole < text.size) hash = (hash ^ bp_load(text.data + whole, text.size - whole)) * multiplier;
    hash = (hash ^ hash >> 47) * multiplier;
    return hash ^ hash >> 47;
}
