/* The AArch64 decoder, and CFGs of fuzzed code and tables. */
#include <elf.h>

#include "core/arch/aarch64/decoder.h"
#include "fuzz.h"

enum { WORD_SIZE = 4 };

/* A branch's distance, taken from the word as the architecture defines it. */
static int32_t branch_distance(uint32_t word) {
    if ((word & 0x7c000000) == 0x14000000) return (int32_t)(word << 6) >> 4;         /* B, BL */
    if ((word & 0x7e000000) == 0x36000000) return ((int32_t)(word << 13) >> 18) * 4; /* TBZ, TBNZ */
    if ((word & 0x7e000000) == 0x74000000) return ((int32_t)(word << 18) >> 23) * 4; /* CB<cc> */
    return ((int32_t)(word << 8) >> 13) * 4;                                         /* B.<cc>, CBZ, CBNZ */
}

static void check_instruction(bp_bytes code, const bp_instruction *instruction) {
    REQUIRE(instruction->size == WORD_SIZE && instruction->flow <= BP_FLOW_UNSUPPORTED);
    REQUIRE(bp_aarch64_name(instruction->opcode).size > 0 && bp_aarch64_mnemonic(instruction->opcode).size > 0);
    bp_flow flow = instruction->flow;
    if (flow == BP_FLOW_CALL || flow == BP_FLOW_JUMP || flow == BP_FLOW_CONDITIONAL_JUMP) {
        uint32_t word = (uint32_t)bp_load(code.data + instruction->offset, WORD_SIZE);
        REQUIRE(instruction->relative + WORD_SIZE == branch_distance(word));
    }

    bp_operands operands;
    bp_aarch64_operands(code, instruction, &operands);
    REQUIRE(operands.count <= BP_MAX_OPERANDS && operands.memory == -1);
    for (size_t i = 0; i < operands.count; i++) {
        if (!operands.items[i].is_register) continue;
        REQUIRE(operands.items[i].value > 0 && operands.items[i].value < BP_A64_REGISTER_COUNT);
        (void)bp_aarch64_writes(instruction->opcode, &operands, (unsigned)operands.items[i].value);
    }
}

/* Sweeps all of `code`, going on after each word that is no instruction. */
static void check_decoder(bp_bytes code) {
    bp_instruction_vector instructions = {0};
    for (size_t position = 0; position < code.size; position += WORD_SIZE) {
        size_t start = position;
        instructions.count = 0;
        REQUIRE(bp_aarch64_sweep(code, &position, &instructions));
        REQUIRE(position == start + WORD_SIZE * instructions.count && position <= code.size);
        for (size_t i = 0; i < instructions.count; i++) {
            REQUIRE(instructions.items[i].offset == start + WORD_SIZE * i);
            check_instruction(code, &instructions.items[i]);
        }
    }
    BP_FREE(&instructions);
}

void check_input(const uint8_t *data, size_t size) {
    check_decoder(check_program((bp_bytes){data, size}, EM_AARCH64, R_AARCH64_PREL32));
}
