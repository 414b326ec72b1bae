/* Whether LLVM would encode an EVEX instruction as the bytes that it decoded it from. Decoding forgets bits that the
 * instruction ignores, and which of several equal forms an address had. */
#include "core/arch/x86/decode.h"

enum { EVEX = 0x62, U_BIT = 4, MASK_BITS = 7, V_HIGH_BIT = 8, LENGTH_BITS = 0x60, REG_BITS = 0x38, RM_BITS = 7 };

/* LLVM writes at most a segment, a repeat and an address-size prefix, in that order. Returns what follows them. */
static const uint8_t *after_kept_prefixes(const x86_fields *fields) {
    const uint8_t *at = fields->bytes;
    if (fields->segment) {
        if (fields->modrm >= 0xc0 || *at == 0x66 || *at == 0x67 || *at >= 0xf0 || (*at & 0xf0) == 0x40) return at;
        at++;
    }
    at += *at == 0xf2 || *at == 0xf3;
    return at + (*at == 0x67);
}

/* A bank may give one register for several numbers, and LLVM writes the lowest. */
static bool is_lowest_number(x86_bank bank, unsigned number) {
    if (bank <= X86_BANK_ZMM) return true;
    return number < 8 && !(bank == X86_BANK_MASK_PAIR && number & 1);
}

static bool address_is_kept(const x86_fields *fields, x86_step step) {
    unsigned mod = fields->modrm >> 6, width = fields->displacement_size;
    if (!fields->has_sib && fields->index_high) return false;
    if (step.source == X86_FROM_VECTOR_MEMORY && fields->index_high & 16) return false;
    if (mod == 0 && width) return !fields->base_high; /* it has no base */

    unsigned base = (fields->has_sib ? fields->sib : fields->modrm) & 7;
    int64_t displacement = width ? x86_load_signed(fields->bytes + fields->displacement_at, width) : 0;
    if (width == 1) displacement *= step.scale;
    if (displacement == 0 && base != 5) return width == 0;
    int64_t scaled = displacement / step.scale;
    return width == (displacement % step.scale == 0 && scaled == (int8_t)scaled ? 1 : 4);
}

bool bp_x86_evex_is_kept(const x86_fields *fields) {
    const uint8_t *prefix = after_kept_prefixes(fields);
    if (*prefix != EVEX) return false;

    /* The bits that no operand accounts for must be LLVM's. */
    unsigned second = 0x87, third = 0xff & ~V_HIGH_BIT, modrm = REG_BITS | RM_BITS;
    unsigned reg_high = fields->reg_high, rm_high = fields->base_high | (fields->index_high & 8);
    for (unsigned i = 0; i < fields->step_count; i++) {
        x86_step step = fields->steps[i];
        bool is_general = step.argument <= X86_BANK_GPR64;
        switch (step.source) {
        case X86_FROM_REG:
            if (!is_lowest_number(step.argument, (fields->modrm >> 3 & 7) | fields->reg_high)) return false;
            modrm &= ~REG_BITS, reg_high = 0;
            break;
        case X86_FROM_RM:
            if (is_general ? fields->vector_rm_high : fields->base_high & 16) return false;
            if (!is_lowest_number(step.argument, fields->base_high | fields->vector_rm_high)) return false;
            modrm &= ~RM_BITS, rm_high = 0;
            break;
        case X86_FROM_VVVV:
            if (!is_lowest_number(step.argument, fields->vvvv)) return false;
            break;
        case X86_FROM_MEMORY:
        case X86_FROM_SIB_MEMORY:
        case X86_FROM_VECTOR_MEMORY:
            if (!address_is_kept(fields, step)) return false;
            second &= ~U_BIT, modrm &= ~RM_BITS, rm_high = 0;
            break;
        case X86_FROM_MASK:
        case X86_FROM_SOURCE_CONDITION: third &= ~MASK_BITS; break;
        case X86_FROM_ROUNDING: third &= ~LENGTH_BITS; break;
        }
    }
    const x86_evex_bits *kept = fields->evex;
    return !(reg_high | rm_high | ((prefix[2] ^ kept->second) & second) | ((prefix[3] ^ kept->third) & third) |
             ((fields->modrm ^ kept->modrm) & modrm));
}
