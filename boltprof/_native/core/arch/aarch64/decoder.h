/* Decodes AArch64 as LLVM 22 does with all features on, from generated tables. */
#pragma once

#include "core/arch/instruction.h"

/* Defines BP_A64_OP_<LLVM name> for the opcodes, and BP_A64_REG_<LLVM name> for the registers, that C names. */
#include "generated/aarch64_names.h"

/* bp_architecture describes these. ADR and the literal loads are `pc_relative`; ADRP is not. `memory` is -1, and no
 * operand has a position or a width. */
bool bp_aarch64_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions);
void bp_aarch64_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);
bool bp_aarch64_writes(uint16_t opcode, const bp_operands *operands, unsigned reg);
bp_bytes bp_aarch64_name(uint16_t opcode);

/* The fixed leading text of the opcode's template, without blanks. Aliases play no part: `orr`, never `mov`. */
bp_bytes bp_aarch64_mnemonic(uint16_t opcode);
