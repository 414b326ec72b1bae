/* What every part of the core shares: errors, byte ranges and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "boltprof reads little-endian files in place, so it needs a little-endian host"
#endif

#define BP_NONE UINT32_MAX /* no such index */
#define BP_LENGTH(array) (sizeof(array) / sizeof *(array))

/* An enum that binding/constants.c shows to Python, from the text of its members. A value is a decimal number. */
#define BP_SHARED_ENUM(type, ...)                      \
    static const char type##_members[] = #__VA_ARGS__; \
    typedef enum { __VA_ARGS__ } type

/* A function that can fail returns false and fills this in. `cause` is static text. */
typedef struct {
    const char *cause;
    uint64_t offset; /* in the input file */
} bp_error;

extern const char bp_out_of_memory[];

static inline bool bp_fail(bp_error *error, const char *cause, uint64_t offset) {
    *error = (bp_error){cause, offset};
    return false;
}

static inline bool bp_no_memory(bp_error *error) { return bp_fail(error, bp_out_of_memory, 0); }

typedef struct {
    const uint8_t *data;
    size_t size;
} bp_bytes;

static inline bool bp_same_bytes(bp_bytes a, bp_bytes b) { return a.size == b.size && !memcmp(a.data, b.data, a.size); }

static inline bool bp_starts_with(bp_bytes text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Whether `size` bytes at `offset` lie within `total`, without overflow. */
static inline bool bp_within(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}

/* An unaligned little-endian number of up to 8 bytes. */
static inline uint64_t bp_load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* A growable array; all zeros is an empty one. The macros evaluate `vector` more than once. */
#define BP_VECTOR(type)         \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

typedef BP_VECTOR(uint8_t) bp_u8_vector;
typedef BP_VECTOR(uint32_t) bp_u32_vector;
typedef BP_VECTOR(uint64_t) bp_u64_vector;

/* Both return the items' new place. On failure that is the old place, and `*capacity` stays. */
void *bp_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
void *bp_shrink(void *items, size_t *capacity, size_t count, size_t item_size);

/* For fresh memory that is about to be written in full. One call is much cheaper than a fault for each page. */
void bp_will_fill(void *items, size_t size);

/* BP_RESERVE and BP_PUSH are false when memory runs out. */
#define BP_RESERVE(vector, needed)                                                                        \
    ((needed) <= (vector)->capacity ||                                                                    \
     ((vector)->items = bp_grow((vector)->items, &(vector)->capacity, (needed), sizeof *(vector)->items), \
      (needed) <= (vector)->capacity))
#define BP_PUSH(vector, ...) \
    (BP_RESERVE(vector, (vector)->count + 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))
#define BP_SHRINK(vector) \
    ((vector)->items = bp_shrink((vector)->items, &(vector)->capacity, (vector)->count, sizeof *(vector)->items))
#define BP_FREE(vector) (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
#define BP_BYTES_HELD(vector) ((vector)->capacity * sizeof *(vector)->items)

static inline bool bp_append(bp_u8_vector *text, bp_bytes bytes) {
    if (!BP_RESERVE(text, text->count + bytes.size)) return false;
    if (bytes.size) memcpy(text->items + text->count, bytes.data, bytes.size);
    text->count += bytes.size;
    return true;
}
