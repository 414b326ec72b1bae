/* The linear sweep.
 *
 * Its pace is set by how soon one instruction's length gives the next one's start. So for the common encodings
 * (one of 66, F2 and F3, then REX, then the one-byte or 0F map) the length takes one load of the code and one of a
 * table, and no branch that the code's mix of instructions could mislead. The rest go to the full decoder. */
#include "core/isa/x86_decode.h"

/* Indexed by prefix, REX.W, map and opcode byte. */
typedef struct {
    uint16_t first_leaf;
    uint8_t class_shift; /* drops the bits of a ModRM class that do not select the leaf */
    uint8_t modrm_mask : 4; /* all ones if it has a ModRM byte */
    uint8_t fixed_size : 4; /* the opcode byte and the immediate */
} x86_quick_head;

typedef struct {
    uint16_t opcode; /* 0 asks for the full decoder */
    uint8_t flow, target_size;
} x86_quick_leaf;

#include "generated/x86_quick.inc"

/* The bytes that ModRM stands for, itself included, but for the displacement of a SIB byte without a base. */
#define EIGHT_TIMES(...) \
    __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
static const uint8_t modrm_sizes[256] = {
    EIGHT_TIMES(1, 1, 1, 1, 2, 5, 1, 1),
    EIGHT_TIMES(2, 2, 2, 2, 3, 2, 2, 2),
    EIGHT_TIMES(5, 5, 5, 5, 6, 5, 5, 5),
    EIGHT_TIMES(1, 1, 1, 1, 1, 1, 1, 1),
};

/* A ModRM class is the reg field, plus 8 if rm is a register. Indexed by ModRM >> 3. */
#define REG_FIELDS 0, 1, 2, 3, 4, 5, 6, 7
static const uint8_t modrm_classes[32] = {REG_FIELDS, REG_FIELDS, REG_FIELDS, 8, 9, 10, 11, 12, 13, 14, 15};

static const uint8_t prefix_classes[256] = {[0x66] = 1, [0xf3] = 2, [0xf2] = 3};

/* For a target of each size: the bits to keep, and the sign bit. */
static const uint32_t target_masks[5] = {0, 0xff, 0xffff, 0, 0xffffffff};
static const uint32_t target_signs[5] = {0, 0x80, 0x8000, 0, 0x80000000};

enum {
    QUICK_READ = 9, /* how many bytes `decode_quickly` reads */
    BATCH = 4096,   /* bytes swept between checks of the output's capacity */
};

/* Fills in all but the offset, and returns the size, which may exceed the bytes at hand. */
static inline size_t decode_quickly(const uint8_t *bytes, bp_instruction *instruction) {
    const x86_quick_head *heads = quick_heads;
    uint64_t word = bp_load(bytes, 8);
    size_t size = 0;
    unsigned prefix = prefix_classes[word & 0xff];
    if (__builtin_expect(prefix != 0, 0)) {
        heads += prefix * 1024;
        word = bp_load(bytes + 1, 8);
        size = 1;
    }
    size_t has_rex = (word & 0xf0) == 0x40;
    heads += (size_t)((word & 0xf8) == 0x48) * 512;
    word >>= has_rex * 8;
    size_t has_escape = (word & 0xff) == 0x0f;
    heads += has_escape * 256;
    word >>= has_escape * 8;

    x86_quick_head head = heads[word & 0xff];
    unsigned modrm = word >> 8 & 0xff;
    unsigned modrm_size = modrm_sizes[modrm] + 4u * ((word & 0x07c700) == 0x050400);
    size += has_rex + has_escape + head.fixed_size + (modrm_size & head.modrm_mask);

    x86_quick_leaf leaf = quick_leaves[head.first_leaf + (modrm_classes[modrm >> 3] >> head.class_shift)];
    uint32_t pc_relative = ((modrm & 0xc7) == 5) & head.modrm_mask;
    uint32_t sign = target_signs[leaf.target_size];
    uint32_t target = (((uint32_t)(word >> 8) & target_masks[leaf.target_size]) ^ sign) - sign;
    instruction->relative = (int32_t)(target | ((uint32_t)(word >> 16) & -pc_relative));
    instruction->opcode = leaf.opcode;
    instruction->size = (uint8_t)size;
    instruction->flow = leaf.flow;
    instruction->pc_relative = pc_relative;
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
        .flow = (uint8_t)bp_x86_flow(fields.opcode),
        .pc_relative = fields.rip_relative && !fields.short_addresses,
    };
    if (instruction->pc_relative)
        instruction->relative = (int32_t)x86_load_signed(code.data + fields.displacement_at, 4);
    else if (bp_x86_has_target(fields.opcode))
        instruction->relative =
            (int32_t)x86_load_signed(code.data + fields.immediate_at, fields.size - fields.immediate_at);
    return fields.size;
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
        if (!BP_RESERVE(instructions, instructions->count + span)) return false;

        bp_instruction *next = instructions->items + instructions->count;
        size_t done = 0;
        while (done < span) {
            size_t size = decode_quickly(bytes + done, next);
            if (__builtin_expect(!next->opcode || size > left - done, 0)) {
                size = decode_fully((bp_bytes){bytes + done, left - done}, next);
                if (!size) break;
            }
            next++->offset = (uint32_t)(at + done);
            done += size;
        }
        instructions->count = (size_t)(next - instructions->items);
        *position = at + done;
        if (done < span) break;
    }
    return true;
}
