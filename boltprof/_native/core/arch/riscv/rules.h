/* What the files of bp_riscv_architecture share. */
#pragma once

#include "core/arch/architecture.h"
#include "core/arch/riscv/decoder.h"

enum {
    R_RISCV_32 = 1,
    R_RISCV_64 = 2,
    R_RISCV_RELATIVE = 3,
    R_RISCV_CALL = 18,
    R_RISCV_CALL_PLT = 19,
    R_RISCV_GOT_HI20 = 20,
    R_RISCV_TLS_GOT_HI20 = 21,
    R_RISCV_TLS_GD_HI20 = 22,
    R_RISCV_PCREL_HI20 = 23,
    R_RISCV_PCREL_LO12_I = 24,
    R_RISCV_PCREL_LO12_S = 25,
    R_RISCV_HI20 = 26,
    R_RISCV_LO12_I = 27,
    R_RISCV_LO12_S = 28,
    R_RISCV_ADD32 = 35,
    R_RISCV_SUB32 = 39,
    R_RISCV_32_PCREL = 57,
    R_RISCV_IRELATIVE = 58,
};

bool bp_riscv_spell_operands(const bp_body *body, const bp_relocation_range *relocations, uint32_t instruction,
                             bp_u8_vector *text);
