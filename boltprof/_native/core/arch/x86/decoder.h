/* Decodes x86-64 as LLVM 22 does, from generated tables. */
#pragma once

#include "core/arch/instruction.h"

/* Defines BP_X86_OP_<LLVM name> for the opcodes, and BP_X86_REG_<LLVM name> for the registers, that C names. */
#include "generated/x86_names.h"

/* bp_architecture describes these. */
bool bp_x86_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions);
void bp_x86_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);
bool bp_x86_writes(uint16_t opcode, const bp_operands *operands, unsigned reg);
bp_bytes bp_x86_name(uint16_t opcode);

/* The first instruction of `code`, but for its offset. Returns its size, or 0 if there is none. */
size_t bp_x86_decode_first(bp_bytes code, bp_instruction *instruction);

/* The fixed leading text of the AT&T template, without blanks. */
bp_bytes bp_x86_mnemonic(uint16_t opcode);
