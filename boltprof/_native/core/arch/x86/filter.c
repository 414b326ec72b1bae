/* Spares the decoder most functions that no profile entry names. All that matters in one is a branch into the middle
 * of another, so every byte that could be a branch's opcode is tried as one. Where one seems to be such a branch,
 * the bytes before it are decoded to see whether it can be. A false alarm only costs the function's decoding. */
#include "core/arch/x86/rules.h"

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

typedef struct {
    const bp_code *code;
    uint64_t address;
    bp_bytes bytes; /* with the padding */
    size_t body_size;
} suspect;

enum { OPERAND_SIZE = 0x66, REX2 = 0xd5 };
enum { SPAN = 16 }; /* more than any instruction takes after its prefixes */

static inline bool is_prefix(uint8_t byte) {
    return ((byte & 0xf0) == 0x40) | ((byte & 0xe7) == 0x26) | ((byte & 0xfc) == 0x64) | ((byte & 0xfc) == 0xf0);
}

static inline bool leaves_for_cfg(const suspect *s, uint64_t offset) {
    /* Nearly all targets are inside, in no code or at a function's start. Which of these it is cannot be predicted. */
    const bp_code *code = s->code;
    uint64_t place = s->address + offset - code->text_start, byte = place / 128;
    bool is_mapped = byte < code->function_starts.count;
    unsigned is_start = code->function_starts.items[byte * is_mapped] >> place / 16 % 8 & is_mapped & (place % 16 == 0);
    unsigned is_open = (offset >= s->bytes.size) & (place < code->text_size) & ~is_start;
    return __builtin_expect(is_open, 0) && bp_may_enter_cfg(code, s->address + offset);
}

/* Whether the byte at `at` can be part of a branch that leaves for a CFG. Of SPAN bytes, of which the first is no
 * prefix, one starts an instruction. Decoding from each of them soon falls into step, and rules out most bytes. */
static bool may_be_in_branch(const suspect *s, size_t at) {
    enum { RUN_UP = 40, BITS = 64 };
    if (at + SPAN > s->body_size) return true; /* the body's end changes how bytes are decoded */
    size_t first = at < RUN_UP ? 0 : at - RUN_UP;
    while (first && is_prefix(s->bytes.data[first]))
        if (at - --first == BITS) return true;
    for (uint64_t starts = first ? (1u << SPAN) - 1 : 1; starts; starts &= starts - 1) {
        size_t start = first + (size_t)__builtin_ctzll(starts);
        bp_instruction instruction;
        size_t size = bp_x86_decode_first((bp_bytes){s->bytes.data + start, s->body_size - start}, &instruction);
        if (!size) continue;
        if (start + size <= at) starts |= (uint64_t)1 << (start + size - first);
        else if (bp_flows(&instruction, BP_DIRECT_FLOWS) &&
                 leaves_for_cfg(s, start + size + (uint64_t)(int64_t)instruction.relative))
            return true;
    }
    return false;
}

/* Bytes are tested 64 at a time, so that few of our own branches depend on them. */
enum { STRIDE = 64, LOOK_BACK = 2, LOOK_AHEAD = 1, PREFETCH = 1024 };
typedef uint8_t window[LOOK_BACK + STRIDE + LOOK_AHEAD];

/* The bytes from `base` on, with those around them. Past the function's ends, they may be anything. */
static inline const uint8_t *view(const suspect *s, size_t base, window spare) {
    bp_bytes bytes = s->bytes, file = s->code->table->image.file;
    size_t place = (size_t)(bytes.data - file.data) + base;
    if (place + PREFETCH < file.size) __builtin_prefetch(file.data + place + PREFETCH, 0, 0);
    if (place >= LOOK_BACK && place + STRIDE + LOOK_AHEAD <= file.size) return bytes.data + base;
    size_t before = base < LOOK_BACK ? base : LOOK_BACK, left = bytes.size - base;
    memset(spare, 0, sizeof(window));
    memcpy(spare + LOOK_BACK - before, bytes.data + base - before,
           before + (left < STRIDE + LOOK_AHEAD ? left : STRIDE + LOOK_AHEAD));
    return spare + LOOK_BACK;
}

static inline sixteen_bytes load(const uint8_t *bytes) {
    sixteen_bytes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* A bit for each byte of a stride that passes the test, in the order that `place_of_lowest` undoes. */
static inline uint64_t passing(const uint8_t *bytes, sixteen_bytes (*test)(const uint8_t *)) {
    sixteen_bytes found =
        (test(bytes) & 1) | (test(bytes + 16) & 4) | (test(bytes + 32) & 16) | (test(bytes + 48) & 64);
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1] << 1;
}

static inline size_t place_of_lowest(uint64_t bits) {
    unsigned bit = (unsigned)__builtin_ctzll(bits);
    return bit / 8 + bit % 8 * 8;
}

/* jcc, loop, jrcxz and jmp with an 8-bit distance. */
static inline sixteen_bytes is_short_opcode(const uint8_t *bytes) {
    sixteen_bytes opcode = load(bytes);
    return (sixteen_bytes)(((opcode & 0xf0) == 0x70) | ((opcode & 0xfc) == 0xe0) | (opcode == 0xeb));
}

/* One can leave only from near either end. */
static bool short_branch_may_enter(const suspect *s) {
    enum { REACH = 130 };
    window spare;
    for (size_t base = 0; base + 2 <= s->bytes.size; base += STRIDE) {
        if (base >= REACH && base + REACH < s->bytes.size) base = s->bytes.size - REACH;
        const uint8_t *bytes = view(s, base, spare);
        for (uint64_t bits = passing(bytes, is_short_opcode); bits; bits &= bits - 1) {
            size_t place = place_of_lowest(bits), at = base + place;
            if (leaves_for_cfg(s, at + 2 + (uint64_t)(int64_t)(int8_t)bytes[place + 1]) && at + 2 <= s->bytes.size &&
                may_be_in_branch(s, at))
                return true;
        }
    }
    return false;
}

static bool near_selected_text(const bp_code *code, uint64_t address) {
    uint64_t line = (address - code->text_start) / 128; /* a byte of the map covers 128, a short branch's reach */
    for (uint64_t at = line < 2 ? 0 : line - 2; at <= line + 2; at++)
        if (at >= code->selected_text.count || code->selected_text.items[at]) return true;
    return false;
}

/* Whether a prefix may cut to 16 bits the distance that follows the byte at `at`. */
static inline bool may_be_narrow(const uint8_t *bytes, size_t at) {
    if (at >= 2 && bytes[at - 2] == REX2) return true;
    at -= at && (bytes[at] & 0xfe) != 0xe8;
    if (at >= 2 && bytes[at - 2] == REX2) return true;
    while (at-- && is_prefix(bytes[at]))
        if (bytes[at] == OPERAND_SIZE) return true;
    return false;
}

static inline bool distance_may_enter(const suspect *s, size_t start, size_t size) {
    if (start + size > s->bytes.size) return false;
    const uint8_t *bytes = s->bytes.data + start;
    int64_t distance = size == 2 ? (int16_t)bp_load(bytes, 2) : (int32_t)bp_load(bytes, 4);
    return leaves_for_cfg(s, start + size + (uint64_t)distance);
}

/* call and jmp (e8, e9), jcc (0f 8x, or 8x after REX2) and xbegin (c7 f8), each followed by a distance. */
static inline sixteen_bytes is_near_opcode(const uint8_t *bytes) {
    sixteen_bytes two_before = load(bytes - 2), before = load(bytes - 1), opcode = load(bytes);
    return (sixteen_bytes)(((opcode & 0xfe) == 0xe8) |
                           (((before == 0x0f) | (two_before == REX2)) & ((opcode & 0xf0) == 0x80)) |
                           ((before == 0xc7) & (opcode == 0xf8)));
}

static bool near_branch_may_enter(const suspect *s) {
    window spare;
    for (size_t base = 0; base + 2 < s->bytes.size; base += STRIDE) {
        for (uint64_t bits = passing(view(s, base, spare), is_near_opcode); bits; bits &= bits - 1) {
            size_t at = base + place_of_lowest(bits);
            if (at + 2 < s->bytes.size &&
                (distance_may_enter(s, at + 1, 4) ||
                 (may_be_narrow(s->bytes.data, at) && distance_may_enter(s, at + 1, 2))) &&
                may_be_in_branch(s, at))
                return true;
        }
    }
    return false;
}

bool bp_x86_may_enter_others(const bp_code *code, uint64_t address, bp_bytes bytes, size_t body_size) {
    suspect s = {code, address, bytes, body_size < bytes.size ? body_size : bytes.size};
    bool has_neighbours = near_selected_text(code, address) || near_selected_text(code, address + bytes.size);
    return near_branch_may_enter(&s) || (has_neighbours && short_branch_may_enter(&s));
}
