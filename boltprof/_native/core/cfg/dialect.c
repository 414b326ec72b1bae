#include "core/cfg/dialect.h"

#include "core/arch/architecture.h"
#include "core/cfg/spelling.h"

bool bp_old_speller_init(bp_old_speller *speller, const bp_architecture *architecture, uint8_t release) {
    const bp_old_opcodes *old = architecture->old_opcodes;
    while (old->release && old->release != bp_releases[release].number) old++;
    *speller = (bp_old_speller){0};
    if (!old->release) return true;
    *speller = (bp_old_speller){old, calloc(UINT16_MAX + 1, sizeof *speller->rows)};
    if (!speller->rows) return false;
    for (size_t row = 0; old->names && row < old->count; row++)
        speller->rows[old->names[row].opcode] = (uint16_t)(row + 1);
    for (size_t row = 0; old->numbers && row < old->count; row++)
        for (size_t i = 0; i < old->numbers[row].count; i++)
            speller->rows[old->numbers[row].first + i] = (uint16_t)(row + 1);
    return true;
}

static uint64_t old_number(const bp_old_speller *speller, const bp_body *body, const bp_instruction *instruction) {
    const bp_architecture *architecture = body->code->architecture;
    uint16_t opcode =
        architecture->encoded_opcode ? architecture->encoded_opcode(body, instruction) : instruction->opcode;
    if (!speller->rows[opcode]) return 0;
    const bp_renumbered_opcodes *run = &speller->opcodes->numbers[speller->rows[opcode] - 1];
    return (uint64_t)(run->old_first + opcode - run->first);
}

static bp_bytes old_name(const bp_old_speller *speller, const bp_body *body, uint16_t opcode) {
    if (!speller->rows[opcode]) return body->code->architecture->opcode_name(opcode);
    const char *name = speller->opcodes->names[speller->rows[opcode] - 1].name;
    return (bp_bytes){(const uint8_t *)name, strlen(name)};
}

bool bp_spell_old_opcodes(bp_old_speller *speller, const bp_body *body, uint32_t first, uint32_t end,
                          bp_u8_vector *text) {
    for (const bp_instruction *instruction = body->instructions.items + first; first < end; first++, instruction++) {
        if (instruction->flow == BP_FLOW_JUMP) continue;
        if (!(speller->opcodes->numbers ? bp_spell_number(old_number(speller, body, instruction), text)
                                        : bp_append(text, old_name(speller, body, instruction->opcode))))
            return false;
    }
    return true;
}

void bp_restore_old_flows(bp_body *body, uint8_t release) {
    const bp_architecture *architecture = body->code->architecture;
    if (!bp_releases[release].ignores_late_traps || !architecture->is_late_trap) return;
    for (size_t n = 0; n < body->notable.count; n++) {
        bp_instruction *instruction = &body->instructions.items[body->notable.items[n]];
        if (architecture->is_late_trap(instruction->opcode)) instruction->flow = BP_FLOW_PLAIN;
    }
}
