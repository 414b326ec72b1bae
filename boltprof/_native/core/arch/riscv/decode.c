/* From a word to its opcode and operands. A few bits pick a bucket, and the first form that fits wins. */
#include "core/arch/riscv/decoder.h"

enum { ZERO = 0, RETURN_ADDRESS = 1, ALTERNATE_RETURN_ADDRESS = 5, RETURN_WORD = 0x8067 };

typedef struct {
    uint32_t mask, value; /* a compressed instruction is a word whose upper half is 0 */
    uint16_t opcode;
    uint8_t guard;     /* 0 for none */
    uint8_t condition; /* in bp_riscv_isa */
} rv_form;

typedef struct {
    uint16_t first_field; /* in `field_lists` */
    uint8_t field_count, flow;
} rv_recipe;

/* A form with a guard fits only where the field's value names a set bit. */
typedef struct {
    uint32_t first_byte; /* in `guard_bits` */
    uint16_t field;
} rv_guard;

/* A number that a word holds: `base` plus the terms, or the item of `field_values` at that place. */
typedef struct {
    int32_t base;
    uint16_t first_term;
    uint8_t term_count;
    bool is_register, is_looked_up;
} rv_field;

typedef struct {
    uint8_t shift, width;
    int32_t weight;
} rv_term;

#include "generated/riscv_decode.inc"

static inline int64_t read_field(const rv_field *field, uint32_t word) {
    int64_t sum = field->base;
    for (const rv_term *term = &terms[field->first_term], *end = term + field->term_count; term < end; term++)
        sum += (int64_t)(word >> term->shift & ((1u << term->width) - 1)) * term->weight;
    return field->is_looked_up ? field_values[sum] : sum;
}

static inline int64_t last_operand(const rv_recipe *recipe, uint32_t word) {
    return read_field(&fields[field_lists[recipe->first_field + recipe->field_count - 1]], word);
}

/* The major opcode and funct3. */
static inline unsigned bucket_of(uint32_t word) {
    return (word & 3) == 3 ? (word & 0x7f) | (word >> 5 & 0x380) : (word & 3) | (word >> 11 & 0x1c);
}

static inline const rv_form *find_form(const bp_riscv_isa *isa, uint32_t word) {
    const uint16_t *bucket = &bucket_starts[bucket_of(word)];
    for (const rv_form *form = &forms[bucket[0]], *end = &forms[bucket[1]]; form < end; form++) {
        if ((word & form->mask) != form->value || (isa && !isa->meets[form->condition])) continue;
        if (!form->guard) return form;
        int64_t bit = read_field(&fields[guards[form->guard].field], word);
        if (guard_bits[guards[form->guard].first_byte + (bit >> 3)] >> (bit & 7) & 1) return form;
    }
    return NULL;
}

static bp_flow jump_through(unsigned reg) {
    return reg == RETURN_ADDRESS || reg == ALTERNATE_RETURN_ADDRESS ? BP_FLOW_RETURN : BP_FLOW_INDIRECT_JUMP;
}

/* Registers tell a call from a jump, and a jump from a return. */
static inline bp_flow flow_of(uint16_t opcode, const rv_recipe *recipe, uint32_t word) {
    switch (opcode) {
    case BP_RV_OP_JAL: return bp_riscv_rd(word) == ZERO ? BP_FLOW_JUMP : BP_FLOW_CALL;
    case BP_RV_OP_JALR: return bp_riscv_rd(word) == ZERO ? jump_through(bp_riscv_rs1(word)) : BP_FLOW_INDIRECT_CALL;
    case BP_RV_OP_C_JR: return jump_through(bp_riscv_rd(word));
    case BP_RV_OP_ADDI: return word >> 7 ? BP_FLOW_PLAIN : BP_FLOW_NOP;
    case BP_RV_OP_C_NOP: return BP_FLOW_NOP;
    default: return recipe->flow;
    }
}

bool bp_riscv_sweep(const bp_riscv_isa *isa, bp_bytes code, size_t *position, bp_instruction_vector *instructions) {
    const bp_riscv_isa *usual = isa ? isa : bp_riscv_usual_isa();
    while (*position < code.size) {
        bp_instruction one = {.offset = (uint32_t)*position, .size = (code.data[*position] & 3) == 3 ? 4 : 2};
        if (!bp_within(*position, one.size, code.size)) break;
        uint32_t word = bp_riscv_word(code, &one);
        const rv_form *form = find_form(usual, word);
        if (!form && (isa || !(form = find_form(NULL, word)))) break;
        const rv_recipe *recipe = &recipes[form->opcode - BP_RV_FIRST_OPCODE];
        one.opcode = form->opcode;
        one.flow = flow_of(form->opcode, recipe, word);
        if (one.flow == BP_FLOW_CALL || one.flow == BP_FLOW_JUMP || one.flow == BP_FLOW_CONDITIONAL_JUMP)
            one.relative = (int32_t)last_operand(recipe, word) - one.size;
        if (!BP_PUSH(instructions, one)) return false;
        *position += one.size;
    }
    return true;
}

void bp_riscv_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands) {
    uint32_t word = bp_riscv_word(code, instruction);
    if (instruction->opcode == BP_RV_OP_JALR && (word & 0x7f) != (RETURN_WORD & 0x7f))
        word = RETURN_WORD; /* rewritten */
    operands->memory = -1;
    operands->count = 0;
    if (instruction->opcode < BP_RV_FIRST_OPCODE) return;
    const rv_recipe *recipe = &recipes[instruction->opcode - BP_RV_FIRST_OPCODE];
    operands->count = recipe->field_count;
    for (unsigned i = 0; i < operands->count; i++) {
        const rv_field *field = &fields[field_lists[recipe->first_field + i]];
        operands->items[i] = (bp_operand){.value = read_field(field, word), .is_register = field->is_register};
    }
}
