/* The full x86 decoder, shared by the x86 sources only. tools/tables/ writes rows of the types declared here. */
#pragma once

#include "core/arch/x86/decoder.h"

enum { X86_BANK_SIZE = 32 };

/* A bank gives the register for each value of a field, or 0 where the value is invalid. */
typedef enum {
    X86_BANK_GPR8,
    X86_BANK_GPR8_NO_REX,
    X86_BANK_GPR16,
    X86_BANK_GPR32,
    X86_BANK_GPR64,
    X86_BANK_XMM,
    X86_BANK_YMM,
    X86_BANK_ZMM,
    X86_BANK_MMX,
    X86_BANK_X87,
    X86_BANK_MASK,
    X86_BANK_MASK_PAIR,
    X86_BANK_TILE,
    X86_BANK_SEGMENT,
    X86_BANK_DEBUG,
    X86_BANK_CONTROL,
} x86_bank;

/* Where an operand comes from. */
typedef enum {
    /* A register; the step's argument is its bank. */
    X86_FROM_REG,
    X86_FROM_RM,
    X86_FROM_VVVV,
    X86_FROM_MASK,
    X86_FROM_OPCODE_BYTE,
    X86_FROM_IS4, /* the immediate's high nibble */
    /* Other registers. */
    X86_FROM_FIXED, /* the argument itself */
    X86_FROM_SEGMENT,
    /* Five operands; a one-byte displacement is multiplied by the step's scale. */
    X86_FROM_MEMORY,
    X86_FROM_SIB_MEMORY,    /* invalid without a SIB byte */
    X86_FROM_VECTOR_MEMORY, /* likewise; the argument is the index's bank */
    /* The next immediate; the argument is its width. */
    X86_FROM_SIGNED,
    X86_FROM_UNSIGNED,
    /* A few bits. */
    X86_FROM_LOW_NIBBLE, /* of the immediate */
    X86_FROM_CONDITION,
    X86_FROM_ROUNDING,
    X86_FROM_DEFAULT_FLAGS, /* this and the next belong to APX's conditional compares */
    X86_FROM_SOURCE_CONDITION,
} x86_source;

typedef struct {
    uint8_t source, argument, scale;
} x86_step;

/* What LLVM's encoder writes in the last two bytes of an EVEX prefix and in ModRM, where no operand decides. */
typedef struct {
    uint8_t second, third, modrm;
} x86_evex_bits;

/* An instruction taken apart. Positions count from its first byte; bits that the encoding inverts are upright. */
typedef struct {
    const uint8_t *bytes;
    const x86_step *steps;
    const x86_evex_bits *evex; /* NULL for other encodings */
    uint16_t opcode, segment;
    uint8_t step_count, size, opcode_byte, modrm, sib;
    uint8_t displacement_at, displacement_size, immediate_at;
    uint8_t reg_high, index_high, base_high; /* bits 3 and 4 of the register numbers */
    uint8_t vector_rm_high;                  /* EVEX's extra bit for a vector register in ModRM's rm */
    uint8_t vvvv, mask, vector_length;
    bool has_rex, has_sib, short_addresses, rip_relative;
    bool needs_check; /* only its operands tell whether it is valid */
} x86_fields;

/* False when `code` does not start with a whole instruction. */
bool bp_x86_split(bp_bytes code, x86_fields *fields);

/* False when a field has a value that the instruction does not allow. */
bool bp_x86_build_operands(const x86_fields *fields, bp_operands *operands);

/* For a valid EVEX instruction: whether LLVM's encoder gives the same bytes back. */
bool bp_x86_evex_is_kept(const x86_fields *fields);

/* LLVM's number for a register of a bank, or 0. */
unsigned bp_x86_bank_register(x86_bank bank, unsigned index);

bp_flow bp_x86_flow(uint16_t opcode);

/* Whether its immediate is a branch's target. */
bool bp_x86_has_target(uint16_t opcode);

/* A sign-extended number of 1 to 8 bytes. */
static inline int64_t x86_load_signed(const uint8_t *bytes, unsigned size) {
    if (size == 1) return (int8_t)bytes[0];
    if (size == 2) return (int16_t)bp_load(bytes, 2);
    return size == 4 ? (int32_t)bp_load(bytes, 4) : (int64_t)bp_load(bytes, 8);
}
