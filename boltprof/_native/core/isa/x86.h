/* Decodes x86-64 as LLVM 22 does, from generated tables. */
#ifndef BP_X86_H
#define BP_X86_H

#include "core/isa/instruction.h"

/* Defines BP_X86_OP_<LLVM name> for the opcodes, and BP_X86_REG_<LLVM name> for the registers, that C names. */
#include "generated/x86_names.h"

/* Appends the instructions of `code` from offset `*position` on, up to the end or to the first bytes that are no
 * whole instruction; `*position` is left there. Reads nothing outside `code`. False when memory runs out. */
bool bp_x86_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions);

/* `instruction` must come from a sweep of `code`. */
void bp_x86_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);

/* Whether it writes, explicitly or implicitly, to `reg` or to a register that overlaps it. */
bool bp_x86_writes(uint16_t opcode, const bp_operands *operands, unsigned reg);

/* At least 64 bytes can be read at a name's start, so callers may copy a fixed size. */
bp_bytes bp_x86_name(uint16_t opcode);

/* The fixed leading text of the AT&T template, without blanks. */
bp_bytes bp_x86_mnemonic(uint16_t opcode);

#endif
