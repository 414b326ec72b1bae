/* The RISC-V decoder and its attributes, and CFGs of fuzzed code and tables. */
#include <elf.h>

#include "core/arch/riscv/decoder.h"
#include "fuzz.h"

static int32_t bits(uint32_t word, int high, int low, int to) {
    return (int32_t)((word >> low & ((2u << (high - low)) - 1)) << to);
}

/* A standard branch's distance, taken from the word as the architecture defines it. */
static bool branch_distance(uint32_t word, int32_t *distance) {
    if ((word & 0x7f) == 0x6f) /* jal */
        *distance = bits(word, 30, 21, 1) + bits(word, 20, 20, 11) + bits(word, 19, 12, 12) - bits(word, 31, 31, 20);
    else if ((word & 0x7f) == 0x63)
        *distance = bits(word, 11, 8, 1) + bits(word, 30, 25, 5) + bits(word, 7, 7, 11) - bits(word, 31, 31, 12);
    else if ((word & 0xe003) == 0xa001) /* c.j */
        *distance = bits(word, 5, 3, 1) + bits(word, 11, 11, 4) + bits(word, 2, 2, 5) + bits(word, 7, 7, 6) +
                    bits(word, 6, 6, 7) + bits(word, 10, 9, 8) + bits(word, 8, 8, 10) - bits(word, 12, 12, 11);
    else if ((word & 0xc003) == 0xc001) /* c.beqz, c.bnez */
        *distance = bits(word, 4, 3, 1) + bits(word, 11, 10, 3) + bits(word, 2, 2, 5) + bits(word, 6, 5, 6) -
                    bits(word, 12, 12, 8);
    else return false;
    return true;
}

static void check_instruction(bp_bytes code, const bp_instruction *instruction) {
    uint32_t word = bp_riscv_word(code, instruction);
    REQUIRE(instruction->size == ((word & 3) == 3 ? 4 : 2) && instruction->flow <= BP_FLOW_UNSUPPORTED);
    REQUIRE(bp_riscv_name(instruction->opcode).size > 0 && bp_riscv_mnemonic(instruction->opcode).size > 0);
    int32_t distance;
    if (branch_distance(word, &distance)) {
        REQUIRE(bp_flows(instruction, BP_DIRECT_FLOWS));
        REQUIRE(instruction->relative + instruction->size == distance);
    }

    bp_operands operands;
    bp_riscv_operands(code, instruction, &operands);
    REQUIRE(operands.count <= BP_MAX_OPERANDS && operands.memory == -1);
    for (size_t i = 0; i < operands.count; i++) {
        if (!operands.items[i].is_register) continue;
        REQUIRE(operands.items[i].value >= 0 && operands.items[i].value < BP_RV_REGISTER_COUNT);
        (void)bp_riscv_writes(instruction->opcode, &operands, (unsigned)operands.items[i].value);
    }
}

/* Sweeps all of `code`, going on after each half word that starts no instruction. */
static void check_decoder(const bp_riscv_isa *isa, bp_bytes code) {
    bp_instruction_vector instructions = {0};
    for (size_t position = 0; position < code.size; position += 2) {
        size_t next = position;
        instructions.count = 0;
        REQUIRE(bp_riscv_sweep(isa, code, &position, &instructions));
        for (size_t i = 0; i < instructions.count; next += instructions.items[i++].size) {
            REQUIRE(instructions.items[i].offset == next);
            check_instruction(code, &instructions.items[i]);
        }
        REQUIRE(position == next && position <= code.size);
    }
    BP_FREE(&instructions);
}

/* The input serves as attributes too. */
void check_input(const uint8_t *data, size_t size) {
    bp_bytes input = {data, size}, code = check_program(input, EM_RISCV, R_RISCV_ADD32);
    bp_bytes list = bp_riscv_extension_list(input);
    REQUIRE(list.size == 0 || (list.data > data && list.data + list.size < data + size && !list.data[list.size]));
    bp_riscv_isa isa = bp_riscv_isa_named(list, size % 2);
    check_decoder(&isa, code);
    check_decoder(NULL, code);
}
