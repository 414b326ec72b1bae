#include "core/cfg/dialect.h"

#include "core/cfg/architecture.h"
#include "core/cfg/spelling.h"
#include "core/isa/aarch64.h"
#include "core/isa/x86.h"

typedef struct {
    uint16_t opcode;
    char name[46];
} renamed_opcode;

typedef struct {
    uint16_t first, old_first, count;
} renumbered_opcodes;

#include "generated/aarch64_releases.inc"
#include "generated/x86_releases.inc"

typedef struct {
    const renamed_opcode *names;
    const renumbered_opcodes *numbers;
    size_t name_count, number_count;
} old_opcodes;

static bool is_x86(const bp_body *body) { return body->code->architecture->machine == BP_EM_X86_64; }

static old_opcodes old_opcodes_of(const bp_body *body) {
    if (!is_x86(body))
        return (old_opcodes){aarch64_names_19, aarch64_numbers_16, BP_LENGTH(aarch64_names_19),
                             BP_LENGTH(aarch64_numbers_16)};
    return (old_opcodes){x86_names_19, x86_numbers_16, BP_LENGTH(x86_names_19), BP_LENGTH(x86_numbers_16)};
}

static bool index_rows(bp_old_speller *speller, const old_opcodes *old) {
    size_t size = (UINT16_MAX + 1) * sizeof *speller->rows;
    if (!(speller->rows = malloc(size))) return false;
    memset(speller->rows, 0, size);
    for (size_t row = 0; speller->release == BP_RELEASE_19 && row < old->name_count; row++)
        speller->rows[old->names[row].opcode] = (uint16_t)(row + 1);
    for (size_t row = 0; speller->release == BP_RELEASE_16 && row < old->number_count; row++)
        for (size_t i = 0; i < old->numbers[row].count; i++)
            speller->rows[old->numbers[row].first + i] = (uint16_t)(row + 1);
    return true;
}

void bp_old_speller_deinit(bp_old_speller *speller) {
    free(speller->rows);
    speller->rows = NULL;
}

/* Later releases hash every conditional jump as the short form. */
static uint16_t opcode_as_encoded(const bp_body *body, const bp_instruction *instruction) {
    enum { LONG_JCC_SIZE = 6, ESCAPE = 0x0f };
    bool is_long = is_x86(body) && instruction->opcode == BP_X86_OP_JCC_1 && instruction->size >= LONG_JCC_SIZE &&
                   body->bytes.data[instruction->offset + instruction->size - LONG_JCC_SIZE] == ESCAPE;
    return is_long ? BP_X86_OP_JCC_4 : instruction->opcode;
}

static bool spell_number(const old_opcodes *old, const uint16_t *rows, uint16_t opcode, bp_u8_vector *text) {
    const renumbered_opcodes *run = rows[opcode] ? &old->numbers[rows[opcode] - 1] : NULL;
    return bp_spell_number(run ? (uint64_t)(run->old_first + opcode - run->first) : 0, text);
}

static bool spell_name(const bp_body *body, const old_opcodes *old, const uint16_t *rows, uint16_t opcode,
                       bp_u8_vector *text) {
    const char *renamed = rows[opcode] ? old->names[rows[opcode] - 1].name : NULL;
    bp_bytes name =
        renamed ? (bp_bytes){(const uint8_t *)renamed, strlen(renamed)} : body->code->architecture->name(opcode);
    if (!BP_RESERVE(text, text->count + name.size + 1)) return false;
    memcpy(text->items + text->count, name.data, name.size);
    text->count += name.size;
    return true;
}

bool bp_spell_old_opcodes(bp_old_speller *speller, const bp_body *body, uint32_t first, uint32_t end,
                          bp_u8_vector *text) {
    old_opcodes old = old_opcodes_of(body);
    if (!speller->rows && !index_rows(speller, &old)) return false;
    for (const bp_instruction *instruction = body->instructions.items + first; first < end; first++, instruction++) {
        if (instruction->flow == BP_FLOW_JUMP) continue;
        if (!(speller->release == BP_RELEASE_16
                  ? spell_number(&old, speller->rows, opcode_as_encoded(body, instruction), text)
                  : spell_name(body, &old, speller->rows, instruction->opcode, text)))
            return false;
    }
    return true;
}

void bp_restore_old_flows(bp_body *body, bp_release release) {
    if (release != BP_RELEASE_16 || is_x86(body)) return;
    for (size_t n = 0; n < body->notable.count; n++) {
        bp_instruction *instruction = &body->instructions.items[body->notable.items[n]];
        if (instruction->opcode == BP_A64_OP_BRK || instruction->opcode == BP_A64_OP_UDF)
            instruction->flow = BP_FLOW_PLAIN;
    }
}
