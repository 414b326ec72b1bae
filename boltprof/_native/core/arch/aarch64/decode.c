/* From a word to its opcode and operands. The word's top bits pick a bucket, and the first form that fits wins. */
#include "core/arch/aarch64/decoder.h"

enum { WORD_SIZE = 4 };

typedef struct {
    uint32_t mask, value; /* of the bits below the bucket's */
    uint16_t opcode, recipe;
} a64_form;

typedef struct {
    uint16_t first_field; /* in `field_lists` */
    uint8_t field_count;
    uint8_t guard; /* 0 for none */
    uint8_t flow;
    uint8_t target_scale; /* the bytes in a unit of the last operand, if that is a distance; else 0 */
} a64_recipe;

/* A form with a guard fits only where the field's value names a set bit. */
typedef struct {
    uint32_t first_byte; /* in `guard_bits` */
    uint16_t field;
} a64_guard;

/* A number that a word holds: `base` plus the terms, or the item of `field_values` at that place. */
typedef struct {
    int32_t base;
    uint16_t first_term;
    uint8_t term_count;
    bool is_register, is_looked_up;
} a64_field;

typedef struct {
    uint8_t shift, width;
    int32_t weight;
} a64_term;

#include "generated/aarch64_decode.inc"

static inline int64_t read_field(const a64_field *field, uint32_t word) {
    int64_t sum = field->base;
    const a64_term *term = &terms[field->first_term];
    for (const a64_term *end = term + field->term_count; term < end; term++)
        sum += (int64_t)(word >> term->shift & ((1u << term->width) - 1)) * term->weight;
    return field->is_looked_up ? field_values[sum] : sum;
}

static bool allows(const a64_guard *guard, uint32_t word) {
    int64_t bit = read_field(&fields[guard->field], word);
    return guard_bits[guard->first_byte + (bit >> 3)] >> (bit & 7) & 1;
}

static inline const a64_form *find_form(uint32_t word) {
    const uint16_t *bucket = &bucket_starts[word >> BUCKET_SHIFT];
    for (const a64_form *form = &forms[bucket[0]], *end = &forms[bucket[1]]; form < end; form++) {
        if ((word & form->mask) != form->value) continue;
        unsigned guard = recipes[form->recipe].guard;
        if (!guard || allows(&guards[guard], word)) return form;
    }
    return NULL;
}

bool bp_aarch64_sweep(bp_bytes code, size_t *position, bp_instruction_vector *instructions) {
    size_t at = *position;
    bool has_room = true;
    for (; bp_within(at, WORD_SIZE, code.size); at += WORD_SIZE) {
        uint32_t word = (uint32_t)bp_load(code.data + at, WORD_SIZE);
        const a64_form *form = find_form(word);
        if (!form) break;
        const a64_recipe *recipe = &recipes[form->recipe];
        bp_instruction one = {.offset = (uint32_t)at, .opcode = form->opcode, .size = WORD_SIZE, .flow = recipe->flow};
        if (recipe->target_scale) {
            const a64_field *target = &fields[field_lists[recipe->first_field + recipe->field_count - 1]];
            one.relative = (int32_t)(read_field(target, word) * recipe->target_scale - WORD_SIZE);
            one.pc_relative = recipe->flow == BP_FLOW_PLAIN;
        }
        if (!(has_room = BP_PUSH(instructions, one))) break;
    }
    *position = at;
    return has_room;
}

void bp_aarch64_operands(bp_bytes code, const bp_instruction *instruction, bp_operands *operands) {
    uint32_t word = (uint32_t)bp_load(code.data + instruction->offset, WORD_SIZE);
    const a64_form *form = find_form(word);
    operands->memory = -1;
    operands->count = form ? recipes[form->recipe].field_count : 0;
    for (unsigned i = 0; i < operands->count; i++) {
        const a64_field *field = &fields[field_lists[recipes[form->recipe].first_field + i]];
        operands->items[i] = (bp_operand){.value = read_field(field, word), .is_register = field->is_register};
    }
}
