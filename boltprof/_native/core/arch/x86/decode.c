/* Takes any x86-64 instruction apart.
 *
 * What precedes the opcode byte is reduced to a context number, in the order of tools/tables/x86_encodings.py.
 * The context selects a page, the opcode byte a node in it, and ModRM one of the node's leaves, which is a form.
 * Pages are stored as 16 rows of 16 nodes, because most rows recur.
 *
 * It differs from LLVM in refusing three things that no assembler writes: an instruction of over 255 bytes, an EVEX
 * instruction whose address is cut short, and an EVEX prefix that adds 16 to a vector register's number twice. */
#include "core/arch/x86/decode.h"

/* A node is its first leaf << 2 | how ModRM selects among its leaves. */
typedef enum { SPLIT_NO_MODRM, SPLIT_BY_MOD, SPLIT_BY_REG, SPLIT_BY_REG_AND_RM } x86_split;

typedef struct {
    uint16_t opcode, recipe;
} x86_form;

typedef struct {
    uint16_t first_step;
    uint8_t step_count, immediate_size;
    bool can_fail;
    uint16_t evex;
} x86_recipe;

#include "generated/x86_decode.inc"

enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_3DNOW, MAP_REX_B, LEGACY_MAPS };
enum { VEX_MAPS = 11, FIRST_XOP_MAP = 8, EVEX_MAPS = 8 };
enum { SELECT_NONE, SELECT_66, SELECT_F3, SELECT_F2 };
enum {
    SIZE_PREFIX_STATES = 4,
    LEGACY_CONTEXTS = 4 * 3 * SIZE_PREFIX_STATES * 2 * 2 * LEGACY_MAPS, /* selector, repeat, sizes, REX2, W, map */
    VEX_CONTEXTS = VEX_MAPS * 2 * 2 * 4,                                /* map, W, L, pp */
    VECTOR_CONTEXTS = VEX_CONTEXTS + EVEX_MAPS * 2 * 4 * 8 * 3 * 3,     /* map, W, pp, z and L'L, b, mask */
    CONTEXT_COUNT = LEGACY_CONTEXTS + SIZE_PREFIX_STATES * VECTOR_CONTEXTS,
    NO_CONTEXT = CONTEXT_COUNT,
};
_Static_assert(BP_LENGTH(page_of_context) == CONTEXT_COUNT, "the generator numbers contexts differently");

enum { REX2 = 0xd5 };

/* Reading past the end gives zeros, and shows afterwards as `at > size`. */
typedef struct {
    const uint8_t *bytes;
    unsigned at, size;
} cursor;

static inline unsigned peek(const cursor *in) { return in->at < in->size ? in->bytes[in->at] : 0; }

static inline unsigned peek_second(const cursor *in) { return in->at + 1 < in->size ? in->bytes[in->at + 1] : 0; }

static inline unsigned take(cursor *in) {
    unsigned byte = peek(in);
    in->at++;
    return byte;
}

typedef struct {
    unsigned selector; /* the prefix that picks among SSE instructions */
    unsigned repeat;   /* 0, or 1 for F3, or 2 for F2 */
    unsigned rex;
    bool operand_size;
} prefixes;

static inline bool is_rex(unsigned byte) { return (byte & 0xf0) == 0x40; }

static const uint8_t segments[256] = {
    [0x26] = BP_X86_REG_ES, [0x2e] = BP_X86_REG_CS, [0x36] = BP_X86_REG_SS,
    [0x3e] = BP_X86_REG_DS, [0x64] = BP_X86_REG_FS, [0x65] = BP_X86_REG_GS,
};

/* Whether F2 or F3 before `next` is a lock-elision hint, which LLVM makes an instruction of its own. */
static bool is_elision_hint(unsigned byte, unsigned next) {
    bool exchanges = next == 0x86 || next == 0x87 || (next >= 0x90 && next <= 0x97);
    bool stores = next == 0x88 || next == 0x89 || next == 0xc6 || next == 0xc7;
    if (byte == 0xf2) return next == 0xf0 || exchanges;
    return next == 0xf0 || stores || (exchanges && next != 0x90); /* F3 90 is `pause` */
}

static bool stand_alone(x86_fields *fields, uint16_t opcode) {
    fields->opcode = opcode;
    return true;
}

/* Stops before the first byte that is no prefix. True if instead the last prefix is the instruction, valid or not. */
static bool read_prefixes(cursor *in, prefixes *seen, x86_fields *fields) {
    while (in->at < in->size) {
        unsigned byte = take(in), next = peek(in);
        if (byte == 0x66) {
            seen->operand_size = true;
            if (!seen->selector && (next == 0x0f || is_rex(next))) seen->selector = SELECT_66;
        } else if (byte == 0xf2 || byte == 0xf3) {
            if (is_elision_hint(byte, next))
                return stand_alone(fields, byte == 0xf2 ? BP_X86_OP_XACQUIRE_PREFIX : BP_X86_OP_XRELEASE_PREFIX);
            if (is_rex(next) && in->at + 1 == in->size) return stand_alone(fields, 0); /* cut short */
            seen->repeat = byte == 0xf3 ? 1 : 2;
            if (next == 0x0f || next == 0x66 || next == REX2 || is_rex(next))
                seen->selector = byte == 0xf3 ? SELECT_F3 : SELECT_F2;
        } else if (byte == 0xf0) {
            if (in->at == 1) return stand_alone(fields, BP_X86_OP_LOCK_PREFIX);
        } else if (byte == 0x67) {
            fields->short_addresses = true;
        } else if (segments[byte]) {
            fields->segment = segments[byte];
        } else if (!is_rex(byte)) {
            in->at--;
            return false;
        }
        seen->rex = is_rex(byte) ? byte : 0; /* it counts only as the last prefix */
    }
    return stand_alone(fields, in->at ? lone_prefixes[in->bytes[in->at - 1]] : 0);
}

/* `bits` holds R, X and B in its low three bits, as REX does. */
static void extend_registers(x86_fields *fields, unsigned bits, unsigned position) {
    fields->reg_high |= (bits >> 2 & 1) << position;
    fields->index_high |= (bits >> 1 & 1) << position;
    fields->base_high |= (bits & 1) << position;
    fields->has_rex = true;
}

static unsigned read_vex(cursor *in, x86_fields *fields) {
    unsigned escape = take(in), first = take(in), map = 1, last = first & 0x7f;
    if (escape == 0xc5) {
        first |= 0x60;
    } else {
        map = first & 31;
        last = take(in);
        if (map >= VEX_MAPS || (map >= FIRST_XOP_MAP) != (escape == 0x8f)) return NO_CONTEXT;
    }
    extend_registers(fields, ~first >> 5, 3);
    fields->vvvv = ~last >> 3 & 15;
    return (map * 2 + (last >> 7)) * 8 + (last & 7);
}

static unsigned read_evex(cursor *in, x86_fields *fields) {
    in->at++;
    unsigned first = take(in), second = take(in), third = take(in);
    extend_registers(fields, ~first >> 5, 3);
    extend_registers(fields, (~first >> 2 & 4) | (~second >> 1 & 2) | (first >> 3 & 1), 4);
    fields->vector_rm_high = ~first >> 2 & 16;
    fields->vvvv = (~second >> 3 & 15) | (~third & 8) << 1;
    fields->mask = third & 7;
    fields->vector_length = third >> 5 & 3;
    /* A register form has no index for U to extend, so there U qualifies b. ModRM follows the opcode byte. */
    unsigned broadcast = !(third & 16) ? 0 : second & 4 || peek_second(in) < 0xc0 ? 1 : 2;
    unsigned opcode_space = ((first & 7) * 2 + (second >> 7)) * 4 + (second & 3);
    unsigned variant = (opcode_space * 8 + (third >> 5)) * 3 + broadcast;
    return VEX_CONTEXTS + variant * 3 + (fields->mask > 0) + (fields->mask > 3);
}

static unsigned size_prefixes(const prefixes *seen, const x86_fields *fields) {
    return fields->short_addresses * 2u + seen->operand_size;
}

static unsigned read_vector(cursor *in, const prefixes *seen, x86_fields *fields) {
    unsigned context = peek(in) == 0x62 ? read_evex(in, fields) : read_vex(in, fields);
    if (context == NO_CONTEXT) return NO_CONTEXT;
    return LEGACY_CONTEXTS + size_prefixes(seen, fields) * VECTOR_CONTEXTS + context;
}

static unsigned read_escapes(cursor *in) {
    if (peek(in) != 0x0f) return MAP_ONE_BYTE;
    in->at++;
    unsigned next = peek(in);
    unsigned map = next == 0x38 ? MAP_0F38 : next == 0x3a ? MAP_0F3A : next == 0x0f ? MAP_3DNOW : MAP_0F;
    in->at += map != MAP_0F;
    return map;
}

static unsigned read_legacy(cursor *in, const prefixes *seen, x86_fields *fields, unsigned *map) {
    bool has_rex2 = peek(in) == REX2;
    unsigned bits = seen->rex & 15;
    if (has_rex2) {
        in->at++;
        bits = take(in);
        extend_registers(fields, bits >> 4, 4);
    }
    if (has_rex2 || seen->rex) extend_registers(fields, bits, 3);
    *map = bits & 0x80 ? MAP_0F : read_escapes(in);
    if (*map == MAP_ONE_BYTE && bits & 1 && peek(in) == 0x90) *map = MAP_REX_B; /* an xchg, and no nop */
    unsigned state = (seen->selector * 3 + seen->repeat) * SIZE_PREFIX_STATES + size_prefixes(seen, fields);
    return ((state * 2 + has_rex2) * 2 + (bits >> 3 & 1)) * LEGACY_MAPS + *map;
}

static void read_modrm(cursor *in, x86_fields *fields) {
    fields->modrm = (uint8_t)take(in);
    unsigned mod = fields->modrm >> 6, base = fields->modrm & 7;
    if (mod == 3) return;
    fields->rip_relative = mod == 0 && base == 5;
    fields->has_sib = base == 4;
    if (fields->has_sib) {
        fields->sib = (uint8_t)take(in);
        base = (fields->sib & 7) | (fields->base_high & 16); /* to LLVM, R21 and R29 need no displacement here */
    }
    fields->displacement_at = (uint8_t)in->at;
    fields->displacement_size = mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0;
    in->at += fields->displacement_size;
}

static unsigned leaf_index(x86_split split, unsigned modrm) {
    bool is_register = modrm >= 0xc0;
    if (split <= SPLIT_BY_MOD) return is_register;
    if (!is_register) return modrm >> 3 & 7;
    return 8 + (split == SPLIT_BY_REG ? modrm >> 3 & 7 : modrm & 63);
}

bool bp_x86_split(bp_bytes code, x86_fields *fields) {
    /* LLVM takes any number of prefixes, but a size must fit a byte. The one byte more shows an overrun. */
    cursor in = {code.data, 0, code.size > UINT8_MAX ? UINT8_MAX + 1 : (unsigned)code.size};
    prefixes seen = {0};
    *fields = (x86_fields){.bytes = code.data, .steps = steps};
    if (read_prefixes(&in, &seen, fields)) {
        fields->size = (uint8_t)in.at;
        return fields->opcode != 0 && in.at <= UINT8_MAX;
    }

    unsigned first = peek(&in), legacy_map = LEGACY_MAPS;
    bool is_vector = first == 0x62 || first == 0xc4 || first == 0xc5 || (first == 0x8f && peek_second(&in) & 0x38);
    unsigned context = is_vector ? read_vector(&in, &seen, fields) : read_legacy(&in, &seen, fields, &legacy_map);
    if (context == NO_CONTEXT) return false;

    if (legacy_map == MAP_3DNOW) read_modrm(&in, fields);
    unsigned byte = fields->opcode_byte = (uint8_t)take(&in);
    uint32_t node = nodes[pages[page_of_context[context]][byte >> 4]][byte & 15];
    x86_split split = node & 3;
    if (split != SPLIT_NO_MODRM && legacy_map != MAP_3DNOW) read_modrm(&in, fields);
    x86_form form = forms[leaves[(node >> 2) + (split == SPLIT_NO_MODRM ? 0 : leaf_index(split, fields->modrm))]];

    const x86_recipe *recipe = &recipes[form.recipe];
    unsigned size = in.at + recipe->immediate_size;
    fields->opcode = form.opcode;
    fields->steps = &steps[recipe->first_step];
    if (first == 0x62) fields->evex = &evex_bits[recipe->evex];
    fields->step_count = recipe->step_count;
    fields->immediate_at = (uint8_t)in.at;
    fields->size = (uint8_t)size;
    fields->needs_check = recipe->can_fail || is_vector;
    return form.opcode != 0 && size <= in.size && size <= UINT8_MAX;
}

unsigned bp_x86_bank_register(x86_bank bank, unsigned index) { return index < X86_BANK_SIZE ? banks[bank][index] : 0; }
