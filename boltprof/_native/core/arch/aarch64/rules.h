/* What the files of bp_aarch64_architecture share. */
#pragma once

#include "core/arch/architecture.h"
#include "core/arch/aarch64/decoder.h"

enum {
    R_AARCH64_ABS64 = 257,
    R_AARCH64_MOVW_UABS_G0 = 263,
    R_AARCH64_MOVW_UABS_G3 = 269,
    R_AARCH64_ADR_PREL_LO21 = 274,
    R_AARCH64_ADD_ABS_LO12_NC = 277,
    R_AARCH64_LDST64_ABS_LO12_NC = 286,
    R_AARCH64_LDST128_ABS_LO12_NC = 299,
    R_AARCH64_ADR_GOT_PAGE = 311,
    R_AARCH64_LD64_GOT_LO12_NC = 312,
    R_AARCH64_PLT32 = 314,
    R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 = 541,
    R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC = 542,
    R_AARCH64_TLSDESC_ADR_PREL21 = 561,
    R_AARCH64_TLSDESC_ADD_LO12 = 564,
    R_AARCH64_RELATIVE = 1027,
    R_AARCH64_IRELATIVE = 1032,
};

static inline uint32_t bp_a64_word(const bp_body *body, uint32_t instruction) {
    return (uint32_t)bp_load(body->bytes.data + body->instructions.items[instruction].offset, 4);
}

#define BP_A64_NOP_WORD 0xd503201fu

static inline bool bp_a64_is_adrp(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }

static inline bool bp_a64_is_breakpoint(uint32_t word) { return (word & 0xffe0001f) == 0xd4200000; }

/* The page that an `adrp` at `address` names. */
static inline uint64_t bp_a64_page(uint32_t word, uint64_t address) {
    uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), sign = 1 << 20;
    return (address & ~(uint64_t)0xfff) + (((pages ^ sign) - sign) << 12);
}

enum { BP_A64_VENEER_SIZE = 12 };

/* `adrp x16, page; add x16, x16, offset; br x16` */
static inline bool bp_a64_is_veneer(const uint8_t *bytes) {
    return (bp_load(bytes, 4) & 0x9f00001f) == 0x90000010 && (bp_load(bytes + 4, 4) & 0xff8003ff) == 0x91000210 &&
           bp_load(bytes + 8, 4) == 0xd61f0200;
}

bp_relocation_class bp_aarch64_classify_relocation(uint32_t type);
bool bp_aarch64_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                               bp_u8_vector *text);
