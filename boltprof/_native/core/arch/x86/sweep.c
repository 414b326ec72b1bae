/* The linear sweep.
 *
 * Its pace is set by how soon one instruction's length gives the next one's start. So for the common encodings
 * (one of 66, F2 and F3, then REX, then the one-byte or 0F map) the length takes one load of the code and one of a
 * table, and no branch that the code's mix of instructions could mislead. The rest go to the full decoder. */
#include "core/arch/x86/decode.h"

/* Indexed by prefix, REX.W, map and opcode byte. */
typedef struct {
    uint16_t first_leaf; /* of 16 with a ModRM byte, one for each kind;  else of one */
    uint8_t modrm_mask;  /* 15 with a ModRM byte, else 0 */
    uint8_t fixed_size;  /* the escape, the opcode byte and the immediate */
} x86_quick_head;

enum { HEADS_PER_MAP = 256, HEADS_PER_WIDTH = 2 * HEADS_PER_MAP, HEADS_PER_PREFIX = 2 * HEADS_PER_WIDTH };

typedef struct {
    uint16_t opcode; /* 0 asks for the full decoder */
    uint8_t flow;
    /* Multiplying moves a branch's target to the top of 32 bits, and shifting back extends its sign. 0 for others. */
    uint8_t target_shift;
    uint32_t target_factor;
} x86_quick_leaf;

#include "generated/x86_quick.inc"

/* What a REX byte says; all zeros for any other byte. */
typedef struct {
    uint16_t heads; /* added to the head's index */
    uint8_t size;
} rex_byte;

/* What a ModRM byte says. */
typedef struct {
    uint8_t size; /* with SIB and displacement, but for the displacement of a SIB byte that has no base */
    uint8_t kind; /* the reg field, plus 8 if rm is a register */
    uint8_t rip_relative, padding;
} modrm_byte;

#define FOUR(row, n) row(n), row(n + 1), row(n + 2), row(n + 3)
#define SIXTEEN(row, n) FOUR(row, n), FOUR(row, n + 4), FOUR(row, n + 8), FOUR(row, n + 12)
#define SIXTY_FOUR(row, n) SIXTEEN(row, n), SIXTEEN(row, n + 16), SIXTEEN(row, n + 32), SIXTEEN(row, n + 48)

#define REX_ROW(byte) [byte] = {(byte) & 8 ? HEADS_PER_WIDTH : 0, 1}
#define MODRM_ROW(byte) MODRM_FIELDS((byte) >> 6, (byte) >> 3 & 7, (byte) & 7)
#define MODRM_FIELDS(mod, reg, rm)                                                                 \
    {1 + ((mod) != 3 && (rm) == 4) + ((mod) == 1) + 4 * ((mod) == 2 || ((mod) == 0 && (rm) == 5)), \
     (reg) + 8 * ((mod) == 3), (mod) == 0 && (rm) == 5, 0}

/* In one object, so that the loop needs one register for them all. */
static const struct {
    rex_byte rex[256];
    uint8_t prefix[256];
    modrm_byte modrm[256];
} byte_meanings = {
    {SIXTEEN(REX_ROW, 0x40)},
    {[0x66] = 1, [0xf3] = 2, [0xf2] = 3},
    {SIXTY_FOUR(MODRM_ROW, 0), SIXTY_FOUR(MODRM_ROW, 64), SIXTY_FOUR(MODRM_ROW, 128), SIXTY_FOUR(MODRM_ROW, 192)},
};

enum {
    QUICK_READ = 9, /* how many bytes `decode_quickly` reads */
    BATCH = 4096,   /* bytes swept between checks of the output's capacity */
    WORTH_HALVING = 128,
};

/* Fills in all but the offset, and returns the size, which may exceed the bytes at hand. */
static inline __attribute__((always_inline)) size_t decode_quickly(const uint8_t *bytes, bp_instruction *instruction) {
    uint64_t word = bp_load(bytes, 8);
    size_t first = bytes[0], size = 0, index = 0;
    if (__builtin_expect(byte_meanings.prefix[first], 0)) {
        index = (size_t)byte_meanings.prefix[first] * HEADS_PER_PREFIX;
        word = bp_load(bytes + 1, 8);
        first = bytes[1];
        size = 1;
    }
    const rex_byte *rex = &byte_meanings.rex[first];
    word >>= (size_t)(first - 0x40 < 16) * 8; /* sooner than the table could tell */
    size_t escape = (size_t)((word & 0xff) == 0x0f) * 8;
    word >>= escape;

    const x86_quick_head *head = &quick_heads[index + rex->heads + escape * (HEADS_PER_MAP / 8) + (word & 0xff)];
    const modrm_byte *modrm = &byte_meanings.modrm[word >> 8 & 0xff];
    size_t lacks_base = (word & 0x07c700) == 0x050400, modrm_mask = head->modrm_mask;
    size += (size_t)rex->size + head->fixed_size + ((modrm->size + 4 * lacks_base) & modrm_mask);

    const x86_quick_leaf *leaf = &quick_leaves[head->first_leaf + (modrm->kind & modrm_mask)];
    uint32_t pc_relative = modrm->rip_relative & modrm_mask;
    int32_t target = (int32_t)((uint32_t)(word >> 8) * leaf->target_factor) >> leaf->target_shift;
    instruction->relative = target | (int32_t)((uint32_t)(word >> 16) * pc_relative);
    instruction->opcode = leaf->opcode;
    instruction->size = (uint8_t)size;
    instruction->flow = leaf->flow;
    instruction->pc_relative = pc_relative;
    instruction->was_conditional = false;
    return size;
}

/* Fills in all but the offset, and returns the size, or 0 if there is no instruction. */
static __attribute__((noinline)) size_t decode_fully(bp_bytes code, bp_instruction *instruction) {
    x86_fields fields;
    bp_operands operands;
    if (!bp_x86_split(code, &fields) || (fields.needs_check && !bp_x86_build_operands(&fields, &operands))) return 0;
    *instruction = (bp_instruction){
        .opcode = fields.opcode,
        .size = fields.size,
        .flow =
            (uint8_t)(fields.evex && !bp_x86_evex_is_kept(&fields) ? BP_FLOW_REENCODED : bp_x86_flow(fields.opcode)),
        .pc_relative = fields.rip_relative && !fields.short_addresses,
    };
    if (instruction->pc_relative)
        instruction->relative = (int32_t)x86_load_signed(code.data + fields.displacement_at, 4);
    else if (bp_x86_has_target(fields.opcode))
        instruction->relative =
            (int32_t)x86_load_signed(code.data + fields.immediate_at, fields.size - fields.immediate_at);
    return fields.size;
}

size_t bp_x86_decode_first(bp_bytes code, bp_instruction *instruction) {
    if (code.size < QUICK_READ) return decode_fully(code, instruction);
    size_t size = decode_quickly(code.data, instruction);
    return instruction->opcode && size <= code.size ? size : decode_fully(code, instruction);
}

/* A stretch of code in which QUICK_READ bytes can be read at every place below `span`. */
typedef struct {
    const uint8_t *bytes;
    size_t span, left, offset; /* `left` bytes remain of the code, and the stretch starts at `offset` in it */
} stretch;

typedef struct {
    size_t done;
    bp_instruction *next;
} decoder;

static inline __attribute__((always_inline)) bool step(stretch code, decoder *at) {
    size_t size = decode_quickly(code.bytes + at->done, at->next), left = code.left - at->done;
    if (__builtin_expect(!at->next->opcode || size > left, 0) &&
        !(size = decode_fully((bp_bytes){code.bytes + at->done, left}, at->next)))
        return false;
    at->next++->offset = (uint32_t)(code.offset + at->done);
    at->done += size;
    return true;
}

/* One decoder mostly waits for its own last result, so a second runs beside it, from a guess in the middle. What that
 * one finds counts from where the first meets it. `spare` has room for an instruction a byte. */
static decoder sweep_both_halves(stretch code, decoder first, bp_instruction *spare) {
    size_t middle = code.span / 2;
    decoder second = {middle, spare};
    while (first.done < middle && second.done < code.span && step(code, &second))
        if (!step(code, &first)) return first;
    for (const bp_instruction *guess = spare; guess < second.next;) {
        if (guess->offset == code.offset + first.done) {
            memcpy(first.next, guess, (size_t)(second.next - guess) * sizeof *guess);
            return (decoder){second.done, first.next + (second.next - guess)};
        }
        if (guess->offset < code.offset + first.done) guess++;
        else if (!step(code, &first)) break;
    }
    return first;
}

bool bp_x86_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions) {
    uint8_t padded[2 * QUICK_READ] = {0};
    while (*position < code.size) {
        size_t at = *position, left = code.size - at, span;
        const uint8_t *bytes = code.data + at;
        if (left >= QUICK_READ) {
            span = left - QUICK_READ < BATCH ? left - QUICK_READ + 1 : BATCH;
        } else {
            span = left;
            bytes = memcpy(padded, bytes, left);
        }
        if (!BP_RESERVE(instructions, instructions->count + 2 * span)) return false;

        stretch batch = {bytes, span, left, at};
        decoder found = {0, instructions->items + instructions->count};
        if (span >= WORTH_HALVING) found = sweep_both_halves(batch, found, found.next + span);
        while (found.done < span && step(batch, &found)) continue;
        instructions->count = (size_t)(found.next - instructions->items);
        *position = at + found.done;
        if (found.done < span) break;
    }
    return true;
}
