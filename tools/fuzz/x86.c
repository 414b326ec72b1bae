/* The x86-64 decoder, and CFGs of fuzzed code and tables. */
#include <elf.h>

#include "core/arch/x86/decode.h"
#include "fuzz.h"

/* The sweep's quick tables agree with the full decoder. */
static void check_instruction(bp_bytes code, const bp_instruction *instruction) {
    x86_fields fields;
    bp_operands operands;
    REQUIRE(bp_x86_split((bp_bytes){code.data + instruction->offset, code.size - instruction->offset}, &fields));
    REQUIRE(bp_x86_build_operands(&fields, &operands));
    REQUIRE(instruction->opcode == fields.opcode && instruction->size == fields.size);
    bool is_reencoded = fields.evex && instruction->flow == BP_FLOW_REENCODED;
    REQUIRE((is_reencoded ? BP_FLOW_PLAIN : instruction->flow) == bp_x86_flow(fields.opcode));
    REQUIRE(instruction->pc_relative == (fields.rip_relative && !fields.short_addresses));
    if (instruction->pc_relative)
        REQUIRE(instruction->relative == x86_load_signed(fields.bytes + fields.displacement_at, 4));
    else if (bp_x86_has_target(fields.opcode)) REQUIRE(instruction->relative == (int32_t)operands.items[0].value);

    bp_x86_operands(code, instruction, &operands);
    REQUIRE(operands.count <= BP_MAX_OPERANDS && (operands.memory < 0 || operands.memory + 5 <= operands.count));
    for (size_t i = 0; i < operands.count; i++) {
        const bp_operand *operand = &operands.items[i];
        REQUIRE(operand->position + operand->width <= instruction->size);
        if (operand->is_register) (void)bp_x86_writes(instruction->opcode, &operands, (unsigned)operand->value);
    }
    REQUIRE(bp_x86_name(instruction->opcode).size > 0);
}

/* Sweeps all of `code`, going on one byte after each place where there is no instruction. */
static void check_decoder(bp_bytes code) {
    bp_instruction_vector instructions = {0};
    for (size_t position = 0; position < code.size; position++) {
        size_t next = position;
        instructions.count = 0;
        REQUIRE(bp_x86_sweep(code, &position, &instructions));
        for (size_t i = 0; i < instructions.count; i++) {
            REQUIRE(instructions.items[i].offset == next && instructions.items[i].size > 0);
            check_instruction(code, &instructions.items[i]);
            next += instructions.items[i].size;
        }
        REQUIRE(next == position && position <= code.size);

        x86_fields fields;
        bp_operands operands;
        bp_bytes rest = {code.data + position, code.size - position};
        REQUIRE(!rest.size || !bp_x86_split(rest, &fields) || !bp_x86_build_operands(&fields, &operands));
    }
    BP_FREE(&instructions);
}

void check_input(const uint8_t *data, size_t size) {
    check_decoder(check_program((bp_bytes){data, size}, EM_X86_64, R_X86_64_PC32));
}
