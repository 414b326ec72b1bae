/* A checked reader of loaded bytes: fixed-size numbers, LEB128 and DWARF's encoded pointers.
 *
 * Failure is sticky. A read that passes the end, or meets an unknown encoding, gives 0 and sets `failed`, and so
 * does every later read. Callers read a whole record and check once. */
#pragma once

#include "core/base.h"

/* DW_EH_PE_*: the low four bits give the format, the next three what it is relative to. */
enum {
    BP_PE_ABSOLUTE = 0x00,
    BP_PE_ULEB128 = 0x01,
    BP_PE_UDATA2 = 0x02,
    BP_PE_UDATA4 = 0x03,
    BP_PE_UDATA8 = 0x04,
    BP_PE_SIGNED = 0x08,
    BP_PE_SLEB128 = 0x09,
    BP_PE_SDATA2 = 0x0a,
    BP_PE_SDATA4 = 0x0b,
    BP_PE_SDATA8 = 0x0c,
    BP_PE_FORMAT_MASK = 0x0f,
    BP_PE_PC_RELATIVE = 0x10,
    BP_PE_BASE_MASK = 0x70,
    BP_PE_INDIRECT = 0x80,
    BP_PE_OMIT = 0xff,
};

typedef struct {
    bp_bytes bytes;
    uint64_t address; /* of bytes.data[0] once loaded */
    size_t position;
    bool failed;
} bp_cursor;

static inline bp_cursor bp_cursor_over(bp_bytes bytes, uint64_t address) {
    return (bp_cursor){bytes, address, 0, false};
}

static inline size_t bp_cursor_left(const bp_cursor *cursor) { return cursor->bytes.size - cursor->position; }

static inline uint64_t bp_cursor_address(const bp_cursor *cursor) { return cursor->address + cursor->position; }

/* Also moves to the end, so that a loop over `bp_cursor_left` stops. */
static inline uint64_t bp_cursor_fail(bp_cursor *cursor) {
    cursor->failed = true;
    cursor->position = cursor->bytes.size;
    return 0;
}

static inline bool bp_cursor_skip(bp_cursor *cursor, uint64_t size) {
    if (size > bp_cursor_left(cursor)) bp_cursor_fail(cursor);
    else cursor->position += size;
    return !cursor->failed;
}

/* The next `size` bytes as a cursor of their own. If they are not there, both cursors have failed. */
static inline bp_cursor bp_cursor_take(bp_cursor *cursor, uint64_t size) {
    size_t start = cursor->position;
    if (!bp_cursor_skip(cursor, size)) return (bp_cursor){.failed = true};
    return bp_cursor_over((bp_bytes){size ? cursor->bytes.data + start : NULL, size}, cursor->address + start);
}

/* `size` is 1 to 8. */
static inline uint64_t bp_read_unsigned(bp_cursor *cursor, size_t size) {
    if (size > bp_cursor_left(cursor)) return bp_cursor_fail(cursor);
    cursor->position += size;
    return bp_load(cursor->bytes.data + cursor->position - size, size);
}

static inline int64_t bp_read_signed(bp_cursor *cursor, size_t size) {
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (int64_t)((bp_read_unsigned(cursor, size) ^ sign) - sign);
}

static inline uint8_t bp_read_byte(bp_cursor *cursor) { return (uint8_t)bp_read_unsigned(cursor, 1); }

/* Assemblers pad LEB128 numbers, so any length is legal. Bits beyond the 64th are dropped. */
static inline uint64_t bp_read_leb128(bp_cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = bp_read_byte(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40)) value |= UINT64_MAX << shift;
    return cursor->failed ? 0 : value;
}

static inline uint64_t bp_read_uleb128(bp_cursor *cursor) { return bp_read_leb128(cursor, false); }

static inline int64_t bp_read_sleb128(bp_cursor *cursor) { return (int64_t)bp_read_leb128(cursor, true); }

/* A number in the format of `encoding`, relative to nothing. */
static inline uint64_t bp_read_encoded_number(bp_cursor *cursor, uint8_t encoding) {
    switch (encoding & BP_PE_FORMAT_MASK) {
    case BP_PE_ULEB128: return bp_read_uleb128(cursor);
    case BP_PE_SLEB128: return (uint64_t)bp_read_sleb128(cursor);
    case BP_PE_UDATA2: return bp_read_unsigned(cursor, 2);
    case BP_PE_UDATA4: return bp_read_unsigned(cursor, 4);
    case BP_PE_SDATA2: return (uint64_t)bp_read_signed(cursor, 2);
    case BP_PE_SDATA4: return (uint64_t)bp_read_signed(cursor, 4);
    case BP_PE_ABSOLUTE:
    case BP_PE_SIGNED:
    case BP_PE_UDATA8:
    case BP_PE_SDATA8: return bp_read_unsigned(cursor, 8);
    default: return bp_cursor_fail(cursor);
    }
}

/* An absolute or PC-relative pointer. As in the unwinder, a stored 0 is null under any base, and BP_PE_OMIT reads
 * nothing and is null too. BP_PE_INDIRECT is not followed: the result is the address of the slot. */
static inline uint64_t bp_read_encoded_pointer(bp_cursor *cursor, uint8_t encoding) {
    if (encoding == BP_PE_OMIT) return 0;
    uint64_t place = bp_cursor_address(cursor);
    uint64_t value = bp_read_encoded_number(cursor, encoding);
    switch (encoding & BP_PE_BASE_MASK) {
    case BP_PE_ABSOLUTE: return value;
    case BP_PE_PC_RELATIVE: return value ? place + value : 0;
    default: return bp_cursor_fail(cursor);
    }
}
