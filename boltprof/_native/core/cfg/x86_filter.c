/* Spares the decoder most functions that no profile entry names. All that matters in one is a branch into the middle
 * of another, so every byte that could be a branch's opcode is tried as one. A false alarm only costs the decoding. */
#include "core/cfg/x86_rules.h"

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

/* call and jmp (e8, e9), jcc (0f 8x) and xbegin (c7 f8), each followed by a 32-bit distance. */
static bool near_branch_may_enter(const bp_code *code, uint64_t address, bp_bytes bytes) {
    for (size_t base = 0; base + 4 < bytes.size; base += 16) {
        uint8_t window[17] = {0};
        sixteen_bytes before, opcode;
        const uint8_t *from = window;
        if (base && base + 16 <= bytes.size) {
            from = bytes.data + base - 1;
        } else {
            if (base) window[0] = bytes.data[base - 1];
            memcpy(window + 1, bytes.data + base, bytes.size - base < 16 ? bytes.size - base : 16);
        }
        memcpy(&before, from, 16);
        memcpy(&opcode, from + 1, 16);
        sixteen_bytes found =
            (sixteen_bytes)(((opcode & 0xfe) == 0xe8) | ((before == 0x0f) & ((opcode & 0xf0) == 0x80)) |
                            ((before == 0xc7) & (opcode == 0xf8)));
        uint64_t halves[2];
        memcpy(halves, &found, 16);
        /* A bit for each byte, interleaving the halves. */
        for (uint64_t bits = (halves[0] & 0x0101010101010101) | (halves[1] & 0x0202020202020202); bits;
             bits &= bits - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(bits);
            size_t end = base + bit / 8 + bit % 8 * 8 + 5;
            if (end <= bytes.size && leaves_for_cfg(code, address, bytes,
                                                    end + (uint64_t)(int64_t)(int32_t)bp_load(bytes.data + end - 4, 4)))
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
