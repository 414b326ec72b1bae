/* Decodes AArch64 as LLVM 22 does with all features on, from generated tables. */
#ifndef BP_AARCH64_H
#define BP_AARCH64_H

#include "core/isa/instruction.h"

/* Defines BP_A64_OP_<LLVM name> for the opcodes, and BP_A64_REG_<LLVM name> for the registers, that C names. */
#include "generated/aarch64_names.h"

/* Appends the instructions of `code` from offset `*position` on, up to the end or to the first bytes that are no
 * whole instruction; `*position` is left there. Reads nothing outside `code`. False when memory runs out.
 * ADR and the literal loads are `pc_relative`; ADRP is not. */
bool bp_aarch64_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions);

/* `instruction` must come from a sweep of `code`. `memory` is -1, and no operand has a position or a width. */
void bp_aarch64_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);

/* Whether it writes, explicitly or implicitly, to `reg` or to a register that overlaps it. */
bool bp_aarch64_writes(uint16_t opcode, const bp_operands *operands, unsigned reg);

/* At least 64 bytes can be read at a name's start, so callers may copy a fixed size. */
bp_bytes bp_aarch64_name(uint16_t opcode);

/* The fixed leading text of the opcode's template, without blanks. Aliases play no part: `orr`, never `mov`. */
bp_bytes bp_aarch64_mnemonic(uint16_t opcode);

#endif
