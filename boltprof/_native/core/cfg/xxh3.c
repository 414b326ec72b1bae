#include "core/cfg/xxh3.h"

static const uint8_t secret[192] = {
    0xB8, 0xFE, 0x6C, 0x39, 0x23, 0xA4, 0x4B, 0xBE, 0x7C, 0x01, 0x81, 0x2C, 0xF7, 0x21, 0xAD, 0x1C, 0xDE, 0xD4,
    0x6D, 0xE9, 0x83, 0x90, 0x97, 0xDB, 0x72, 0x40, 0xA4, 0xA4, 0xB7, 0xB3, 0x67, 0x1F, 0xCB, 0x79, 0xE6, 0x4E,
    0xCC, 0xC0, 0xE5, 0x78, 0x82, 0x5A, 0xD0, 0x7D, 0xCC, 0xFF, 0x72, 0x21, 0xB8, 0x08, 0x46, 0x74, 0xF7, 0x43,
    0x24, 0x8E, 0xE0, 0x35, 0x90, 0xE6, 0x81, 0x3A, 0x26, 0x4C, 0x3C, 0x28, 0x52, 0xBB, 0x91, 0xC3, 0x00, 0xCB,
    0x88, 0xD0, 0x65, 0x8B, 0x1B, 0x53, 0x2E, 0xA3, 0x71, 0x64, 0x48, 0x97, 0xA2, 0x0D, 0xF9, 0x4E, 0x38, 0x19,
    0xEF, 0x46, 0xA9, 0xDE, 0xAC, 0xD8, 0xA8, 0xFA, 0x76, 0x3F, 0xE3, 0x9C, 0x34, 0x3F, 0xF9, 0xDC, 0xBB, 0xC7,
    0xC7, 0x0B, 0x4F, 0x1D, 0x8A, 0x51, 0xE0, 0x4B, 0xCD, 0xB4, 0x59, 0x31, 0xC8, 0x9F, 0x7E, 0xC9, 0xD9, 0x78,
    0x73, 0x64, 0xEA, 0xC5, 0xAC, 0x83, 0x34, 0xD3, 0xEB, 0xC3, 0xC5, 0x81, 0xA0, 0xFF, 0xFA, 0x13, 0x63, 0xEB,
    0x17, 0x0D, 0xDD, 0x51, 0xB7, 0xF0, 0xDA, 0x49, 0xD3, 0x16, 0x55, 0x26, 0x29, 0xD4, 0x68, 0x9E, 0x2B, 0x16,
    0xBE, 0x58, 0x7D, 0x47, 0xA1, 0xFC, 0x8F, 0xF8, 0xB8, 0xD1, 0x7A, 0xD0, 0x31, 0xCE, 0x45, 0xCB, 0x3A, 0x8F,
    0x95, 0x16, 0x04, 0x28, 0xAF, 0xD7, 0xFB, 0xCA, 0xBB, 0x4B, 0x40, 0x7E,
};

static const uint64_t prime32[] = {0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D};
static const uint64_t prime64[] = {0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63,
                                   0x27D4EB2F165667C5};

enum { LANES = 8, STRIPE = 64, STRIPES_PER_BLOCK = 16 };

static uint64_t word(const uint8_t *bytes) { return bp_load(bytes, 8); }
static uint64_t half(const uint8_t *bytes) { return bp_load(bytes, 4); }
static uint64_t rotate(uint64_t value, int by) { return value << by | value >> (64 - by); }

static uint64_t folded_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t avalanche(uint64_t hash) {
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9;
    return hash ^ hash >> 32;
}

static uint64_t hash_up_to_3(const uint8_t *data, size_t size) {
    uint64_t hash = word(secret + 56) ^ word(secret + 64);
    if (size) {
        uint64_t packed = data[size - 1] | size << 8 | (uint64_t)data[0] << 16 | (uint64_t)data[size / 2] << 24;
        hash = half(secret) ^ half(secret + 4) ^ packed;
    }
    hash = (hash ^ hash >> 33) * prime64[1];
    hash = (hash ^ hash >> 29) * prime64[2];
    return hash ^ hash >> 32;
}

static uint64_t hash_up_to_8(const uint8_t *data, size_t size) {
    const uint64_t multiplier = 0x9FB21C651E98DF25;
    uint64_t hash = word(secret + 8) ^ word(secret + 16) ^ (half(data) << 32 | half(data + size - 4));
    hash = (hash ^ rotate(hash, 49) ^ rotate(hash, 24)) * multiplier;
    hash = (hash ^ ((hash >> 35) + size)) * multiplier;
    return hash ^ hash >> 28;
}

static uint64_t hash_up_to_16(const uint8_t *data, size_t size) {
    uint64_t low = word(secret + 24) ^ word(secret + 32) ^ word(data);
    uint64_t high = word(secret + 40) ^ word(secret + 48) ^ word(data + size - 8);
    return avalanche(size + __builtin_bswap64(low) + high + folded_product(low, high));
}

static uint64_t mix(const uint8_t *data, size_t key) {
    return folded_product(word(data) ^ word(secret + key), word(data + 8) ^ word(secret + key + 8));
}

static uint64_t hash_up_to_128(const uint8_t *data, size_t size) {
    uint64_t sum = size * prime64[0];
    for (size_t at = 0; 2 * at < size; at += 16)
        sum += mix(data + at, 2 * at) + mix(data + size - 16 - at, 2 * at + 16);
    return avalanche(sum);
}

static uint64_t hash_up_to_240(const uint8_t *data, size_t size) {
    uint64_t sum = size * prime64[0];
    for (size_t at = 0; at < 128; at += 16) sum += mix(data + at, at);
    sum = avalanche(sum);
    for (size_t at = 128; at + 16 <= size; at += 16) sum += mix(data + at, at - 128 + 3);
    return avalanche(sum + mix(data + size - 16, 119));
}

static inline void add_stripe(uint64_t *restrict lanes, const uint8_t *restrict stripe, size_t key) {
    for (size_t i = 0; i < LANES; i += 2) {
        uint64_t even = word(stripe + 8 * i), odd = word(stripe + 8 * i + 8);
        uint64_t keyed_even = even ^ word(secret + key + 8 * i), keyed_odd = odd ^ word(secret + key + 8 * i + 8);
        lanes[i] += odd + (keyed_even & UINT32_MAX) * (keyed_even >> 32);
        lanes[i + 1] += even + (keyed_odd & UINT32_MAX) * (keyed_odd >> 32);
    }
}

static uint64_t hash_long(const uint8_t *data, size_t size) {
    uint64_t lanes[LANES] = {prime32[2], prime64[0], prime64[1], prime64[2],
                             prime64[3], prime32[1], prime64[4], prime32[0]};
    for (size_t stripe = 0; stripe < (size - 1) / STRIPE; stripe++) {
        add_stripe(lanes, data + stripe * STRIPE, stripe % STRIPES_PER_BLOCK * 8);
        if ((stripe + 1) % STRIPES_PER_BLOCK) continue;
        for (size_t i = 0; i < LANES; i++)
            lanes[i] = (lanes[i] ^ lanes[i] >> 47 ^ word(secret + sizeof secret - STRIPE + 8 * i)) * prime32[0];
    }
    add_stripe(lanes, data + size - STRIPE, sizeof secret - STRIPE - 7);
    uint64_t sum = size * prime64[0];
    for (size_t i = 0; i < LANES; i += 2) sum += mix((const uint8_t *)&lanes[i], 11 + 8 * i);
    return avalanche(sum);
}

uint64_t bp_xxh3(bp_bytes text) {
    if (text.size <= 3) return hash_up_to_3(text.data, text.size);
    if (text.size <= 8) return hash_up_to_8(text.data, text.size);
    if (text.size <= 16) return hash_up_to_16(text.data, text.size);
    if (text.size <= 128) return hash_up_to_128(text.data, text.size);
    if (text.size <= 240) return hash_up_to_240(text.data, text.size);
    return hash_long(text.data, text.size);
}
