/* Decodes RV64 as LLVM 22 does, from generated tables. */
#pragma once

#include "core/arch/instruction.h"
#include "core/elf/image.h"

/* Defines BP_RV_OP_<LLVM name> for the opcodes that C names. */
#include "generated/riscv_names.h"

/* Which encodings are instructions. Extensions reuse each other's, so a binary says which ones it has. */
typedef struct {
    bool meets[256]; /* by the number that the tables give to a condition on extensions */
} bp_riscv_isa;

/* From a list such as "rv64i2p1_m2p0_zicsr2p0". Unknown extensions are ignored. */
bp_riscv_isa bp_riscv_isa_named(bp_bytes list, bool has_compressed);

/* That list in the contents of .riscv.attributes. Empty if there is none. */
bp_bytes bp_riscv_extension_list(bp_bytes attributes);

/* Both are valid until the thread's next call. The usual one is that of RVA23, the profile for Linux. */
const bp_riscv_isa *bp_riscv_usual_isa(void);
const bp_riscv_isa *bp_riscv_isa_of(const bp_image *image);

/* bp_architecture describes these. No instruction is `pc_relative`, `memory` is -1, and no operand has a position or
 * a width. Without `isa`, every extension is on, and the usual ones win an encoding that several claim. */
bool bp_riscv_sweep(const bp_riscv_isa *isa, bp_bytes code, size_t *position, bp_instruction_vector *instructions);
void bp_riscv_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands);
bool bp_riscv_writes(uint16_t opcode, const bp_operands *operands, unsigned reg);

/* Both are empty for LLVM's pseudo instructions, which no bytes decode to. */
bp_bytes bp_riscv_name(uint16_t opcode);
bp_bytes bp_riscv_mnemonic(uint16_t opcode);

static inline uint32_t bp_riscv_word(bp_bytes code, const bp_instruction *instruction) {
    const uint8_t *bytes = code.data + instruction->offset;
    return (uint32_t)(instruction->size == 2 ? bp_load(bytes, 2) : bp_load(bytes, 4));
}

static inline unsigned bp_riscv_rd(uint32_t word) { return word >> 7 & 31; }

static inline unsigned bp_riscv_rs1(uint32_t word) { return word >> 15 & 31; }

/* The distance that an `auipc` and the load or `jalr` after it hold between them. */
static inline uint64_t bp_riscv_distance(uint32_t upper, uint32_t lower) {
    return (uint64_t)((int64_t)(int32_t)(upper & 0xfffff000) + ((int32_t)lower >> 20));
}
