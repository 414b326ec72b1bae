/* Spares the decoder most functions that no profile entry names. All that matters in one is a branch into the middle
 * of another, so every byte that could be a branch's opcode is tried as one. A false alarm only costs the decoding. */
#include "core/arch/x86/rules.h"

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

static inline bool leaves_for_cfg(const bp_code *code, uint64_t address, bp_bytes bytes, uint64_t offset) {
    return offset >= bytes.size && bp_may_enter_cfg(code, address + offset);
}

/* jcc, loop, jrcxz and jmp with an 8-bit distance, which can leave only from near either end. */
static bool short_branch_may_enter(const bp_code *code, uint64_t address, bp_bytes bytes) {
    enum { REACH = 130 };
    for (size_t at = 0; at + 2 <= bytes.size; at++) {
        if (at == REACH && bytes.size > 2 * REACH) at = bytes.size - REACH;
        uint8_t opcode = bytes.data[at];
        if (((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || opcode == 0xeb) &&
            leaves_for_cfg(code, address, bytes, at + 2 + (uint64_t)(int64_t)(int8_t)bytes.data[at + 1]))
            return true;
    }
    return false;
}

static bool near_selected_text(const bp_code *code, uint64_t address) {
    uint64_t line = (address - code->text_start) / 128; /* a byte of the map covers 128, a short branch's reach */
    for (uint64_t at = line < 2 ? 0 : line - 2; at <= line + 2; at++)
        if (at >= code->selected_text.count || code->selected_text.items[at]) return true;
    return false;
}

enum { OPERAND_SIZE = 0x66, REX2 = 0xd5 };

static inline bool is_prefix(uint8_t byte) {
    return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || (byte & 0xfc) == 0xf0;
}

/* Whether a prefix may cut to 16 bits the distance that follows the byte at `at`. */
static inline bool may_be_narrow(const uint8_t *bytes, size_t at) {
    if (at >= 2 && bytes[at - 2] == REX2) return true;
    if ((bytes[at] & 0xfe) != 0xe8 && --at >= 2 && bytes[at - 2] == REX2) return true;
    while (at-- && is_prefix(bytes[at]))
        if (bytes[at] == OPERAND_SIZE) return true;
    return false;
}

static inline bool distance_may_enter(const bp_code *code, uint64_t address, bp_bytes bytes, size_t start,
                                      size_t size) {
    if (start + size > bytes.size) return false;
    int64_t distance = size == 2 ? (int16_t)bp_load(bytes.data + start, 2) : (int32_t)bp_load(bytes.data + start, 4);
    return leaves_for_cfg(code, address, bytes, start + size + (uint64_t)distance);
}

/* call and jmp (e8, e9), jcc (0f 8x, or 8x after REX2) and xbegin (c7 f8), each followed by a distance. */
static bool near_branch_may_enter(const bp_code *code, uint64_t address, bp_bytes bytes) {
    for (size_t base = 0; base + 2 < bytes.size; base += 16) {
        uint8_t window[18] = {0};
        sixteen_bytes two_before, before, opcode;
        const uint8_t *from = window;
        if (base && base + 16 <= bytes.size) {
            from = bytes.data + base - 2;
        } else {
            if (base) memcpy(window, bytes.data + base - 2, 2);
            memcpy(window + 2, bytes.data + base, bytes.size - base < 16 ? bytes.size - base : 16);
        }
        memcpy(&two_before, from, 16);
        memcpy(&before, from + 1, 16);
        memcpy(&opcode, from + 2, 16);
        sixteen_bytes found = (sixteen_bytes)(((opcode & 0xfe) == 0xe8) |
                                              (((before == 0x0f) | (two_before == REX2)) & ((opcode & 0xf0) == 0x80)) |
                                              ((before == 0xc7) & (opcode == 0xf8)));
        uint64_t halves[2];
        memcpy(halves, &found, 16);
        /* A bit for each byte, interleaving the halves. */
        for (uint64_t bits = (halves[0] & 0x0101010101010101) | (halves[1] & 0x0202020202020202); bits;
             bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(bits);
            size_t at = base + bit / 8 + bit % 8 * 8;
            if (distance_may_enter(code, address, bytes, at + 1, 4) ||
                (may_be_narrow(bytes.data, at) && distance_may_enter(code, address, bytes, at + 1, 2)))
                return true;
        }
    }
    return false;
}

bool bp_x86_may_enter_others(const bp_code *code, uint64_t address, bp_bytes bytes) {
    bool has_neighbours = near_selected_text(code, address) || near_selected_text(code, address + bytes.size);
    return (has_neighbours && short_branch_may_enter(code, address, bytes)) ||
           near_branch_may_enter(code, address, bytes);
}
